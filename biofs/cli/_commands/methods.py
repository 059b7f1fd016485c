"""``biofs methods``."""

import argparse
from typing import Any

import biofs


def register(commands: Any) -> None:
    about = "list the selection methods"
    commands.add_parser("methods", help=about, description=about).set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    for name, selector in biofs.selectors.METHODS.items():
        print(f"{name:<18} {(selector.__doc__ or '').splitlines()[0]}")
