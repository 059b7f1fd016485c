"""Tables as text that a spreadsheet will not run."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*(=|[+\-@](?![\d.]*$))")


def as_tsv(table: pd.DataFrame) -> str:
    """Tab-separated, index first. Text that would be read as a formula gets a leading apostrophe."""
    safe = table.map(_defuse).rename(index=_defuse, columns=_defuse).rename_axis(_defuse(table.index.name))
    return safe.to_csv(sep="\t", float_format="%.6g", lineterminator="\n")


def _defuse(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
