"""Quality control of SNPs."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, plural, require_number
from biofs._expression import require_anndata
from biofs._interrupts import batches, interruptible
from biofs._kernels.association import hardy_weinberg
from biofs._matrix import Array
from biofs._settings import note
from biofs.epistasis._anndata import genotypes

_NOT_DIPLOID = r"(?i)(chr)?(x|y|mt?)"
_OPERATIONS_PER_SAMPLE = 10


def filter_snps(
    adata: AnnData,
    *,
    min_maf: float = 0.01,
    max_missing: float = 0.1,
    min_hwe_pval: float = 1e-6,
    hwe_samples: Any = None,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Drop SNPs that are rare, often missing, or far from Hardy-Weinberg equilibrium.

    Parameters
    ----------
    adata
        Samples x SNPs of 0, 1 and 2.
    min_maf
        The least minor allele frequency.
    max_missing
        The largest share of missing calls.
    min_hwe_pval
        The least p-value of the exact Hardy-Weinberg test. SNPs whose ``.var["chromosome"]`` is X, Y or MT are
        not tested.
    hwe_samples
        True for the samples of that test, such as the controls. ``None`` takes all, so that no label is used.
    layer
        Use this instead of ``.X``.
    copy
        Return a filtered copy instead of filtering ``adata``.

    Returns
    -------
    ``None``, or the copy. The SNPs that stay get ``.var["maf"]``, ``.var["missing_rate"]`` and ``.var["hwe_pval"]``.

    Examples
    --------
    >>> import biofs
    >>> adata = biofs.datasets.simulate_snps(200, 200, 50)
    >>> biofs.pp.filter_snps(adata, min_maf=0.2)
    >>> bool(adata.var["maf"].min() >= 0.2)
    True
    """
    require_anndata(adata)
    require_number("min_maf", min_maf, 0, 0.5)
    require_number("max_missing", max_missing, 0, 1)
    require_number("min_hwe_pval", min_hwe_pval, 0, 1)
    if adata.isbacked and not copy:
        raise BiofsError("A backed file cannot be filtered in place. Pass copy=True, or use adata.to_memory().")
    by_group = genotypes(adata, layer, 1 - _as_mask(adata, hwe_samples)).counts
    counts = by_group.sum(axis=1)
    called, copies = counts.sum(axis=1), counts @ [0, 1, 2]
    maf = np.minimum(copies, 2 * called - copies) / np.maximum(2 * called, 1)
    missing = (adata.n_obs - called) / adata.n_obs
    parts = batches(adata.n_vars, _OPERATIONS_PER_SAMPLE * adata.n_obs)
    hwe = interruptible(lambda: np.concatenate([hardy_weinberg(by_group[part, 0].copy()) for part in parts]))
    if "chromosome" in adata.var:
        hwe[_not_diploid(adata.var["chromosome"])] = np.nan
    failures = {"rare": maf < min_maf, "often missing": missing > max_missing, "out of equilibrium": hwe < min_hwe_pval}
    keep = ~np.any(list(failures.values()), axis=0)
    reasons = ", ".join(f"{failed.sum():,} {reason}" for reason, failed in failures.items())
    if not keep.any():
        raise BiofsError(f"No SNP passes: {reasons}. Loosen min_maf, max_missing or min_hwe_pval.")
    if copy:
        adata = adata[:, keep].to_memory(copy=True)
    elif not keep.all():
        adata._inplace_subset_var(keep)  # as scanpy does: anndata has no public way
    adata.var = adata.var.assign(maf=maf[keep], missing_rate=missing[keep], hwe_pval=hwe[keep])
    note(f"Kept {keep.sum():,} of {plural(len(keep), 'SNP')}. Failures: {reasons}.")
    return adata if copy else None


def _as_mask(adata: AnnData, samples: Any) -> Array:
    if isinstance(samples, pd.Series) and not samples.index.equals(adata.obs_names):
        raise BiofsError("hwe_samples is not indexed like the samples. Reindex it to adata.obs_names.")
    mask = np.ones(adata.n_obs, bool) if samples is None else np.asarray(samples)
    if samples is not None and (mask.dtype != bool or mask.shape != (adata.n_obs,) or not mask.any()):
        raise BiofsError(f"hwe_samples must hold True or False for each of the {adata.n_obs} samples, and some True.")
    return mask


def _not_diploid(chromosomes: pd.Series) -> Array:
    names = chromosomes.astype("string").fillna("")
    # PLINK numbers the human X, Y and MT 23, 24 and 26. In a species with a 27th, they are autosomes.
    numbered = names.isin(["23", "24", "26"]) & (not (names == "27").any())
    return (names.str.fullmatch(_NOT_DIPLOID) | numbered).to_numpy(dtype=bool)
