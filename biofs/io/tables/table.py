"""The table within a grid: its header and its body, without titles, footnotes and empty rows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from biofs._errors import BiofsError, listing, plural
from biofs._kernels.fields import EMPTY, MISSING, TEXT, WHOLE
from biofs._matrix import Array
from biofs._settings import note
from biofs.io.tables import vocabulary
from biofs.io.tables.grid import NUMBERS, Grid

Header = int | Literal[False] | None
_PEEKED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Table:
    grid: Grid
    header: Array
    """A name for each of the grid's columns."""
    rows: Array
    columns: Array
    """Those that hold anything."""

    @classmethod
    def of(cls, grid: Grid, header: Header = None, *, of_numbers: bool = True) -> "Table":
        width = grid.kinds.shape[1]
        filled = width - grid.kinds_by_row()[EMPTY]
        rows = np.flatnonzero(filled)
        if len(rows) < 2 or width < 2:
            raise BiofsError(
                f"{grid.source} holds no table, only {plural(len(rows), 'row')} of {plural(width, 'column')}. "
                "A table needs a header and rows below it, with tabs, commas or semicolons between the fields."
            )
        top = _first_row(grid, rows, filled) if header is None or header is False else _row_at(grid, rows, header)
        body = rows[rows >= top] if header is False else rows[rows > top]
        body = body[filled[body] > grid.kinds_by_row()[MISSING, body]]
        while len(body) > 1 and filled[body[-1]] == 1 and grid.kinds[body[-1], 0] == TEXT and filled[body[0]] > 2:
            body = body[:-1]
        if not len(body):
            raise BiofsError(f"{grid.source} has no rows below line {grid.lines[top]}. Export the table again.")
        skipped = np.setdiff1d(rows[rows != top], body, assume_unique=True)
        skipped = skipped[~grid.commented[skipped]]
        if len(skipped):
            note(f"{grid.source}: skipped the lines {listing(grid.lines[skipped])}, which are no part of the table.")
        used = grid.kinds_by_column(body)[EMPTY] < len(body)
        if header is False:
            names = np.where(used, np.arange(1, width + 1).astype(str), "").astype(object)
        else:
            names = grid.texts([top], np.arange(width))[0]
            reach = np.flatnonzero(names != "")[-1] + 1
            if grid.widths[top] == reach < width and used[reach] and (grid.widths[body] > reach).all():
                names = np.roll(names, 1)  # R writes no name above the row names
            elif header is None and of_numbers:
                _require_names(grid, top, names)
        table = cls(grid, names, body, np.flatnonzero(used | (names != "")))
        table.require_even_rows(may_be_short=not of_numbers)
        return table

    @cached_property
    def words(self) -> list[str]:
        return vocabulary.squeezed(self.header)

    def require_even_rows(self, *, may_be_short: bool = False) -> None:
        grid, named = self.grid, np.flatnonzero(self.header != "")[-1] + 1
        too_long = (grid.kinds[self.rows, named:] != EMPTY).any(axis=1)
        too_long &= grid.widths[self.rows] > max(named, grid.widths[self.rows[0] - 1])
        uneven = self.rows[too_long | ((grid.widths[self.rows] < named) & (not may_be_short))]
        if len(uneven):
            raise BiofsError(
                f"Line {grid.lines[uneven[0]]} of {grid.source} has {plural(grid.widths[uneven[0]], 'field')}, but "
                f"the header has {named:,}. Check that the file is whole, and that text with a separator is in quotes."
            )


def _row_at(grid: Grid, rows: Array, line: int) -> int:
    if line not in grid.lines[rows]:
        raise BiofsError(f"Line {line!r} of {grid.source} is empty or absent. Give the header's line as header=N.")
    return rows[grid.lines[rows] == line][0]


def _first_row(grid: Grid, rows: Array, filled: Array) -> int:
    """The first one that spans the table."""
    plain = rows[~grid.commented[rows] | (rows == rows[-1])]
    typical = plain[len(plain) // 2 :][:_PEEKED_ROWS]
    span = np.sort(_reach(grid, typical))[len(typical) // 2]
    for row, following in pairwise(rows):
        reach = _reach(grid, np.array([row]))[0]
        leads = grid.lines[following] == grid.lines[row] + 1 and _reach(grid, np.array([following]))[0] >= span
        if grid.commented[row]:  # some programs write the header as the last comment
            spans = reach == span and not grid.commented[following] and grid.kinds_by_row()[NUMBERS, following].any()
        else:
            spans = reach >= span or (reach == grid.widths[row] == span - 1 and leads)
        if spans and filled[row] > max((np.median(filled[typical]) - 1) / 2, span > 2):
            return row
    return rows[0]


def _reach(grid: Grid, rows: Array) -> Array:
    return grid.kinds.shape[1] - (grid.kinds[rows, ::-1] != EMPTY).argmax(axis=1)


def _require_names(grid: Grid, top: int, names: Array) -> None:
    """Numbers make a header only if they count upwards, or stand beside the name of an identifier column."""
    numeric = np.isin(grid.kinds[top], NUMBERS)
    if numeric.sum() <= (names != "").sum() / 2 - (len(names) == 2):
        return
    steps = np.diff(grid.values[top, numeric])
    counting = (grid.kinds[top, numeric] == WHOLE).all() and len(steps) > 1 and (steps == 1).all()
    words = vocabulary.squeezed(names[~numeric])
    if not (counting or vocabulary.among(words, vocabulary.IDS - {""} | vocabulary.CLASSES).any() or not names[0]):
        raise BiofsError(
            f"Line {grid.lines[top]} of {grid.source} holds numbers ({listing(names, 4)}), which could be names or "
            f"data. Pass header={grid.lines[top]} if they are names, or header=False if the table has no header."
        )
