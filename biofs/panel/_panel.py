"""The fitted panel."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import softmax

from biofs._errors import BiofsError, listing, plural, warn
from biofs._expression import Expression, require_anndata
from biofs._files import PathLike, replacing
from biofs._matrix import Array, dense_columns
from biofs.panel import _json
from biofs.panel._study import Label
from biofs.scoring import Model
from biofs.transforms import Preparation, prepare
from biofs.transforms._normalise import MIN_ANCHORS

Align = Literal["sample", "cohort"]
_MIN_COHORT = 6
_MAGNITUDE_MARGIN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """A few genes, and all that is needed to classify new samples by them.

    It comes from :func:`biofs.get.panel` or :meth:`load`.
    """

    genes: list[str]
    """Identifiers, best first."""
    symbols: list[str]
    """One for each gene; empty where unknown."""
    classes: list[Label]
    reference: Label
    """The control class."""
    anchors: list[str]
    """The genes from which a new sample's depth or brightness is read."""
    magnitude_range: Array
    """Of the training samples' mean absolute value over the genes. Without anchors, it tells the scale."""
    preparation: Preparation
    model: Model

    def __repr__(self) -> str:
        return f"Panel of {plural(len(self.genes), 'gene')} ({listing(self.genes)}) for {listing(self.classes)}"

    def predict(self, adata: AnnData, *, layer: str | None = None, align: Align = "sample") -> pd.Series:
        """The most probable class of each sample. The arguments are those of :meth:`predict_proba`."""
        return most_probable(self.predict_proba(adata, layer=layer, align=align))

    def predict_proba(self, adata: AnnData, *, layer: str | None = None, align: Align = "sample") -> pd.DataFrame:
        """Samples x classes. A sample that cannot be scored gets NaN, with a warning.

        Parameters
        ----------
        adata
            Samples x genes, in any gene order. Gaps take the training medians.
        layer
            Use this instead of ``.X``.
        align
            ``"sample"`` normalises each sample alone against the training reference, and needs data on the
            training scale. ``"cohort"`` standardises each gene within ``adata`` instead. That suits another
            platform or an assay of the panel alone, if the classes are mixed about as they were in training.
        """
        require_anndata(adata)
        if align not in ("sample", "cohort"):
            raise BiofsError(f"align is {align!r}. Use 'sample' or 'cohort'.")
        data = Expression.of(adata, layer)
        columns = data.genes.get_indexer(self.genes)
        if (columns < 0).any():
            raise BiofsError(
                f"The data lack {(columns < 0).sum()} of the panel's {plural(len(columns), 'gene')}: "
                f"{listing(np.array(self.genes)[columns < 0])}. Their own identifiers are like "
                f"{listing(data.genes[:3])}. Use the same identifiers, or select again among the shared genes."
            )
        measured = dense_columns(data.X, columns)
        unusable = np.isnan(measured).all(axis=1)
        if unusable.all():
            raise BiofsError("Every value of the panel's genes is missing. Check the matrix or layer.")
        if align == "cohort":
            values = _cohort_zscores(data, columns)
        else:
            values, foreign = self._sample_zscores(data, columns, measured)
            unusable |= foreign
        proba = softmax(self.model.class_scores(values), axis=1)
        if unusable.any():
            proba[unusable] = np.nan
            warn(
                f"No prediction for {listing(adata.obs_names[unusable])}: "
                "they lack all of the panel's genes or are not on the training scale."
            )
        return pd.DataFrame(proba, index=adata.obs_names.copy(), columns=self.classes)

    def _sample_zscores(self, data: Expression, columns: Array, measured: Array) -> tuple[Array, Array]:
        """The panel's z-scores, and which samples are on another scale."""
        anchors = data.genes.get_indexer(self.anchors)
        shared = anchors >= 0
        if self.anchors and shared.sum() < MIN_ANCHORS:
            raise BiofsError(
                f"The data hold {shared.sum()} of the {len(anchors)} genes that samples are normalised by, and "
                f"{MIN_ANCHORS} are needed. Give all the measured genes or, if there are no more, use align='cohort'."
            )
        normalisation = self.preparation.normalisation.on_anchors(shared)
        foreign = normalisation.foreign(data.X, anchors[shared])
        if not self.anchors:
            foreign |= self._has_foreign_magnitude(measured)
        if foreign.mean() > 0.5:
            raise BiofsError(
                f"{foreign.sum()} of {plural(len(foreign), 'sample')} are not on the scale that the panel was "
                f"trained on ({normalisation.scale}). Give values that were processed as the training data "
                "were, or use align='cohort'."
            )
        preparation = replace(self.preparation, normalisation=normalisation)
        return preparation.apply(data.X, columns, anchors[shared]), foreign

    def _has_foreign_magnitude(self, measured: Array) -> Array:
        magnitudes = np.abs(np.nan_to_num(measured)).mean(axis=1)
        low, high = self.magnitude_range
        # Centred values pass through 0, so only unlogged ones can be too small.
        unlogged = self.preparation.normalisation.scale in ("linear", "counts")
        too_small = unlogged & (magnitudes < low / _MAGNITUDE_MARGIN) & ~np.isnan(measured).any(axis=1)
        return too_small | (magnitudes > high * _MAGNITUDE_MARGIN)

    def to_json(self) -> str:
        return _json.encode(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Panel":
        return cls(**_json.decode(text))

    def save(self, path: PathLike) -> None:
        """Write the panel as JSON."""
        with replacing(path) as scratch:
            scratch.write_text(self.to_json() + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> "Panel":
        """Read a file that :meth:`save` wrote."""
        with Path(path).expanduser().open("rb") as file:
            return cls.from_json(file.read(_json.MAX_BYTES + 1))


def most_probable(proba: pd.DataFrame) -> pd.Series:
    labels = pd.Series(proba.columns[np.nan_to_num(proba.to_numpy()).argmax(axis=1)], proba.index, name="predicted")
    return labels.where(proba.notna().all(axis=1).to_numpy())


def _cohort_zscores(data: Expression, columns: Array) -> Array:
    if data.X.shape[0] < _MIN_COHORT:
        raise BiofsError(f"align='cohort' needs at least {_MIN_COHORT} samples. Give the whole cohort at once.")
    return prepare(data.X).zscores(columns)
