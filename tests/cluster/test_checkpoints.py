import errno
import io
import math
import os
import runpy
import shutil
import sys
import zipfile
from concurrent.futures import Future
from contextlib import contextmanager

import numpy as np
import pytest
from pyarrow import dataset
from sklearn.naive_bayes import GaussianNB

import crnsim as crn
from crnsim.cluster import coordinator, handles, host, plan, runner
from crnsim.sim import log, seal

CUT = {"block_slots": 20, "regions": 3}
MESH = {
    "seed": 3,
    "slots": 120,
    "topology": {"kind": "random_geometric", "users": 30, "primaries": 2, "centers": 1},
    "fusion": "ds",
    "traffic": {"flows": 4},
    "log": {"access_slots": 30},
}
MARKET = {
    "slots": 130,
    "channels": 2,
    "fusion": [],
    "topology": {"kind": "cells", "cells": 3, "users": 5},
    "control": {"delay_s": 0.005, "loss": 0.1},
    "market": {"kind": "vcg", "lease_s": 0.29},
}


@pytest.fixture(autouse=True)
def a_checkpoint_after_every_block(monkeypatch):
    monkeypatch.setattr(plan, "_SECONDS_A_CALL", 0)
    monkeypatch.setattr(log, "PART_SECONDS", 0)
    monkeypatch.setattr(coordinator, "CHECKPOINT_S", 0)
    monkeypatch.setattr(coordinator, "CHECKPOINT_SHARE", math.inf)


@pytest.fixture
def scenario():
    return crn.Scenario(
        topology={"kind": "cells", "cells": 3, "users": 5},
        slots=130,
        attacks=[{"kind": "always_no", "share": 0.4}],
        log={"trust_slots": 50},
    )


@pytest.fixture
def starts(monkeypatch):
    """The slots from which regions are set up."""
    found, load = [], host.Host.load

    def noting(self, work, duties):
        found.extend(duty.start for duty in duties)
        return load(self, work, duties)

    monkeypatch.setattr(host.Host, "load", noting)
    return found


def interrupt(scenario, out, slot, **how):
    """Run until a slot's checkpoint has been saved."""
    publish = host.Host.publish

    def publish_and_stop(self, at, *rest):
        receipt = publish(self, at, *rest)
        if at >= slot:
            raise KeyboardInterrupt
        return receipt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(host.Host, "publish", publish_and_stop)
        crn.run(scenario, out, **{"backend": "inline"} | CUT | how)


def stamps(folder, pattern="*/*.arrow"):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob(pattern)}


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        *((kind, {}) for kind in ("sensing", "estimated", "mesh", "market")),
        *((kind, {"placement": "radio"}) for kind in ("sensing", "estimated")),
    ],
)
def test_a_resumed_run_keeps_its_work_and_gives_the_same_tables(
    kind, how, everything, tmp_path, starts, assert_same_tables
):
    sensing = everything | {"slots": 130, "fusion": ["svm_ds", "ds"]}
    watcher = {"kind": "adaptive", "share": 0.3, "rest_slots": 9, "patience_slots": 3}
    reacting = {"snr_knowledge": "estimated", "attacks": [watcher], "slots": 12}
    values = {"sensing": sensing, "estimated": sensing | reacting, "mesh": MESH, "market": MARKET}[
        kind
    ]
    scenario, slot = crn.Scenario(**values), 7 if kind == "estimated" else 60
    interrupt(scenario, tmp_path, slot, **how)
    assert crn.open(tmp_path).status == "interrupted"
    before = stamps(tmp_path)
    starts.clear()
    resumed = crn.run(scenario, tmp_path, resume=True, block_slots=7)
    assert set(starts) == {slot}
    assert before.items() <= stamps(tmp_path).items()
    assert resumed.status == "complete"
    assert {path.name for path in tmp_path.iterdir()} == {"run.json", *resumed.manifest["tables"]}
    assert_same_tables(crn.run(scenario, block_slots=200), resumed)


