"""Fold changes from the means as measured: the selection's softened log would understate those of dim genes."""

import numpy as np
from scipy import sparse

from biofs._interrupts import batches
from biofs._matrix import Array, Matrix, dense, has_gaps, stored_values
from biofs.transforms._design import Design
from biofs.transforms._normalise import Normalisation
from biofs.transforms._prepare import Prepared

_PRIOR_COUNT = 0.125  # edgeR's
_FLOOR = 1 / 200  # of the softening, which makes it a hundredth of a typical gene's intensity
_BACKGROUND = 1e-4  # of a gene's mean: keeps the fit finite for a batch or class of zeros
_OPERATIONS_PER_VALUE = 100
_MAX_STEPS = 50
_TOLERANCE = 1e-3  # of Newton's last step, which leaves an error of about its square


def log2_change(means: Array, baseline: Array, normalisation: Normalisation) -> Array:
    """Between means in the data's own units. NaN for scores, which have no fold change."""
    if normalisation.scale == "counts":
        # Sparse counts have means far below one, which a whole prior would swamp.
        prior = _PRIOR_COUNT * np.clip(np.maximum(means, baseline) / 10, 1e-12, 1)
        return np.log2((means + prior) / (baseline + prior))
    if normalisation.scale == "linear":
        floor = _FLOOR * normalisation.softening
        return np.log2(np.maximum(means, floor) / np.maximum(baseline, floor))
    return means - baseline if normalisation.scale == "log" else np.full_like(means, np.nan)


def fold_changes(measured: Matrix, prepared: Prepared, design: Design) -> Array:
    """Genes x the other classes, against the reference, for counts or intensities. Gaps are left out."""
    normalisation, values = prepared.normalisation, measured
    if normalisation.corrects_all:
        values = normalisation.correct(measured.copy(), measured, prepared.anchors)
    means = _adjusted_means(values, design) if design.is_adjusted else _class_means(values, design.y)
    return log2_change(means[:, 1:], means[:, :1], normalisation)


def _sums(values: Matrix, group: Array) -> tuple[Matrix, Matrix]:
    """Genes x groups: the sum of the known values, and the number of gaps."""
    places = np.array([group, np.arange(len(group))], np.int32)  # SciPy would widen the indices of values to match
    members = sparse.csr_array((np.ones(len(group)), places))
    gaps = sparse.csr_array(values.shape)
    if has_gaps(values):
        values, gaps = values.copy(), values.copy()
        stored_values(gaps)[...] = np.isnan(stored_values(gaps))
        np.nan_to_num(stored_values(values), copy=False)
    sums, missing = (members @ values).T, (members @ gaps).T
    return (sums.tocsr() if sparse.issparse(sums) else sums), sparse.csr_array(missing)


def _class_means(values: Matrix, y: Array) -> Array:
    sums, gaps = _sums(values, y)
    known = np.bincount(y) - dense(gaps)
    return dense(sums) / np.where(known > 0, known, np.nan)


def _adjusted_means(values: Matrix, design: Design) -> Array:
    """The mean that a log-linear model expects if all samples were of one class, for each class.

    The model is Poisson's, which without covariates gives the plain class means.
    """
    terms, first, group = np.unique(design.matrix, axis=0, return_index=True, return_inverse=True)
    measures = ~np.isin(terms, (0, 1)).all(axis=0)
    terms[:, measures] = (terms[:, measures] - terms[:, measures].mean(axis=0)) / terms[:, measures].std(axis=0)
    (sums, gaps), sizes, y = _sums(values, group), np.bincount(group), design.y[first]
    model, means = _Poisson(terms), np.empty((values.shape[1], y.max() + 1))
    in_class = np.eye(y.max() + 1)[y]
    for genes in batches(len(means), _OPERATIONS_PER_VALUE * max(len(terms), terms.shape[1] ** 2)):
        totals, known = np.maximum(dense(sums[genes]), 0), sizes - dense(gaps[genes])
        level = totals.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        effects = model.fit(totals / np.where(level > 0, level, 1) + _BACKGROUND * known, known)
        ratios = np.exp(np.column_stack([np.zeros(len(effects)), effects[:, design.tested]]))
        effects[:, design.tested] = 0
        baseline = level * (np.exp(effects @ terms.T) @ sizes / sizes.sum())[:, None]
        means[genes] = np.where(known @ in_class > 0, baseline * ratios, np.nan)
    return means


class _Poisson:
    """Poisson regression of many genes on the same terms, by Newton's method."""

    def __init__(self, terms: Array) -> None:
        self._terms, stored = terms, sparse.csc_array(terms)
        left, right = np.indices((terms.shape[1],) * 2).reshape(2, -1)
        self._products = stored[:, left].multiply(stored[:, right])  # sparse, for a design of many patients

    def fit(self, totals: Array, sizes: Array) -> Array:
        """Genes x terms, from genes x groups whose mean is about 1."""
        n_terms, observed = self._terms.shape[1], totals @ self._terms
        effects, active, expected = np.zeros_like(observed), np.arange(len(observed)), sizes
        for _ in range(_MAX_STEPS):
            curvature = (expected @ self._products).reshape(-1, n_terms, n_terms) + 1e-9 * np.eye(n_terms)
            step = np.linalg.solve(curvature, (observed[active] - expected @ self._terms)[..., None])[..., 0]
            rise = (step @ self._terms.T).max(axis=1, keepdims=True)
            effects[active] += step / np.maximum(rise / 2, 1)  # a long step up would overshoot
            active = active[np.abs(step).max(axis=1) > _TOLERANCE]
            if not len(active):
                break
            expected = sizes[active] * np.exp(effects[active] @ self._terms.T)
        return effects
