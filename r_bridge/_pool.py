"""Worker processes, each with an R of its own, lent to one caller at a time."""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from r_bridge._errors import RError, RUnavailableError
from r_bridge._install import require_rpy2, unavailable
from r_bridge._session import Outcome

MAX_WORKERS = 8
"""Each holds a few hundred megabytes."""


class _Worker:
    def __init__(self) -> None:
        # R's own temporary folder goes in here, since a killed R cannot remove it.
        self._folder = Path(tempfile.mkdtemp(prefix="r_bridge-"))
        self._started = False
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        paths = os.pathsep.join([*filter(None, sys.path), str(Path(__file__).parents[1])])
        with (self._folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "r_bridge._worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | threads | {"PYTHONPATH": paths, "TMPDIR": str(self._folder)},
            )

    def ask(self, function: str, arguments: dict[str, Any]) -> Outcome:
        assert self.process.stdin and self.process.stdout  # noqa: PT018
        try:
            self._started = self._started or bool(self.process.stdout.read(1))
            pickle.dump((function, arguments), self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = self.process.wait()
        if status == -signal.SIGINT:
            raise KeyboardInterrupt
        said = ""
        with suppress(OSError):
            said = " ".join((self._folder / "log").read_text(errors="replace").split())[-300:]
        if not self._started:
            raise unavailable(said or f"status {status}")
        raise RError(f"R ended unexpectedly with status {status}: {said or 'it may have run out of memory'}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def close(self) -> None:
        """For whoever holds the worker: closing a pipe that another thread is using would block."""
        with suppress(BrokenPipeError), self.process:
            self.kill()


class _Pool:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._turns = threading.Semaphore(MAX_WORKERS)
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()

    def ask(self, function: str, arguments: dict[str, Any]) -> Outcome:
        with self._turns:
            worker, reusable = self._borrow(), False
            try:
                outcome = worker.ask(function, arguments)
                # A new worker finds what the user installs after reading the error.
                reusable = not isinstance(outcome.error, RUnavailableError)
                return outcome
            finally:
                with self._lock:
                    self._busy.discard(worker)
                    if reusable:
                        self._idle.append(worker)
                if not reusable:
                    worker.close()

    def _borrow(self) -> _Worker:
        with self._lock:
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy.add(worker)
            return worker

    def stop(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()
            for worker in self._busy:
                worker.kill()


_pool = _Pool()
atexit.register(_pool.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.forget)


def call(function: str, /, **arguments: Any) -> Any:
    """Run a function of ``R/*.R`` in a worker, and return its value. Any thread may call at any time.

    Workers keep the folder that they started in, so give absolute paths.
    """
    require_rpy2()
    return _pool.ask(function, arguments).deliver()


def stop() -> None:
    """End the workers and free their memory. The next call starts a new one."""
    _pool.stop()
