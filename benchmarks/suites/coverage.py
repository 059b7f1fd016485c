"""Whether intervals and permutation p-values keep their word, on simulated studies."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import biofs
from benchmarks.common import Row

N_STUDIES = 200


def run(data: Path) -> Iterator[Row]:
    for n_samples, effect in itertools.product((40, 100), (0.0, 1.0)):
        estimate, low, high, truth = np.transpose([_study(n_samples, effect, seed) for seed in range(N_STUDIES)])
        error_range = np.ptp(np.quantile(estimate - truth, [0.025, 0.975]))
        yield {
            "Samples": n_samples,
            "True balanced accuracy": truth.mean(),
            "Mean estimate": estimate.mean(),
            "Coverage": np.mean((low <= truth) & (truth <= high)),
            "Width over the error's 95% range": np.mean(high - low) / error_range,
        }
    pvals = np.array([_null_pval(seed) for seed in range(N_STUDIES)])
    yield {"Null studies": N_STUDIES} | {
        f"Share with p <= {level}": np.mean(pvals <= level) for level in (0.05, 0.2, 0.5)
    }


def _study(n_samples: int, effect: float, seed: int) -> list[float]:
    adata = biofs.datasets.simulate_array(2000, 1000, effect=effect, rng=seed)
    in_study = adata.obs.groupby("label", observed=True).cumcount() < n_samples // 2
    study = biofs.tl.select(adata[in_study], copy=True)
    truth = biofs.get.panel(study).evaluate(adata[~in_study]).loc["balanced_accuracy", "held_out"]
    return [*biofs.get.performance(study).loc["balanced_accuracy", ["held_out", "low", "high"]], truth]


def _null_pval(seed: int) -> float:
    adata = biofs.datasets.simulate_array(40, 300, n_informative=0, rng=seed)
    biofs.tl.select(adata, n_genes=5, n_repeats=1)
    biofs.tl.permutation_test(adata, n_permutations=19, rng=seed)
    return biofs.get.permutation_test(adata)["pval"]
