"""How well a panel does on held-out samples."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from biofs import get
from biofs._errors import BiofsError, plural
from biofs.pl import _style as style
from biofs.pl._canvas import Canvas

METRIC_NAMES = {"auc": "AUC", "f1": "F1", "mcc": "MCC"}


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric.replace("_", " ").capitalize())


def performance(
    adata: AnnData, *, key: str = "selected", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Each metric's held-out value and 95% interval, beside the apparent value and chance."""
    table = get.performance(adata, key=key).rename(index=metric_name)
    return _intervals(table, "Score", "Metric", ax, show)


def comparison(
    adata: AnnData, *, key: str = "comparison", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Each method's held-out balanced accuracy and 95% interval beside its apparent one, best first."""
    table = get.comparison(adata, key=key).rename(columns={"balanced_accuracy": "held_out"})
    table.index = [f"{style.text(name)} ({plural(size, 'gene')})" for name, size in table["n_genes"].items()]
    return _intervals(table.sort_values("held_out", ascending=False), "Balanced accuracy", "Method", ax, show)


def _intervals(table: pd.DataFrame, x: str, y: str, ax: Any, show: bool | None) -> Axes | None:
    canvas = Canvas(ax, [(3.9, max(1.0, 0.3 * len(table)))])
    ax, rows, entries = canvas.ax, np.arange(len(table)), []
    if table["held_out"].notna().any():
        bars = ax.hlines(rows, table["low"], table["high"], color=style.BLUE, linewidth=1.6)
        [points] = ax.plot(table["held_out"], rows, "o", color=style.BLUE, markersize=5.5, zorder=4)
        entries.append(((points, *ax.plot([], [], color=bars.get_color()[0])), "Held out (95% CI)"))
    [apparent] = ax.plot(
        table["apparent"], rows, "D", color=style.RED, markerfacecolor="none", markersize=5.5, zorder=3
    )
    [chance] = ax.plot(table["chance"], rows, "|", color=style.GREY, markersize=9, markeredgewidth=1.4)
    ax.set_xlim(min(table[["low", "chance", "apparent"]].min().min(), 0.5) - 0.05, 1.03)
    ax.grid(axis="y", color="#EEEEEE")
    ax.set_axisbelow(True)
    style.name_rows(ax, list(table.index))
    style.label(ax, x, y)
    style.legend(ax, [*entries, (apparent, "Apparent"), (chance, "Chance")])
    return canvas.finish(show)


def roc(
    adata: AnnData | Mapping[str, AnnData],
    *,
    key: str | Iterable[str] = "selected",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Held-out ROC curves. Among more than two classes, each is set against the rest.

    Several keys, or a mapping from names to AnnData objects, overlay their results: each as one curve, the mean
    over its classes.
    """
    keys, sources = [key] if isinstance(key, str) else list(key), adata if isinstance(adata, Mapping) else {"": adata}
    results = {
        f"{name} {own if len(keys) > 1 or not name else ''}".strip(): (data, own)
        for name, data in sources.items()
        for own in keys
    }
    if not results:
        raise BiofsError("There is no result to draw. Give at least one AnnData and one key.")
    if len(results) > 1:
        curves = {name: _mean_curve(get.roc(data, key=own)) for name, (data, own) in results.items()}
        colours: Iterable[Any] = cycle(style.PALETTE)
    else:
        [(data, own)] = results.values()
        curves, fitted = dict(list(get.roc(data, key=own).groupby("class", sort=False))), get.panel(data, key=own)
        colours = style.class_colours(data, own, curves, [fitted.reference, *fitted.classes])
    canvas = Canvas(ax, [style.SQUARE])
    ax, entries = canvas.ax, []
    dashes = cycle(["-", "--", "-."] if len(curves) > 6 else ["-"])
    for (name, curve), colour, dash in zip(curves.items(), colours, dashes, strict=False):
        [line] = ax.plot(curve["fpr"], curve["tpr"], dash, color=colour, linewidth=1.8 if len(curves) < 4 else 1.2)
        entries.append((line, f"{style.text(name)}, AUC {np.trapezoid(curve['tpr'], curve['fpr']):.2f}"))
    _unit_square(ax)
    style.label(ax, "False positive rate", "True positive rate")
    style.legend(ax, entries, "above" if len(entries) < 3 else "beside")
    return canvas.finish(show)


def _mean_curve(curves: pd.DataFrame) -> pd.DataFrame:
    if curves["class"].nunique() == 1:
        return curves
    fpr = np.linspace(0, 1, 1001)
    tpr = np.mean([np.interp(fpr, own["fpr"], own["tpr"]) for _, own in curves.groupby("class")], axis=0)
    return pd.DataFrame({"fpr": [0, *fpr], "tpr": [0, *tpr]})


def _unit_square(ax: Axes) -> Any:
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=np.linspace(0, 1, 6), yticks=np.linspace(0, 1, 6))
    return ax.plot([0, 1], [0, 1], **style.GUIDE)[0]


def confusion(
    adata: AnnData, *, key: str = "selected", ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """How the held-out samples of each class were called, in per cent of the class."""
    counts = get.confusion(adata, key=key)
    shares, names = 100 * counts.div(counts.sum(axis=1), axis=0).to_numpy(), [style.text(name) for name in counts]
    side = max(2.0, len(names) * (0.3 if len(names) <= 20 else 0.15))
    canvas = Canvas(ax, [(side, side)])
    ax, is_small = canvas.ax, len(names) <= 5
    image = ax.imshow(shares, "Blues", vmin=0, vmax=100, aspect="auto", interpolation="none")
    style.write_cells(ax, image, np.where(is_small | (shares >= 0.5), shares, np.nan), "{:.0f}" + "%" * is_small)
    style.name_rows(ax, names)
    style.name_columns(ax, range(len(names)), names)
    style.unframe(ax)
    style.label(ax, "Predicted class", "True class")
    style.colour_bar(ax, image, "% of true class")
    return canvas.finish(show)


def calibration(
    adata: AnnData, *, key: str = "selected", n_bins: int = 5, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Held-out probabilities against how often they came true. A point's area is its share of the samples."""
    table, fitted = get.calibration(adata, key=key, n_bins=n_bins), get.panel(adata, key=key)
    canvas = Canvas(ax, [style.SQUARE])
    ax, others = canvas.ax, [name for name in fitted.classes if name != fitted.reference]
    [line] = ax.plot(table["predicted"], table["observed"], color=style.BLUE, linewidth=1.3)
    ax.scatter(table["predicted"], table["observed"], 6 + 220 * table["share"], style.BLUE, clip_on=False, zorder=3)
    style.legend(ax, [(line, "Held out"), (_unit_square(ax), "Perfect")])
    about = style.text(others[0], 24) if len(others) == 1 else "the predicted class"
    style.label(ax, f"Probability of {about}", "Observed rate, classes weighted equally")
    return canvas.finish(show)
