"""The options that ``select`` and ``compare`` share."""

import argparse
from typing import Any

from biofs.cli._shared import add_input
from biofs.cli._workers import add_workers

_AS_NAMED = (
    *("n_genes", "prefilter", "groups", "reference", "include", "exclude", "covariates"),
    *("scale", "n_repeats", "layer", "mask_var", "n_jobs"),
)


def add_study(parser: argparse.ArgumentParser) -> None:
    add_input(parser)
    add = parser.add_argument
    add("--label", metavar="COL", help="the column of classes (default: 'label', or the only candidate)")
    add("--n-genes", metavar="N", type=int, help="the panel's size (default: the method chooses)")
    add("--prefilter", metavar="NAME", help="qvalue, edger, limma, bh, a method, or none (default: the method's own)")
    add("--seed", metavar="N", type=int, default=0, help="(default: 0)")
    add_workers(parser)
    add = parser.add_argument_group("the study").add_argument
    add("--groups", metavar="CLASS", nargs="+", help="keep these classes only; OLD=NEW renames or merges")
    add("--reference", metavar="CLASS", help="the control class")
    add("--subject", metavar="COL", help="samples that share this column's value stay in one fold")
    add("--no-subjects", dest="subject", action="store_const", const=False, help="look for no subject column")
    add("--batch", metavar="COL", help="hold out whole batches of this column")
    add("--covariates", metavar="COL", nargs="+", help="columns that the classifier uses beside the genes")
    add("--include", metavar="GENE", nargs="+", help="genes that the panel must hold")
    add("--exclude", metavar="GENE", nargs="+", help="genes that it must not hold")
    add("--mask-var", metavar="COL", help="a true/false column of the genes that may be chosen")
    add("--scale", default="auto", choices=["auto", "counts", "linear", "log", "none"], help="(default: auto)")
    add("--cv", metavar="N", type=int, default=5, help="outer folds; 0 skips the estimate (default: 5)")
    add("--n-repeats", metavar="N", type=int, default=3, help="how often the folds are drawn (default: 3)")


def study_arguments(options: argparse.Namespace) -> dict[str, Any]:
    renamed = {"groupby": options.label, "subject_key": options.subject, "batch_key": options.batch}
    if any("=" in name for name in options.groups or ()):
        renamed["groups"] = {name.rsplit("=", 1)[0]: name.rsplit("=", 1)[-1] for name in options.groups}
    return (
        {name: getattr(options, name) for name in _AS_NAMED} | renamed | {"cv": options.cv or None, "rng": options.seed}
    )
