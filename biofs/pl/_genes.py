"""The genes' values, sample by sample. These plots read the matrix."""

import textwrap
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from biofs import get
from biofs._errors import BiofsError, plural
from biofs._matrix import Array
from biofs.get._values import Genes
from biofs.pl import _style as style
from biofs.pl._canvas import Canvas

N_BOXES = 12
_MAX_POINTS = 300
_Z_LIMIT = 2.5


class _Shown(NamedTuple):
    table: pd.DataFrame
    by_class: list[Array]
    genes: list[str]
    classes: list[str]
    colours: list[Any]

    @classmethod
    def of(cls, adata: AnnData, genes: Genes, key: str, limit: int = 30) -> "_Shown":
        table, fitted = get.expression(adata, genes, key=key), get.panel(adata, key=key)
        labels = table.index.get_level_values("class")
        return cls(
            table,
            [table.to_numpy()[labels == name] for name in labels.categories],
            style.gene_labels(adata, table.columns, limit),
            [style.text(name) for name in labels.categories],
            style.class_colours(adata, key, labels.categories, [fitted.reference, *fitted.classes]),
        )


def _thinned(values: Array) -> Array:
    return values[np.linspace(0, len(values) - 1, min(len(values), _MAX_POINTS)).astype(int)]


def boxplot(
    adata: AnnData, genes: Genes = None, *, key: str = "selected", ax: Any = None, show: bool | None = None
) -> Figure | None:
    """A box plot of each gene by class, with up to 300 samples of a class as points.

    ``genes`` is as for :func:`biofs.get.expression`, and by default the panel's first 12. ``ax`` is one axes for
    each gene.
    """
    shown = _Shown.of(adata, (N_BOXES if ax is None else np.size(ax)) if genes is None else genes, key, limit=22)
    n_genes, n_classes = len(shown.genes), len(shown.classes)
    if ax is not None and np.size(ax) < n_genes:
        raise BiofsError(f"There are {n_genes} genes, but ax holds {np.size(ax)}. Give one axes for each gene.")
    width = max(1.25, style.text_width(shown.genes) * 1.12)
    upright = n_classes * max(0.4, style.text_width(shown.classes) + 0.08) <= 2
    if upright:
        size = (max(width, n_classes * (style.text_width(shown.classes) + 0.1)), 1.6)
    else:
        size = (max(width, 1.6), max(0.8, 0.17 * n_classes))
    n_columns = -(-n_genes // -(-n_genes // (5 if upright and size[0] < 1.4 else 4)))
    canvas = Canvas(ax, *([size] * min(n_columns, n_genes - start) for start in range(0, n_genes, n_columns)))
    for place, (own, gene) in enumerate(zip(canvas.axes, shown.genes, strict=False)):
        _boxes(own, [values[:, place] for values in shown.by_class], shown.colours, upright)
        leads, unit = ax is not None or place % n_columns == 0, textwrap.fill(shown.table.attrs["unit"], 20)
        if upright:
            own.set_xlim(-0.6, n_classes - 0.4)
            own.set_xticks(range(n_classes), shown.classes)
            style.label(own, "", unit * leads)
        else:
            style.name_rows(own, shown.classes if leads else [""] * n_classes)
            ends = ax is not None or place + n_columns >= n_genes
            style.label(own, unit * ends, "")
        (own.yaxis if upright else own.xaxis).set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        own.set_title(gene, fontsize=style.NORMAL, fontstyle="italic")
    return canvas.finish(show, whole=True)


def _boxes(ax: Axes, samples: list[Array], colours: list[Any], upright: bool) -> None:
    """A few collections, which draw many times faster than matplotlib's boxes."""
    boxes, lines, points, random = [], [], [], np.random.default_rng(0)
    for at, values in enumerate(own[~np.isnan(own)] for own in samples):
        low, first, median, third, high = map(boxplot_stats(values)[0].get, ("whislo", "q1", "med", "q3", "whishi"))
        left, right = at - 0.33, at + 0.33
        boxes.append([(left, first), (right, first), (right, third), (left, third)])
        lines += [[(left, median), (right, median)], [(at, low), (at, first)], [(at, third), (at, high)]]
        values = _thinned(values)
        points.append(np.column_stack([at + random.uniform(-0.24, 0.24, len(values)), values]))
    axes = slice(None, None, 1 if upright else -1)
    fills = [(*colour[:3], 0.16) for colour in colours]
    ax.add_collection(PolyCollection(list(np.array(boxes)[..., axes]), fc=fills, ec=colours, linewidths=0.9))
    ax.add_collection(LineCollection(list(np.array(lines)[..., axes]), colors=style.INK, lw=[1.4, 0.7, 0.7], zorder=3))
    tints = np.repeat(colours, [len(own) for own in points], axis=0)
    x, y = np.vstack(points)[:, axes].T
    ax.scatter(x, y, s=8 if upright else 5, c=tints, alpha=0.75, linewidths=0)


def heatmap(
    adata: AnnData, genes: Genes = None, *, key: str = "selected", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Genes x samples as z-scores, with up to 300 samples of a class. Gaps are grey.

    ``genes`` is as for :func:`biofs.get.expression`. They are grouped by the class in which they stand out.
    """
    shown = _Shown.of(adata, genes, key)
    mean, sd = shown.table.mean().to_numpy(), shown.table.std(ddof=0).replace(0, 1).to_numpy()
    means, n_classes = shown.table.groupby("class", observed=True).mean(), len(shown.classes)
    excess = (means - means.median()).fillna(0).to_numpy()
    order = np.argsort((excess if n_classes == 2 else np.abs(excess)).argmax(axis=0), kind="stable")
    canvas = Canvas(ax, [(max(5.5, 0.3 * n_classes), max(0.9, 0.17 * len(order)))])
    ax, sizes = canvas.ax, np.array([len(values) for values in shown.by_class])
    # A small class is widened, so that it can be seen and named.
    widths = np.maximum(sizes / sizes.sum(), 0.6 / n_classes)
    starts, colours = np.cumsum(widths + 0.006) - widths, colormaps["RdBu_r"].with_extremes(bad=style.PALE)
    for values, start, width in zip(shown.by_class, starts, widths, strict=True):
        z, extent = ((_thinned(values) - mean) / sd).T[order], (start, start + width, len(order) - 0.5, -0.5)
        image = ax.imshow(z, colours, vmin=-_Z_LIMIT, vmax=_Z_LIMIT, extent=extent, aspect="auto", interpolation="none")
    row = len(order) / style.inches(ax)[1]
    ax.bar(starts, 0.07 * row, widths, len(order) - 0.5 + 0.03 * row, align="edge", color=shown.colours)
    ax.set_xlim(starts[0], starts[-1] + widths[-1])
    style.name_rows(ax, [shown.genes[place] for place in order])
    ax.set_ylim(len(order) - 0.5 + 0.1 * row, -0.5)
    names = [f"{name} ({size:,})" for name, size in zip(shown.classes, sizes, strict=True)]
    style.name_columns(ax, starts + widths / 2, names)
    style.unframe(ax)
    style.label(ax, "Samples by class", "Gene")
    style.colour_bar(ax, image, "z-score", extend="both", ticks=[-2, 0, 2])
    return canvas.finish(show)


def scatter(
    adata: AnnData, genes: Genes = 3, *, key: str = "selected", ax: Any = None, show: bool | None = None
) -> Axes | None:
    """Up to 300 samples of each class, in the space of three genes or the plane of two.

    ``genes`` is as for :func:`biofs.get.expression`. For three, ``ax`` must have ``projection="3d"``.
    """
    shown = _Shown.of(adata, genes, key, limit=20)
    if len(shown.genes) not in (2, 3):
        raise BiofsError(f"A scatter plot needs two or three genes, not {plural(len(shown.genes), 'gene')}. Name them.")
    in_space = len(shown.genes) == 3
    if ax is not None and in_space != (ax.name == "3d"):
        raise BiofsError("Three genes need axes with projection='3d', and two need plain axes.")
    canvas = Canvas(ax, [(3.8, 3.8) if in_space else style.SQUARE], projection="3d" if in_space else None)
    ax, look = canvas.ax, {"s": 20, "alpha": 0.85, "edgecolors": "white", "linewidths": 0.3}
    points = [
        ax.scatter(
            *_thinned(values).T, color=colour, marker=marker, **look, **{"depthshade": False} if in_space else {}
        )
        for values, colour, marker in zip(shown.by_class, shown.colours, cycle("o^sDv"))
    ]
    style.label(ax, shown.genes[0], shown.genes[1], shown.table.attrs["unit"])
    if in_space:
        ax.set_zlabel(shown.genes[2], fontsize=style.NORMAL)
        ax.view_init(elev=20, azim=-125)
        ax.set_box_aspect((1, 1, 0.9), zoom=0.92)
        ax.tick_params(pad=0)
        for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axis.set_pane_color((0.97, 0.97, 0.97))
        ax.zaxis.set_rotate_label(False)
        ax.zaxis.label.set_rotation(90)
    style.legend(ax, zip(points, shown.classes, strict=True), "beside")
    return canvas.finish(show)


def correlation(
    adata: AnnData, genes: Genes = None, *, key: str = "selected", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Spearman's correlation between the genes, over all classes. ``genes`` is as for :func:`biofs.get.expression`."""
    shown = _Shown.of(adata, genes, key)
    matrix, n_genes = shown.table.corr("spearman").to_numpy(), len(shown.genes)
    side = max(1.3, n_genes * 0.38 if n_genes <= 12 else max(4, n_genes * 0.14))
    canvas = Canvas(ax, [(side, side)])
    ax, colours = canvas.ax, colormaps["RdBu_r"].with_extremes(bad=style.PALE)
    image = ax.imshow(matrix, colours, vmin=-1, vmax=1, aspect="auto", interpolation="none")
    style.write_cells(ax, image, matrix, "{:.2f}")
    style.name_rows(ax, shown.genes)
    style.name_columns(ax, range(n_genes), shown.genes)
    style.unframe(ax)
    style.label(ax, "Gene", "Gene")
    style.colour_bar(ax, image, "Spearman correlation", ticks=[-1, 0, 1])
    return canvas.finish(show)
