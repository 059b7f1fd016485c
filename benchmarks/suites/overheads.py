"""What a second core gains, and what starting up costs."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from joblib import parallel_config

import biofs
from benchmarks.common import Row, race, seconds


def _python(*arguments: str) -> float:
    return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True))


def _shuffles() -> Iterator[Row]:
    adata = biofs.tl.select(biofs.datasets.simulate_counts(60, 2_000, effect=0.7), copy=True)
    shuffles = partial(biofs.tl.permutation_test, adata)
    one = seconds(partial(shuffles, n_jobs=1))
    for backend, workers in (("threading", "threads"), ("loky", "running processes")):
        with parallel_config(backend=backend):
            two = seconds(partial(shuffles, n_jobs=2))
        yield race(f"199 shuffles on two {workers}", "60 x 2,000", "one core", two, one)


def run(data: Path) -> Iterator[Row]:
    for method, shape in (
        ("distill", (60, 2_000)),
        ("distill", (200, 55_000)),
        ("distill", (1_200, 20_000)),
        ("ef_bdba", (100, 5_000)),
        ("svm_rfe", (100, 2_000)),
    ):
        adata = biofs.datasets.simulate_counts(*shape, effect=0.7)
        one, two = (seconds(partial(biofs.tl.select, adata, method=method, n_jobs=n_jobs)) for n_jobs in (1, 2))
        yield race(f"`{method}`, 15 folds on two cores", f"{shape[0]:,} x {shape[1]:,}", "one core", two, one)
    yield from _shuffles()
    yield race(
        "`biofs --help`", "", "`import scanpy`", _python("-m", "biofs", "--help"), _python("-c", "import scanpy")
    )
    base = "import anndata, sklearn"
    yield race(f"`{base}, biofs`", "", f"`{base}`", _python("-c", f"{base}, biofs"), _python("-c", base))
