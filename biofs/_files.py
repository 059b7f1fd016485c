"""Writing files without ever leaving a damaged one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from biofs._errors import BiofsError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a scratch path of the same name, which replaces ``path`` once the block has succeeded."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise BiofsError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise BiofsError(f"Cannot write {path}: it is not a regular file. Give the name of a file.")
    with TemporaryDirectory(prefix=".biofs-", dir=target.parent) as folder:
        scratch = Path(folder) / Path(path).name
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
