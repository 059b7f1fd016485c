"""Bringing new samples to the footing of a panel's training data."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData

from biofs._errors import BiofsError, listing, plural, require_choice, warn
from biofs._expression import Expression
from biofs._matrix import Array, Matrix, dense_columns
from biofs._settings import note
from biofs.panel._matching import locate
from biofs.transforms import prepare
from biofs.transforms._normalise import MIN_ANCHORS
from biofs.transforms._scale import Samples

if TYPE_CHECKING:
    from biofs.panel._panel import Panel

_MIN_COHORT = 6
_MAGNITUDE_MARGIN = 5


def gene_zscores(panel: "Panel", adata: AnnData, layer: str | None, align: str) -> tuple[Array, Array]:
    """Samples x panel genes, and which samples cannot be scored."""
    require_choice("align", align, ("sample", "cohort"))
    data, n_genes = Expression.of(adata, layer), len(panel.genes)
    X, found, by_symbol = locate(adata, data, panel.genes + panel.anchors, panel.symbols + panel.anchor_symbols)
    columns, anchors = found[:n_genes], found[n_genes:]
    if (columns < 0).any():
        raise BiofsError(_lacking(panel, columns < 0, data))
    if by_symbol[:n_genes].any():
        matched = listing(np.array(panel.genes)[by_symbol[:n_genes]])
        advice = " If the platform is another, use align='cohort'." * (align == "sample")
        warn(f"The identifiers {matched} are absent, so these genes were matched by symbol.{advice}")
    empty = np.asarray(np.isnan(dense_columns(X, columns)).all(axis=1))
    if empty.all():
        raise BiofsError("Every value of the panel's genes is missing. Check the matrix or layer.")
    if align == "sample":
        values, foreign = _each_alone(panel, X, columns, anchors)
        return values, foreign | empty
    if X.shape[0] < _MIN_COHORT:
        raise BiofsError(f"align='cohort' needs at least {_MIN_COHORT} samples. Give the whole cohort at once.")
    note("Each gene is centred within this cohort, so the calls hold only if its classes are mixed as in training.")
    return prepare(X).zscores(columns), empty


def _lacking(panel: "Panel", lost: Array, data: Expression) -> str:
    named = []
    for index in np.flatnonzero(lost)[:10]:
        substitutes = f" (substitutes: {listing(panel.substitutes[index])})" if panel.substitutes[index] else ""
        named.append(f"{panel.genes[index]!r} {panel.symbols[index]}".strip() + substitutes)
    return (
        f"The data lack {lost.sum()} of the panel's {plural(len(lost), 'gene')}: {'; '.join(named)}. Their own "
        f"identifiers are like {listing(data.genes[:3])}. Annotate both studies with symbols, or select again among "
        "the genes that they share."
    )


def _each_alone(panel: "Panel", X: Matrix, columns: Array, anchors: Array) -> tuple[Array, Array]:
    """z-scores against the training reference, and which samples are on another scale."""
    shared, learnt = anchors >= 0, panel.preparation.normalisation
    normalisation, anchors = learnt.on_anchors(shared), anchors[shared]
    if panel.anchors and len(normalisation.reference) < MIN_ANCHORS:
        raise BiofsError(
            f"The data hold {len(normalisation.reference)} of the {len(learnt.reference)} genes that samples are "
            f"normalised by, and {MIN_ANCHORS} are needed. Give all the measured genes or, if there are no more, "
            "use align='cohort'."
        )
    foreign = normalisation.foreign(X, anchors)
    if not panel.anchors:
        foreign |= _has_foreign_magnitude(panel, dense_columns(X, columns))
    if foreign.mean() > 0.5:
        samples = Samples.of(X)
        if (blank := (samples.least == 0) & (samples.greatest == 0))[foreign].all():
            raise BiofsError(f"Every value is 0 in {blank.sum()} of {plural(len(blank), 'sample')}. Leave those out.")
        raise BiofsError(
            f"{foreign.sum()} of {plural(len(foreign), 'sample')} are not on the scale that the panel was trained on "
            f"({normalisation.scale}). Give values processed as the training data were, with layer if they are in "
            "one. Or, for a whole cohort with mixed classes, use align='cohort'."
        )
    if normalisation.is_unfamiliar(X, anchors):
        warn(
            "These samples differ from the training data, gene by gene, more than any training sample did. "
            "If they come from another laboratory or pipeline, and their classes are mixed, "
            "align='cohort' may do better."
        )
    return replace(panel.preparation, normalisation=normalisation).apply(X, columns, anchors), foreign


def _has_foreign_magnitude(panel: "Panel", measured: Array) -> Array:
    magnitudes = np.abs(np.nan_to_num(measured)).mean(axis=1)
    low, high = panel.magnitude_range
    # Centred values pass through 0, so only unlogged ones can be too small.
    unlogged = panel.preparation.normalisation.scale in ("linear", "counts")
    too_small = unlogged & (magnitudes < low / _MAGNITUDE_MARGIN) & ~np.isnan(measured).any(axis=1)
    return too_small | (magnitudes > high * _MAGNITUDE_MARGIN)
