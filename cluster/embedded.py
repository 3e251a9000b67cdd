"""A private Ray on this machine, which talks to loopback only and leaves nothing behind.

Ray's defaults listen on every interface and ask cloud metadata addresses where they are running.
"""

import contextlib
import logging
import os
import secrets
import signal
import tempfile
import threading
from collections.abc import Iterator
from unittest import mock

import psutil

from crnsim.sim.errors import RunError

# One token for the process: Ray reads it once, and keeps it across shutdowns.
_TOKEN = secrets.token_hex(32)
_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On every system, this selects loopback.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": _TOKEN,
    # Ray lowers its workers' priority, so that on a busy machine they fall silent for minutes.
    "RAY_worker_niceness": "0",
    # Each worker has one core.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
}
# Ray puts sockets under its folder, and a socket's path holds about a hundred bytes.
_LONGEST_TEMP_ROOT = 20


@contextlib.contextmanager
def embedded_ray(workers: int) -> Iterator[None]:
    """Start Ray for the length of the body."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, _ENVIRONMENT))
        import ray
        from ray._private import node, ray_constants

        # Ray read these variables on import, which may have come before they were set.
        stack.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(
            mock.patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)
        )
        # The API server makes the metadata requests, even with the dashboard and statistics off.
        stack.enter_context(mock.patch.object(node.Node, "start_api_server"))

        root = tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_TEMP_ROOT else "/tmp"
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="crnsim", dir=root))
        stack.callback(_shut_down, folder)
        # Ray swallows an interrupt that comes while it starts.
        with _interrupts_put_off(), signals_kept(), _explained():
            ray.init(
                address="local",
                include_dashboard=False,
                num_cpus=min(workers, os.cpu_count() or 1),
                num_gpus=0,
                object_store_memory=max(1 << 28, psutil.virtual_memory().total // 8),
                logging_level=logging.ERROR,
                _temp_dir=folder,
            )
        yield


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Ray raises a bare one when its daemons are slow to start.
        cause = str(error).partition("\n")[0][:300]
        raise RunError(f"Ray did not start: {cause}; try again, or the backend inline") from error


def _shut_down(folder: str) -> None:
    """End the Ray that lives in ``folder``, also if it had only half started."""
    import ray

    with _interrupts_put_off():
        ours = []
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                if any(folder in argument for argument in child.cmdline()):
                    ours += [child, *child.children(recursive=True)]
        try:
            ray.shutdown()
        finally:
            for process in ours:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(ours, timeout=2)


@contextlib.contextmanager
def signals_kept() -> Iterator[None]:
    """Put back the handler of SIGTERM, which ``ray.init`` replaces with its own."""
    usual = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and usual is not None:
            signal.signal(signal.SIGTERM, usual)


@contextlib.contextmanager
def _interrupts_put_off() -> Iterator[None]:
    """Hold back Ctrl-C until the body has ended."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held = []
    usual = signal.signal(signal.SIGINT, lambda number, frame: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if held:
            signal.raise_signal(signal.SIGINT)
