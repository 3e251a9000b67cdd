"""A stored run or sweep that was damaged or edited gives a right result or ``InputError``."""

import contextlib
import json
import os
import pickle
import random
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import feather

import crnsim as crn
from crnsim.cluster import checkpoints
from crnsim.sim import manifest
from crnsim.sim.storage import Folder

ASKED = {
    "sensing": ["summary", "roc", "users", "games"],
    "fused": ["summary", "roc", "users"],
    "mesh": ["network", "flows", "fates", "timeline"],
    "market": ["market", "summary"],
    "learners": ["regret", "learning"],
    "prediction": ["summary"],
    "sweep": ["points", "table", "summary", "failures"],
}
ODD = [None, True, -1, 0, 3, 10**30, 0.5, float("nan"), "", "../x", [], [[]], ["a"], {}, {"a": {}}]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def mangled(text, rng):
    """Drop or replace one value of a JSON text, at any depth."""
    top = holder = json.loads(text)
    while True:
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.8):
            break
        holder = holder[key]
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = rng.choice(ODD)
    return json.dumps(top)


def answers(folder):
    found = {}
    for method in ASKED[folder.name]:
        with contextlib.suppress(crn.InputError):
            found[method] = getattr(crn.open(folder), method)()
    return found


@pytest.mark.parametrize("name", ASKED)
def test_fuzzed_json(stored, name, seed=1, rounds=15):
    rng, folder, refused = random.Random(seed), stored / name, 0
    paths = sorted([*folder.glob("*.json"), *folder.glob("records/*0.json")])
    for _ in range(rounds):
        path = rng.choice(paths)
        text = path.read_text()
        path.write_text(mangled(text, rng))
        refused += len(answers(folder)) < len(ASKED[name])
        path.write_text(text)
    assert 0 < refused < rounds


@pytest.mark.parametrize("name", ["sensing", "market"])
def test_fuzzed_parts(stored, name, seed=1, rounds=15):
    rng, folder, refused = random.Random(seed), stored / name, 0
    sound, paths = answers(folder), sorted(folder.glob("*/*.arrow"))
    for _ in range(rounds):
        path = rng.choice(paths)
        damaged = bytearray(data := path.read_bytes())
        damaged[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        path.write_bytes(damaged)
        found = answers(folder)
        assert all(frame.equals(sound[method]) for method, frame in found.items())
        refused += len(found) < len(sound)
        path.write_bytes(data)
    assert refused


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tables": ["../../elsewhere"]}, "run.json is damaged.*'tables.0'"),
        ({"status": "done"}, "'status': input should be"),
        ({"rules": ["svm_ds"]}, "its rules are not those of its scenario"),
        ({"rules": ["majority", "svm_ds"]}, "run.json does not fit the table decisions"),
        ({"format_version": "1"}, "'format_version'"),
    ],
)
def test_an_edit_is_named(stored, changes, message):
    edit(stored / "sensing/run.json", **changes)
    with pytest.raises(crn.InputError, match=message):
        crn.open(stored / "sensing").summary()


def test_a_note_does_no_harm(stored):
    edit(stored / "sensing/run.json", note="for the second figure")
    assert len(crn.open(stored / "sensing").summary()) == 2


def test_a_changed_value_is_noticed(stored):
    path = stored / "sensing/reports/part-00001-0000000000.arrow"
    energy = feather.read_table(path)["energy"].to_numpy()[:2]
    path.write_bytes(path.read_bytes().replace(energy.tobytes(), (2 * energy).tobytes()))
    for read in (lambda run: crn.open(run).table("reports"), crn.fuse):
        with pytest.raises(crn.InputError, match=f"{path.name} has changed since it was written"):
            read(stored / "sensing")


def test_a_record_cannot_lead_outside_its_sweep(stored):
    edit(stored / "sweep/records/point-0000-replication-0000.json", point="../../..")
    with pytest.warns(UserWarning, match="point-0000-replication-0000.json is damaged"):
        assert list(crn.open(stored / "sweep").summary()["replications"]) == [1, 2]


