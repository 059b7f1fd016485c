"""Opening input files, plain or gzipped, within a size limit."""

import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, TextIO

import numpy as np
from isal import igzip, isal_zlib

from biofs._errors import BiofsError
from biofs._files import PathLike

MAX_BYTES = 2 * 2**30
"""The most that a file may hold, once unpacked."""
MAX_EXPANSION = 200
"""Past ``_ANY_EXPANSION`` bytes, a gzip may grow by at most this factor. Real data stay far below it."""
_ANY_EXPANSION = 64 * 2**20
_BLOCK, _BUFFER = 2**20, 2**16


@contextmanager
def open_bytes(path: PathLike, *, limit: int = MAX_BYTES) -> Iterator["io.BufferedReader[Any]"]:
    """A stream of the file's content, unpacked if it is gzipped. Then it cannot seek."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise BiofsError(f"There is no file {path}. Check the path.")
    if file.stat().st_size > limit:
        raise _too_large(path, limit)
    with file.open("rb") as stored:
        if not stored.peek(2).startswith(b"\x1f\x8b"):
            yield stored
            return
        with io.BufferedReader(_Unpacked(stored, path, limit), _BUFFER) as stream:
            yield stream


def content_of(path: PathLike) -> bytes:
    with open_bytes(path) as stream:
        return stream.read()


def view_of(path: PathLike) -> memoryview:
    """The content of a file that may be large. NumPy's huge pages fill several times quicker than ``bytes``."""
    with open_bytes(path) as stream:
        if not stream.seekable():
            return memoryview(stream.read())
        view, size = np.empty(os.fstat(stream.fileno()).st_size, np.uint8).data, 0
        while count := stream.readinto(view[size : size + _BLOCK]):  # Ctrl-C is heard in between
            size += count
        return view[:size].toreadonly()


@contextmanager
def unpacked(path: PathLike) -> Iterator[Path]:
    """A scratch copy of the file's content, for readers that need a path."""
    with TemporaryDirectory(prefix="biofs-") as folder:
        with open_bytes(path) as stream, (copy := Path(folder) / Path(path).name).open("wb") as target:
            shutil.copyfileobj(stream, target)
        yield copy


@contextmanager
def open_text(path: PathLike, *, limit: int = MAX_BYTES, **options: Any) -> Iterator[TextIO]:
    """The same as UTF-8 text. ``options``, such as ``newline`` and ``errors``, go to ``io.TextIOWrapper``."""
    with open_bytes(path, limit=limit) as stream, decoding(path):
        yield io.TextIOWrapper(stream, encoding="utf-8-sig", **options)


@contextmanager
def decoding(path: PathLike) -> Iterator[None]:
    """Explain a failure to decode the file's bytes."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise BiofsError(
            f"{path} is not UTF-8 text (it has the byte {error.object[error.start]:#04x}). "
            "Save it with the encoding UTF-8; in Excel, as 'CSV UTF-8'."
        ) from error


def _too_large(path: PathLike, limit: int) -> BiofsError:
    return BiofsError(f"{path} holds more than the limit of {limit / 2**20:,.0f} MiB. Keep fewer features or samples.")


class _Unpacked(io.RawIOBase):
    def __init__(self, stored: BinaryIO, path: PathLike, limit: int) -> None:
        self._stored, self._path, self._limit = stored, path, limit
        self._content = igzip.GzipFile(fileobj=stored)

    def readable(self) -> bool:
        return True

    def readall(self) -> bytes:
        whole = io.BytesIO()  # grows in place, where joining blocks would need twice the memory
        while block := self.read(_BLOCK):
            whole.write(block)
        return whole.getvalue()

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._content.readinto(memoryview(buffer)[:_BLOCK])
        except (EOFError, isal_zlib.error, igzip.BadGzipFile) as error:  # type: ignore[misc]
            raise BiofsError(f"{self._path} is cut short or damaged ({error}). Download or copy it again.") from error
        size = self._content.tell()
        if size > self._limit:
            raise _too_large(self._path, self._limit)
        if size > max(_ANY_EXPANSION, MAX_EXPANSION * self._stored.tell()):
            raise BiofsError(
                f"{self._path} unpacks to more than {MAX_EXPANSION} times its size, which is past the limit. "
                "If it does hold data, unpack it first."
            )
        return count
