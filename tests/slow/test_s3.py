"""Runs on a real S3 server: SeaweedFS, on loopback."""

import contextlib
import json
import shutil
import socket
import subprocess
import sys
import time

import pytest
from pyarrow import dataset, fs

import crnsim as crn
from crnsim.sim import lock, log
from crnsim.sim.storage import Folder

pytestmark = pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS")

KEY, SECRET = "dummy-key", "dummy-secret"


@pytest.fixture(scope="module")
def uri(tmp_path_factory):
    """Return the URI of a folder in the server's bucket, given its name."""
    home = tmp_path_factory.mktemp("s3")
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    user = {"name": "tester", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (home / "users.json").write_text(json.dumps({"identities": [user]}))
    with contextlib.ExitStack() as stack:
        ports = {
            f"{server}.port{kind}": stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            for server in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        ports = {name: listener.getsockname()[1] for name, listener in ports.items()}
    options = ports | {
        "dir": home,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 30,
        "volume.minFreeSpace": 0,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": home / "users.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }

    def address(name, secret=SECRET):
        where = f"region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{ports['s3.port']}"
        return f"s3://{KEY}:{secret}@runs/{name}?{where}&allow_bucket_creation=true"

    command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv(
            "AWS_EC2_METADATA_DISABLED", "true"
        )
        output = stack.enter_context((home / "log").open("w"))
        server = stack.enter_context(subprocess.Popen(command, cwd=home, stderr=output))
        stack.callback(server.kill)
        for _ in range(200):
            assert server.poll() is None, (home / "log").read_text()
            with contextlib.suppress(OSError):
                socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
                Folder(address("ready")).make()
                Folder(address("ready")).write("file", b"x")
                break
            time.sleep(0.3)
        yield address


def test_workers_write_to_s3_and_the_run_reads_back(uri, everything, assert_same_tables):
    scenario = crn.Scenario(**everything | {"fusion": ["svm_ds", "ds"]})
    crn.run(scenario, uri("plain"), workers=2)
    run, local = crn.open(uri("plain")), crn.run(scenario)
    assert_same_tables(local, run)
    assert run.summary().equals(local.summary())
    assert repr(run) == "<Run s3://runs/plain: complete>"
    assert "dummy" not in json.dumps(run.manifest)
    filesystem, path = fs.FileSystem.from_uri(uri("plain/decisions"))
    rows = dataset.dataset(path, format="arrow", filesystem=filesystem).count_rows()
    assert rows == len(local.table("decisions"))
    with pytest.raises(crn.InputError, match="s3://runs/plain is not empty"):
        crn.run(scenario, uri("plain"))


KILLED = """
import os, sys
import crnsim as crn
from crnsim.cluster import coordinator, plan, runner
from crnsim.sim import log

plan._SECONDS_A_CALL = log.PART_SECONDS = coordinator.CHECKPOINT_S = 0
coordinator.CHECKPOINT_SHARE = 1e9
how, kill = plan.Execution(block_slots=100), lambda share: share > 0.5 and os.kill(os.getpid(), 9)
runner.execute(crn.Scenario(), sys.argv[1], how, kill)
"""


def test_a_killed_and_damaged_run_on_s3_resumes(uri, monkeypatch, assert_same_tables):
    out = uri("killed")
    assert subprocess.run([sys.executable, "-c", KILLED, out], check=False).returncode == -9
    assert len(Folder(out).child("checkpoints").list()) == 2
    with pytest.warns(UserWarning, match="running"):
        assert crn.open(out).summary()["decisions"][0] in range(500, 1000, 100)
    Folder(out).child("decisions").write(log.part_name(1, 100), b"damaged")
    monkeypatch.setattr(lock, "BEAT_S", 0.3)
    assert_same_tables(crn.run(crn.Scenario()), crn.run(crn.Scenario(), out, resume=True))
    assert set(Folder(out).list()) == {"run.json", *crn.open(out).manifest["tables"]}


def test_a_second_writer_on_s3_is_refused(uri):
    refusal = pytest.raises(crn.InputError, match="another process is writing to s3://runs/busy")
    with lock.Lock(Folder(uri("busy"))), refusal:
        crn.run(crn.Scenario(), uri("busy"), resume=True)


def test_fuse_writes_to_s3(uri):
    run = crn.run(crn.Scenario(slots=50, fusion="ds", log={"reports": True}))
    assert len(crn.fuse(run.path, uri("fused"), rules="ds").table("decisions")) == 50


def test_a_wrong_secret_is_bad_input_and_is_not_shown(uri):
    with pytest.raises(crn.InputError, match="s3://runs/denied") as caught:
        crn.run(crn.Scenario(), uri("denied", "wrong-secret"))
    assert "wrong-secret" not in str(caught.value)
    assert KEY not in str(caught.value)


def test_a_sweep_and_its_report_on_s3(uri):
    scenario, vary = crn.Scenario(slots=50, fusion="ds"), {"topology.users": [5, 9]}
    crn.sweep(scenario, vary, uri("swept"), replications=2, backend="inline")
    study = crn.open(uri("swept"))
    assert study.table().equals(crn.sweep(scenario, vary, replications=2).table())
    for result, place in ((study, "swept"), (study.run(0), None)):
        assert "dummy" not in str(result.report())
        with (Folder(uri(place)) if place else result.folder).open("report.html") as page:
            text = page.read().decode()
        assert "<h1" in text
        assert "dummy" not in text
        assert KEY not in text
