"""Readers of ``tl.epistasis``'s result. ``key`` is its ``key_added``."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.results import stored_result
from biofs._annotations.task import stored_groups
from biofs._errors import BiofsError, listing, require_number
from biofs.epistasis._anndata import genotypes, phenotypes

_TOOL = "tl.epistasis"


def interactions(adata: AnnData, *, key: str = "epistasis") -> pd.DataFrame:
    """The best and the significant tuples, best first.

    Returns
    -------
    ``snp_1``, ``snp_2``, ...
        The SNPs.
    ``statistic``, ``df``, ``pval``, ``pval_adj``, ``log10_pval``, ``significant``
        The test that ranks. ``pval_adj`` is Bonferroni's, over all tuples; ``log10_pval`` does not underflow.
    ``joint_statistic``, ``joint_df``, ``joint_pval``, and the same for ``interaction``
        Both tests.
    ``n_samples``
        The samples that have all the calls.
    ``sparse``, ``r2``, ``in_ld``
        Whether over a fifth of the expected counts are below 5; the largest squared correlation of two of the SNPs;
        whether that is above 0.2.
    ``pval_1``, ``pval_2``, ...
        Each SNP's own p-value.
    """
    table = stored_result(adata, key, _TOOL)["tuples"]
    return table.astype(dict.fromkeys(table.filter(like="snp_"), str)).reset_index(drop=True)


def genotype_counts(adata: AnnData, snps: int | Sequence[str] = 0, *, key: str = "epistasis") -> pd.DataFrame:
    """The samples of each class with each joint genotype.

    Parameters
    ----------
    snps
        A row of :func:`interactions`, by default the best; or the names of up to four SNPs.

    Returns
    -------
    A column for each class, the reference first. The index has a level for each SNP, with the genotypes 0, 1 and 2.
    """
    params, table = stored_result(adata, key, _TOOL)["params"], interactions(adata, key=key)
    if isinstance(snps, int | Integral):
        require_number("snps", snps, 0, len(table) - 1, whole=True)
        names = list(table.filter(like="snp_").iloc[snps])
    else:
        names = [snps] if isinstance(snps, str) else list(snps)
    if unknown := [name for name in names if (adata.var_names == name).sum() != 1]:
        raise BiofsError(f"The data have no SNP named {listing(unknown)}, or several. Use names from adata.var_names.")
    require_number("The number of SNPs", len(names), 1, 4)
    labels, y = phenotypes(adata, params["groupby"], stored_groups(params))
    columns, positions = np.unique(adata.var_names.get_indexer_for(names), return_inverse=True)
    counts = genotypes(adata, params.get("layer"), y, columns).tables(positions[None])[0]
    index = pd.MultiIndex.from_product([range(3)] * len(names), names=names)
    order = np.argsort(np.arange(len(counts)) != labels.reference, kind="stable")
    return pd.DataFrame(counts.T, index, pd.Index(labels.classes, name=labels.column)).iloc[:, order]
