"""The table that says which gene each probe measures, whatever its source."""

import re

import numpy as np
import pandas as pd

from biofs._kernels.fields import NOT_GIVEN
from biofs._matrix import Array

COLUMNS = ["symbol", "entrez_id", "all_symbols", "accession", "symbol_status"]
ONE, SEVERAL, CONTROL, DATE, UNKNOWN = KINDS = ("one gene", "several genes", "control", "date", "unknown")
SEPARATOR = " /// "

_BETWEEN = re.compile(r"\s*(?:///?|[;,|])\s*")
_BLANK = (NOT_GIVEN | {"-", "--", "---"}) - {"NA", "na"}  # those two are genes
_PLACEHOLDER = re.compile(r"(LOC|MIR|Mir|Gm)?\d[\dA-Z-]*")
_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = re.compile(
    rf"(\d\d?)-({_MONTH})|({_MONTH})-(\d\d)|\d\d?-(?:{_MONTH})-\d+|\d{{4}}-\d\d-\d\d.*|\d\d?/\d\d?/\d{{2,4}}"
)
# Today's symbols, which spreadsheets leave alone. 1-Mar and 2-Mar are absent: each was either of two genes.
_WAS_DATE = (
    {("Sep", number): f"SEPTIN{number}" for number in (*range(1, 13), 14)}
    | {("Mar", number): f"MARCHF{number}" for number in range(3, 12)}
    | {("Sep", 15): "SELENOF", ("Dec", 1): "DELEC1"}
)


def gene_table(
    ids: pd.Index, symbols: list[str], entrez: list[str], accessions: list[str], control: Array
) -> pd.DataFrame:
    """``COLUMNS``, from cells that may each list several values. Unknown values are empty strings."""
    listed = [split(cell) for cell in symbols]
    capitals = 2 * sum(map(str.isupper, symbols)) >= sum(map(bool, listed))
    names = {name for cell in listed for name in cell}
    dates = {name: _from_date(match, capitals) for name in names if (match := _DATE.fullmatch(name))}
    control = control | np.array([name[:4].upper() == "AFFX" for name in ids], dtype=bool)
    rows = []
    for cell, number, accession, is_control in zip(
        listed, _entrez_ids(listed, entrez), accessions, control, strict=True
    ):
        if is_control:
            rows.append(("", "", "", "", CONTROL))
            continue
        kind = SEVERAL if len(cell) > 1 else UNKNOWN if not cell else DATE if cell[0] in dates else ONE
        mended = [dates.get(name, name) for name in sorted(cell, key=is_placeholder)] or [""]
        rows.append((mended[0], number, SEPARATOR.join(filter(None, mended)), accession, kind))
    return pd.DataFrame(rows, index=ids, columns=COLUMNS, dtype=object)


def split(cell: str) -> list[str]:
    """The distinct values in a cell."""
    if cell.isalnum() and cell not in _BLANK:
        return [cell]
    return [value for value in dict.fromkeys(_BETWEEN.split(cell.strip())) if value not in _BLANK] if cell else []


def is_placeholder(symbol: str) -> bool:
    """Predicted genes and microRNAs, which are seldom what a probe that also matches another gene measures."""
    return _PLACEHOLDER.fullmatch(symbol) is not None


def align(genes: pd.DataFrame, ids: pd.Index) -> tuple[pd.DataFrame, int]:
    """The rows for these ids, and how many were found. Letter case counts only where it tells probes apart."""
    rows = genes.index.get_indexer(ids)
    if (rows < 0).any():
        folded = pd.Series(np.arange(len(genes)), genes.index.str.casefold())
        folded = folded[~folded.index.duplicated(keep=False)]
        rows = np.where(rows < 0, folded.reindex(ids.str.strip().str.casefold(), fill_value=-1), rows)
    padded = np.vstack([genes.to_numpy(), np.array([["", "", "", "", UNKNOWN]], dtype=object)])
    return pd.DataFrame(padded[rows], index=ids, columns=COLUMNS, dtype=object), int((rows >= 0).sum())


def _from_date(date: re.Match[str], capitals: bool) -> str:
    symbol = _WAS_DATE.get((date[2] or date[3], int(date[1] or date[4] or 0)), "")
    return symbol if capitals else symbol.capitalize()


def _entrez_ids(symbols: list[list[str]], entrez: list[str]) -> list[str]:
    """The id of the symbol that each probe is shown with.

    Some platforms sort the symbols and the ids of a probe separately, which their one-gene probes give away.
    """
    numbers = [[n for value in split(cell) if (n := value.removesuffix(".0")).isdecimal()] for cell in entrez]
    probes = list(zip([names or [""] for names in symbols], numbers, strict=True))
    sure = {names[0]: ids[0] for names, ids in probes if len(names) == len(ids) == 1}
    agree = [sure[names[0]] == ids[0] for names, ids in probes if len(names) == len(ids) > 1 and names[0] in sure]
    in_step = sum(agree) >= 0.98 * len(agree)

    def shown(names: list[str], ids: list[str]) -> str:
        name = min(names, key=is_placeholder)
        if name == names[0] and len(ids) == 1:
            return ids[0]
        if in_step and len(names) == len(ids):
            return ids[names.index(name)]
        return sure.get(name, "") if name else ""

    return [shown(names, ids) if ids else "" for names, ids in probes]
