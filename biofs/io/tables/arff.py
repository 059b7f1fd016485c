"""Weka's ARFF, as a table with the samples in rows."""

import re

import numpy as np

from biofs._errors import BiofsError
from biofs._kernels.fields import EMPTY
from biofs.io._text import decoding
from biofs.io.tables import vocabulary
from biofs.io.tables.grid import TextGrid
from biofs.io.tables.table import Table

_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'((?:\\.|[^'\n])*)'|"([^"\n]*)"|([^\s{]+))\s*(\S)""", re.I | re.M)


def arff_table(data: bytes, source: str) -> tuple[Table, str | None]:
    """The table, and its class attribute: the one so named, or else the last if it is nominal."""
    marker = re.search(rb"(?i)[\r\n][ \t]*@data\b", data)
    head, body = (data[: marker.end()], data[marker.end() :]) if marker else (b"", b"")
    with decoding(source):
        attributes = _ATTRIBUTE.findall(head.decode())
    if not attributes:
        raise BiofsError(f"{source} starts as an ARFF file, but lacks @attribute or @data lines. Export it again.")
    if b"%" in body:
        body = re.sub(rb"(?m)^[ \t]*%.*", b"", body)
    if re.match(rb"\s*\{", body):
        raise BiofsError(f"{source} is sparse ARFF. Save it in full, with Weka's filter SparseToNonSparse.")
    quote = "'" if b"'" in body else '"'
    grid = TextGrid(body, source, "," if b"," in body else None, quote=quote, first_line=head.count(b"\n") + 1)
    names = ["".join(attribute[:3]).replace("\\'", "'") for attribute in attributes]
    header = np.array(names + [""] * (grid.kinds.shape[1] - len(names)), dtype=object)
    rows = np.flatnonzero(grid.kinds_by_row()[EMPTY] < grid.kinds.shape[1])
    table = Table(grid, header, rows, np.arange(len(names)))
    table.require_even_rows()
    named = header[vocabulary.among(table.words, vocabulary.CLASSES)]
    return table, named[-1] if len(named) else names[-1] if attributes[-1][3] == "{" else None
