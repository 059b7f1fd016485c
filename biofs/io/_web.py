"""Requests with a timeout and retries, and the cache of what they brought."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import httpx
import platformdirs
import stamina
from tqdm import tqdm

from biofs._errors import BiofsError
from biofs._files import replacing
from biofs._settings import settings
from biofs.io._text import MAX_BYTES

T = TypeVar("T")
_LONGEST_WAIT = 60.0

# Without a handler, Python prints the bare name of each retry event.
logging.getLogger("stamina").addHandler(logging.NullHandler())


class UnavailableError(BiofsError):
    """A server did not give what was asked of it."""


class NotFoundError(UnavailableError):
    """The server has no such thing."""


class BrokenAnswerError(Exception):
    """An answer that claims success, but is cut short or is something else."""


class Remote(NamedTuple):
    url: str
    name: str
    """The file's name in the cache."""


def cache_folder(*parts: str) -> Path:
    return Path(settings.cache_dir or platformdirs.user_cache_path("biofs")).expanduser().joinpath(*parts)


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BiofsError(f"Cannot make the cache folder ({error}). Set biofs.settings.cache_dir.") from error


def request(url: str, send: Callable[[httpx.Client], T]) -> T:
    """Run ``send``, which asks for ``url``, until it succeeds or the retries are used up."""
    if settings.offline:
        raise UnavailableError(f"The cache has no answer from {url}. Set biofs.settings.offline to False to get it.")
    wait = settings.retry_wait
    caller = stamina.RetryingCaller(
        attempts=max(settings.retries, 0) + 1, timeout=None, wait_initial=wait, wait_jitter=wait, wait_max=_LONGEST_WAIT
    )

    def attempt() -> T:
        # A client for each attempt, as mygene closes the one that it was given.
        with httpx.Client(timeout=settings.timeout, follow_redirects=True) as client:
            return send(client)

    try:
        return caller(_worth_retrying, attempt)
    except (httpx.HTTPError, httpx.InvalidURL, BrokenAnswerError) as error:
        raise _explained(url, error) from error


def _worth_retrying(error: BaseException) -> bool | float:
    if not isinstance(error, httpx.HTTPStatusError):
        return isinstance(error, httpx.RequestError | BrokenAnswerError)
    if error.response.status_code not in (408, 429) and not error.response.is_server_error:
        return False
    asked = error.response.headers.get("Retry-After", "")
    return min(float(asked), _LONGEST_WAIT) if asked.isdecimal() and float(asked) else True


def _explained(url: str, error: Exception) -> UnavailableError:
    if isinstance(error, httpx.HTTPStatusError):
        status = f"{url} answered {error.response.status_code} {error.response.reason_phrase}"
        if error.response.status_code == 404:
            return NotFoundError(f"{status}. Check the accession, and the addresses in biofs.settings.")
        return UnavailableError(f"{status}. Try again later.")
    if isinstance(error, httpx.TimeoutException):
        return UnavailableError(
            f"{url} timed out after {settings.timeout:g} s. Try again later, or raise biofs.settings.timeout."
        )
    if isinstance(error, BrokenAnswerError | httpx.RemoteProtocolError):
        return UnavailableError(f"The answer from {url} is broken, and was not kept. Try again later. Cause: {error}")
    return UnavailableError(f"Cannot reach {url} ({error}). Check the connection, and the addresses in biofs.settings.")


def from_cache(remotes: Sequence[Remote], parse: Callable[[Path], T]) -> T | None:
    """The first of these files that is in the cache and sound."""
    for remote in remotes:
        with suppress(BiofsError):
            return parse(cache_folder(remote.name))
    return None


def fetch(remotes: Sequence[Remote], parse: Callable[[Path], T]) -> T:
    """The first of these files that the cache, or else the server, has. Only what ``parse`` accepts is kept."""
    cached = from_cache(remotes, parse)
    if cached is not None:
        return cached
    for remote in remotes[:-1]:
        with suppress(NotFoundError):
            return request(remote.url, partial(_download, remote, parse))
    return request(remotes[-1].url, partial(_download, remotes[-1], parse))


def _download(remote: Remote, parse: Callable[[Path], T], client: httpx.Client) -> T:
    with client.stream("GET", remote.url) as response:
        response.raise_for_status()
        prepare_folder(cache_folder())
        with replacing(cache_folder(remote.name)) as scratch:
            _save(response, scratch)
            try:
                return parse(scratch)
            except BiofsError as error:
                raise BrokenAnswerError(str(error).replace(str(scratch), remote.name)) from error


def _save(response: httpx.Response, path: Path) -> None:
    size, quiet = int(response.headers.get("Content-Length", 0)), not settings.verbose
    bar = tqdm(desc=path.name, total=size or None, unit="B", unit_scale=True, delay=2, leave=False, disable=quiet)
    with bar, path.open("wb") as file:
        for block in response.iter_bytes():
            if max(size, file.tell()) > MAX_BYTES:
                raise BiofsError(
                    f"{response.url} is past the limit of {MAX_BYTES / 2**30:g} GiB. Use a smaller record."
                )
            bar.update(file.write(block))
