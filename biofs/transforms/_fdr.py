"""Keeping the genes that differ between the classes at a given false discovery rate."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from biofs._errors import BiofsError, listing, plural, warn
from biofs._interrupts import all_or_nothing
from biofs._matrix import Array, Matrix
from biofs.transforms._design import Design
from biofs.transforms._differential import TESTS, Tested
from biofs.transforms._fold_changes import fold_changes
from biofs.transforms._prepare import Prepared, prepare

DEFAULT_FDR = {"qvalue": 0.2, "edger": 0.001, "limma": 0.05, "bh": 0.05}


class FDRFilter(SelectorMixin, BaseEstimator):
    """Keep the genes that differ between two or more classes, at a false discovery rate.

    Parameters
    ----------
    test
        ``"bh"``: Welch's test of the log values, adjusted by Benjamini-Hochberg, without R. ``"qvalue"``: the same
        p-values through R's qvalue. ``"edger"``: edgeR's quasi-likelihood F-test of counts. ``"limma"``: limma's
        moderated test, with voom for counts. ``"auto"``: edgeR for counts, else qvalue.
    fdr
        A gene passes below this. ``None`` is 0.2 for qvalue and 0.001 for edgeR, as in Zhang et al. (2018),
        and 0.05 for the others.
    covariates
        Columns of ``obs`` to adjust for. Numbers are continuous, except whole ones under a name like batch or
        patient. With covariates, a linear model's F-test takes the place of Welch's.
    min_genes
        If fewer pass, keep this many of the best.

    Attributes
    ----------
    support_
        Whether each column is kept.
    table_
        ``pvals``, ``pvals_adj`` and ``logfoldchanges`` (log2) of each column; NaN for those not tested. Among
        several classes, the fold change is the largest against the reference. Of counts and intensities it is
        edgeR's or voom's own, or else the ratio of the class means, adjusted for any covariates.
    details_
        ``test``, ``statistic``, ``fdr``, ``covariates``, ``n_tested``, ``n_passed``, ``n_kept``, ``topped_up``;
        ``pi0`` and ``pi0_estimated`` for qvalue; and the versions of ``R`` and its packages, by name.

    Examples
    --------
    >>> import biofs
    >>> adata = biofs.datasets.simulate_array(60, 300, n_informative=5, effect=2.5)
    >>> FDRFilter("bh", fdr=0.001, min_genes=1).fit_transform(adata.X, adata.obs["label"]).shape
    (60, 5)
    """

    def __init__(
        self, test: str = "auto", *, fdr: float | None = None, covariates: Sequence[str] = (), min_genes: int = 10
    ) -> None:
        self.test = test
        self.fdr = fdr
        self.covariates = covariates
        self.min_genes = min_genes

    @all_or_nothing
    def fit(self, X: Any, y: Any, obs: pd.DataFrame | None = None) -> Self:
        """Test values as measured, with the first class in sorted order as the reference."""
        X, y = validate_data(
            self,
            X,
            y,
            accept_sparse="csr",
            dtype=np.float64,
            order="C",
            ensure_all_finite="allow-nan",
            ensure_min_samples=2,
        )
        check_classification_targets(y)
        if sparse.issparse(X):
            X = sparse.csr_array(X, copy=True)
            X.sum_duplicates()
        codes = np.unique(y, return_inverse=True)[1]
        details = self.fit_prepared(X, prepare(X), codes, 0, obs, with_changes=True).details_
        if details["topped_up"]:
            passed = plural(details["n_passed"], "gene")
            warn(f"Only {passed} passed an FDR of {details['fdr']:g}, so the best {details['n_kept']} are kept.")
        return self

    def fit_prepared(
        self,
        measured: Matrix,
        prepared: Prepared,
        y: Array,
        reference: int,
        obs: pd.DataFrame | None,
        *,
        with_changes: bool = False,
    ) -> Self:
        """Test samples that are already checked and prepared. ``y`` and ``reference`` are class codes.

        Only ``with_changes`` does the table have fold changes, which a filter inside a fold has no use for.
        """
        test, fdr = self._settings(prepared.normalisation.scale)
        if not prepared.varying.any():
            raise BiofsError("No gene varies between the samples. Check that the right matrix or layer was given.")
        covariates = [self.covariates] if isinstance(self.covariates, str) else list(self.covariates)
        design = Design.of(y, reference, obs, covariates)
        tested = TESTS[test](measured, prepared, design)

        columns = {"pvals": tested.pvals, "pvals_adj": tested.adjusted}
        if with_changes:
            columns["logfoldchanges"] = _largest_changes(tested, measured, prepared, design)
        self.n_features_in_ = measured.shape[1]
        self.table_ = pd.DataFrame(columns, index=tested.columns).reindex(range(self.n_features_in_))
        pvals, passed = self.table_["pvals"].to_numpy(), self.table_["pvals_adj"].to_numpy() < fdr
        self.support_ = passed.copy()
        if passed.sum() < self.min_genes:
            varying = np.flatnonzero(prepared.varying)
            self.support_[varying[np.argsort(pvals[varying], kind="stable")[: self.min_genes]]] = True
        self.details_ = tested.details | {
            "test": test,
            "fdr": fdr,
            "covariates": design.description,
            "n_tested": int(np.isfinite(pvals).sum()),
            "n_passed": int(passed.sum()),
            "n_kept": int(self.support_.sum()),
            "topped_up": bool((self.support_ != passed).any()),
        }
        return self

    def _settings(self, scale: str) -> tuple[str, float]:
        test = str(self.test).lower()
        if test == "auto":
            test = "edger" if scale == "counts" else "qvalue"
        if test not in TESTS:
            raise BiofsError(f"There is no FDR test {self.test!r}. The tests are: {listing(['auto', *TESTS])}.")
        if self.fdr is not None and not (isinstance(self.fdr, Real) and 0 < float(self.fdr) <= 1):
            raise BiofsError(f"fdr is {self.fdr!r}. Give a share above 0 and at most 1, such as 0.05.")
        if not isinstance(self.min_genes, Integral) or self.min_genes < 0:
            raise BiofsError(f"min_genes is {self.min_genes!r}. Give a whole number, 0 or more.")
        return test, DEFAULT_FDR[test] if self.fdr is None else float(self.fdr)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _largest_changes(tested: Tested, measured: Matrix, prepared: Prepared, design: Design) -> Array:
    changes = fold_changes(measured, prepared, design)[tested.columns] if tested.changes is None else tested.changes
    return changes[np.arange(len(changes)), np.nan_to_num(np.abs(changes), nan=-1).argmax(axis=1)]
