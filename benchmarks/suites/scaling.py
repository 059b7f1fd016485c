"""How time and memory grow with the genes and the samples."""

import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import biofs
from benchmarks.common import Row, seconds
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


def run(data: Path) -> Iterator[Row]:
    for method in METHODS:
        yield {
            "Method": f"`{method}`",
            "Time and memory, 100 x 2,000 to 100 x 20,000": _growth(method, (100, 2_000), (100, 20_000)),
            "1,000 x 2,000 to 10,000 x 2,000": _growth(method, (1_000, 2_000), (10_000, 2_000))
            if method in LINEAR
            else "",
        }
