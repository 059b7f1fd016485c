"""Prepare, filter, select, classify: the one procedure that is fitted in each fold and on all samples."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from biofs._annotations.study import Study
from biofs._errors import BiofsError, listing
from biofs._matrix import Array, dense_columns, largest, take_columns
from biofs.panel._panel import Panel
from biofs.panel._residuals import shortlist, unexplained
from biofs.scoring import Classifier, Logistic
from biofs.selectors import Selector
from biofs.transforms import FDRFilter, Prepared, prepare
from biofs.transforms._covariates import Covariate, covariate_zscores

Filter = FDRFilter | Selector


@dataclass(frozen=True, eq=False)
class Fit:
    """A panel, and how it came about."""

    panel: Panel
    selector: Selector
    classifier: Classifier
    values: Array
    """The panel's genes and covariates, as its classifier saw them."""
    prepared: Prepared
    """The training samples. The next two fields are positions among its genes."""
    candidates: Array
    chosen: Array
    filter_details: dict[str, Any]
    calibrated: bool

    @property
    def columns(self) -> Array:
        """The panel's genes among the study's."""
        return self.prepared.columns[self.chosen]

    def values_of(self, unseen: Study) -> Array:
        """The panel's genes and covariates for other samples of the study."""
        genes = self.panel.preparation.apply(unseen.X, self.columns, self.prepared.anchors)
        return np.hstack([genes, covariate_zscores(self.panel.covariates, unseen.obs)])


