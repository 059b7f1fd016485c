"""Telling GEO's files from others by how they begin."""

import re
from codecs import BOM_UTF8

from biofs._files import PathLike
from biofs.io._text import open_bytes

_START = re.compile(
    rb'\s*(?:"?(?P<matrix>!(?:series|sample)_\w+"?\t)'
    rb"|(?P<soft>\^(?:(?:database|series|platform|sample|dataset)\s*=|annotation\s)))",
    re.IGNORECASE,
)


def kind_of(path: PathLike) -> str | None:
    """``"matrix"``, ``"soft"`` or ``None``."""
    with open_bytes(path) as stream:
        start = _START.match(stream.read(4096).removeprefix(BOM_UTF8))
    return start.lastgroup if start else None


def is_geo_file(path: PathLike) -> bool:
    """Whether the file, plain or gzipped, is a series matrix or in SOFT format. Its name plays no part."""
    return kind_of(path) is not None
