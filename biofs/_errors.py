"""The error that users see, and the wording that its messages share."""

import warnings
from collections.abc import Iterable
from inspect import currentframe
from math import inf
from numbers import Integral, Real
from typing import Any


class BiofsError(ValueError):
    """Input that biofs cannot use. The message names the cause and the remedy."""


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest if quoted else "none"


def plural(count: Any, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def warn(message: str) -> None:
    """Warn at the first line outside biofs."""
    frame, level = currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "biofs":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)


def require_number(name: str, value: Any, low: float, high: float = inf, *, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        limits = f"of at least {low}" if high == inf else f"from {low} to {high}"
        raise BiofsError(f"{name} is {value!r}. Give a {'whole ' if whole else ''}number {limits}.")


def require_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise BiofsError(f"{name} is {value!r}. Use one of {listing(choices, len(choices))}.")
