"""Process-wide settings, and the output that obeys them."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(slots=True)
class Settings:
    """The type of ``biofs.settings``."""

    verbose: bool = True
    """Print summaries, notes and progress bars. Warnings do not depend on it."""


settings = Settings()


def note(message: str) -> None:
    """Tell the user of a decision that was taken for them."""
    if settings.verbose:
        print(message, file=sys.stderr)


def progress(items: Iterable[T], total: int, description: str) -> Iterable[T]:
    """Show a bar once the work has lasted two seconds."""
    from tqdm import tqdm

    return tqdm(items, desc=description, total=total, delay=2, leave=False, disable=not settings.verbose)