@dataclass(frozen=True, eq=False)
class Recipe:
    selector: Selector
    scale: str = "auto"
    prefilter: Filter | None = None
    allowed: Array | None = None
    """Which of the study's genes may be chosen."""
    mask: "Recipe | FDRFilter | None" = None
    """A mask that was made from the labels, and so is made again from the training samples."""
    include: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    """Columns that the panel must hold. They count towards ``n_genes``."""
    covariates: tuple[str, ...] = ()

    def fit(self, study: Study, rows: Array | None = None) -> Fit:
        """Fit to the study or, in a fold, to some of its rows. A fold makes do if too few genes are left."""
        for step in (self.prefilter, self.selector):
            if isinstance(step, Selector):
                step.require_size(len(study.y), 1)  # how many genes reach it is not yet known
        in_fold, rows = rows is not None, np.arange(len(study.y)) if rows is None else rows
        y, subjects, obs = study.y[rows], study.subjects[rows], study.obs.iloc[rows]
        prepared = prepare(study.X[rows], self.scale, y, clean=self.selector.cleans_outliers(), overwrite=True)
        allowed, details = self._allowed(study, rows, prepared, in_fold)
        # In the order of their names, so that neither ties nor random draws depend on the file's order.
        usable = prepared.varying | np.isin(prepared.columns, self.include)
        prepared = prepared.narrow(study.name_order[usable[study.name_order]])
        forced = np.flatnonzero(np.isin(prepared.columns, self.include))
        candidates = np.setdiff1d(np.flatnonzero(allowed[prepared.columns]), forced, assume_unique=True)
        if not in_fold and not prepared.varying[forced].all():
            flat = study.genes[prepared.columns[forced[~prepared.varying[forced]]]]
            raise BiofsError(f"include names {listing(flat)}, which do not vary. Leave them out.")

        covariates = [Covariate.learn(obs, name) for name in self.covariates]
        terms = covariate_zscores(covariates, obs)
        given = np.hstack([prepared.zscores(forced), terms])
        if given.size:
            n_wanted = max(getattr(step, "n_genes", None) or 1 for step in (self.prefilter, self.selector))
            candidates = shortlist(prepared.Z, candidates, given, y, n_wanted)
        if isinstance(self.prefilter, Selector):
            screen = _resized(self.prefilter, len(candidates))
            candidates = np.sort(_choose(screen, prepared, candidates, given, y, subjects))
        selector = self._selector_for(len(candidates), in_fold)
        chosen = np.concatenate([forced, _choose(selector, prepared, candidates, given, y, subjects)])

        values = np.hstack([prepared.zscores(chosen), terms])
        # A selector's classifier may be tuned to its own genes alone.
        classifier = Logistic() if given.size else selector.classifier()
        # Inner folds cannot calibrate if the genes that they choose from were picked with their labels.
        sharpness = None if given.size or self.prefilter or self.mask else selector.sharpness_
        columns = prepared.columns[chosen]
        magnitudes = np.abs(np.nan_to_num(dense_columns(study.X, columns)[rows])).mean(axis=1)
        panel = Panel(
            genes=study.genes[columns].tolist(),
            symbols=study.symbols[columns].tolist(),
            substitutes=[[] for _ in columns],
            covariates=covariates,
            classes=list(study.classes),
            reference=study.classes[study.reference],
            anchors=study.genes[prepared.anchors].tolist(),
            anchor_symbols=study.symbols[prepared.anchors].tolist(),
            magnitude_range=np.array([magnitudes.min(), magnitudes.max()]),
            preparation=prepared.freeze(chosen),
            model=classifier.fit(values, y),
            sharpness=sharpness or 1.0,
        )
        return Fit(panel, selector, classifier, values, prepared, candidates, chosen, details, sharpness is not None)

    def _allowed(self, study: Study, rows: Array, prepared: Prepared, in_fold: bool) -> tuple[Array, dict[str, Any]]:
        allowed = prepared.varying if self.allowed is None else prepared.varying & self.allowed
        if isinstance(self.mask, Recipe):
            allowed = allowed & np.isin(prepared.columns, self.mask.fit(study, rows).columns)
        details: dict[str, Any] = {}
        for test in (self.mask, self.prefilter):
            if not isinstance(test, FDRFilter):
                continue
            # All genes are tested, whichever are allowed: q-values of a chosen few would be wrong.
            fitted = clone(test).set_params(min_genes=0)
            fitted.fit_prepared(study.X[rows], prepared, study.y[rows], study.reference, study.obs.iloc[rows])
            passed, least = allowed & fitted.support_, max(test.min_genes, self.selector.n_genes or 1)
            details = fitted.details_ | {"topped_up": bool(passed.sum() < least and (in_fold or test is not self.mask))}
            if details["topped_up"]:
                evidence = -fitted.table_["pvals"].fillna(2).to_numpy()[allowed]
                passed[np.flatnonzero(allowed)[largest(evidence, least)]] = True
            allowed, details["n_kept"] = passed, int(passed.sum())
        return allowed, details

    def _selector_for(self, n_candidates: int, in_fold: bool) -> Selector:
        selector = clone(self.selector)
        if selector.n_genes is not None:
            selector.n_genes -= len(self.include)
            if selector.n_genes > n_candidates > 0 and not in_fold:
                raise BiofsError(
                    f"n_genes is {self.selector.n_genes}, but only {n_candidates + len(self.include)} genes are left "
                    "once constant, masked and filtered ones are set aside. Ask for fewer."
                )
        return _resized(selector, n_candidates)


def _resized(selector: Selector, n_candidates: int) -> Selector:
    if not n_candidates:
        raise BiofsError("No gene is left that varies between the samples. Check the matrix and any mask.")
    return clone(selector).set_params(n_genes=selector.n_genes and min(selector.n_genes, n_candidates))


def _choose(selector: Selector, prepared: Prepared, candidates: Array, given: Array, y: Array, groups: Array) -> Array:
    Z = prepared.Z if len(candidates) == prepared.Z.shape[1] else take_columns(prepared.Z, candidates)
    units = prepared.sd[candidates]
    if given.size:
        Z, left = unexplained(Z, given)
        units = units * left
    return candidates[selector.fit_checked(Z, y, groups, units=units).selected_]
