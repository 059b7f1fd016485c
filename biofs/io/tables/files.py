"""Telling the formats of tables apart by their content."""

import re
from dataclasses import replace

from anndata import AnnData

from biofs.io.tables.arff import arff_table
from biofs.io.tables.assemble import table_to_anndata
from biofs.io.tables.gct import read_gct
from biofs.io.tables.grid import Grid, TextGrid
from biofs.io.tables.options import TableOptions
from biofs.io.tables.table import Table

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    data: memoryview, source: str, options: TableOptions, label: str | None, listed: set[str]
) -> tuple[AnnData, str | None]:
    """The data, and the column of classes if the format declares one."""
    start = _first_line(data)
    if re.match(rb'"?#1\.[23]\b', start):
        options.refuse_all_but(source, "decimal")
        return read_gct(data, source, options.decimal), None
    if start.lower().startswith(b"@relation"):
        options.refuse_all_but(source, "id_column", "annotations")
        table, declared = arff_table(bytes(data), source)
        aside = (*options.annotations, *filter(None, [declared]))
        options = replace(options, orientation="samples_in_rows", annotations=aside)
        return table_to_anndata(table, options, label, listed), declared
    table = Table.of(grid_of(data, source, options.worksheet, of_numbers=True), options.header)
    return table_to_anndata(table, options, label, listed), None


def grid_of(data: bytes | memoryview, source: str, worksheet: str | None = None, *, of_numbers: bool) -> Grid:
    if bytes(data[:4]) not in _WORKBOOK_SIGNATURES:
        TableOptions(worksheet=worksheet).refuse_all_but(source)
        return TextGrid(data, source)
    from biofs.io.tables.workbook import worksheet_grid

    return worksheet_grid(bytes(data), source, worksheet, of_numbers=of_numbers)


def _first_line(data: memoryview) -> bytes:
    """The first line that is neither blank nor an ARFF comment."""
    found = re.search(rb"^[ \t]*([^%\s][^\r\n]*)", bytes(data[: 2**16]).removeprefix(b"\xef\xbb\xbf"), re.MULTILINE)
    return found[1] if found else b""
