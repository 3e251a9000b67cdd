import signal
import subprocess
import sys
import tomllib

import pytest

import crnsim as crn
from crnsim.cli import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process, and return its status, stdout and stderr."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["crnsim", *map(str, arguments)])
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call


def test_a_run_ends_with_a_table_of_rules(command, root, tmp_path):
    changes = [
        "slots=9",
        "slots=1e2",
        "topology.cells=2",
        "fusion.3.kind=or",
        "fusion.2.name=[red]x",
        "log.reports=true",
        "fusion.5.kind=and",
    ]
    options = [word for change in changes for word in ("--set", change)]
    status, out, err = command("run", root / "scenarios/attacked.toml", "--out", tmp_path, *options)
    assert (status, err) == (0, "")
    run = crn.open(tmp_path)
    assert run.rules == ["svm_ds", "khan2020", "[red]x", "or", "oracle", "and"]
    assert all(rule in out for rule in run.rules)
    assert len(run.table("reports")) == 100 * 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("slot=5", "slot: unknown key 'slot'; did you mean 'slots'?"),
        ("detector.sampels=5", "detector.sampels: unknown key"),
        ("control.los=0.1", "control.los: unknown key"),
        ("fusion.0.kind=svmds", "fusion.0.kind: unknown kind 'svmds'; did you mean 'svm_ds'?"),
        ("attacks.0.share=1.5", "attacks.0.share: must be less than or equal to 1, got 1.5"),
        ("attacks.0.share=0.95", "attacks: the shares add up to 1.05"),
        ("attacks.5.share=0.1", "attacks.5.share: attacks is a list"),
        ('attacks=[{kind="mixed"}]', "attacks.0.share: is required"),
        ("detector.pf=nan", "detector.pf: must be a finite number"),
        ("topology.snr_db=[-15, nan]", "topology.snr_db.1: must be a finite number"),
        ("topology.snr_db=[1, 2, 3]", "topology.snr_db: must be one number or"),
        ("primary.busy=-0.1", "primary.busy: must be greater than or equal to 0"),
        ("primary.busy=[0.1, 0.2]", "primary.busy: has 2 values for 1 channels"),
        ("propagation.fading=rayliegh", "propagation.fading: must be 'none', 'rayleigh'"),
        ("slots=0", "slots: must be greater than or equal to 1"),
        ("slots=true", "slots: must be a valid integer"),
        ("slots=2.5", "slots: must be a valid integer"),
        ("slots.x=1", "slots is a single value"),
        ("slots", "KEY=VALUE"),
        ('attacks.0={kind="sybil", identities=1e30}', "attacks.0.identities: is too large"),
        ("seed=-1", "seed: must be greater"),
        ("detector.sensing_s=1", "detector.sensing_s: must be shorter than slot_s"),
        ("control.deadline_s=1", "control.deadline_s"),
        ("fusion.1.kind=ds", "2 rules are called 'ds'"),
        ("topology.cells=2000000000", "too large for memory"),
        ('topology={kind="grid", side=3000, range_m=1e6}', "too large for memory"),
        ("slots=2000000000", "too large for the disk"),
    ],
)
def test_bad_input_exits_2_with_the_message_that_python_raises(
    change, message, command, root, tmp_path
):
    file, out = root / "scenarios/attacked.toml", tmp_path / "out"
    status, printed, err = command("run", file, "--out", out, "--set", change)
    assert (status, printed) == (2, "")
    assert message in err
    assert err.count("\n") == 1
    assert not out.exists()
    with pytest.raises(crn.InputError) as raised:
        crn.run(crn.Scenario.load(file, [change]), out)
    assert str(raised.value).split(" has ")[0] in err  # Free space changes between the two.


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"slots = 5\n[topology\n", "line 2"),
        (b"\xff\xfe", "not UTF-8"),
        (None, "No such file"),
        (b"x=" + b"[" * 5000, "not valid TOML"),
    ],
    ids=["syntax", "encoding", "absent", "nesting"],
)
def test_a_broken_file_is_named(content, message, command, tmp_path):
    file = tmp_path / "broken.toml"
    if content:
        file.write_bytes(content)
    status, _, err = command("run", file, "--out", tmp_path / "out")
    assert status == 2
    assert message in err
    assert "broken.toml" in err


def test_a_file_saved_on_windows_is_the_same_scenario(root, tmp_path):
    text = (root / "scenarios/attacked.toml").read_text()
    (tmp_path / "s.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert crn.Scenario.load(tmp_path / "s.toml") == crn.Scenario(**tomllib.loads(text))


@pytest.mark.parametrize("inside", ["notes.txt", ".hidden"])
def test_a_folder_that_holds_anything_is_left_alone(inside, command, root, tmp_path):
    (tmp_path / inside).write_text("mine")
    for out in (tmp_path, tmp_path / inside, tmp_path / inside / "below"):
        status, _, err = command("run", root / "scenarios/sensing.toml", "--out", out)
        assert status == 2
        assert str(out) in err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(inside, "mine")]


def test_too_many_actors_are_refused_before_ray_starts(command, root, tmp_path):
    scenario = root / "scenarios/sensing.toml"
    status, _, err = command(
        "run", scenario, "--out", tmp_path, "--placement", "radio", "--set", "topology.cells=2000"
    )
    assert status == 2
    assert "104,000 Ray actors" in err


def test_help_loads_no_heavy_library():
    code = "import sys, crnsim.cli; print({'numpy', 'pandas', 'ray', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_every_package_is_listed_for_the_wheel(root):
    listed = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = ("sim", "topologies", "actors", "cluster", "analysis")
    found = {
        file.parent.relative_to(root) for top in folders for file in (root / top).rglob("*.py")
    }
    assert set(listed) == {
        "crnsim",
        "crnsim.starters",
        *(".".join(("crnsim", *path.parts)) for path in found),
    }


def test_a_run_with_no_folder_cleans_up_after_itself():
    run = crn.run(crn.Scenario(slots=3))
    path = run.path
    assert (path / "run.json").exists()
    del run
    assert not path.exists()
