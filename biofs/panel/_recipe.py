"""Prepare, filter, select, classify: the one procedure that is fitted in each fold and on all samples."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from biofs._errors import BiofsError
from biofs._matrix import Array, Matrix, dense_columns, take_columns
from biofs.panel._panel import Panel
from biofs.panel._study import Study
from biofs.selectors import Selector
from biofs.transforms import prepare


@dataclass(frozen=True, eq=False)
class Fit:
    """A panel, and how it came about. Columns are the study's."""

    panel: Panel
    columns: Array
    anchors: Array
    selector: Selector
    candidates: Array
    """The columns that the selector saw."""
    training_values: Array
    """The panel's genes as its classifier saw them."""

    def class_scores(self, X: Matrix) -> Array:
        return self.panel.model.class_scores(self.panel.preparation.apply(X, self.columns, self.anchors))


@dataclass(frozen=True, eq=False)
class Recipe:
    selector: Selector
    scale: str = "auto"
    mask: "Array | Recipe | None" = None
    """The genes that may be chosen: fixed, or those that another recipe chooses from the same samples."""

    def fit(self, study: Study, *, exact_size: bool = True) -> Fit:
        """With ``exact_size`` off, make do with fewer than ``n_genes`` if no more are left."""
        prepared = prepare(study.X, self.scale, clean=self.selector.cleans_outliers())
        candidates = np.flatnonzero(prepared.varying & self._allowed(study))
        if not len(candidates):
            raise BiofsError("No gene is left that varies between the samples. Check the matrix and any mask.")
        selector = clone(self.selector)
        if (selector.n_genes or 0) > len(candidates):
            if exact_size:
                raise BiofsError(
                    f"n_genes is {selector.n_genes}, but only {len(candidates)} genes are left once constant "
                    "and masked ones are set aside. Ask for fewer."
                )
            selector.n_genes = len(candidates)
        Z = prepared.Z if len(candidates) == len(study.genes) else take_columns(prepared.Z, candidates)
        columns = candidates[selector.fit_checked(Z, study.y, study.subjects).selected_]
        values = prepared.zscores(columns)
        magnitudes = np.abs(np.nan_to_num(dense_columns(study.X, columns))).mean(axis=1)
        panel = Panel(
            genes=study.genes[columns].tolist(),
            symbols=study.symbols[columns].tolist(),
            classes=list(study.classes),
            reference=study.classes[study.reference],
            anchors=study.genes[prepared.anchors].tolist(),
            magnitude_range=np.array([magnitudes.min(), magnitudes.max()]),
            preparation=prepared.freeze(columns),
            model=selector.classifier().fit(values, study.y),
        )
        return Fit(panel, columns, prepared.anchors, selector, candidates, values)

    def _allowed(self, study: Study) -> Array:
        if isinstance(self.mask, Recipe):
            return np.isin(np.arange(len(study.genes)), self.mask.fit(study, exact_size=False).columns)
        return np.ones(len(study.genes), dtype=bool) if self.mask is None else self.mask
