"""Simulated studies whose true genes are known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError
from biofs._matrix import Array

_MODULE_SIZE = 20


def simulate_array(
    n_samples: int = 100,
    n_genes: int = 2000,
    *,
    n_informative: int = 10,
    effect: float = 1.5,
    classes: int | Sequence[float] = 2,
    correlation: float = 0.3,
    rng: int | np.random.Generator | None = 0,
) -> AnnData:
    """Simulate log2 intensities.

    The genes depend on ``rng`` but not on ``n_samples``, so a large draw can be split into cohorts.

    Parameters
    ----------
    n_informative
        How many genes differ between the classes. Each marks one class, in turn, up or down.
    effect
        The shift of a true gene, in standard deviations.
    classes
        A number of equally large classes, or their relative sizes.
    correlation
        Within modules of about 20 genes.

    Returns
    -------
    An AnnData with ``.obs["label"]`` and the truth in ``.var["informative"]``.
    """
    random = np.random.default_rng(rng)
    informative, shifts = _true_genes(n_genes, n_informative, classes, random)
    mean, sd = random.normal(7, 1.5, n_genes), random.lognormal(-0.9, 0.3, n_genes)
    module = random.integers(-(-n_genes // _MODULE_SIZE), size=n_genes)
    y = _labels(n_samples, classes, random)
    shared = random.standard_normal((n_samples, module.max() + 1))[:, module]
    noise = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * random.standard_normal(shared.shape)
    return _as_anndata(mean + sd * (noise + effect * shifts[y]), y, informative)


def simulate_counts(
    n_samples: int = 100,
    n_genes: int = 2000,
    *,
    n_informative: int = 10,
    effect: float = 1.5,
    classes: int | Sequence[float] = 2,
    rng: int | np.random.Generator | None = 0,
) -> AnnData:
    """Simulate negative binomial RNA-seq counts, from libraries of unequal depth.

    ``effect`` is a true gene's log2 fold change. The rest is as for :func:`simulate_array`.
    """
    random = np.random.default_rng(rng)
    informative, shifts = _true_genes(n_genes, n_informative, classes, random)
    mean = random.lognormal(3.5, 2, n_genes)
    mean[informative] = random.lognormal(5, 1, n_informative)  # a gene without reads could show no effect
    shape = 1 / (random.lognormal(-2, 0.4, n_genes) + 1 / (1 + mean))
    y = _labels(n_samples, classes, random)
    expected = random.lognormal(0, 0.4, (n_samples, 1)) * mean * np.exp2(effect * shifts[y])
    return _as_anndata(random.negative_binomial(shape, shape / (shape + expected)), y, informative)


def _shares(classes: int | Sequence[float]) -> Array:
    sizes = np.ones(classes) if isinstance(classes, int) else np.asarray(classes, dtype=np.float64)
    if len(sizes) < 2 or (sizes <= 0).any():
        raise BiofsError(f"classes is {classes!r}. Give a number of at least 2, or the classes' positive sizes.")
    return sizes / sizes.sum()


def _true_genes(
    n_genes: int, n_informative: int, classes: int | Sequence[float], random: np.random.Generator
) -> tuple[Array, Array]:
    """Their columns, and the direction of every gene in every class."""
    if not 0 <= n_informative <= n_genes:
        raise BiofsError(f"n_informative is {n_informative}. Give a number from 0 to n_genes, {n_genes}.")
    informative = random.choice(n_genes, n_informative, replace=False)
    shifts = np.zeros((len(_shares(classes)), n_genes))
    shifts[(1 + np.arange(n_informative)) % len(shifts), informative] = random.choice([-1, 1], n_informative)
    return informative, shifts


def _labels(n_samples: int, classes: int | Sequence[float], random: np.random.Generator) -> Array:
    return random.permutation(np.searchsorted(np.cumsum(_shares(classes)), (np.arange(n_samples) + 0.5) / n_samples))


def _as_anndata(X: Array, y: Array, informative: Array) -> AnnData:
    names = ["control", "case"] if y.max() < 2 else ["control", *(f"case_{i}" for i in range(1, y.max() + 1))]
    obs = pd.DataFrame({"label": pd.Categorical.from_codes(y, names)}, [f"sample_{i}" for i in range(len(y))])
    is_informative = np.isin(np.arange(X.shape[1]), informative)
    var = pd.DataFrame({"informative": is_informative}, [f"gene_{j}" for j in range(X.shape[1])])
    return AnnData(X.astype(np.float32), obs=obs, var=var)
