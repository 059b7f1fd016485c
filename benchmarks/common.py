"""Timing, and the data that several suites use."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import anndata
import numpy as np

from biofs._matrix import Array
from biofs.transforms import prepare

Row = dict[str, Any]

# The accuracy suite. The default method's constants were chosen on the first part alone.
DEVELOPMENT = ("colon", "golub", "prostate", "cns", "srbct", "glioma_nutt", "all_yeoh")
CONFIRMATION = ("all_bcrabl", "lymphoma", "dlbcl", "breast_gravier", "mll", "lung_bhattacharjee")


def seconds(work: Callable[[], object], *, warm_up: bool = True, runs: int = 5) -> float:
    """The median of up to ``runs`` runs, or of as many as start within three seconds."""
    if warm_up:
        work()
    times: list[float] = []
    while len(times) < runs and sum(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def race(task: str, data: str, peer: str, ours: float, theirs: float) -> Row:
    times = {"biofs (s)": f"{ours:.3g}", "Peer (s)": f"{theirs:.3g}", "Speed-up": f"{theirs / ours:.1f}x"}
    return {"Task": task, "Data": data, "Peer": peer} | times


def expression(data: Path, name: str) -> anndata.AnnData:
    return anndata.read_h5ad(data / "expression" / f"{name}.h5ad")


def arrays(adata: anndata.AnnData) -> tuple[Array, Array]:
    """Log-scale z-scores and class codes, for estimators."""
    Z = prepare(np.ascontiguousarray(adata.X, dtype=np.float64)).Z
    return Z, np.unique(adata.obs["label"].to_numpy(), return_inverse=True)[1]


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def peak_gigabytes() -> float:
    """This process's peak resident memory, on Linux. ``getrusage`` would report its parent's if that is more."""
    (line,) = (line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return int(line.split()[1]) * 1024 / 1e9
