"""edgeR through the bridge, against the same analysis in a plain Rscript."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import biofs
from benchmarks.common import Row

_RUNS = 3


def run(data: Path) -> Iterator[Row]:
    for name in ("tcga_brca_er", "pickrell"):
        counts, sheet = (data / "counts" / f"{name}_{part}" for part in ("counts.tsv.gz", "samples.tsv"))
        adata = biofs.read(counts, obs=sheet)
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), str(counts), str(sheet)]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # as in the bridge
        times = []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=one_thread) as r:
            assert r.stdin is not None
            assert r.stdout is not None
            for _ in range(1 + _RUNS):  # in turns, so that both meet the same load; the first starts R
                print(file=r.stdin, flush=True)
                theirs, passed = r.stdout.readline().split()
                start = time.perf_counter()
                biofs.pp.fdr_filter(adata, test="edger")
                times.append((time.perf_counter() - start, float(theirs)))
        through_bridge, inside_r = np.median(times[1:], axis=0)
        yield {
            "edgeR on": name,
            "`pp.fdr_filter` (s)": f"{through_bridge:.3g}",
            "Inside R (s)": f"{inside_r:.3g}",
            "Cost": f"{through_bridge / inside_r:.2f}x",
            "Genes that pass (biofs / R)": f"{adata.var['fdr_pass'].sum()} / {passed}",
        }
