"""Handing large arguments to a Dask cluster once, in a way that outlives any worker."""

import warnings
import weakref
from typing import Any

from joblib.parallel import get_active_backend

_LARGE = 100_000
_sent: dict[tuple[str, int], Any] = {}


def dask_client() -> Any:
    """The client of joblib's Dask backend, if that is in force."""
    return getattr(get_active_backend()[0], "client", None)


def is_large(value: Any) -> bool:
    return getattr(value, "nbytes", 0) > _LARGE


def sent_once(client: Any, value: Any) -> Any:
    """A future of ``value``, kept for as long as the value lives.

    Scattered data are lost with the workers that hold them. A task's input stays with the scheduler.
    """
    key = client.id, id(value)
    if key not in _sent:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            _sent[key] = client.submit(_same, value, pure=False)
        weakref.finalize(value, _sent.pop, key)
    return _sent[key]


def _same(value: Any) -> Any:
    return value
