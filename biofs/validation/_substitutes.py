"""Genes that could take the place of a panel's own."""

import numpy as np
import pandas as pd

from biofs._matrix import Array, Moments, largest, zscores
from biofs.panel import Fit, Study
from biofs.scoring._folds import balanced_weights, thinned

_TRIED = 20
_LISTED = 5
_MIN_CORRELATION = 0.5
_MIN_FIT_KEPT = 0.98
_MAX_SAMPLES = 2000


def find_substitutes(fit: Fit, study: Study) -> pd.DataFrame:
    """For each gene, its closest correlates that leave the panel's fit to the classes about as good."""
    rows = thinned(np.arange(len(study.y)), study.y, _MAX_SAMPLES)
    prepared = fit.prepared.rows(rows)
    values, y, n_genes = fit.values[rows], study.y[rows], len(fit.chosen)
    sd = Moments.of(prepared.Z).sd
    centred = zscores(values[:, :n_genes]).T.astype(prepared.Z.dtype)
    correlations = (centred @ prepared.Z) / np.where(sd > 0, sd * len(y), np.inf)
    others = np.setdiff1d(fit.candidates, fit.chosen, assume_unique=True)
    found = []
    for place, gene in enumerate(fit.panel.genes):
        tried = others[largest(np.abs(correlations[place, others]), _TRIED)]
        tried = tried[np.abs(correlations[place, tried]) >= _MIN_CORRELATION]
        if not len(tried):
            continue
        fits = _explained(
            np.delete(values, place, axis=1), np.column_stack([values[:, place], prepared.zscores(tried)]), y
        )
        kept = fits[1:] / max(fits[0], 1e-12)
        for best in np.flatnonzero(kept >= _MIN_FIT_KEPT)[:_LISTED]:
            found.append(
                (gene, study.genes[prepared.columns[tried[best]]], correlations[place, tried[best]], kept[best])
            )
    table = pd.DataFrame(found, columns=["gene", "substitute", "correlation", "fit_kept"])
    return table.astype({"gene": "category", "substitute": "category", "correlation": float, "fit_kept": float})


def _explained(rest: Array, options: Array, y: Array) -> Array:
    """The sum of squares of the one-hot classes that ``rest`` explains together with each option."""
    root = np.sqrt(balanced_weights(y))[:, None]
    targets = root * (np.eye(y.max() + 1)[y] - 1 / (y.max() + 1))
    basis = np.linalg.qr(root * np.column_stack([np.ones(len(y)), rest]))[0]
    novel = root * options - basis @ (basis.T @ (root * options))
    return ((basis.T @ targets) ** 2).sum() + ((novel.T @ targets) ** 2).sum(axis=1) / ((novel**2).sum(axis=0) + 1e-9)
