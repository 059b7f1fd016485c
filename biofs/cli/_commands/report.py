"""``biofs report``."""

import argparse
from pathlib import Path
from typing import Any

import biofs
from biofs.cli._shared import protect_inputs


def register(commands: Any) -> None:
    about = "write a saved result as one HTML file"
    parser = commands.add_parser("report", help=about, description=about)
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("result", metavar="RESULT", help="an .h5ad file that holds a result")
    add("-o", "--output", metavar="FILE", type=Path, default="report.html", help="(default: report.html)")
    add("--key", help="the result to report, if there are several (default: 'selected', or the only selection)")
    add("--title", metavar="TEXT", help="a name for the study")


def run(options: argparse.Namespace) -> None:
    protect_inputs([options.output], [options.result])
    biofs.report(biofs.read(options.result), options.output, key=options.key, title=options.title)
    print(f"Wrote {options.output}")
