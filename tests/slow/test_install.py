import subprocess
import sys
import sysconfig
import venv

import pytest


def check(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_on_ray_outside_the_checkout(source, root, tmp_path):
    if source == "wheel":
        check(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=root)
    target = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{root.as_uri()}"
    venv.create(tmp_path / "env", with_pip=True, symlinks=True)
    tools = tmp_path / "env/bin"
    check(tools / "pip", "install", "--no-deps", target, cwd=tmp_path)
    # Borrow the dependencies. A plain path does not load the editable install that lives there.
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "analysis.py").write_text("raise SystemExit('a file of the user was imported')")

    where = check(tools / "python", "-c", "import crnsim.sim as s; print(s.__file__)", cwd=tmp_path)
    assert where.startswith(str(packages))
    arguments = "run", root / "scenarios/attacked.toml", "--out", "out", "--workers", "2"
    assert "svm_ds" in check(tools / "crnsim", *arguments, cwd=tmp_path)
