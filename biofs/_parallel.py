"""One level of parallelism: tasks run side by side, each on a single BLAS thread."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from numbers import Integral
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from biofs._cluster import dask_client, is_large, sent_once
from biofs._errors import BiofsError
from biofs._interrupts import interruptible, new_flag
from biofs._kernels import Array
from biofs._settings import progress

T = TypeVar("T")
_HUGE_BYTES = 500_000_000


class _BlasLimit:
    """The limit is process-wide, so it is set by the first thread in and lifted by the last one out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.restore_original_limits()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


# Threaded BLAS rounds differently on each core count, which could flip near-tied genes.
single_blas_thread = _BlasLimit()


def affordable_jobs(n_jobs: int | None, n_bytes: int) -> int | None:
    """Each running fold holds a copy of the matrix, so by default those of a huge one take turns."""
    return 1 if n_jobs is None and n_bytes > _HUGE_BYTES and dask_client() is None else n_jobs


def run_tasks(tasks: Sequence[Callable[[], T]], n_jobs: int | None, description: str) -> list[T]:
    """Run the tasks on threads, or on the joblib backend in force, and return their results in order."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise BiofsError(f"n_jobs is {n_jobs!r}. Give a number of cores, or None for all of them.")
    if len(tasks) == 1 and dask_client() is None:
        n_jobs = 1  # joblib's pool looks for results only every 10 ms
    parallel, stop = Parallel(n_jobs=n_jobs or -1, prefer="threads", return_as="generator"), new_flag()
    with single_blas_thread():
        try:
            return list(progress(parallel([_job(task, stop) for task in tasks]), len(tasks), description))
        except BaseException:
            stop[0] = True
            raise


def _job(task: Callable[[], Any], stop: Array) -> Any:
    client = dask_client()
    if client is None or not isinstance(task, partial):
        return delayed(_run)(task, stop)
    large = {place: sent_once(client, value) for place, value in enumerate(task.args) if is_large(value)}
    small = [None if place in large else value for place, value in enumerate(task.args)]
    return delayed(partial(_run_remote, partial(task.func, *small, **task.keywords), [*large]))(*large.values())


def _run_remote(task: partial[T], places: list[int], *values: Any) -> T:
    large = dict(zip(places, values, strict=True))
    arguments = [large.get(place, value) for place, value in enumerate(task.args)]
    return _run(partial(task.func, *arguments, **task.keywords), new_flag())


def _run(task: Callable[[], T], stop: Array) -> T:
    with single_blas_thread():  # again, for workers in other processes
        return interruptible(task, stop)
