"""The samples' metadata as columns."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from biofs._kernels.fields import NOT_GIVEN
from biofs.io.geo._soft import Fields

_COLUMNS = {
    "title": "title",
    "source_name_ch1": "source_name",
    "source_name_ch2": "source_name_ch2",
    "organism_ch1": "organism",
    "description": "description",
}
_CHANNELS = {"characteristics": "", "characteristics_ch1": "", "characteristics_ch2": "_ch2"}
# Neither "diluted 1:2" nor a web address is a key with its value.
_PAIR = re.compile(r"\s*+([^:]++):(?!//|(?<=\d:)\d)(.*)", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")
_MISSING = NOT_GIVEN | {"--"}


def sample_table(samples: Mapping[str, Fields]) -> pd.DataFrame:
    """One row per sample. A characteristic goes by its key, wherever each sample lists it."""
    spellings = {name: name for name in _COLUMNS.values()}
    columns: dict[str, dict[str, list[str]]] = {}
    for accession, fields in samples.items():
        for key, value in _entries(fields):
            if value not in _MISSING:
                name = spellings.setdefault(key.casefold(), key)
                columns.setdefault(name, {}).setdefault(accession, []).append(value)
    typed = {
        name: _typed(["; ".join(dict.fromkeys(values.get(accession, []))) or None for accession in samples])
        for name, values in columns.items()
    }
    return pd.DataFrame(typed, index=pd.Index(list(samples), dtype=str))


def other_fields(samples: Mapping[str, Fields]) -> pd.DataFrame:
    """Dates, protocols, file names and the like, which would crowd ``.obs``."""
    names = dict.fromkeys(name for fields in samples.values() for name in fields)
    columns = {
        _storable(name): pd.Categorical(["; ".join(filter(None, fields.get(name, []))) for fields in samples.values()])
        for name in names
        if name and name not in _COLUMNS | _CHANNELS and not name.startswith("contact_")
    }
    return pd.DataFrame(columns, index=pd.Index(list(samples), dtype=str))


def _entries(fields: Fields) -> Iterator[tuple[str, str]]:
    for field, column in _COLUMNS.items():
        yield from ((column, value) for value in fields.get(field, []))
    for field, suffix in _CHANNELS.items():
        unkeyed = 0
        for line in filter(None, fields.get(field, [])):
            pairs = _pairs(line)
            if not pairs:
                unkeyed += 1
                pairs = [(f"characteristics_{unkeyed}", line)]
            for key, value in pairs:
                name = _storable(key) + suffix
                yield name + "_characteristic" * (name.casefold() in _COLUMNS.values()), value


def _pairs(line: str) -> list[tuple[str, str]]:
    """Older records put several on a line, as in ``age: 45; sex: M``."""
    for parts in (line.rstrip("; ").split(";"), [line]):
        matches = [match for part in parts if (match := _PAIR.fullmatch(part))]
        if len(matches) == len(parts):
            return [(match[1].strip(), match[2].strip()) for match in matches]
    return []


def _storable(name: str) -> str:
    """As an .h5ad file can hold it."""
    return name.replace("/", "_") + "_" * (name in (".", "_index"))


def _typed(values: list[str | None]) -> object:
    """Numbers only where nothing is lost by it: the patients 001 and 1 are different people."""
    distinct = {value for value in values if value is not None}
    if all(map(_PLAIN_NUMBER.fullmatch, distinct)) and len(set(map(float, distinct))) == len(distinct):
        return pd.to_numeric(pd.Series(values, dtype=object)).to_numpy()
    return values if len(distinct) == len(values) else pd.Categorical(values)
