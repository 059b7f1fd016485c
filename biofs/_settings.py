"""Process-wide settings, and the output that obeys them."""

import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from biofs._errors import warn

T = TypeVar("T")


def _from_environment(variable: str, default: Any, convert: Callable[[str], Any] = str) -> Any:
    def initial() -> Any:
        text = os.environ.get(variable)
        try:
            return convert(text) if text else default
        except ValueError:
            warn(f"{variable} is {text!r}, which is not a number like {default}. Using {default}.")
            return default

    return field(default_factory=initial)


def _is_yes(text: str) -> bool:
    return text.lower() not in ("0", "false", "no", "off")


@dataclass(slots=True)
class Settings:
    """The type of ``biofs.settings``."""

    verbose: bool = True
    """Print summaries, notes and progress bars. Warnings do not depend on it."""
    geo_url: str = _from_environment("BIOFS_GEO_URL", "https://ftp.ncbi.nlm.nih.gov/geo")
    """GEO's file tree, with series, DataSets and platform annotations."""
    geo_web_url: str = _from_environment("BIOFS_GEO_WEB_URL", "https://www.ncbi.nlm.nih.gov/geo")
    """GEO's web service, for platform tables, single samples and RNA-seq counts."""
    mygene_url: str = _from_environment("BIOFS_MYGENE_URL", "https://mygene.info/v3")
    """MyGene.info, for the symbols that no platform gives."""
    cache_dir: str | os.PathLike[str] | None = _from_environment("BIOFS_CACHE_DIR", None)  # noqa: RUF009
    """Where downloads are kept. ``None`` is the user's cache folder."""
    timeout: float = _from_environment("BIOFS_TIMEOUT", 30.0, float)
    """The seconds for which a server may stay silent."""
    retries: int = _from_environment("BIOFS_RETRIES", 3, int)
    """How often a failed request is made again."""
    retry_wait: float = _from_environment("BIOFS_RETRY_WAIT", 0.5, float)
    """The seconds before the first retry. Each later wait is twice as long."""
    offline: bool = _from_environment("BIOFS_OFFLINE", False, _is_yes)
    """Use the cache alone."""


settings = Settings()


def note(message: str) -> None:
    """Tell the user of a decision that was taken for them."""
    if settings.verbose:
        print(message, file=sys.stderr)


def progress(items: Iterable[T], total: int, description: str) -> Iterable[T]:
    """Show a bar once the work has lasted two seconds."""
    from tqdm import tqdm

    return tqdm(items, desc=description, total=total, delay=2, leave=False, disable=not settings.verbose)
