"""Readers of ``tl.compare``'s result."""

import pandas as pd
from anndata import AnnData

from biofs._annotations.results import stored_result
from biofs.get._selection import current_symbols


def comparison(adata: AnnData, *, key: str = "comparison") -> pd.DataFrame:
    """One row per method.

    The metrics are held out. ``low``, ``high``, ``chance`` and ``apparent`` belong to ``balanced_accuracy``, and
    ``gain`` is its paired difference from the F-test's, with a 95% interval corrected for the overlap of the folds.
    ``n_genes`` is the final panel's size, ``stability`` Nogueira's index and ``seconds`` the time of one fit.
    Each further classifier's balanced accuracy is in ``with_<name>``.
    """
    result = stored_result(adata, key, "tl.compare")
    table = result["table"].copy()
    for method, classifier, score in result["classifiers"].to_numpy() if "classifiers" in result else ():
        table.loc[method, f"with_{classifier}"] = score
    return table


def agreement(adata: AnnData, *, key: str = "comparison") -> pd.DataFrame:
    """Genes x methods: which final panels hold each gene, after its ``symbol`` and ``n_methods``. Most agreed first."""
    result = stored_result(adata, key, "tl.compare")
    panels = result["panels"].astype(str)
    chosen = pd.crosstab(panels["gene"], panels["method"]).loc[panels["gene"].unique(), result["table"].index] > 0
    front = pd.DataFrame({"symbol": current_symbols(adata, chosen.index), "n_methods": chosen.sum(axis=1)})
    return pd.concat([front, chosen], axis=1).sort_values("n_methods", ascending=False, kind="stable")
