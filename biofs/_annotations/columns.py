"""Columns that a tool's arguments name."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from biofs._errors import BiofsError, listing


def require_column(table: pd.DataFrame, name: Any, role: str) -> pd.Series:
    if not isinstance(name, Hashable) or name not in table:
        raise BiofsError(f"There is no {role} column {name!r}. The columns are: {listing(table, 30)}.")
    return table[name]