def test_a_mesh_that_only_its_links_tie_together_resumes(root, tmp_path, assert_same_tables):
    scenario = crn.Scenario.load(root / "scenarios/mesh.toml", ["topology.side=4", "slots=120"])
    interrupt(scenario, tmp_path, 60)
    assert_same_tables(crn.run(scenario), crn.run(scenario, tmp_path, resume=True))


def test_a_copied_folder_resumes_and_a_complete_run_is_left_alone(
    scenario, tmp_path, assert_same_tables
):
    interrupt(scenario, tmp_path / "first", 40)
    copy = shutil.copytree(tmp_path / "first", tmp_path / "copy")
    shutil.rmtree(tmp_path / "first")
    assert_same_tables(crn.run(scenario), crn.run(scenario, copy, resume=True))
    before = stamps(copy, "**/*")
    crn.run(scenario, copy, resume=True)
    assert stamps(copy, "**/*") == before


def test_resuming_nothing_starts_the_run_and_resuming_something_else_is_refused(scenario, tmp_path):
    assert crn.run(scenario, tmp_path / "new", resume=True).status == "complete"
    with pytest.raises(crn.InputError, match="is not a run"):
        crn.run(scenario, tmp_path, resume=True)
    with pytest.raises(crn.InputError, match="resume its run"):
        crn.run(scenario, tmp_path / "new")
    with pytest.raises(crn.InputError, match="resume: needs the folder"):
        crn.run(scenario, resume=True)


@pytest.mark.parametrize("complete", [False, True])
@pytest.mark.parametrize("harm", [os.remove, truncate, flip_a_bit])
def test_only_the_damaged_parts_are_written_again(
    harm, complete, scenario, tmp_path, assert_same_tables
):
    interrupt(scenario, tmp_path, 100)
    if complete:
        crn.run(scenario, tmp_path, resume=True)
    harmed = [
        tmp_path / "nodes" / log.FIRST_PART,
        tmp_path / "decisions" / log.part_name(1, 20),
        tmp_path / "trust" / log.part_name(1, 80),
    ]
    sound = {path: stamp for path, stamp in stamps(tmp_path).items() if path not in harmed}
    contents = [path.read_bytes() for path in harmed]
    for path in harmed:
        harm(path)
    assert_same_tables(crn.run(scenario), crn.run(scenario, tmp_path, resume=True))
    assert sound.items() <= stamps(tmp_path).items()
    assert [path.read_bytes() for path in harmed] == contents


def test_repairing_an_early_part_does_not_repeat_the_later_work(scenario, tmp_path, starts):
    interrupt(scenario, tmp_path, 100)
    (tmp_path / "decisions" / log.part_name(1, 20)).unlink()
    starts.clear()
    crn.run(scenario, tmp_path, resume=True)
    assert starts == [0] * 3 + [100] * 3


def test_rows_that_two_parts_hold_are_kept_once(scenario, tmp_path, assert_same_tables):
    interrupt(scenario, tmp_path, 60)
    decisions = tmp_path / "decisions"
    shutil.copy(decisions / log.part_name(1, 20), decisions / log.part_name(9, 20))
    assert_same_tables(crn.run(scenario), crn.run(scenario, tmp_path, resume=True))


@pytest.mark.parametrize("harm", [os.remove, truncate, flip_a_bit])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(
    harm, scenario, tmp_path, starts, assert_same_tables
):
    interrupt(scenario, tmp_path, 100)
    _, newest = sorted(tmp_path.glob("checkpoints/*"))
    harm(newest)
    resumed = crn.run(scenario, tmp_path, resume=True)
    assert starts[-3:] == [80] * 3
    assert_same_tables(crn.run(scenario), resumed)


