"""The pair scan against PLINK, and the memory that a whole genome takes. Each run is a whole command."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from bed_reader import to_bed

import biofs
from benchmarks.common import Row, race


def run(data: Path) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        bed = Path(folder) / "study.bed"
        _simulate(bed, 400, 300)
        _biofs(bed, "--method", "hgde")  # these two compile
        _biofs(bed, "--method", "exhaustive")

        _simulate(bed, 4000, 20_000)
        for threads in ("1", "2"):
            ours, memory = _biofs(bed, "--method", "exhaustive", "--rank-by", "interaction", "--n-jobs", threads)
            options = ["--fast-epistasis", "boost", "--allow-no-sex", "--threads", threads]
            theirs, _ = _measure(["plink1.9", "--bfile", str(bed.with_suffix("")), *options, "--out", f"{folder}/out"])
            task = f"Pairs by interaction, threads: {threads}"
            row = race(task, "20,000 SNPs x 4,000", "`plink1.9 --fast-epistasis boost`", ours, theirs)
            yield row | {"biofs (GB)": f"{memory:.2f}"}

        for n_samples, n_snps, order, method in ((2000, 500_000, "2", "hgde"), (2000, 1000, "3", "exhaustive")):
            causal = _simulate(bed, n_samples, n_snps)
            seconds, memory = _biofs(bed, "--method", method, "--order", order, "--n-jobs", "2")
            best = pd.read_csv(bed.parent / "interactions.tsv", sep="\t").filter(like="snp_").iloc[0]
            yield {
                "Task": f"{method}, order {order}",
                "Data": f"{n_snps:,} SNPs x {n_samples:,}",
                "biofs (s)": f"{seconds:.3g}",
                "biofs (GB)": f"{memory:.2f}",
                "Causal SNPs in the best tuple": f"{best.isin(causal).sum()} of 2",
            }


def _simulate(bed: Path, n_samples: int, n_snps: int) -> list[str]:
    # In a process of its own, because a command inherits the peak memory of its parent.
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_write_study, bed, n_samples, n_snps).result()


def _write_study(bed: Path, n_samples: int, n_snps: int) -> list[str]:
    adata = biofs.datasets.simulate_snps(n_samples // 2, n_samples // 2, n_snps)
    phenotypes = adata.obs["label"].cat.codes.to_numpy() + 1
    to_bed(bed, adata.X, {"sid": list(adata.var_names), "pheno": phenotypes, "chromosome": ["1"] * n_snps})
    return list(adata.var_names[adata.var["informative"]])


def _biofs(bed: Path, *options: str) -> tuple[float, float]:
    return _measure([sys.executable, "-m", "biofs", "epistasis", str(bed), "-o", str(bed.parent), *options])


def _measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak memory in GB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
