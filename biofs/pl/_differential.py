"""The tests of ``pp.fdr_filter``."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from biofs import get
from biofs._errors import require_number
from biofs.pl import _style as style
from biofs.pl._canvas import Canvas


def volcano(
    adata: AnnData, *, key: str = "fdr_pass", n_labels: int = 5, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Each gene's p-value against its fold change. The best ``n_labels`` that pass on each side are named."""
    require_number("n_labels", n_labels, 0, 15, whole=True)
    table, stored = get.differential(adata, key=key), adata.uns[key]
    x, y = table["logfoldchanges"].to_numpy(), -np.log10(np.maximum(table["pvals"].to_numpy(), 1e-300))
    passed = table["passed"].to_numpy(dtype=bool)
    down, up = passed & (x < 0), passed & (x >= 0)
    canvas = Canvas(ax, [(4.6, 3.2)])
    ax, entries = canvas.ax, []
    kinds = {"Lower": (down, style.BLUE), "Higher": (up, style.RED), "Not passed": (~passed, style.PALE)}
    for name, (rows, colour) in kinds.items():
        ax.scatter(x[rows], y[rows], 7, colour, alpha=0.7, linewidths=0, rasterized=True)
        entries.append((Line2D([], [], color=colour, marker="o", linestyle="", ms=4), f"{name} ({rows.sum():,})"))
    named = [np.flatnonzero(rows)[:n_labels] for rows in (down, up)]
    names = {row: style.text(table["symbol"].iloc[row] or table.index[row], 15) for row in np.concatenate(named)}
    # The names stand in the margins, one above the other, where they can cover neither points nor each other.
    (width, height), top = style.inches(ax), 1.06 * y.max(initial=1)
    margin = min((style.text_width(names.values()) + 0.15) / width, 0.3)
    reach = np.abs(x[np.isfinite(x)]).max(initial=0.1) / (1 - 2 * margin)
    for rows, edge, side in zip(named, (margin - 0.02, 1.02 - margin), ("right", "left"), strict=True):
        line = 0.15 / height
        steps = line * np.arange(len(rows))
        levels = np.minimum.accumulate(np.maximum(y[rows] / top + steps, line * len(rows))) - steps
        for row, level in zip(rows, levels, strict=True):
            leader = {"arrowstyle": "-", "color": style.GREY, "lw": 0.4, "shrinkB": 2, "relpos": (side == "right", 0.5)}
            look = {"ha": side, "va": "center", "fontsize": style.SMALL - 1, "fontstyle": "italic"}
            ax.annotate(names[row], (x[row], y[row]), (edge, level), "data", "axes fraction", leader, **look)
    ax.set(xlim=(-reach, reach), ylim=(0, top))
    reference = style.text(stored["params"]["reference"], 24)
    style.label(ax, f"log2 fold change against {reference}", "\N{MINUS SIGN}log10 p")
    style.legend(ax, entries)
    return canvas.finish(show)


def qvalues(adata: AnnData, *, key: str = "fdr_pass", ax: Axes | None = None, show: bool | None = None) -> Axes | None:
    """A histogram of the q-values or adjusted p-values, with that of the p-values as an outline."""
    table, details = get.differential(adata, key=key), adata.uns[key]["details"]
    canvas = Canvas(ax, [style.WIDE])
    ax, bins, name = canvas.ax, np.linspace(0, 1, 21), "q-value" if details["test"] == "qvalue" else "Adjusted p"
    bars = ax.hist(table["pvals_adj"], bins, color=style.BLUE, alpha=0.6, edgecolor="white", linewidth=0.5)[2]
    outline = ax.stairs(np.histogram(table["pvals"], bins)[0], bins, color=style.INK, linewidth=1)
    limit = ax.axvline(details["fdr"], color=style.RED, linewidth=1.2)
    ax.set_xlim(-0.02, 1.02)
    style.label(ax, f"{name} or p-value", "Genes")
    style.legend(ax, [(bars[0], name), (outline, "p-value"), (limit, f"FDR {details['fdr']:g}")])
    return canvas.finish(show)
