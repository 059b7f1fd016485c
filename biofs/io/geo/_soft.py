"""SOFT files, one record at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from typing import TypeAlias

from biofs._errors import BiofsError
from biofs._files import PathLike
from biofs.io._text import open_bytes

Fields: TypeAlias = dict[str, list[str]]
"""The values of each metadata field, named without its prefix: ``title`` for ``!Sample_title``."""


@dataclass(frozen=True)
class Record:
    kind: str
    """In lower case: ``series``, ``platform``, ``sample``, ``dataset``, ``subset`` or ``annotation``."""
    accession: str
    fields: Fields
    columns: dict[str, str]
    """What each column of the table holds."""
    table: bytes


def first(fields: Fields, *names: str) -> str:
    """The first value of the first of these fields that is there, or an empty string."""
    return next((fields[name][0] for name in names if fields.get(name)), "")


def as_text(line: bytes) -> str:
    # Submitters' free text comes in any encoding, and must not make the numbers unreadable.
    return line.decode("utf-8-sig", "replace")


def cut_short(path: PathLike) -> BiofsError:
    return BiofsError(f"{path} is cut short: its table has no closing line. Download or copy it again.")


def damaged(source: PathLike, cause: str) -> BiofsError:
    return BiofsError(f"The table of {source} is damaged ({cause}). Download it again.")


def records(path: PathLike) -> Iterator[Record]:
    """The tables stay bytes: GEOparse's would turn the id 007 into 7 and the symbol NA into a gap."""
    header: list[str] = []
    table = b""
    with open_bytes(path) as stream:
        for line in stream:
            text = as_text(line).strip()
            if text.startswith("^"):
                if header:
                    yield _record(header, table)
                header, table = [text], b""
            elif text.startswith("!") and text.lower().endswith("_table_begin"):
                table = _table(stream, path)
            elif text.startswith(("!", "#")) and header:
                header.append(text)
    if header:
        yield _record(header, table)


def _table(stream: BufferedReader, path: PathLike) -> bytes:
    rows: list[bytes] = []
    for line in stream:
        if line.startswith(b"!") and line.rstrip().lower().endswith(b"_table_end"):
            return b"".join(rows)
        # Lines that cannot close the table are taken many at a time.
        rows += [line, stream.read(stream.peek().partition(b"!")[0].rfind(b"\n") + 1)]
    raise cut_short(path)


def _record(header: list[str], table: bytes) -> Record:
    from GEOparse.GEOparse import parse_entry_name, parse_metadata

    kind = header[0][1:].partition("=")[0].strip().lower()
    fields = {name.lower(): values for name, values in parse_metadata(header).items()}
    columns = {line[1:].partition("=")[0].strip(): parse_entry_name(line) for line in header if line[0] == "#"}
    return Record(kind, parse_entry_name(header[0]), fields, columns, table)
