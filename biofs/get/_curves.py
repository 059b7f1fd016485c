"""What the outer folds show, summed up for drawing. ``key`` is ``tl.select``'s ``key_added``."""

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.metrics import roc_curve

from biofs._errors import require_number
from biofs._matrix import Array
from biofs.get._selection import current_symbols, panel, selection
from biofs.scoring._folds import balanced_weights
from biofs.scoring._metrics import scored_classes

_MAX_STEPS = 1000
_NUDGE = 1e-10


def _held_out(adata: AnnData, key: str) -> tuple[pd.DataFrame, Array, pd.Index, Array]:
    """The predictions by class number, their probabilities, the classes, and those that metrics average over."""
    result, fitted = selection(adata, key, validated=True), panel(adata, key=key)
    scored = scored_classes(len(fitted.classes), fitted.classes.index(fitted.reference))
    return result["predictions"], result["proba"], pd.Index(fitted.classes), scored


def roc(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """Held-out ROC curves as ``class``, ``fpr`` and ``tpr``: one for two classes, else each against the rest.

    Each fold has its own model, so the folds' curves are averaged. The mean area is :func:`performance`'s AUC.
    """
    table, proba, classes, scored = _held_out(adata, key)
    truth, fold = table["truth"].to_numpy(), table["fold"].to_numpy()
    curves = [
        _mean_curve(truth == label, proba[:, label], fold).assign(**{"class": classes[label]}) for label in scored
    ]
    return pd.concat(curves, ignore_index=True)[["class", "fpr", "tpr"]]


def _mean_curve(positive: Array, proba: Array, fold: Array) -> pd.DataFrame:
    pairs = np.bincount(fold, positive) * np.bincount(fold, ~positive)
    if not pairs.any():  # as with leave-one-out
        fold, pairs = np.zeros_like(fold), np.ones_like(pairs[:1])
    curves = [roc_curve(positive[fold == own], proba[fold == own])[:2] for own in np.flatnonzero(pairs)]
    steps = np.unique(np.concatenate([fpr for fpr, _ in curves]))
    steps = steps if len(steps) <= _MAX_STEPS else np.linspace(0, 1, _MAX_STEPS)
    # Read on both sides of each step, where a curve may rise straight up.
    sides = (steps[:, None] + [-_NUDGE, _NUDGE]).ravel()
    tpr = np.average([np.interp(sides, *curve) for curve in curves], axis=0, weights=pairs[pairs > 0])
    return pd.DataFrame({"fpr": np.repeat(steps, 2), "tpr": tpr})


def confusion(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """True x predicted class: held-out predictions, of which each repeat of the folds adds one for every sample."""
    table, _, classes, _ = _held_out(adata, key)
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, (table["truth"], table["predicted"]), 1)
    return pd.DataFrame(counts, classes.rename("truth"), classes.rename("predicted"))


def calibration(adata: AnnData, *, key: str = "selected", n_bins: int = 5) -> pd.DataFrame:
    """In equal bins of held-out probability: its mean (``predicted``), the ``observed`` rate and the bin's ``share``.

    The probability is that of the class that is not the reference or, among more classes, of the predicted one.
    Classes weigh the same, as the probabilities assume.
    """
    require_number("n_bins", n_bins, 1, whole=True)
    table, proba, _, scored = _held_out(adata, key)
    truth = table["truth"].to_numpy()
    named = np.full(len(truth), scored[0]) if len(scored) == 1 else table["predicted"].to_numpy()
    stated, weights = proba[np.arange(len(truth)), named], balanced_weights(truth)
    sums = pd.DataFrame({"predicted": stated, "observed": named == truth, "share": 1.0}).mul(weights, axis=0)
    sums = sums.groupby(np.minimum(stated * n_bins, n_bins - 1).astype(int)).sum().rename_axis("bin")
    return sums.div(sums["share"], axis=0).assign(share=sums["share"] / weights.sum())


def frequency(adata: AnnData, *, key: str = "selected") -> pd.DataFrame:
    """Each gene that the panel or any outer fold holds, commonest first: ``symbol``, ``frequency``, ``in_panel``."""
    result = selection(adata, key, validated=True)
    chosen, counts = result["genes"].index, result["fold_genes"]["gene"].astype(str).value_counts(sort=False)
    genes = chosen.append(counts.index.difference(chosen)).rename("gene")
    shares = counts.reindex(genes, fill_value=0) / len(result["folds"])
    symbols = [*panel(adata, key=key).symbols, *current_symbols(adata, genes[len(chosen) :])]
    table = pd.DataFrame({"symbol": symbols, "frequency": shares, "in_panel": genes.isin(chosen)}, genes)
    return table.sort_values("frequency", ascending=False, kind="stable")
