"""The look that the plots share. It is set on each artist, so that rcParams stay the user's."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like, to_rgba
from matplotlib.transforms import ScaledTranslation

from biofs.get._selection import current_symbols

# Okabe and Ito's colours, then some of Tol's. Both sets are made for colour-blind readers.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
_TOL = ("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499", "#117733", "#777777")
PALETTE = (BLUE, RED, GREEN, "#CC79A7", ORANGE, "#56B4E9", *_TOL)
INK, GREY, PALE = "#222222", "#777777", "#BBBBBB"
SMALL, NORMAL = 8, 9
SQUARE, WIDE = (2.9, 2.9), (3.9, 2.7)
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": (0, (4, 3)), "linewidth": 0.9, "zorder": 1}


def plain(ax: Axes) -> None:
    ax.grid(ax.name == "3d")
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(which="both", labelsize=SMALL)


def label(ax: Axes, x: str, y: str, title: str = "") -> None:
    ax.set_xlabel(x, fontsize=NORMAL)
    ax.set_ylabel(y, fontsize=NORMAL)
    ax.set_title(title, loc="left", fontsize=NORMAL)


def text(name: object, limit: int = 30) -> str:
    """A user's name as matplotlib must be given it: on one line, short, and never mathematics."""
    name = " ".join("".join(letter if letter.isprintable() else " " for letter in str(name)).split())
    if len(name) > limit:
        name = f"{name[: limit - limit // 3 - 1]}…{name[-(limit // 3) :]}"
    return name.replace("$", r"\$")


def text_width(names: Iterable[str]) -> float:
    """About the inches that the longest takes in small text."""
    lines = [line for name in names for line in name.split("\n")]
    return max((sum(0.082 if letter.isupper() else 0.066 for letter in line) for line in lines), default=0)


def inches(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def gene_labels(adata: AnnData, genes: Collection[str], limit: int = 30) -> list[str]:
    """Symbols, with the identifier where there is none or several genes share one."""
    symbols = current_symbols(adata, genes)
    uses = Counter(symbols)
    return [
        text(gene if not symbol else symbol if uses[symbol] == 1 else f"{symbol} ({gene})", limit)
        for gene, symbol in zip(genes, symbols, strict=True)
    ]


def class_colours(adata: AnnData, key: str, classes: Collection[Any], order: Iterable[Any] = ()) -> list[Any]:
    """scanpy's colours if the AnnData has them for all classes, else the palette's, dealt out in ``order``."""
    column = adata.uns[key]["params"]["groupby"]
    labels, own = adata.obs.get(column), adata.uns.get(f"{column}_colors", ())
    if labels is not None and isinstance(labels.dtype, pd.CategoricalDtype):
        known = dict(zip(map(str, labels.cat.categories), own, strict=False))
        if all(is_color_like(known.get(str(name))) for name in classes):
            return [to_rgba(known[str(name)]) for name in classes]
    dealt = dict(zip(dict.fromkeys([*order, *classes]), cycle(PALETTE)))
    return [to_rgba(dealt[name]) for name in classes]


def name_columns(ax: Axes, positions: Any, names: Sequence[str]) -> None:
    """Name places along the x axis, whose limits are set, and slant the names if they would touch."""
    room = inches(ax)[0] * (np.diff(positions).min() / np.ptp(ax.get_xlim()) if len(names) > 1 else 1)
    slant: dict[str, Any] = {"rotation": 45 if room > 0.22 else 90, "ha": "right", "rotation_mode": "anchor"}
    if slant["rotation"] == 90:
        slant["va"] = "center"
    ax.set_xticks(positions, names, **({} if text_width(names) < room - 0.05 else slant))


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Rows 0, 1, ... from the top."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def unframe(ax: Axes) -> None:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def legend(ax: Axes, entries: Iterable[tuple[Any, str]], place: str = "above", **options: Any) -> None:
    """``place`` is ``"above"``, ``"beside"``, or one of matplotlib's."""
    handles, names = zip(*entries, strict=True)
    placed: dict[str, Any] = {"loc": place}
    if place == "above":
        n_columns = max(n for n in range(1, 5) if n == 1 or _legend_width(names, n) <= inches(ax)[0] + 0.2)
        placed = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": n_columns, "borderaxespad": 0}
    elif place == "beside":
        placed = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "ncols": -(-len(names) // 25), "borderaxespad": 0}
    spacing: dict[str, Any] = {"handlelength": 1.5, "handletextpad": 0.5, "columnspacing": 1.1, "labelspacing": 0.35}
    drawn = ax.legend(handles, ["-"] * len(names), frameon=False, fontsize=SMALL, **spacing | placed | options)
    for entry, name in zip(drawn.get_texts(), names, strict=True):  # matplotlib drops labels that start with "_"
        entry.set_text(name)


def _legend_width(names: Sequence[str], n_columns: int) -> float:
    return sum(text_width(column) + 0.3 for column in np.array_split(np.array(names), n_columns) if len(column))


def colour_bar(ax: Any, image: Any, name: str, **options: Any) -> None:
    height = inches(ax)[1]
    share, beside = min(max(1.2, height / 3), 2) / height, ScaledTranslation(0.1, 0, ax.figure.dpi_scale_trans)
    inset = ax.inset_axes((1, (1 - share) / 2, 0.1 / inches(ax)[0], share), transform=ax.transAxes + beside)
    bar = ax.figure.colorbar(image, cax=inset, **options)
    bar.set_label(name, fontsize=SMALL)
    bar.outline.set_visible(False)
    inset.tick_params(labelsize=SMALL, length=2)


def write_cells(ax: Axes, image: Any, values: Any, form: str) -> None:
    """Print a matrix's values on its image, where they fit. NaN is left blank."""
    room = inches(ax)[0] / values.shape[1]
    size = NORMAL if room > 0.6 else SMALL - 1
    if room < 0.02 + 0.062 * len(form.format(np.nanmin(values, initial=1))):
        return
    for row, column in np.argwhere(~np.isnan(values)):
        is_dark = np.dot(image.to_rgba(values[row, column])[:3], [0.3, 0.59, 0.11]) < 0.5
        shown = form.format(values[row, column]).replace("-", "\N{MINUS SIGN}")
        ax.text(column, row, shown, ha="center", va="center", fontsize=size, color="white" if is_dark else INK)
