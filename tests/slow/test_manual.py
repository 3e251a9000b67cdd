"""The manual's examples run. Commands that need a cluster or a bucket are fenced as shell."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(python|toml|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def steps(page):
    """Yield the page's examples as Python, in order."""
    for number, (language, text) in enumerate(FENCED.findall(page.read_text("utf-8"))):
        if language == "python":
            yield text
        elif language == "toml":
            name = f"example{number}.toml"
            yield f"import crnsim; open({name!r}, 'w').write({text!r}); crnsim.run({name!r})"
        else:
            for line in re.findall(r"^crnsim .*", text.replace("\\\n", " "), re.MULTILINE):
                assert not re.search("://|--address", line), "this would leave the machine"
                command = [sys.executable, "-m", *shlex.split(line, comments=True)]
                yield f"import subprocess; subprocess.run({command!r}, check=True)"


def run_python(script, folder):
    (folder / "scenarios").symlink_to(ROOT / "scenarios")
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))], ids=lambda p: p.stem)
def test_each_page_runs(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join([*steps(page), "print('end')"]), "utf-8")
    assert run_python("page.py", tmp_path).endswith("end\n")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.stem)
def test_each_example_runs(example, tmp_path):
    assert run_python(example, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    unlisted = {p.name for p in PAGES[1:] if f"docs/{p.name}" not in PAGES[0].read_text("utf-8")}
    assert unlisted <= {"defences-table.md"}