def test_a_manifest_that_is_huge_or_deep_or_a_pipe(stored):
    path = stored / "sensing/run.json"
    os.truncate(path, manifest.MAX_BYTES + 1)
    with pytest.raises(crn.InputError, match="over 128 MB"):
        crn.open(path.parent)
    path.write_text("[" * 100_000)
    with pytest.raises(crn.InputError, match="nested too deeply"):
        crn.open(path.parent)
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(crn.InputError, match="is a pipe"):
        crn.open(path.parent)


class Trap:
    """Makes a folder if it is ever unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_no_code_runs_from_a_part(stored, tmp_path):
    trap = pickle.dumps(Trap(tmp_path / "ran"))
    extension = {
        "ARROW:extension:name": "arrow.py_extension_type",
        "ARROW:extension:metadata": trap,
    }
    for path in (stored / "unsealed").glob("*/*.arrow"):
        table = feather.read_table(path, memory_map=False)
        fields = [field.with_metadata(extension) for field in table.schema]
        schema = pa.schema(fields, {"pandas": trap})
        feather.write_feather(pa.table(table.columns, schema=schema), path, "uncompressed")
    run = crn.open(stored / "unsealed")
    assert (len(run.table("reports")), run.summary()["decisions"][0]) == (48, 12)
    assert len(crn.fuse(run.path, rules="ds").table("decisions")) == 12
    assert not (tmp_path / "ran").exists()


def test_no_code_runs_by_a_name_in_a_manifest(stored, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    monkeypatch.syspath_prepend(tmp_path)
    scenario = crn.open(stored / "sensing").manifest["scenario"]
    for part in (scenario["detector"], *scenario["fusion"], *scenario["attacks"]):
        part |= {"kind": "planted.Thing", "class": "planted.Thing"}
    edit(stored / "sensing/run.json", scenario=scenario)
    assert list(answers(stored / "sensing")) == ASKED["sensing"]
    with pytest.raises(crn.InputError, match=r"unknown kind 'planted\.Thing'"):
        crn.fuse(stored / "sensing", rules="ds")
    with pytest.raises(crn.InputError, match="cannot resume"):
        crn.run(crn.Scenario(), stored / "sensing", resume=True)
    assert not (tmp_path / "ran").exists()


def test_resuming_from_fuzzed_files(tmp_path, assert_same_tables, seed=1, rounds=15):
    rng, scenario = random.Random(seed), crn.Scenario(slots=20, fusion="ds")
    sound, resumed = crn.run(scenario), 0
    for number in range(rounds):
        folder = crn.run(scenario, tmp_path / str(number)).path
        (folder / "decisions/part-00001-0000000000.arrow").unlink()
        (folder / "run.json").write_text(mangled((folder / "run.json").read_text(), rng))
        with contextlib.suppress(crn.InputError):
            assert_same_tables(crn.run(scenario, folder, backend="inline", resume=True), sound)
            resumed += 1
    assert 0 < resumed < rounds


def test_fuzzed_checkpoints(tmp_path, seed=1, rounds=200):
    rng, folder = random.Random(seed), Folder(tmp_path)
    state = {"sums": np.arange(9.0), "queue": [1, ("a", 2.5)]}
    name = checkpoints.save(folder, 5, {0: (state, [])})
    path, refused = tmp_path / "checkpoints" / name, 0
    data = path.read_bytes()
    for _ in range(rounds):
        damaged = bytearray(data)
        damaged[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(damaged)
        assert [found.slot for found in checkpoints.find(folder)] == [5]
        loaded = checkpoints.load(folder, name, 0, [])
        assert repr(loaded) in ("None", repr(state))
        refused += loaded is None
    assert 0 < refused < rounds


def test_no_code_runs_from_a_checkpoint(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    for tree in (["array"], ["record", "os", "mkdir", str(tmp_path / "ran")]):
        with zipfile.ZipFile(tmp_path / "checkpoints/a.zip", "w") as archive:
            archive.writestr("0.json", json.dumps(tree))
            with archive.open("0.npy", "w") as member:
                np.save(member, np.array([Trap(tmp_path / "ran")]))
        assert checkpoints.load(Folder(tmp_path), "a.zip", 0, []) is None
    assert not (tmp_path / "ran").exists()
