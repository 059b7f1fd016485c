"""Simulated case-control studies whose causal pair of SNPs is known."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.optimize import brentq
from scipy.special import expit

from biofs._errors import BiofsError, listing, require_number
from biofs._matrix import Array
from biofs.epistasis import MISSING

_I, _J = np.indices((3, 3))
_EXPONENTS = {"additive": _I + _J, "multiplicative": _I * _J, "threshold": np.sign(_I * _J)}
# Each has flat margins at its own allele frequency only.
_TABLES = {
    "xor": (0.5, [[0, 0.1, 0], [0.1, 0, 0.1], [0, 0.1, 0]]),
    "diagonal": (0.5, [[0, 0, 0.1], [0, 0.05, 0], [0.1, 0, 0]]),
    "velez": (0.2, [[0.486, 0.960, 0.538], [0.947, 0.004, 0.811], [0.640, 0.606, 0.909]]),
}
_CALLS_PER_BLOCK = 2**22


def simulate_snps(
    n_cases: int = 1000,
    n_controls: int = 1000,
    n_snps: int = 1000,
    *,
    model: str | None = "threshold",
    maf: float | None = None,
    prevalence: float = 0.1,
    heritability: float = 0.02,
    missing: float = 0.0,
    rng: int | np.random.Generator | None = 0,
) -> AnnData:
    """Simulate genotypes with one causal pair at random positions.

    The other SNPs are independent, with minor allele frequencies uniform from 0.05 to 0.5.

    Parameters
    ----------
    model
        With marginal effects: ``"additive"``, ``"multiplicative"`` or ``"threshold"`` (Marchini et al. 2005).
        Without: ``"xor"`` (Li and Reich 2000), ``"diagonal"`` (Frankel and Schork 1996) or ``"velez"``
        (Velez et al. 2007). ``None`` has no causal SNP.
    maf
        The causal SNPs' minor allele frequency. ``None`` is 0.2, or the one at which a model has no marginal effect.
    prevalence, heritability
        Of the models with marginal effects. The others are fixed tables.
    missing
        The share of calls that are missing.

    Returns
    -------
    An AnnData of int8 minor allele counts, with ``.obs["label"]``, the truth in ``.var["informative"]`` and the
    model in ``.uns["penetrance"]``.

    Examples
    --------
    >>> int(simulate_snps(50, 50, 20, model="xor").var["informative"].sum())
    2
    """
    for name, count, least in (("n_cases", n_cases, 1), ("n_controls", n_controls, 1), ("n_snps", n_snps, 2)):
        require_number(name, count, least, 10**8, whole=True)
    require_number("missing", missing, 0, 1)
    random = np.random.default_rng(rng)
    y = random.permutation(np.repeat([0, 1], [n_controls, n_cases]))
    calls, step = np.empty((n_snps, len(y)), np.int8), max(_CALLS_PER_BLOCK // len(y), 1)
    blocks = [calls[first : first + step] for first in range(0, n_snps, step)]
    for block in blocks:
        q, draws = random.uniform(0.05, 0.5, (len(block), 1)).astype(np.float32), random.random(block.shape, np.float32)
        np.add(draws < q * q, draws < q * (2 - q), out=block, dtype=np.int8)
    informative, uns = np.zeros(n_snps, bool), {}
    if model is not None:
        shares, uns["penetrance"] = _disease_model(model, maf, prevalence, heritability)
        first, second = pair = random.choice(n_snps, 2, replace=False)
        informative[pair] = True
        for status, chances in enumerate([shares * (1 - uns["penetrance"]), shares * uns["penetrance"]]):
            cells = random.choice(9, (y == status).sum(), p=chances.ravel() / chances.sum())
            calls[first, y == status], calls[second, y == status] = np.divmod(cells, 3)
    for block in blocks if missing else []:
        block[random.random(block.shape, np.float32) < missing] = MISSING
    labels = pd.Categorical.from_codes(y, ["control", "case"])
    obs = pd.DataFrame({"label": labels}, [f"sample_{i}" for i in range(len(y))])
    var = pd.DataFrame({"informative": informative}, [f"snp_{j}" for j in range(n_snps)])
    return AnnData(calls.T, obs=obs, var=var, uns=uns)


def _disease_model(model: str, maf: float | None, prevalence: float, heritability: float) -> tuple[Array, Array]:
    """The frequency and the penetrance of each joint genotype."""
    if model not in (*_EXPONENTS, *_TABLES):
        raise BiofsError(f"There is no model {model!r}. Give one of {listing([*_EXPONENTS, *_TABLES])}, or None.")
    own_maf, table = _TABLES.get(model, (0.2, None))
    q = own_maf if maf is None else maf
    require_number("maf", q, 1e-4, 0.5)
    genotypes = np.array([(1 - q) ** 2, 2 * q * (1 - q), q**2])
    shares = np.outer(genotypes, genotypes)
    if table is not None:
        return shares, np.array(table)
    require_number("prevalence", prevalence, 1e-6, 1 - 1e-6)
    require_number("heritability", heritability, 1e-9, 1)

    def penetrance(log_ratio: float) -> Array:
        effects = log_ratio * _EXPONENTS[model]
        return expit(brentq(lambda base: (shares * expit(base + effects)).sum() - prevalence, -200, 50) + effects)

    def explained(log_ratio: float) -> float:
        return (shares * (penetrance(log_ratio) - prevalence) ** 2).sum() / (prevalence * (1 - prevalence))

    if explained(30) <= heritability:
        raise BiofsError(
            f"The {model} model reaches a heritability of at most {explained(30):.3g} at this allele frequency and "
            "prevalence. Ask for less."
        )
    return shares, penetrance(brentq(lambda log_ratio: explained(log_ratio) - heritability, 0, 30))
