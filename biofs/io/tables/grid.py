"""The cells of a file, each with its kind and value, and its spelling on demand."""

import re
import unicodedata
from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count

from biofs._errors import BiofsError
from biofs._kernels import fields
from biofs._matrix import Array
from biofs.io._text import decoding

MAX_CELLS = 250_000_000
NUMBERS = [fields.WHOLE, fields.POINT, fields.COMMA, fields.GROUPED]
_BYTES_PER_CALL, _CELLS_PER_CALL = 2**25, 2**18
_MAX_THREADS = 8
_PEEKED_ROWS = 40
_LAST_ASCII, _NEVER_IN_UTF8 = 0x7F, 0xFF
_COMMENTS = re.compile(rb"(?:#[^\r\n]*+[\r\n]++)++")


class Grid(ABC):
    """``lines`` has the rows' numbers in the file, ``widths`` their counts of cells, and ``commented`` marks a #."""

    source: str
    separator: str
    lines: Array
    widths: Array
    commented: Array

    def __init__(self, kinds: Array, values: Array) -> None:
        self.kinds, self.values = kinds, values
        self._by_row, self._by_column = _tally(kinds)

    @abstractmethod
    def texts(self, rows: Any, columns: Any) -> Array:
        """The cells as they are spelt, without quotes and padding."""

    def kinds_by_column(self, rows: Array) -> Array:
        """Kinds x columns: how many cells of these rows are of each kind."""
        return self._by_column - _tally(np.delete(self.kinds, rows, axis=0))[1]

    def kinds_by_row(self, columns: Array | None = None) -> Array:
        if columns is None:
            return self._by_row
        return self._by_row - _tally(self.kinds.take(np.delete(np.arange(self.kinds.shape[1]), columns), axis=1))[0]

    def numbers(self, rows: Array, columns: Array, *, transpose: bool) -> Array:
        """The values of these cells as a new matrix. ``columns`` are in rising order."""
        X = np.empty((len(columns), len(rows)) if transpose else (len(rows), len(columns)))
        adjoining = len(columns) and columns[-1] - columns[0] + 1 == len(columns)
        run = slice(columns[0], columns[-1] + 1) if adjoining else columns

        def copy(block: slice) -> None:
            (X.T if transpose else X)[block] = self.values[rows[block]][:, run]

        _in_blocks(copy, len(rows), self.values.shape[1])
        return X


