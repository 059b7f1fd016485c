"""Ctrl-C. Python hears it only on the main thread, and only between compiled calls, so work runs on other threads."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextvars import ContextVar, copy_context
from copy import copy
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn import get_config, set_config

from biofs._kernels import Array

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
_PATIENCE_SECONDS = 0.5
_OPERATIONS_PER_CALL = 100_000_000


def new_flag() -> Array:
    return np.zeros(1, np.bool_)


_stop: ContextVar[Array] = ContextVar("stop", default=new_flag())  # noqa: B039


def stop_flag() -> Array:
    """For a kernel that may run long: it should return once ``flag[0]`` is true. Call ``checkpoint`` after it."""
    return _stop.get()


def checkpoint() -> None:
    """Call between the steps of a long task, to end it once nobody waits for its result."""
    if _stop.get()[0]:
        raise CancelledError


def batches(count: int, operations_each: float) -> Iterator[slice]:
    """Cut ``range(count)`` into slices that each take well under a second, with a checkpoint before each."""
    size = max(int(_OPERATIONS_PER_CALL / max(operations_each, 1)), 1)
    for start in range(0, count, size):
        checkpoint()
        yield slice(start, min(start + size, count))


def interruptible(work: Callable[[], T], flag: Array | None = None) -> T:
    """Do the work until ``flag[0]`` is true, and keep the main thread free to hear Ctrl-C, which sets it."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if flag is None:
        flag = new_flag() if on_main_thread else stop_flag()
    context = copy_context()
    context.run(_stop.set, flag)
    context.run(checkpoint)
    if not on_main_thread:
        return context.run(work)
    outcome: Future[T] = Future()
    config = get_config()  # each thread has its own

    def report() -> None:
        try:
            set_config(**config)
            outcome.set_result(context.run(work))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        # A daemon, so that a library call without checkpoints cannot hold up the program's end.
        (thread := threading.Thread(target=report, daemon=True)).start()
        while not wait([outcome], _PATIENCE_SECONDS).done:  # on Windows, Ctrl-C does not end an endless wait
            pass
    except BaseException:
        flag[0] = True
        wait([outcome], _PATIENCE_SECONDS)
        raise
    thread.join()  # so that the next thread can reuse the memory that the allocator keeps for this one
    return outcome.result()


def all_or_nothing(fit: F) -> F:
    """Run an estimator's method on a copy, so that one that is cut short leaves no mixture of two fits."""

    @wraps(fit)
    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        trial = copy(self)
        result = fit(trial, *arguments, **options)
        self.__dict__ = trial.__dict__
        return self if result is trial else result

    return cast(F, guarded)
