"""How a panel came about, and what it is worth beside other panels."""

from typing import Any

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from biofs import get
from biofs._errors import BiofsError, plural, require_number
from biofs.pl import _style as style
from biofs.pl._canvas import Canvas

_MIN_BARS = 15
_MEASURES = {
    "fitness": "Fitness",
    "accuracy": "Inner accuracy",
    "brier": "Inner Brier score (lower is better)",
    "n_genes": "Number of genes",
    "n_candidates": "Candidates left",
    "n_inconsistent": "Inconsistent samples",
}


def size_curve(
    adata: AnnData, *, key: str = "selected", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Held-out balanced accuracy and its 95% interval by the number of genes, for a method that ranks them."""
    curve, chance = get.size_curve(adata, key=key), get.performance(adata, key=key).loc["balanced_accuracy", "chance"]
    canvas = Canvas(ax, [style.WIDE])
    ax, size = canvas.ax, len(get.genes(adata, key=key))
    [line] = ax.plot(curve.index, curve["balanced_accuracy"], "o-", color=style.BLUE, markersize=4, linewidth=1.5)
    band = ax.fill_between(curve.index, curve["low"], curve["high"], color=style.BLUE, alpha=0.15, linewidth=0)
    entries = [((band, line), "Held out (95% CI)"), (_mark_size(ax, size), "Panel")]
    style.legend(ax, [*entries, (ax.axhline(chance, **style.GUIDE), "Chance")])
    ax.set_ylim(max(min(chance, curve["low"].min()) - 0.05, 0), 1.02)
    _count_axis(ax, curve.index)
    style.label(ax, "Number of genes", "Balanced accuracy")
    return canvas.finish(show)


def _mark_size(ax: Axes, size: int) -> Any:
    return ax.axvline(size, color=style.RED, linewidth=1, zorder=1)


def _count_axis(ax: Axes, counts: Any) -> None:
    if max(counts) >= 20 * min(counts):
        ax.set_xscale("log")
        ax.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5) if max(counts) < 500 else (1,)), minor_locator=NullLocator()
        )
        ax.xaxis.set_major_formatter("{x:,.0f}")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def history(adata: AnnData, *, key: str = "selected", ax: Axes | None = None, show: bool | None = None) -> Axes | None:
    """The course of the search on all samples, or the sizes that a ranking tried. Its scores are not held out."""
    table = get.history(adata, key=key)
    if table.empty:
        raise BiofsError(f"The result {key!r} has no history: its method neither searched nor chose a size.")
    step, *others = table.columns
    measure = next((name for name in _MEASURES if name in others and name != "n_genes"), others[0])
    names = {name: _MEASURES.get(name, name.replace("_", " ").capitalize()) for name in table}
    canvas = Canvas(ax, [style.WIDE])
    ax, marks = canvas.ax, "o-" if len(table) <= 30 else "-"
    [line] = ax.plot(table[step], table[measure], marks, color=style.BLUE, markersize=4, linewidth=1.5)
    style.label(ax, names[step], names[measure])
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if step == "n_genes":
        n_chosen = len(get.genes(adata, key=key))
        style.legend(ax, [(line, names[measure].partition(" (")[0]), (_mark_size(ax, n_chosen), "Panel")])
        _count_axis(ax, table[step])
    elif "n_genes" in others:
        twin = ax.inset_axes((0, 0, 1, 1), sharex=ax, facecolor="none")
        [sizes] = twin.plot(table[step], table["n_genes"], color=style.ORANGE, linewidth=1.2, drawstyle="steps-mid")
        twin.grid(False)
        twin.spines[["top", "left", "bottom"]].set_visible(False)
        twin.xaxis.set_visible(False)
        twin.yaxis.set(ticks_position="right", label_position="right", major_locator=MaxNLocator(5, integer=True))
        twin.tick_params(labelsize=style.SMALL)
        twin.set_ylim(0, table["n_genes"].max() * 1.1)
        style.label(twin, "", names["n_genes"])
        style.legend(ax, [(line, names[measure]), (sizes, names["n_genes"])])
    return canvas.finish(show)


def frequency(
    adata: AnnData, n_genes: int | None = None, *, key: str = "selected", ax: Any = None, show: bool | None = None
) -> Axes | None:
    """The share of outer folds that chose each gene.

    The ``n_genes`` bars go to the panel's genes, best first, and then to their commonest rivals. By default, there is
    room for the whole panel and at least five rivals.
    """
    table, chosen = get.frequency(adata, key=key), get.genes(adata, key=key).index
    n_genes = max(_MIN_BARS, len(chosen) + 5) if n_genes is None else n_genes
    require_number("n_genes", n_genes, 1, whole=True)
    table = table[table.index.isin(chosen.append(table.index[~table["in_panel"]])[:n_genes])]
    canvas = Canvas(ax, [(style.SQUARE[0], max(0.6, 0.17 * len(table)))])
    ax = canvas.ax
    ax.barh(range(len(table)), table["frequency"], 0.72, color=np.where(table["in_panel"], style.BLUE, style.PALE))
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    style.name_rows(ax, style.gene_labels(adata, table.index))
    ax.set_ylim(max(len(table), style.inches(ax)[1] / 0.3) - 0.5, -0.5)  # a few bars stay slim
    style.label(ax, "Folds that chose the gene", "Gene")
    style.legend(ax, [(Patch(color=style.BLUE), "In the panel"), (Patch(color=style.PALE), "Other")])
    return canvas.finish(show)


def permutation_test(
    adata: AnnData, *, key: str = "selected", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """The scores of the whole procedure on shuffled labels, and its score on the true ones."""
    test = get.permutation_test(adata, key=key)
    return _null(test["null"], "shuffle", test["observed"], f"True labels, p = {test['pval']:.2g}", ax, show)


def random_panels(
    adata: AnnData, *, key: str = "selected", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """The held-out scores of random panels of the same size, and that of the selection."""
    observed = get.performance(adata, key=key).loc["balanced_accuracy", "held_out"]
    return _null(get.random_panels(adata, key=key), "random panel", observed, "Selected genes", ax, show)


def _null(scores: Any, noun: str, observed: float, name: str, ax: Any, show: bool | None) -> Axes | None:
    canvas = Canvas(ax, [style.WIDE])
    ax = canvas.ax
    bars = ax.hist(np.clip(scores, 0, 1), np.linspace(0, 1, 41), color=style.PALE, edgecolor="white", linewidth=0.5)[2]
    line = ax.axvline(observed, color=style.RED, linewidth=1.8)
    ax.set_xlim(-0.02, 1.02)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    style.label(ax, "Held-out balanced accuracy", f"{noun.capitalize()}s")
    style.legend(ax, [(bars[0], plural(len(scores), noun)), (line, name)])
    return canvas.finish(show)
