"""``biofs select``."""

import argparse
from functools import partial
from typing import Any

import biofs
from biofs._errors import BiofsError
from biofs.cli._output import add_output, check_output, write_outputs
from biofs.cli._shared import read_input
from biofs.cli._study import add_study, study_arguments

_OUTPUTS = ("result.h5ad", "genes.tsv", "panel.json", "report.html")
_SHOWN = ["symbol", "rank", "score", "frequency", "logfoldchanges", "auc"]


def register(commands: Any) -> None:
    about = "choose a gene panel and estimate how it does on new samples"
    parser = commands.add_parser("select", help=about, description=about)
    parser.set_defaults(run=run)
    add_output(parser, _OUTPUTS)
    add = parser.add_argument
    add("--method", metavar="NAME", default="distill", help="see 'biofs methods' (default: distill)")
    add("--permutations", metavar="N", type=int, default=0, help="also test the result against N label shuffles")
    add("--rds", action="store_true", help="also write result.rds, a SummarizedExperiment (needs R)")
    add("--no-report", dest="report", action="store_false", help="do not write report.html")
    add_study(parser)


def run(options: argparse.Namespace) -> None:
    names = [name for name in _OUTPUTS if options.report or name != "report.html"] + ["result.rds"] * options.rds
    check_output(options, names)
    if options.permutations and not options.cv:
        raise BiofsError("--permutations needs the held-out estimate. Leave out --cv 0.")
    adata = read_input(options)
    if options.rds:
        biofs.io.to_r(adata[:1, :1])  # a missing R should show before the work, not after it
    biofs.tl.select(adata, method=options.method, **study_arguments(options))
    if options.permutations:
        biofs.tl.permutation_test(adata, n_permutations=options.permutations, rng=options.seed, n_jobs=options.n_jobs)
    special = {"panel.json": biofs.get.panel(adata).save, "report.html": lambda path: biofs.report(adata, path)}
    genes = biofs.get.genes(adata).filter(_SHOWN)
    tables = (
        table.dropna(axis=1, how="all") for table in (genes.loc[:, (genes != "").any()], biofs.get.performance(adata))
    )
    shown = "\n\n".join(table.rename_axis(None).to_string(float_format="{:.3f}".format) for table in tables)
    write_outputs(options.output, {name: special.get(name, partial(biofs.write, adata)) for name in names}, shown)