@pytest.mark.parametrize("table", ["nodes", "decisions", "trust"])
@pytest.mark.parametrize("harm", [os.remove, truncate, lambda path: shutil.rmtree(path.parent)])
def test_a_complete_run_that_lost_rows_cannot_be_summarised(harm, table, scenario, tmp_path):
    crn.run(scenario, tmp_path)
    harm(max((tmp_path / table).iterdir()))
    for read in (lambda run: run.summary(), lambda run: run.table(table)):
        with pytest.raises(crn.InputError, match=f"the table {table} of .* is damaged"):
            read(crn.open(tmp_path))


def test_a_changed_scenario_is_refused_by_name(scenario, tmp_path):
    interrupt(scenario, tmp_path, 20)
    before = stamps(tmp_path, "**/*")
    changed = scenario.replace(seed=5, attacks=[{"kind": "always_no", "share": 0.2}])
    named = r"seed was 0 and is 5; attacks\.0\.share was 0\.4 and is 0\.2$"
    with pytest.raises(crn.InputError, match=named):
        crn.run(changed, tmp_path, resume=True)
    assert stamps(tmp_path, "**/*") == before


def test_a_changed_class_is_refused(scenario, tmp_path, monkeypatch):
    def with_threshold(number):
        (tmp_path / "own.py").write_text(
            "import crnsim\nclass Own(crnsim.fusion.Rule):\n"
            f"    def score(self, reports):\n        return reports.energy.sum(0) - {number}\n"
        )
        module = type(os)("own")
        vars(module).update(runpy.run_path(str(tmp_path / "own.py"), run_name="own"))
        monkeypatch.setitem(sys.modules, "own", module)
        return scenario.replace(fusion=module.Own())

    interrupt(with_threshold(1), tmp_path / "run", 20)
    with pytest.raises(crn.InputError, match=r"fusion\.0 has other code, in own\.Own"):
        crn.run(with_threshold(1000), tmp_path / "run", resume=True)


@pytest.mark.filterwarnings("error")
def test_a_trained_classifier_is_had_again_and_not_saved(
    scenario, tmp_path, starts, assert_same_tables
):
    scenario = scenario.replace(fusion=crn.fusion.SvmDs(classifier=GaussianNB(), worlds=30))
    interrupt(scenario, tmp_path, 80)
    interrupt(scenario, tmp_path, 100, resume=True)
    resumed = crn.run(scenario, tmp_path, resume=True)
    assert starts[-3:] == [100] * 3
    assert_same_tables(crn.run(scenario), resumed)


class Counting:
    count = 0


class Unsavable(crn.fusion.Rule):
    def memory(self, users):
        return {"tally": Counting()}

    def score(self, reports):
        tally, slots = reports.state["tally"], reports.energy.shape[1]
        tally.count += slots
        return np.arange(tally.count - slots, tally.count)


def test_an_unsavable_state_is_named_and_costs_only_time(scenario, tmp_path, assert_same_tables):
    scenario = scenario.replace(fusion=Unsavable())
    with pytest.warns(UserWarning, match=r"rules\.unsavable\.0\.tally holds a Counting"):
        interrupt(scenario, tmp_path, 60)
        before = stamps(tmp_path)
        assert_same_tables(crn.run(scenario), crn.run(scenario, tmp_path, resume=True))
    assert before.items() <= stamps(tmp_path).items()


def test_a_pickle_in_a_checkpoint_is_never_run(scenario, tmp_path, assert_same_tables):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    interrupt(scenario, tmp_path / "run", 20)
    (checkpoint,) = tmp_path.glob("run/checkpoints/*")
    np.save(trap := io.BytesIO(), np.array([Trap()]), allow_pickle=True)
    with zipfile.ZipFile(checkpoint, "w") as archive:
        for region in range(3):
            archive.writestr(f"{region}.json", '["array"]')
            archive.writestr(f"{region}.npy", trap.getvalue())
    assert_same_tables(crn.run(scenario), crn.run(scenario, tmp_path / "run", resume=True))
    assert not (tmp_path / "sprung").exists()