class TextGrid(Grid):
    """Delimited text. Rows are the lines that hold anything."""

    def __init__(
        self,
        data: bytes | memoryview,
        source: str,
        separator: str | None = None,
        *,
        quote: str | None = '"',
        first_line: int = 1,
    ) -> None:
        if np.frombuffer(data, np.uint8).max(initial=0) > _LAST_ASCII:
            data = memoryview(data)[len(BOM_UTF8) :] if data[: len(BOM_UTF8)] == BOM_UTF8 else data
            with decoding(source):
                str(data, "utf-8")
        self.source, self._quote = source, ord(quote) if quote else _NEVER_IN_UTF8
        self._data = _terminated(data)
        self.separator = separator or self._likeliest_separator(found.end() if (found := _COMMENTS.match(data)) else 0)
        if self.separator == " ":
            self._data = _terminated(b"\n".join(b" ".join(line.split()) for line in bytes(data).splitlines()))
        self._rows = self._split(first_line)
        self.widths, self.lines = self._rows[:, 1], self._rows[:, 2]
        self.commented = self._data[self._rows[:, 0]] == ord("#")
        shape = len(self._rows), self.widths.max()
        kinds, values = np.empty(shape, np.uint8), np.empty(shape)

        def parse(block: slice) -> None:
            fields.parse(self._data, self._rows[block], ord(self.separator), self._quote, kinds[block], values[block])

        _in_blocks(parse, *shape)
        super().__init__(kinds, values)

    def texts(self, rows: Any, columns: Any) -> Array:
        wanted, order = np.unique(np.asarray(columns, np.int64), return_inverse=True)
        cells: list[str] = []
        for run in self.undecoded(np.asarray(rows, np.int64), wanted):
            cells += map(str.strip, unicodedata.normalize("NFC", run.decode()).split("\0"))
        return np.array(cells, dtype=np.object_).reshape(len(rows), len(wanted))[:, order]

    def undecoded(self, rows: Array, columns: Array) -> Iterator[bytes]:
        """Runs of cells with a zero byte between them. ``columns`` are in rising order."""
        lengths = np.diff(self._rows[:, 0], append=len(self._data))
        for block in blocks(len(rows), columns[-1] + 1) if len(columns) else ():
            out = np.empty((lengths[rows[block]] + len(columns)).sum(), np.uint8)
            size = fields.gather(self._data, self._rows[rows[block]], columns, ord(self.separator), self._quote, out)
            yield out[: size - 1].tobytes()

    def _likeliest_separator(self, start: int) -> str:
        """The one that cuts the most lines into the same number of fields."""
        agreeing, peeked = {}, np.empty((_PEEKED_ROWS, 3), np.int64)
        for separator in "\t;,|":
            count = fields.split(self._data, start, len(self._data), 1, ord(separator), self._quote, peeked)[0]
            widths = Counter(peeked[:count, 1][peeked[:count, 1] > 1].tolist())
            agreeing[separator] = max((widths[width] + widths[width - 1] for width in widths), default=0)
            if agreeing[separator] == count:
                break
        best = max(agreeing, key=agreeing.__getitem__)
        if agreeing[best] > count / 2:
            return best
        # Many lines of titles can hide the table, but not at its end.
        ending = self._data[-(2**16) :].tobytes().strip().splitlines()[-1:] or [b""]
        return next((mark for mark in "\t;,|" if mark.encode() in ending[0]), best if agreeing[best] > 1 else " ")

    def _split(self, line: int) -> Array:
        parts, at, n_rows, width = [], 0, 0, 0
        while at < len(self._data):
            out, until = np.empty((2**16, 3), np.int64), min(at + _BYTES_PER_CALL, len(self._data))
            count, at, line = fields.split(self._data, at, until, line, ord(self.separator), self._quote, out)
            parts.append(out[:count])
            n_rows, width = n_rows + count, max(width, out[:count, 1].max(initial=0))
            if n_rows * max(width, 10) > MAX_CELLS:
                raise BiofsError(
                    f"{self.source} is past the limit of {MAX_CELLS:,} cells or {MAX_CELLS // 10:,} rows. "
                    "Keep fewer features or samples."
                )
        if not n_rows:
            raise empty(self.source)
        rows = np.concatenate(parts)
        if n_rows * width > max(10 * rows[:, 1].sum(), 10**7):
            raise BiofsError(
                f"Line {rows[rows[:, 1].argmax(), 2]} of {self.source} has {width:,} fields, far more than the "
                "others. Give each row the same number."
            )
        return rows


def empty(source: str) -> BiofsError:
    return BiofsError(f"{source} is empty. Export or download it again.")


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that fit in the cache and are done quickly, so that Ctrl-C is heard in between."""
    step = max(_CELLS_PER_CALL // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def _in_blocks(work: Callable[[slice], None], n_rows: int, width: int) -> None:
    """On threads whatever joblib's backend is, since the work fills arrays of this process."""
    if n_rows * width <= _CELLS_PER_CALL:
        work(slice(None))
        return
    with ThreadPoolExecutor(min(cpu_count(), _MAX_THREADS)) as threads:
        list(threads.map(work, blocks(n_rows, width)))


def _terminated(data: bytes | memoryview) -> Array:
    return np.frombuffer(data if data[-1:] == b"\n" else b"".join([data, b"\n"]), np.uint8)


def _tally(kinds: Array) -> tuple[Array, Array]:
    by_row, by_column = (np.zeros((fields.N_KINDS, size), np.int32) for size in kinds.shape)
    fields.tally(kinds, by_row, by_column)
    return by_row, by_column
