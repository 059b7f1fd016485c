"""One worksheet of an Excel workbook, as a grid."""

import csv
import datetime
import io
import re
import unicodedata
import zipfile
import zlib
from itertools import chain, repeat
from typing import Any

import numpy as np
from openpyxl.utils import column_index_from_string
from python_calamine import CalamineError, CalamineWorkbook

from biofs._errors import BiofsError, listing
from biofs._interrupts import interruptible
from biofs._kernels.fields import POINT, WHOLE
from biofs._matrix import Array
from biofs._settings import note
from biofs.io.tables.grid import Grid, TextGrid, empty

MAX_WORKBOOK_BYTES = 200 * 2**20
MAX_WORKSHEET_CELLS = 20_000_000
_PEEKED_ROWS = 50


def worksheet_grid(data: bytes, source: str, worksheet: str | None, *, of_numbers: bool) -> Grid:
    """Without a name, take the only sheet with a table on it or, failing that, the only one of the right sort."""
    try:
        if data.startswith(b"PK"):
            _require_size(data, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if worksheet is not None and worksheet not in book.sheet_names:
            raise BiofsError(f"{source} has no worksheet {worksheet!r}. It has: {listing(book.sheet_names, 30)}.")
        names = [worksheet] if worksheet else book.sheet_names
        sheets = interruptible(lambda: [book.get_sheet_by_name(name, load_merged_cells=False) for name in names])
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise BiofsError(
            f"{source} is not a whole Excel workbook ({error}). Save it again as .xlsx; if it is an archive, unpack it."
        ) from error
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets[:1]
    if len(tables) > 1:
        tables = [sheet for sheet in tables if _mostly_numbers(sheet) == of_numbers] or tables
    if len(tables) != 1:
        remedy = "Name one as worksheet=NAME." if of_numbers else "Save the sample sheet as a file of its own."
        raise BiofsError(f"{source} has tables on the worksheets {listing(sheet.name for sheet in tables)}. {remedy}")
    if len(sheets) > 1:
        note(f"{source}: took the worksheet {tables[0].name!r}.")
    return _SheetGrid(tables[0], source)


class _SheetGrid(Grid):
    """Numbers are taken as they are. Other cells mean what they would in a text file."""

    def __init__(self, sheet: Any, source: str) -> None:
        if not sheet.height:
            raise empty(source)
        shape = sheet.height, sheet.width
        cells = list(chain.from_iterable(sheet.to_python()))
        stored = np.frombuffer(bytes(map(isinstance, cells, repeat(float))), bool).reshape(shape)
        self._cells = np.fromiter(cells, object, len(cells)).reshape(shape)
        values = np.zeros(shape)
        values[stored] = self._cells[stored]
        values += 0.0  # a spreadsheet has no negative zero
        kinds = np.where(values == np.trunc(values), np.uint8(WHOLE), np.uint8(POINT))
        if not stored.all():
            csv.writer(text := io.StringIO(), delimiter="\t").writerows(("", _spelt(c)) for c in self._cells[~stored])
            others = TextGrid(text.getvalue().encode(), source, "\t")
            kinds[~stored], values[~stored] = others.kinds[:, 1], others.values[:, 1]
        self.source, self.separator = source, "\t"
        self.lines, self.widths = np.arange(sheet.height) + sheet.start[0] + 1, np.full(sheet.height, sheet.width)
        self.commented = np.array([str(cell).startswith("#") for cell in self._cells[:, 0]])
        super().__init__(kinds, values)

    def texts(self, rows: Any, columns: Any) -> Array:
        cells = self._cells[np.ix_(rows, columns)]
        texts = (unicodedata.normalize("NFC", _spelt(cell)).strip() for cell in cells.flat)
        return np.fromiter(texts, object, cells.size).reshape(cells.shape)


def _require_size(data: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        too_large = sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES
        for name in archive.namelist():
            # The reader lays out the whole rectangle, however few of its cells are filled.
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"', member.read(4096))
            if corner:
                too_large |= column_index_from_string(corner[1].decode()) * int(corner[2]) > MAX_WORKSHEET_CELLS
    if too_large:
        raise BiofsError(
            f"{source} is past the limit for workbooks of {MAX_WORKBOOK_BYTES // 2**20} MiB unpacked and "
            f"{MAX_WORKSHEET_CELLS:,} cells a sheet. Save the table as CSV."
        )


def _mostly_numbers(sheet: Any) -> bool:
    cells = [cell for row in sheet.to_python(nrows=_PEEKED_ROWS) for cell in row if cell != ""]
    return sum(type(cell) in (int, float) for cell in cells) > len(cells) / 2


def _spelt(cell: Any) -> str:
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