def test_a_second_writer_is_refused(scenario, tmp_path):
    refusals = []

    def intrude(share):
        with pytest.raises(crn.InputError, match="another process is writing") as caught:
            crn.run(scenario, tmp_path, resume=True)
        refusals.append(caught)

    runner.execute(scenario, tmp_path, plan.Execution(), intrude)
    assert refusals
    assert crn.open(tmp_path).summary()["decisions"][0] == 3 * 130


def test_a_full_disk_fails_the_run_and_it_can_resume(scenario, tmp_path, assert_same_tables):
    flush = seal._SummingSink.flush

    def flush_until_full(self):
        if len(stamps(tmp_path)) > 8:
            raise OSError(errno.ENOSPC, "full")
        flush(self)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(seal._SummingSink, "flush", flush_until_full)
        with pytest.raises(crn.RunError, match=r"cannot write to .*: No space left on device"):
            crn.run(scenario, tmp_path, **CUT)
    assert crn.open(tmp_path).status == "failed"
    assert not list(tmp_path.glob("**/.*"))
    assert len(dataset.dataset(tmp_path / "decisions", format="arrow").to_table()) == 3 * 60
    assert_same_tables(crn.run(scenario), crn.run(scenario, tmp_path, resume=True))


@pytest.fixture
def silences(monkeypatch):
    """Make calls to advance go unanswered, as told by a list of Booleans."""
    script = []

    @contextmanager
    def hosts(count):
        with handles.inline_hosts(count) as (only,):
            answer = only.call
            only.name = "worker 0"
            only.call = lambda method, *arguments: (
                handles.Call(only, Future())
                if method == "advance" and script and script.pop(0)
                else answer(method, *arguments)
            )
            yield [only]

    monkeypatch.setattr(runner, "inline_hosts", hosts)
    monkeypatch.setattr(coordinator, "_SLACK", 0)
    return script


def test_a_silent_worker_is_named_and_replaced(scenario, silences, starts, assert_same_tables):
    silences += [False, False, True]
    with pytest.warns(UserWarning, match="worker 0 gave no answer"):
        run = crn.run(scenario, patience_s=0.01, **CUT)
    assert starts == [0] * 3 + [40] * 3
    assert len(run.manifest["recoveries"]) == 1
    assert_same_tables(crn.run(scenario), run)


@pytest.mark.filterwarnings("ignore:worker 0")
def test_a_run_gives_up_on_workers_that_stay_silent(scenario, silences):
    silences += [True] * 9
    with pytest.raises(crn.RunError, match=r"worker 0 gave no answer.*gave up after 3.*patience_s"):
        crn.run(scenario, patience_s=0.01)


BANDITS = {"topology": {"kind": "cells", "users": 3}, "detector": "perfect", "channels": 4}
LINKED = {"topology": {"kind": "grid", "side": 2}, "propagation": {"fading": "rayleigh"}}


@pytest.mark.parametrize(
    "values",
    [
        *(BANDITS | {"access": kind} for kind in ("mctopm", "q_learning", "tree_search")),
        *(
            MESH | {"channels": 2, "access": {"kind": "predictive", "predictor": kind}}
            for kind in ("hmm", "neural_net")
        ),
        *(MESH | {"routing": kind} for kind in ("decision_tree", "q_routing")),
        *(
            LINKED
            | {"traffic": {"kind": "saturated"}, "link": {"configurator": kind, "learn_slots": 40}}
            for kind in ("bayesian_network", "case_based", "svm", "searched")
        ),
    ],
)
def test_what_a_learner_has_learnt_survives_a_checkpoint(
    values, tmp_path, starts, assert_same_tables
):
    scenario = crn.Scenario(**{"slots": 120, "fusion": []} | values)
    interrupt(scenario, tmp_path, 60)
    starts.clear()
    resumed = crn.run(scenario, tmp_path, resume=True)
    assert set(starts) == {60}
    assert_same_tables(crn.run(scenario), resumed)
