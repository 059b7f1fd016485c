"""``biofs predict``."""

import argparse
from pathlib import Path
from typing import Any

import biofs
from biofs._files import replacing
from biofs.cli._shared import add_input, input_files, protect_inputs, read_input


def register(commands: Any) -> None:
    about = "classify new samples with a saved panel"
    parser = commands.add_parser("predict", help=about, description=about)
    parser.set_defaults(run=run)
    parser.add_argument("panel", metavar="PANEL", help="a panel.json")
    add_input(parser)
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="write the table here, not to the screen")
    parser.add_argument(
        "--align",
        default="sample",
        choices=["sample", "cohort"],
        help="normalise each sample alone (default), or recentre the whole cohort",
    )


def run(options: argparse.Namespace) -> None:
    from biofs._tables import as_tsv
    from biofs.panel._panel import most_probable

    if options.output:
        protect_inputs([options.output], [*input_files(options), options.panel])
    panel = biofs.Panel.load(options.panel)
    proba = panel.predict_proba(read_input(options), layer=options.layer, align=options.align)
    table = proba.add_prefix("proba_").rename_axis("sample")
    table.insert(0, "predicted", most_probable(proba).to_numpy())
    if options.output:
        with replacing(options.output) as scratch:
            scratch.write_text(as_tsv(table), encoding="utf-8")
    else:
        print(as_tsv(table), end="")
