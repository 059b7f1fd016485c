"""The evidence for a panel. ``key`` is ``tl.select``'s ``key_added``."""

from typing import Any

import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError
from biofs.get._selection import current_symbols, selection


def _part(adata: AnnData, key: str, name: str, remedy: str = "") -> Any:
    result = selection(adata, key, validated=True)
    if name not in result:
        raise BiofsError(f"The result {key!r} has no {name.replace('_', ' ')}. {remedy}")
    return result[name]


def size_curve(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """Held-out ``balanced_accuracy``, with ``low`` and ``high``, of a ranking's first ``n_genes``.

    Picking the curve's highest point and quoting it is optimistic; ``n_genes=None`` chooses inside the folds.
    """
    return _part(adata, key, "size_curve", "Only methods that rank the genes have one, such as 'distill'.").rename(
        index=int
    )


def stability(adata: AnnData, *, key: str = "selected") -> pd.Series:
    """How well the folds agree on the genes.

    ``stability`` is Nogueira's index: 1 for the same panel every time, 0 for random ones. ``low`` and ``high``
    bound it for these samples, not for another cohort. ``overlap`` is the mean share common to two folds' panels.
    """
    return pd.Series(dict(_part(adata, key, "stability")))[["stability", "low", "high", "overlap"]]


def random_panels(adata: AnnData, *, key: str = "selected") -> pd.Series:
    """Held-out balanced accuracy of random panels of the same size. If they do as well, the genes are not special."""
    return pd.Series(_part(adata, key, "random_panels"), name="balanced_accuracy", copy=True)


def covariate_gain(adata: AnnData, *, key: str = "selected") -> pd.Series:
    """Held-out balanced accuracy of the ``covariates_alone``, and the panel's ``gain`` with ``low`` and ``high``."""
    gain = _part(adata, key, "covariate_gain", "Select with covariates=.")
    return pd.Series(dict(gain))[["covariates_alone", "gain", "low", "high"]]


def permutation_test(adata: AnnData, *, key: str = "selected") -> pd.Series:
    """The ``observed`` balanced accuracy, its ``pval``, and the array of ``null`` scores."""
    test = _part(adata, key, "permutation", "Run biofs.tl.permutation_test first.")
    return pd.Series({"observed": test["observed"], "pval": test["pval"], "null": test["null"].copy()})


def substitutes(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """For each panel ``gene``, up to five that would serve as well, closest first. Some genes have none.

    A ``substitute`` has a ``correlation`` of at least 0.5 with the gene, of either sign, and in its place keeps at
    least 0.98 of the variance between the classes that the panel explains (``fit_kept``).
    """
    table = selection(adata, key)["substitutes"].astype({"gene": str, "substitute": str})
    table.insert(2, "substitute_symbol", current_symbols(adata, table["substitute"]))
    table.insert(1, "symbol", current_symbols(adata, table["gene"]))
    return table
