"""Which way round a table is, and which of its rows and columns are not measurements."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from biofs._errors import BiofsError, listing
from biofs._kernels.fields import EMPTY, POINT, TEXT, WHOLE
from biofs._matrix import Array
from biofs.io.tables import vocabulary as known
from biofs.io.tables.grid import NUMBERS
from biofs.io.tables.table import Table

ORIENTATIONS = ("samples_in_rows", "samples_in_columns")
IdColumn = str | Literal[False] | None
Clue = tuple[bool, str]
"""Whether the samples are in rows, and the reason."""
_MAX_TEXT_ROWS = 100
_MAX_CLASSES = 30
_PEEKED_ROWS, _PEEKED_COLUMNS = 500, 50
MANY_FEATURES = 1_000
_ENOUGH_TO_TELL = 20


@dataclass(frozen=True, eq=False)
class Layout:
    """What can be told before the orientation is known. Masks run over the table's rows or the grid's columns."""

    table: Table
    wanted_id_column: IdColumn

    @cached_property
    def text_rows(self) -> Array:
        grid, rows = self.table.grid, self.table.rows
        by_column = grid.kinds_by_column(rows)
        numbers = by_column[NUMBERS].sum(axis=0)
        found = _are_text(grid.kinds_by_row(np.flatnonzero((numbers > 0) & (numbers >= by_column[TEXT])))[:, rows])
        return found & (found.sum() <= _MAX_TEXT_ROWS)

    @cached_property
    def column_kinds(self) -> Array:
        return self.table.grid.kinds_by_column(self.table.rows[~self.text_rows])

    @cached_property
    def text_columns(self) -> Array:
        return _are_text(self.column_kinds)

    @cached_property
    def id_columns(self) -> Array:
        """Those that are named as identifiers or that hold serial numbers."""
        table, kinds = self.table, self.column_kinds
        found = known.name_identifiers(table.header, table.words)
        # Further right, numbers under a name such as "protein" are a measurement.
        could_measure = known.among(table.words, known.FEATURE_IDS | {""}) & ~self.text_columns
        could_measure[table.columns[0]] = kinds[POINT, table.columns[0]] > 0 and table.header[table.columns[0]] != ""
        found &= ~could_measure | self.text_columns
        rows = table.rows[~self.text_rows]
        whole = np.flatnonzero((kinds[WHOLE] == len(rows)) & ~found)
        rare, whole = len(whole) < len(table.columns) / 2, whole[:_PEEKED_COLUMNS]
        distinct = self._without_repeats(rows, self._without_repeats(rows[:_PEEKED_ROWS], whole))
        if len(distinct) == 1 and len(rows) >= _ENOUGH_TO_TELL:
            found[distinct] = distinct[0] == table.columns[0] or (rare and distinct[0] == table.columns[-1])
        found[table.columns[0]] |= self._counts_rows(table.columns[0])
        return found

    @cached_property
    def id_column(self) -> int | None:
        """The one that names the rows."""
        table = self.table
        if self.wanted_id_column is not None:
            return None if self.wanted_id_column is False else self.column_named(self.wanted_id_column)
        first, kinds = table.columns[0], self.column_kinds
        named = self.id_columns & (kinds[EMPTY] < kinds.sum(axis=0))
        candidates = [*np.flatnonzero(named), *np.flatnonzero(self.text_columns & ~named)][:_PEEKED_COLUMNS]
        if kinds[TEXT, first] > kinds[POINT, first] or named[first]:
            candidates.insert(0, first)
        candidates.sort(key=self._counts_rows)
        for column in candidates:
            if table.words[column] not in known.CLASSES and (named[column] or not self.holds_classes(column)):
                return column
        return None

    @cached_property
    def row_names(self) -> Array:
        if self.id_column is None:
            return np.full(len(self.table.rows), "", dtype=object)
        return self.table.grid.texts(self.table.rows, [self.id_column])[:, 0]

    @cached_property
    def row_words(self) -> list[str]:
        return known.squeezed(self.row_names)

    @cached_property
    def number_columns(self) -> Array:
        columns = self.table.columns
        return columns[~(self.text_columns | self.id_columns)[columns] & (columns != self.id_column)]

    def column_named(self, name: str) -> int:
        position = position_of(name, self.table.header)
        if position is None:
            names = self.table.header[self.table.columns]
            raise BiofsError(f"{self.table.grid.source} has no column {name!r}. It has: {listing(names, 12)}.")
        return position

    def holds_classes(self, column: int) -> bool:
        return are_classes(self.table.grid.texts(self.table.rows[~self.text_rows], [column])[:, 0])

    def orientation(self, label: str | None, listed: set[str]) -> Clue:
        """Go by the strongest sort of clue that there is. ``listed`` are the squeezed cells of the sample sheet."""
        source, against = self.table.grid.source, "Nothing tells"
        for clues in (self._from_arguments(label, listed), self._from_names(), self._from_words(), self._from_shape()):
            reasons = dict(reversed(list(clues)))
            if len(reasons) == 1:
                return reasons.popitem()
            if reasons:
                against = f"Although {reasons[True]}, {reasons[False]}, so it is unclear"
                break
        if not len(self.number_columns):
            return True, "there are no numbers"
        raise BiofsError(
            f"{against} whether the samples of {source} are its {len(self.table.rows):,} rows or its "
            f"{len(self.number_columns):,} columns. Pass orientation='samples_in_rows' or "
            "orientation='samples_in_columns'."
        )

    def _from_arguments(self, label: str | None, listed: set[str]) -> Iterator[Clue]:
        across = [self.table.words[column] for column in self.number_columns]
        shares = [len(listed.intersection(words)) / max(len(words), 1) for words in (across, self.row_words)]
        if max(shares) > max(2 * min(shares), 0.25):
            yield shares[1] > shares[0], "the sample sheet names them"
        elif label is not None:
            for in_rows, names in ((True, self.table.header), (False, self.row_names)):
                if position_of(label, names) is not None:
                    yield in_rows, f"{label!r} is a {'column' if in_rows else 'row'}"

    def _from_names(self) -> Iterator[Clue]:
        sides = ("columns", self.table.header[self.number_columns], self.table.words)
        for side, names, words in (sides, ("rows", self.row_names, self.row_words)):
            if what := known.what_is_named(names, words):
                yield (what == "samples") == (side == "rows"), f"the {side} are named like {what}"

    def _from_words(self) -> Iterator[Clue]:
        table = self.table
        name_features = known.among(table.words, known.FEATURE_IDS) & self.id_columns
        describe_samples = known.among(table.words, known.SAMPLE_IDS | known.CLASSES)
        for in_rows, columns in ((False, name_features), (True, describe_samples)):
            for name in table.header[columns][:1]:
                yield in_rows, f"there is a column {name!r}"
        for name in self.row_names[known.among(self.row_words, known.CLASSES)][:1]:
            yield False, f"there is a row {name!r}"
        if are_classes(table.header[self.number_columns]):
            yield False, "the header repeats a few names"

    def _from_shape(self) -> Iterator[Clue]:
        table, columns = self.table, self.number_columns
        for column in np.flatnonzero(self.text_columns)[:_PEEKED_COLUMNS]:
            if table.words[column] not in known.ABOUT_FEATURES and self.holds_classes(column):
                yield True, f"the column {table.header[column]!r} looks like classes"
        for name, cells in zip(
            self.row_names[self.text_rows], table.grid.texts(table.rows[self.text_rows], columns), strict=True
        ):
            if are_classes(cells):
                yield False, f"the row {name!r} looks like classes"
        few, many = sorted((len(table.rows), len(columns)))
        if many >= max(MANY_FEATURES, 3 * few) and (self.id_column is not None or many == len(columns)):
            yield many == len(columns), f"there are far more {'columns' if many == len(columns) else 'rows'}"

    def _without_repeats(self, rows: Array, columns: Array) -> Array:
        ordered = np.sort(self.table.grid.values[np.ix_(rows, columns)], axis=0)
        return columns[(ordered[1:] > ordered[:-1]).all(axis=0)]

    def _counts_rows(self, column: int) -> bool:
        numbers = self.table.grid.values[self.table.rows[~self.text_rows], column]
        return len(numbers) > 3 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def are_classes(texts: Array) -> bool:
    """Whether they are a few names, each used twice or more on average."""
    return 2 <= len(pd.unique(texts[texts != ""])) <= min(_MAX_CLASSES, len(texts) / 2)


def position_of(name: str, names: Collection[str]) -> int | None:
    """Where the name is, as it is spelt or else in any letter case."""
    for spelling in (str, str.casefold):
        spelt = [spelling(str(other)) for other in names]
        if (wanted := spelling(str(name).strip())) in spelt:
            return spelt.index(wanted)
    return None


def _are_text(kinds: Array) -> Array:
    """With more numbers than this among it, text is more likely a slip in measurements."""
    return kinds[TEXT] > 4 * kinds[NUMBERS].sum(axis=0)
