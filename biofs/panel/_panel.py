"""The fitted panel."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import softmax

from biofs._annotations.labels import Label, labels_among
from biofs._annotations.subjects import SubjectKey, subject_codes, subject_column
from biofs._errors import BiofsError, listing, plural, warn
from biofs._expression import require_anndata
from biofs._files import PathLike, replacing
from biofs._matrix import Array
from biofs.panel import _json
from biofs.panel._align import gene_zscores
from biofs.scoring import Model, Predictions
from biofs.scoring._performance import performance_table
from biofs.transforms import Preparation
from biofs.transforms._covariates import Covariate, covariate_zscores

Align = Literal["sample", "cohort"]


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """A few genes, and all that is needed to classify new samples by them.

    It comes from :func:`biofs.get.panel` or :meth:`load`.
    """

    genes: list[str]
    """Identifiers, best first."""
    symbols: list[str]
    """One for each gene; empty where unknown."""
    substitutes: list[list[str]]
    """For each gene, those that served as well in its place."""
    covariates: list[Covariate]
    classes: list[Label]
    reference: Label
    """The control class."""
    anchors: list[str]
    """The genes from which a new sample's depth or brightness is read."""
    anchor_symbols: list[str]
    magnitude_range: Array
    """Of the training samples' mean absolute value over the genes. Without anchors, it tells the scale."""
    preparation: Preparation
    model: Model
    sharpness: float
    """The factor on the model's scores that calibrates its probabilities."""

    def __repr__(self) -> str:
        return f"Panel of {plural(len(self.genes), 'gene')} ({listing(self.genes)}) for {listing(self.classes)}"

    def predict(
        self,
        adata: AnnData,
        *,
        layer: str | None = None,
        align: Align = "sample",
        priors: Mapping[Label, float] | None = None,
    ) -> pd.Series:
        """The most probable class of each sample. The arguments are those of :meth:`predict_proba`."""
        return most_probable(self.predict_proba(adata, layer=layer, align=align, priors=priors))

    def predict_proba(
        self,
        adata: AnnData,
        *,
        layer: str | None = None,
        align: Align = "sample",
        priors: Mapping[Label, float] | None = None,
    ) -> pd.DataFrame:
        """Samples x classes. A sample that cannot be scored gets NaN, with a warning.

        Parameters
        ----------
        adata
            Samples x genes, in any gene order. Genes are matched by identifier, then by symbol.
            Gaps take the training medians.
        layer
            Use this instead of ``.X``.
        align
            ``"sample"`` normalises each sample alone against the training reference, and needs data on the
            training scale. ``"cohort"`` standardises each gene within ``adata`` instead. That suits another
            platform or an assay of the panel alone, if the classes are mixed about as they were in training.
        priors
            How common each class is among such samples. By default, all are equally common.
        """
        scores = self._scores(adata, layer, align)
        if priors is not None:
            shares = np.array([priors.get(name, 0) for name in self.classes], dtype=np.float64)
            if not (shares > 0).all():
                raise BiofsError(f"priors must give a positive share for each of {listing(self.classes)}.")
            scores += np.log(shares)
        return pd.DataFrame(softmax(scores, axis=1), index=adata.obs_names.copy(), columns=self.classes)

    def evaluate(
        self,
        adata: AnnData,
        groupby: str | None = None,
        *,
        layer: str | None = None,
        align: Align = "sample",
        subject_key: SubjectKey = None,
    ) -> pd.DataFrame:
        """External validation: each metric's ``held_out`` value, 95% interval (``low``, ``high``) and ``chance``.

        ``groupby`` and ``subject_key`` are as in :func:`biofs.tl.select`. Samples without a label, or that cannot
        be scored, are left out. The result is honest only for samples that took no part in making the panel.
        """
        scores = self._scores(adata, layer, align)
        column, y = labels_among(adata.obs, groupby, self.classes)
        rows = np.flatnonzero((y >= 0) & ~np.isnan(scores[:, 0]))
        absent = np.bincount(y[rows], minlength=len(self.classes)) == 0
        if absent.any():
            raise BiofsError(
                f"No sample is labelled {listing(np.array(self.classes)[absent])}, and the metrics need every class. "
                "Use predict instead."
            )
        obs = adata.obs.iloc[rows]
        name = subject_column(obs, subject_key, column)
        subjects = np.arange(len(rows)) if name is None else subject_codes(obs[name])
        predictions = Predictions.collect(y[rows], [np.arange(len(rows))], [scores[rows]])
        return performance_table(predictions, y[rows], subjects, self.classes.index(self.reference), external=True)

    def class_scores(self, values: Array) -> Array:
        """Log probabilities, up to a constant per sample, from prepared genes and covariates."""
        return self.sharpness * self.model.class_scores(values)

    def _scores(self, adata: AnnData, layer: str | None, align: Align) -> Array:
        require_anndata(adata)
        for covariate in self.covariates:
            if unknown := covariate.unknown_levels(adata.obs):
                raise BiofsError(
                    f"The covariate {covariate.name!r} holds {listing(unknown)}, but the panel knows only "
                    f"{listing(covariate.levels)}. Use these, or leave the value missing."
                )
        genes, unusable = gene_zscores(self, adata, layer, align)
        scores = self.class_scores(np.hstack([genes, covariate_zscores(self.covariates, adata.obs)]))
        if unusable.any():
            scores[unusable] = np.nan
            warn(
                f"No prediction for {listing(adata.obs_names[unusable])}: "
                "they lack all of the panel's genes or are not on the training scale."
            )
        return scores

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
            return cls(**_json.decode(file.read(_json.MAX_BYTES + 1), str(path)))


def most_probable(proba: pd.DataFrame) -> pd.Series:
    labels = pd.Series(proba.columns[np.nan_to_num(proba.to_numpy()).argmax(axis=1)], proba.index, name="predicted")
    return labels.where(proba.notna().all(axis=1).to_numpy())
