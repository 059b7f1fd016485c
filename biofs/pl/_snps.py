"""The tuples of ``tl.epistasis``."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from biofs import get
from biofs._errors import require_number
from biofs.pl import _style as style
from biofs.pl._canvas import Canvas

_STRENGTH = LinearSegmentedColormap.from_list("strength", ["#9ECAE1", style.BLUE, "#08214F"])


def genotypes(
    adata: AnnData,
    snps: int | Sequence[str] = 0,
    *,
    key: str = "epistasis",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """A grid of a tuple's joint genotypes, with a bar for the samples of each class.

    ``snps`` is a row of :func:`biofs.get.interactions`, by default the best, or up to four names. With two classes,
    cells are shaded where the one that is not the reference is commoner than it is overall.
    """
    table = get.genotype_counts(adata, snps, key=key)
    names, n_classes = [style.text(name, 20) for name in table.index.names], table.shape[1]
    down, across = names[: len(names) // 2], names[len(names) // 2 :]
    n_rows, n_columns, counts = 3 ** len(down), 3 ** len(across), table.to_numpy()
    cell = max(0.95 if n_columns == 3 else 0.72, 0.14 * n_classes)
    canvas = Canvas(ax, [(cell * n_columns, (0.85 if n_rows < 9 else 0.6) * n_rows)])
    ax, (row, column), entries = canvas.ax, np.divmod(np.arange(len(counts)), n_columns), []
    width, heights = 0.84 / n_classes, 0.68 * counts / max(counts.max(), 1)
    fits = 0.06 * len(str(counts.max())) < width * style.inches(ax)[0] / n_columns
    for place, (name, colour) in enumerate(zip(table, style.class_colours(adata, key, table.columns), strict=True)):
        x = column - 0.42 + width * (place + 0.5)
        bars = ax.bar(x, -heights[:, place], 0.88 * width, row + 0.44, color=colour, zorder=2)
        entries.append((bars[0], style.text(name)))
        for at, top, count in zip(x, row + 0.43 - heights[:, place], counts[:, place], strict=True) if fits else ():
            ax.text(at, top, str(count), ha="center", va="bottom", fontsize=style.SMALL - 1)
    raised = counts[:, 1] * counts[:, 0].sum() > counts[:, 0] * counts[:, 1].sum()
    if n_classes == 2 and raised.any():
        shades = ax.bar(column[raised], 1, 1, row[raised] - 0.5, color="#E9E9E9", zorder=0)
        entries.append((shades[0], f"Excess of {style.text(table.columns[1], 20)}"))
    lines = {"color": style.PALE, "linewidth": 0.6, "clip_on": False}
    ax.hlines(np.arange(n_rows + 1) - 0.5, -0.5, n_columns - 0.5, **lines)
    ax.vlines(np.arange(n_columns + 1) - 0.5, -0.5, n_rows - 0.5, **lines)
    ax.set_xlim(-0.5, n_columns - 0.5)
    ax.set_xticks(range(n_columns), [" / ".join(calls) for calls in product("012", repeat=len(across))])
    style.name_rows(ax, [" / ".join(calls) for calls in product("012", repeat=len(down))])
    style.unframe(ax)
    style.label(ax, f"Genotype of {' / '.join(across)}", f"Genotype of {' / '.join(down)}" if down else "Samples")
    style.legend(ax, entries, "above" if n_classes <= 3 else "beside")
    return canvas.finish(show)


def network(
    adata: AnnData,
    n_tuples: int | None = None,
    *,
    key: str = "epistasis",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """The best ``n_tuples`` tuples as links between SNPs, dashed unless significant.

    By default, these are 15 pairs or 6 larger tuples. The SNPs of a larger tuple are linked to a square between them.
    """
    table = get.interactions(adata, key=key)
    n_tuples = (6 if "snp_3" in table else 15) if n_tuples is None else n_tuples
    require_number("n_tuples", n_tuples, 1, whole=True)
    table = table.head(n_tuples)
    codes, snps = pd.factorize(table.filter(like="snp_").to_numpy().ravel())
    tuples = codes.reshape(len(table), -1)
    firsts = np.repeat(tuples[:, 0], tuples.shape[1])
    component = connected_components(coo_array((np.ones(len(codes)), (firsts, codes)), (len(snps),) * 2), False)[1]
    angles = 2 * np.pi * np.argsort(np.argsort(component, kind="stable")) / len(snps)
    places, names = np.column_stack([np.cos(angles), np.sin(angles)]), [style.text(name, 20) for name in snps]
    radius = max(1.2, 0.032 * len(snps))
    reach = 1 + (style.text_width(names) + 0.2) / radius
    canvas = Canvas(ax, [(2 * radius * reach,) * 2])
    ax, strength = canvas.ax, -table["log10_pval"].to_numpy()
    # Links bend towards the centre, so that those between neighbours do not hide along the rim.
    hubs, t = 0.8 * places[tuples].mean(axis=1), np.linspace(0, 1, 20)[:, None]
    if tuples.shape[1] == 2:
        paths = [
            (1 - t) ** 2 * a + 2 * t * (1 - t) * hub + t**2 * b
            for (a, b), hub in zip(places[tuples], hubs / 2, strict=True)
        ]
    else:
        paths = [np.vstack([(hub, end) for end in ends]) for ends, hub in zip(places[tuples], hubs, strict=True)]
        ax.scatter(*hubs.T, 16, "white", marker="s", edgecolors=style.INK, zorder=3)
    significant = table["significant"].to_numpy()[::-1]  # the best is drawn last
    links = LineCollection(paths[::-1], array=strength[::-1], cmap=_STRENGTH, norm=Normalize(0, max(strength.max(), 1)))
    links.set(linewidth=np.where(significant, 1.6, 0.9), linestyle=["-" if own else "--" for own in significant])
    ax.add_collection(links)
    ax.scatter(*places.T, 24 + 10 * np.minimum(np.bincount(codes), 10), style.ORANGE, edgecolors="white", zorder=4)
    for name, place, angle in zip(names, places * (1 + 0.11 / radius), np.degrees(angles), strict=True):
        turn = {"rotation": angle, "ha": "left"} if place[0] >= 0 else {"rotation": angle + 180, "ha": "right"}
        ax.text(*place, name, va="center", rotation_mode="anchor", fontsize=style.SMALL, **turn)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    style.colour_bar(ax, links, "\N{MINUS SIGN}log10 p", ticks=MaxNLocator(4))
    solid, dashed = Line2D([], [], color=style.BLUE, lw=1.6), Line2D([], [], color=style.BLUE, lw=0.9, ls="--")
    style.legend(
        ax, [(solid, "Significant")] * bool(significant.any()) + [(dashed, "Not significant")] * (not significant.all())
    )
    return canvas.finish(show)
