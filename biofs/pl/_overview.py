"""A selection in one figure."""

from collections.abc import Callable
from functools import partial
from string import ascii_lowercase
from typing import Any

from anndata import AnnData
from matplotlib.figure import Figure

from biofs import get
from biofs._errors import BiofsError
from biofs.get._selection import selection
from biofs.pl import _style as style
from biofs.pl._canvas import Canvas, Size
from biofs.pl._evidence import frequency, random_panels, size_curve
from biofs.pl._genes import heatmap
from biofs.pl._performance import performance, roc

_MAX_GENES = 20
Part = tuple[str, Callable[..., Any], Size]


def overview(adata: AnnData, *, key: str = "selected", show: bool | None = None) -> Figure | None:
    """The panel's first 20 genes, how often the folds chose them, and how the procedure does on held-out samples.

    Parts that the result or the AnnData cannot supply are left out.

    Examples
    --------
    >>> import biofs
    >>> adata = biofs.datasets.leukemia()
    >>> biofs.tl.select(adata)  # doctest: +ELLIPSIS
    Panel of...
    >>> len(biofs.pl.overview(adata, show=False).axes)
    5
    """
    result = selection(adata, key)
    n_genes, validated = len(result["genes"]), "folds" in result
    n_rows = min(n_genes + 3 * validated, _MAX_GENES)
    height = max(1.2, 0.17 * n_rows)
    genes: list[Part] = []
    if _has_values(adata, key):
        title = "The panel" if n_genes <= _MAX_GENES else f"The first {_MAX_GENES} of the panel's {n_genes} genes"
        genes.append((title, partial(heatmap, genes=_MAX_GENES), (5.2, height)))
    scores: list[Part] = [("Performance" if validated else "Not validated", performance, (3.1, 2.3))]
    if validated:
        genes.append(("Selection frequency", partial(frequency, n_genes=n_rows), (2.1, height)))
        context = ("Panel size", size_curve) if "size_curve" in result else ("Random panels", random_panels)
        scores += [("Held-out ROC", roc, (2.3, 2.3)), (*context, (3.0, 2.3))]
    rows = [row for row in (genes, scores) if row]
    canvas = Canvas(None, *([size for *_, size in row] for row in rows))
    for ax, letter, (title, plot, _) in zip(canvas.axes, ascii_lowercase, genes + scores, strict=False):
        plot(adata, key=key, ax=ax)
        legend = ax.get_legend()
        rise = max(legend.get_window_extent().y1 - ax.bbox.y1, 0) * 72 / ax.figure.dpi if legend else 0
        ax.set_title(
            f"{letter}  {title}", loc="left", fontsize=style.NORMAL + 1, fontweight="bold", pad=max(rise, 14.4) + 4
        )
    return canvas.finish(show, whole=True)


def _has_values(adata: AnnData, key: str) -> bool:
    try:
        get.expression(adata, 1, key=key)
    except BiofsError:
        return False
    return True
