"""The command line. Its modules import the library only when they run, so that ``--help`` is instant."""

import argparse
import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

import biofs
from biofs._errors import BiofsError
from biofs.cli import _commands
from biofs.cli._shared import in_command_line_terms
from biofs.cli._workers import workers


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="biofs", description=biofs.__doc__)
    parser.add_argument("--version", action="version", version=f"biofs {biofs.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in iter_modules(_commands.__path__):
        import_module(f"{_commands.__name__}.{module.name}").register(commands)
    options = parser.parse_args(arguments)
    if arguments is None:  # the process is ours
        _spare_the_collector()
    try:
        with warnings.catch_warnings(), workers(options):
            warnings.showwarning = lambda message, *_, **__: print(f"biofs: warning: {message}", file=sys.stderr)
            return options.run(options) or 0
    except (BiofsError, OSError, MemoryError) as error:
        print(f"biofs: error: {in_command_line_terms(str(error) or 'Out of memory.')}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("biofs: interrupted", file=sys.stderr)
        return 130


def _spare_the_collector() -> None:
    """Full collections, during the imports and at exit, find next to nothing and take a fifth of a short run."""
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)
