import contextlib
import random

import pytest

import crnsim as crn
from crnsim.cluster.sweep_options import read_options, read_precision
from crnsim.sim import settings

ODD = [
    *(
        "0",
        "-1",
        "1",
        "2",
        "0.5",
        "1e400",
        "nan",
        "inf",
        "1e-320",
        "true",
        "''",
        "x",
        "ds",
        "9" * 30,
    ),
    *(
        "[]",
        "[[]]",
        "[1]",
        "[2, 1]",
        "[1, 'a']",
        "{}",
        "{kind = 1}",
        "[{}]",
        "1979-05-27",
        "07:32:00",
    ),
    *("0x" + "f" * 5000, "[" * 2000, "'", '"\\u0000"', "²", "{a.b.c = []}"),
]


def dotted_keys(value, prefix=""):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield f"{prefix}{key}"
        if isinstance(item, dict | list):
            yield from dotted_keys(item, f"{prefix}{key}.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("seed =\N{NO-BREAK SPACE}1".encode(), r"line 1, column 7\): 'seed =\\xa01'"),
        (b"seed = '\xff'", "not UTF-8"),
        (b"a." * 100_000 + b"a = 1", "nests over 100 deep"),
        (b"a = " + b"[" * 200 + b"]" * 200, "nests over 100 deep"),
        (b"a = " + b"[" * 100_000, "nests over 100 deep"),
        (b"slot_s = 0x" + b"f" * 9000, "over 300 digits"),
        (b" " * (settings.MAX_FILE_BYTES + 1), "over 16 MB"),
    ],
    ids=lambda value: str(len(value)),
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(crn.InputError, match=message):
        crn.Scenario.load(tmp_path / "a.toml")


def test_no_code_runs_from_a_scenario(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    monkeypatch.syspath_prepend(tmp_path)
    for text in (
        "fusion = ['planted.Rule']",
        "fusion = [{kind = 'ds', class = 'planted.Rule'}]",
        "fusion = [{kind = 'svm_ds', classifier = 'planted.Svm'}]",
        "topology = 'planted:graph'",
        "slots = '__import__(\"planted\")'",
    ):
        (tmp_path / "a.toml").write_text(text)
        with pytest.raises(crn.InputError):
            crn.Scenario.load(tmp_path / "a.toml")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["attacked", "attacked_mesh", "bandits", "market"])
def test_fuzzed_overrides(root, name, seed=2, rounds=150):
    rng, path, loaded = random.Random(seed), root / f"scenarios/{name}.toml", 0
    keys = list(dotted_keys(crn.Scenario.load(path).describe()))
    for _ in range(rounds):
        key = rng.choice(keys) + rng.choice(["", "", "", "", ".0", ".kind", ".", "." + "9" * 5000])
        with contextlib.suppress(crn.InputError):
            crn.Scenario.load(path, [f"{key}={rng.choice(ODD)}"])
            loaded += 1
    assert 0 < loaded < rounds


def test_fuzzed_files(root, tmp_path, seed=1, rounds=200):
    rng, data, loaded = random.Random(seed), (root / "scenarios/market.toml").read_bytes(), 0
    for _ in range(rounds):
        damaged = bytearray(data)
        for _ in range(2):
            damaged[rng.randrange(len(data))] = rng.choice(b"[]{}\"'=.,#\n\r\\-e9 \0\xff")
        (tmp_path / "a.toml").write_bytes(damaged)
        with contextlib.suppress(crn.InputError):
            crn.Scenario.load(tmp_path / "a.toml")
            loaded += 1
    assert 0 < loaded < rounds


def test_fuzzed_sweep_options(seed=1, rounds=300):
    rng, read = random.Random(seed), 0
    pieces = [*"==,,,.[]{}'\" \n#", "a", "slots", "1", "0.5", "b=2"]
    for _ in range(rounds):
        axis, point = (key + "".join(rng.choices(pieces, k=5)) for key in ("a=", "c="))
        with contextlib.suppress(crn.InputError):
            assert all({"a", "c"} <= found.keys() for found in read_options([axis], [point]))
            assert list(read_precision([axis])) == ["a"]
            read += 1
    assert 0 < read < rounds
