"""EF-BDBA's apparent and held-out accuracy, on real labels and on shuffled ones."""

from collections.abc import Iterator
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

import biofs
from benchmarks.common import Row, expression
from biofs.selectors import EFBDBA


def run(data: Path) -> Iterator[Row]:
    for name in ("all1", "golub", "colon", "lymphoma", "prostate"):
        adata, runs = expression(data, name), []
        for seed in range(5):
            biofs.tl.select(adata, method="ef_bdba", n_repeats=1, rng=seed)
            accuracy = biofs.get.performance(adata).loc["accuracy"]
            runs.append((accuracy["apparent"], accuracy["held_out"], adata.var["selected"].sum()))
        apparent, held_out, size = np.median(runs, axis=0)
        yield {"Data": name, "Apparent accuracy": apparent, "Held-out accuracy": held_out, "Genes": int(size)}

    colon = expression(data, "colon")
    for copies in (1, 2):
        for name, method in {"ef_bdba": EFBDBA(generations=100), "distill": "distill"}.items():
            shuffles = (_shuffled(colon, copies, seed) for seed in range(30))
            results = (biofs.tl.select(adata, method=method, n_repeats=1, copy=True) for adata in shuffles)
            mean = pd.DataFrame([biofs.get.performance(result).loc["balanced_accuracy"] for result in results]).mean()
            scores = {"Apparent": mean["apparent"], "Held-out": mean["held_out"]}
            yield {"Shuffled colon": name, "Copies of each patient": copies} | scores


def _shuffled(adata: anndata.AnnData, copies: int, seed: int) -> anndata.AnnData:
    random = np.random.default_rng(seed)
    obs = {"label": random.permutation(adata.obs["label"].to_numpy()), "patient": adata.obs_names.to_numpy()}
    X = np.tile(adata.X, (copies, 1))
    if copies > 1:
        X = X + random.normal(0, 0.1 * X.std(axis=0), X.shape)
    table = pd.DataFrame({name: np.tile(values, copies) for name, values in obs.items()}).rename(index=str)
    return anndata.AnnData(X, obs=table)
