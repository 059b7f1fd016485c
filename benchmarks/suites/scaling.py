"""How time and memory grow with genes, samples and cores, and what starting up costs."""

import subprocess
import sys
import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import biofs
from benchmarks.common import Row, race, seconds
from biofs.selectors import METHODS

LINEAR = ("distill", "ftest", "fisher", "mrmr", "mifs", "chi2", "info_gain", "oner")


def _cost(method: str, n_samples: int, n_genes: int) -> tuple[float, int]:
    adata = biofs.datasets.simulate_array(n_samples, n_genes, n_informative=n_genes // 100, effect=1)
    work = partial(biofs.tl.select, adata, method=method, n_genes=10, cv=None)
    with warnings.catch_warnings(action="ignore"):
        time = seconds(work, runs=3)
        tracemalloc.start()
        work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return time, peak


def _growth(method: str, small: tuple[int, int], large: tuple[int, int]) -> str:
    (time, memory), (more_time, more_memory) = _cost(method, *small), _cost(method, *large)
    return f"{more_time / time:.1f}x, {more_memory / memory:.1f}x"


def _python(*arguments: str) -> float:
    return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True))


def run(data: Path) -> Iterator[Row]:
    for method in METHODS:
        yield {
            "Method": f"`{method}`",
            "Time and memory, 100 x 2,000 to 100 x 20,000": _growth(method, (100, 2_000), (100, 20_000)),
            "1,000 x 2,000 to 10,000 x 2,000": _growth(method, (1_000, 2_000), (10_000, 2_000))
            if method in LINEAR
            else "",
        }
    for method, shape in (
        ("distill", (60, 2_000)),
        ("distill", (1_200, 20_000)),
        ("ef_bdba", (100, 5_000)),
        ("svm_rfe", (100, 2_000)),
    ):
        adata = biofs.datasets.simulate_counts(*shape, effect=0.7)
        one, two = (seconds(partial(biofs.tl.select, adata, method=method, n_jobs=n_jobs)) for n_jobs in (1, 2))
        yield race(f"`{method}`, 15 folds on two cores", f"{shape[0]:,} x {shape[1]:,}", "one core", two, one)
    yield race(
        "`biofs --help`", "", "`import scanpy`", _python("-m", "biofs", "--help"), _python("-c", "import scanpy")
    )
    base = "import anndata, sklearn"
    yield race(f"`{base}, biofs`", "", f"`{base}`", _python("-c", f"{base}, biofs"), _python("-c", base))
