"""Where a command's work runs."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from biofs._errors import BiofsError

_CONNECT_SECONDS = 10


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--n-jobs", metavar="N", type=int, help="cores to use (default: all)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster of this scheduler")


@contextmanager
def workers(options: argparse.Namespace) -> Iterator[None]:
    address = getattr(options, "scheduler", None)
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError as error:
        raise BiofsError("--scheduler needs Dask. Install it: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise BiofsError(f"There is no Dask scheduler at {address} ({error}). Check the address.") from error
    with client, parallel_config(backend="dask"):
        yield
