"""``biofs compare``."""

import argparse
from typing import Any

import biofs
from biofs.cli._output import add_output, check_output, write_outputs
from biofs.cli._shared import read_input
from biofs.cli._study import add_study, study_arguments

_OUTPUTS = ("result.h5ad", "comparison.tsv", "agreement.tsv")


def register(commands: Any) -> None:
    about = "run several methods on the same folds"
    parser = commands.add_parser("compare", help=about, description=about)
    parser.set_defaults(run=run)
    add_output(parser, _OUTPUTS)
    add = parser.add_argument
    add(
        "--methods", metavar="NAME", nargs="+", help="see 'biofs methods' (default: distill ef_bdba svm_rfe mrmr lasso)"
    )
    add("--classifiers", metavar="NAME", nargs="+", default=(), help="also logistic, svm, random_forest or bagging")
    add_study(parser)


def run(options: argparse.Namespace) -> None:
    from biofs._tables import as_tsv

    check_output(options, _OUTPUTS)
    adata = read_input(options)
    methods = {"methods": options.methods} if options.methods else {}
    biofs.tl.compare(adata, classifiers=options.classifiers, **methods, **study_arguments(options))
    writers = (
        lambda path: biofs.write(adata, path),
        lambda path: path.write_text(as_tsv(biofs.get.comparison(adata)), encoding="utf-8"),
        lambda path: path.write_text(as_tsv(biofs.get.agreement(adata)), encoding="utf-8"),
    )
    write_outputs(options.output, dict(zip(_OUTPUTS, writers, strict=True)))
