PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow check bench docs

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "crnsim needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

demo: .venv/installed
	$(BIN)/crnsim run scenarios/attacked.toml --backend ray --out runs/demo-$$(date +%Y%m%d-%H%M%S)

test: .venv/installed
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4

test-slow: .venv/installed
	$(BIN)/python -m pytest -q -m slow

# mypy and the import check need the package's real shape, which a folder of links gives them.
check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@shape=$$(mktemp -d) && trap 'rm -rf "$$shape"' EXIT && mkdir "$$shape/crnsim" && \
	ln -s "$$PWD"/api/*.py "$$PWD"/api/starters "$$PWD"/sim "$$PWD"/topologies "$$PWD"/actors "$$PWD"/cluster \
		"$$PWD"/analysis "$$shape/crnsim" && \
	MYPYPATH="$$shape" $(BIN)/mypy -p crnsim && \
	PYTHONPATH="$$shape" $(BIN)/lint-imports --no-cache

bench: .venv/installed
	$(BIN)/python benchmarks/sensing.py

docs: .venv/installed
	$(BIN)/crnsim kinds --markdown > docs/reference.md
