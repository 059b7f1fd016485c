"""Cells as a matrix of numbers, or as annotations."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from biofs._errors import BiofsError
from biofs._kernels.fields import COMMA, EMPTY, GROUPED, MISSING, NOT_GIVEN, POINT, TEXT, WHOLE
from biofs._matrix import Array
from biofs.io.tables.grid import blocks
from biofs.io.tables.table import Table

_COULD_BE_THOUSANDS = re.compile(r"[+-]?([1-9]\d{0,2}([.,]\d{3})?|0)")
_PEEKED_CELLS = 2_000


def matrix(table: Table, rows: Array, columns: Array, *, transpose: bool, decimal: str | None) -> Array:
    """The values of these cells, all of which must be numbers or missing."""
    if not len(rows) or not len(columns):
        raise BiofsError(
            f"{table.grid.source} holds no measurements. If it is a sample sheet, pass it as obs=FILE "
            "beside the table of values."
        )
    counts = table.grid.kinds_by_column(rows)[:, columns].sum(axis=1)
    if counts[TEXT]:
        raise _refusal(
            table,
            *_first(table, rows, columns, [TEXT]),
            "which is not a number. Correct it, or leave it empty if it is missing. "
            "If the column holds no measurements, name it in annotations=NAMES.",
        )
    if counts[EMPTY] + counts[MISSING] == counts.sum():
        raise BiofsError(f"Every value in {table.grid.source} is missing. Export the table again.")
    if decimal is None:
        _require_plain_numbers(table, rows, columns, counts)
    elif counts[foreign := [GROUPED, COMMA if decimal == "." else POINT]].any():
        _ungroup(table, rows, columns, foreign, decimal)
    return table.grid.numbers(rows, columns, transpose=transpose)


def annotations(names: Iterable[str], texts: Array, index: Array) -> pd.DataFrame:
    """Columns of text, which ``with_numbers`` can type once the classes have been taken as they are spelt."""
    missing = pd.Index(texts.ravel(), dtype=object).isin(NOT_GIVEN).reshape(texts.shape)
    cells = np.where(missing, np.nan, texts)
    return pd.DataFrame(cells, index=pd.Index(index, dtype=object), columns=storable_names(names), dtype=object)


def storable_names(names: Iterable[object]) -> list[str]:
    """Distinct column names that an .h5ad file can hold."""
    taken = {"_index": 0}
    for position, name in enumerate(names, 1):
        stem = unique = str(name).strip().replace("/", "_").replace("\0", "").rstrip(".") or f"column_{position}"
        while unique in taken:
            taken[stem] += 1
            unique = f"{stem}_{taken[stem] + 1}"
        taken[unique] = 0
    return list(taken)[1:]


def with_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn text into numbers or truth values where nothing is lost, and the rest into categories."""
    if object not in list(frame.dtypes):
        return frame
    typed = {name: _typed(frame[name]) if frame[name].dtype == object else frame[name] for name in frame}
    return pd.DataFrame({name: column.array for name, column in typed.items()}, index=frame.index)


def as_categories(column: pd.Series) -> pd.Series:
    """The values as text, in numeric order if they are all numbers."""
    codes, found = pd.factorize(column.astype(object))
    spelt = np.array([*(str(value) for value in found), None], dtype=object)
    order = sorted(set(spelt[:-1]))
    if all(text.isdecimal() for text in order):
        order.sort(key=lambda text: (len(text), text))
    return pd.Series(pd.Categorical(spelt[codes], pd.Index(order, dtype=object)), index=column.index)


def _typed(column: pd.Series) -> pd.Series:
    given = [str(value) for value in column.dropna().unique()]
    if given and {text.lower() for text in given} <= {"true", "false"} and column.notna().all():
        return column.astype(str).str.lower() == "true"
    if any("," in text for text in given) and not all(map(_COULD_BE_THOUSANDS.fullmatch, given)):
        digits = column.map(lambda text: str(text).replace(".", "?").replace(",", "."), na_action="ignore")
    else:
        digits = column
    try:
        numbers = pd.to_numeric(digits)
    except (TypeError, ValueError):
        return as_categories(column)
    # Leading zeros and long runs of digits mark identifiers.
    keeps_all = numbers.dtype.kind in "if" and not any(re.match(r"0\d|\d{16}", text) for text in given)
    return numbers if keeps_all else as_categories(column)


def _first(table: Table, rows: Array, columns: Array, kinds: list[int]) -> tuple[int, int]:
    row = rows[table.grid.kinds_by_row(columns)[kinds][:, rows].any(axis=0).argmax()]
    return row, columns[np.isin(table.grid.kinds[row, columns], kinds).argmax()]


def _refusal(table: Table, row: int, column: int, reason: str) -> BiofsError:
    grid = table.grid
    cell = grid.texts([row], [column])[0, 0][:40]
    return BiofsError(
        f"Line {grid.lines[row]} of {grid.source} has {cell!r} in the column {table.header[column]!r}, {reason}"
    )


def _require_plain_numbers(table: Table, rows: Array, columns: Array, counts: Array) -> None:
    """Refuse marks that could be decimal or could set thousands apart."""
    grid, doubted = table.grid, None
    if counts[GROUPED] or (counts[COMMA] and counts[POINT]):
        doubted = [GROUPED] if counts[GROUPED] else [COMMA]
    elif counts[COMMA] or (counts[POINT] and counts[WHOLE] > counts[POINT] / 10 and grid.separator == ";"):
        mark = COMMA if counts[COMMA] else POINT
        marked = rows[grid.kinds_by_row(columns)[mark, rows] > 0][: _PEEKED_CELLS // len(columns) + 1]
        numeric = np.isin(grid.kinds[np.ix_(marked, columns)], [WHOLE, mark])
        doubted = [mark] if all(map(_COULD_BE_THOUSANDS.fullmatch, grid.texts(marked, columns)[numeric])) else None
    if doubted:
        raise _refusal(
            table,
            *_first(table, rows, columns, doubted),
            "whose marks could be decimal or set thousands apart. Name the decimal mark: decimal='.' or decimal=','.",
        )


def _ungroup(table: Table, rows: Array, columns: Array, kinds: list[int], decimal: str) -> None:
    grid, marks = table.grid, ("," if decimal == "." else ".") + " '\u00a0\u202f\u2019"
    grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+([{decimal}]\d*)?")
    plain = str.maketrans(decimal, ".", marks)
    for block in blocks(len(rows), len(columns)):
        texts = grid.texts(rows[block], columns)
        for i, j in np.argwhere(np.isin(grid.kinds[np.ix_(rows[block], columns)], kinds)):
            row = rows[block][i]
            if not grouped.fullmatch(texts[i, j]):
                reason = f"which is no number with decimal={decimal!r}. Correct it, or use annotations=NAMES."
                raise _refusal(table, row, columns[j], reason)
            grid.values[row, columns[j]] = float(texts[i, j].translate(plain))
