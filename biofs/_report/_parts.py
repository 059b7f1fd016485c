"""What a report is made of. All of it is plain text, which the template escapes."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError
from biofs.pl._canvas import offscreen

_DPI = 200
_MAX_PIXELS = 2200
_CSS_PIXELS_PER_INCH = 104


@dataclass(frozen=True)
class Verdict:
    tone: str
    """``"good"``, ``"caution"``, ``"bad"`` or ``"neutral"``."""
    headline: str
    lines: list[str]
    figures: list[tuple[str, str, str]] = field(default_factory=list)
    """Name, value and remark."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[tuple[str, ...]]
    n_names: int
    """How many of the first columns hold names, not numbers."""
    note: str

    @classmethod
    def of(cls, names: Mapping[str, Iterable[Any]], numbers: Mapping[str, Iterable[str]], note: str = "") -> "Table":
        """Columns that are empty throughout are left out."""
        left, right = ({name: list(map(str, cells)) for name, cells in side.items()} for side in (names, numbers))
        columns = [(name, cells) for name, cells in [*left.items(), *right.items()] if any(cells)]
        rows = list(zip(*(cells for _, cells in columns), strict=True))
        return cls([name for name, _ in columns], rows, sum(map(any, left.values())), note)


@dataclass(frozen=True)
class Picture:
    png: str
    width: int
    title: str
    caption: str


@dataclass
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)

    def draw(
        self, plot: Callable[..., Any], adata: AnnData, key: str, title: str, caption: str, **options: Any
    ) -> bool:
        """Add a plot or, if the AnnData has lost what it needs, the reason."""
        try:
            with offscreen():
                figure = plot(adata, key=key, show=False, **options).figure
        except BiofsError as error:
            self.text.append(f"{title}: not drawn. {error}")
            return False
        size, png = figure.get_size_inches(), BytesIO()
        figure.savefig(png, format="png", dpi=min(_DPI, _MAX_PIXELS / size.max()), metadata={"Software": None})
        width = round(size[0] * _CSS_PIXELS_PER_INCH)
        self.pictures.append(Picture(b64encode(png.getvalue()).decode(), width, title, caption))
        return True


def numbers(values: Iterable[Any], form: str = ".2f") -> list[str]:
    return ["" if pd.isna(value) else format(value, form).replace("-", "\N{MINUS SIGN}") for value in values]


def intervals(low: Iterable[float], high: Iterable[float]) -> list[str]:
    return [start and f"{start} to {end}" for start, end in zip(numbers(low), numbers(high), strict=True)]


def series(items: Iterable[object]) -> str:
    """``a, b and c``."""
    *rest, last = map(str, items)
    return f"{', '.join(rest)} and {last}" if rest else last
