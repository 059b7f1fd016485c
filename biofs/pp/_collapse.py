"""One variable for each gene."""

from copy import deepcopy

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from biofs._annotations.results import result_keys
from biofs._errors import BiofsError, plural, require_choice
from biofs._expression import in_memory, require_anndata, symbols_of
from biofs._interrupts import batches
from biofs._matrix import Array, Matrix, has_gaps, take_columns
from biofs._settings import note
from biofs.io._genes import SEVERAL
from biofs.transforms._scale import detect_scale

_METHODS = ("auto", "mean", "median", "max", "sum")
_OPERATIONS_PER_VALUE = 100


def collapse(adata: AnnData, *, method: str = "auto", keep_ambiguous: bool = False) -> AnnData:
    """Merge the probes of each gene, by ``.var["symbol"]``.

    Each sample is merged on its own, so neither the labels nor the other samples play any part.

    Parameters
    ----------
    adata
        Annotated by :func:`annotate`. It is left as it is.
    method
        ``"mean"``, ``"median"``, ``"max"`` or ``"sum"``; each skips gaps. ``"auto"`` sums counts and averages the rest.
    keep_ambiguous
        Count a probe that matches several genes towards the first, instead of dropping it.

    Returns
    -------
    A new AnnData named by symbol, with ``.X`` and every layer merged. ``.var`` holds ``symbol``, ``entrez_id``,
    ``probes`` and ``n_probes``. Probes without a symbol are dropped, and so are results that refer to probes.
    A sparse matrix stays sparse.

    Examples
    --------
    >>> import anndata, biofs, numpy as np
    >>> adata = anndata.AnnData(np.array([[1.5, 2.5, 7.0]]), var={"symbol": ["ABL1", "ABL1", "CD33"]})
    >>> biofs.pp.collapse(adata).to_df()
       ABL1  CD33
    0   2.0   7.0
    """
    require_anndata(adata)
    require_choice("method", method, _METHODS)
    results = _stored_results(adata)
    symbols = symbols_of(adata.var)
    named = symbols != ""
    ambiguous = named & np.asarray(adata.var.get("symbol_status", "") == SEVERAL) & (not keep_ambiguous)
    probes = np.flatnonzero(named & ~ambiguous)
    if not len(probes):
        raise BiofsError("No variable has the symbol of one gene in .var['symbol']. Run biofs.pp.annotate first.")
    gene_of, genes = pd.factorize(symbols[probes])
    merged, used = {}, {}
    for layer in dict.fromkeys([None, *adata.layers]):
        X = take_columns(in_memory(adata, layer), probes)
        used[layer] = method if method != "auto" else "sum" if detect_scale(X) == "counts" else "mean"
        merged[layer] = _merge(X, gene_of, used[layer])
    uns = {key: deepcopy(value) for key, value in adata.uns.items() if key not in results}
    if "geo" in uns:
        uns["geo"]["id_type"] = "symbol"
    stale = [key + suffix for key in results for suffix in ("_predicted", "_proba")]
    note(
        f"Merged {plural(len(probes), 'probe')} into {plural(len(genes), 'gene')} by their {used[None]}. "
        f"Dropped {(~named).sum():,} without a symbol and {ambiguous.sum():,} with several genes."
    )
    return AnnData(
        merged.pop(None),
        obs=adata.obs.drop(columns=stale, errors="ignore"),
        var=_gene_rows(adata.var.iloc[probes], gene_of, genes),
        uns=uns,
        obsm={key: value.copy() for key, value in adata.obsm.items() if key not in stale},
        obsp={key: value.copy() for key, value in adata.obsp.items()},
        layers=merged,
    )


def _stored_results(adata: AnnData) -> list[str]:
    """Dropping them would hide from ``tl.select`` that the probes were chosen with the labels, so that is refused."""
    results = result_keys(adata)
    for key in results:
        if adata.n_vars < adata.uns[key].get("data", {}).get("n_vars", 0):
            raise BiofsError(
                f"These data were cut down after the result {key!r} saw the labels, which would bias any later "
                f"estimate. Collapse the full data. If the labels played no part in the cut, delete adata.uns[{key!r}]."
            )
    return results


def _merge(X: Matrix, gene_of: Array, method: str) -> Matrix:
    if not sparse.issparse(X):
        groups = pd.DataFrame(X.T).groupby(gene_of)
        return np.array((groups.sum(min_count=1) if method == "sum" else groups.agg(method)).to_numpy().T, order="C")
    n_probes = np.bincount(gene_of)[gene_of]
    if (method in ("sum", "mean") and not has_gaps(X)) or n_probes.max() == 1:
        weights = 1 / n_probes if method == "mean" else np.ones(len(gene_of))
        places = np.array([np.arange(len(gene_of)), gene_of], np.int32)  # SciPy would widen the indices of X to match
        return X @ sparse.csr_array((weights.astype(X.dtype), places))
    # Only the probes that share a gene are made dense, and a few samples at a time.
    alone, shared = np.flatnonzero(n_probes == 1), np.flatnonzero(n_probes > 1)
    blocks = (X[rows][:, shared].toarray() for rows in batches(X.shape[0], _OPERATIONS_PER_VALUE * len(shared)))
    merged = sparse.vstack([sparse.csr_array(_merge(block, gene_of[shared], method)) for block in blocks])
    order = np.argsort(np.r_[gene_of[alone], np.unique(gene_of[shared])])
    return sparse.hstack([X[:, alone], merged], format="csr")[:, order]


def _gene_rows(var: pd.DataFrame, gene_of: Array, genes: Array) -> pd.DataFrame:
    members: list[list[str]] = [[] for _ in genes]
    entrez = [""] * len(genes)
    numbers = var.reindex(columns=["entrez_id"])["entrez_id"].astype("string").fillna("")
    for gene, probe, number in zip(gene_of, var.index, numbers, strict=True):
        members[gene].append(str(probe))
        entrez[gene] = entrez[gene] or number
    columns = {"symbol": genes, "entrez_id": entrez, "probes": [" ".join(names) for names in members]}
    return pd.DataFrame(columns | {"n_probes": np.bincount(gene_of)}, index=pd.Index(genes, dtype=str))
