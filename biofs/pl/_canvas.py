"""Figures whose plotting areas have a given size, however much room their labels take."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from biofs._matrix import Array
from biofs.pl._style import plain

Size = tuple[float, float]
"""Width and height, in inches."""
_PAD = 0.08
_offscreen = ContextVar("offscreen", default=False)


@contextmanager
def offscreen() -> Iterator[None]:
    """Make figures without pyplot, and so without a display or global state."""
    token = _offscreen.set(True)
    try:
        yield
    finally:
        _offscreen.reset(token)


class Canvas:
    """The caller's axes, or a new figure with rows of axes of these sizes."""

    def __init__(self, given: Any, *rows: Sequence[Size], projection: str | None = None) -> None:
        self._rows, self._owned = rows, given is None
        if self._owned:
            figure, sizes = _new_figure(), [size for row in rows for size in row]
            given = [figure.add_subplot(projection=projection) for _ in sizes]
            for ax, size in zip(given, sizes, strict=True):
                ax.set_position((0, 0, *(size / figure.get_size_inches())))
        self.axes: list[Any] = list(np.ravel(given))
        self.ax = self.axes[0]
        for ax in self.axes:
            plain(ax)

    def finish(self, show: bool | None, *, whole: bool = False) -> Any:
        """Lay a new figure out. Show it, or return the first axes or the ``whole`` figure."""
        if self._owned:
            self._arrange()
        if self._owned if show is None else show:
            from matplotlib import pyplot

            return pyplot.show()
        return self.ax.figure if whole else self.ax

    def _arrange(self) -> None:
        figure, ends = self.ax.figure, np.cumsum([len(row) for row in self._rows])[:-1]
        margins = np.split(np.array([_margins(ax) for ax in self.axes]) + _PAD, ends)
        sizes = [np.array(row, dtype=float) for row in self._rows]
        is_grid = len({size for row in self._rows for size in row}) == 1
        for column in range(len(margins[0])) if is_grid else ():
            cells = [row[column] for row in margins if column < len(row)]
            for cell in cells:
                cell[::2] = np.max(cells, axis=0)[::2]
        spans = [size[:, 0].sum() + margin[:, ::2].sum() for size, margin in zip(sizes, margins, strict=True)]
        boxes, top = [], 0.0
        for size, margin, span in zip(sizes, margins, spans, strict=True):
            widths = size[:, 0] * (1 if is_grid else 1 + (max(spans) - span) / size[:, 0].sum())
            lefts = np.cumsum(widths + margin[:, 0] + margin[:, 2]) - widths - margin[:, 2]
            bottoms = top - margin[:, 3].max() - size[:, 1]
            boxes.append(np.column_stack([lefts, bottoms, widths, size[:, 1]]))
            top = (bottoms - margin[:, 1]).min()
        figure.set_size_inches(max(spans), -top)
        for ax, box in zip(self.axes, np.vstack(boxes), strict=True):
            ax.set_position((box - [0, top, 0, 0]) / np.tile([max(spans), -top], 2))
        if len(self.axes) == 1 and self.ax.name != "3d" and not _offscreen.get():  # leaves room for a later title
            self.ax.set_in_layout(True)
            figure.set_layout_engine("constrained", w_pad=_PAD, h_pad=_PAD)


def _new_figure() -> Figure:
    unmanaged: Any = "none"  # whatever rcParams ask for
    if _offscreen.get():
        return FigureCanvasAgg(Figure(layout=unmanaged)).figure
    from matplotlib import pyplot

    return pyplot.figure(layout=unmanaged)


def _margins(ax: Any) -> Array:
    """The inches that labels take to the left, below, to the right and above."""
    outer = ax.get_tightbbox()
    if ax.name == "3d":  # its own box leaves the axis labels out
        outer = outer.union([outer, *(axis.get_tightbbox() for axis in (ax.xaxis, ax.yaxis, ax.zaxis))])
    return np.maximum((outer.extents - ax.bbox.extents) * [-1, -1, 1, 1], 0) / ax.figure.dpi
