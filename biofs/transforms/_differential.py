"""Tests of each gene between the classes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special, stats

import r_bridge
from biofs._errors import BiofsError, plural
from biofs._matrix import MAX_DENSIFIED_CELLS, Array, Matrix, Moments, dense_columns, stored_values
from biofs._r import explaining
from biofs.transforms._design import Design
from biofs.transforms._prepare import Prepared


class Tested(NamedTuple):
    columns: Array
    """The genes that the arrays describe. They hold NaN for any that the test itself set aside."""
    pvals: Array
    adjusted: Array
    changes: Array | None
    """Genes x the other classes: log2 fold changes against the reference. ``None`` from a test of softened logs."""
    details: dict[str, Any]


def bh(measured: Matrix, prepared: Prepared, design: Design) -> Tested:
    # Welch's test has no place for covariates, and no variance for a class of one.
    plain = not design.is_adjusted and np.bincount(design.y).min() > 1
    columns = np.flatnonzero(prepared.varying)
    pvals, changes = (_welch if plain else _linear_model)(prepared.Z, design, columns)
    details = {"statistic": "Welch" if plain else "linear model F"}
    unscaled = None if _is_softened(prepared) else changes * prepared.sd[columns, None]
    return Tested(columns, pvals, stats.false_discovery_control(pvals), unscaled, details)


def qvalue(measured: Matrix, prepared: Prepared, design: Design) -> Tested:
    tested = bh(measured, prepared, design)
    result = _call("qvalues", p=tested.pvals)
    details = {"pi0": result["pi0"].item(), "pi0_estimated": result["estimated"].item()} | _versions(result)
    return tested._replace(adjusted=result["q"], details=tested.details | details)


def edger(measured: Matrix, prepared: Prepared, design: Design) -> Tested:
    if prepared.normalisation.scale != "counts":
        raise BiofsError(
            f"edgeR needs raw counts, but these values are taken as {prepared.normalisation.scale!r}. Use the test "
            "'limma' or 'qvalue' or, if they are counts, such as a quantifier's estimates, pass scale='counts'."
        )
    return _on_counts("edger", "quasi-likelihood F", measured, design)


def limma(measured: Matrix, prepared: Prepared, design: Design) -> Tested:
    if prepared.normalisation.scale == "counts":
        return _on_counts("voom", "voom, moderated t or F", measured, design)
    _require_densifiable(measured)
    columns = np.flatnonzero(prepared.varying)
    logs = prepared.zscores(columns) * prepared.sd[columns] + prepared.mean[columns]
    tested = _in_r("limma", "moderated t or F", columns, design, logs=logs.T)
    return tested._replace(changes=None) if _is_softened(prepared) else tested


TESTS: dict[str, Callable[[Matrix, Prepared, Design], Tested]] = {
    test.__name__: test for test in (qvalue, edger, limma, bh)
}


def _is_softened(prepared: Prepared) -> bool:
    return prepared.normalisation.scale in ("counts", "linear")


def _welch(Z: Matrix, design: Design, columns: Array) -> tuple[Array, Array]:
    """Welch's analysis of variance, which for two classes is his t-test."""
    sizes = np.bincount(design.y)[:, None]
    k, classes = len(sizes), [Moments.of(Z[design.y == code]) for code in range(len(sizes))]
    means = np.array([moments.mean[columns] for moments in classes])
    changes = means - means[0]
    # The floor, far below a z-score's rounding, gives a class without spread a finite weight.
    weights = sizes * (sizes - 1) / np.maximum([moments.total[columns] for moments in classes], 1e-16)
    shares = weights / weights.sum(axis=0)
    between = (weights * (changes - (shares * changes).sum(axis=0)) ** 2).sum(axis=0) / (k - 1)
    unevenness = ((1 - shares) ** 2 / (sizes - 1)).sum(axis=0) / (k**2 - 1)
    return special.fdtrc(k - 1, 1 / (3 * unevenness), between / (1 + 2 * (k - 2) * unevenness)), changes[1:].T


def _linear_model(Z: Matrix, design: Design, columns: Array) -> tuple[Array, Array]:
    """The F-test of the classes, given the covariates."""
    basis, triangle = np.linalg.qr(design.matrix)
    effects, tested = (Z.T @ basis)[columns], design.tested
    total, freedom = Moments.of(Z).total[columns], len(design.y) - basis.shape[1]
    residual = np.maximum(total - (effects[:, 1:] ** 2).sum(axis=1), 1e-12 * total)
    statistic = (effects[:, tested] ** 2).mean(axis=1) / (residual / freedom)
    changes = np.linalg.solve(triangle[np.ix_(tested, tested)], effects[:, tested].T).T
    return special.fdtrc(len(tested), freedom, statistic), changes


def _on_counts(function: str, statistic: str, measured: Matrix, design: Design) -> Tested:
    """A made-up count would distort the dispersions, so genes with gaps are not tested."""
    _require_densifiable(measured)
    gaps = np.nonzero(np.isnan(stored_values(measured)))
    with_gaps = measured.indices[gaps] if sparse.issparse(measured) else gaps[1]
    columns = np.setdiff1d(np.arange(measured.shape[1]), with_gaps)
    if not len(columns):
        raise BiofsError("Every gene has a missing count, which edgeR and voom cannot take. Use the test 'bh'.")
    counts = dense_columns(measured, columns)
    if empty := np.count_nonzero(~counts.any(axis=1)):
        raise BiofsError(f"There are no reads at all in {plural(empty, 'sample')}. Drop empty samples first.")
    return _in_r(function, statistic, columns, design, counts=counts.T, classes=design.y)


def _require_densifiable(X: Matrix) -> None:
    if X.shape[0] * X.shape[1] > MAX_DENSIFIED_CELLS:
        raise BiofsError(
            f"edgeR and limma take at most {MAX_DENSIFIED_CELLS:,} values, not {X.shape[0]:,} x {X.shape[1]:,}. "
            "Use the test 'bh' or 'qvalue', or sum single cells by sample."
        )


def _in_r(function: str, statistic: str, columns: Array, design: Design, **data: Array) -> Tested:
    result = _call(function, design=design.matrix, tested=design.tested + 1, **data)
    details = {"statistic": statistic} | _versions(result)
    return Tested(columns, result["p"], result["adjusted"], result["log2_changes"], details)


def _call(function: str, **arguments: Array) -> dict[str, Any]:
    with explaining(f"R's {function} failed", "Check the values and their scale, or use the test 'bh'."):
        return r_bridge.call(function, **arguments)


def _versions(result: dict[str, Any]) -> dict[str, str]:
    return {name: version.item() for name, version in result["versions"].items()}
