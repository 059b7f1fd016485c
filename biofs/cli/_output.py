"""A command's folder of output files."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from biofs._errors import BiofsError
from biofs._files import replacing
from biofs.cli._shared import input_files, protect_inputs


def add_output(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    about = f"where to write {', '.join(names)}"
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help=about)


def check_output(options: argparse.Namespace, names: Iterable[str]) -> None:
    """Refuse, before any work, a folder that cannot be made or that holds the input under one of the names."""
    folder: Path = options.output
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise BiofsError(f"{nearest} is a file. Give a folder as the output.")
    protect_inputs([folder / name for name in names], input_files(options))


def write_outputs(folder: Path, writers: Mapping[str, Callable[[Path], object]], shown: str = "") -> None:
    """None replaces an earlier run's file until all are written. Printing comes last, as a closed pipe ends it."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for name, write in writers.items():
            write(stack.enter_context(replacing(folder / name)))
    print(f"\n{shown}\n" * bool(shown) + f"\nWrote {', '.join(writers)} to {folder}")
