"""``biofs select``."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import biofs
from biofs._errors import BiofsError
from biofs._files import replacing
from biofs.cli._shared import add_input, protect_inputs, read_input

_OUTPUTS = ("result.h5ad", "genes.tsv", "panel.json")


def register(commands: Any) -> None:
    about = "choose a gene panel and estimate how it does on new samples"
    parser = commands.add_parser("select", help=about, description=about)
    parser.set_defaults(run=run)
    add_input(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="DIR", type=Path, required=True, help=f"where to write {', '.join(_OUTPUTS)}")
    add("--label", metavar="COL", help="the column of classes (default: 'label', or the only candidate)")
    add("--method", metavar="NAME", default="distill", help="see 'biofs methods' (default: distill)")
    add("--n-genes", metavar="N", type=int, help="the panel's size (default: the method chooses)")
    add("--groups", metavar="CLASS", nargs="+", help="keep these classes only")
    add("--reference", metavar="CLASS", help="the control class")
    add("--subject", metavar="COL", help="samples that share this column's value stay in one fold")
    add("--no-subjects", dest="subject", action="store_const", const=False, help="look for no subject column")
    add("--scale", default="auto", choices=["auto", "counts", "linear", "log", "none"], help="(default: auto)")
    add("--mask-var", metavar="COL", help="a true/false column of the genes that may be chosen")
    add("--cv", metavar="N", type=int, default=5, help="outer folds; 0 skips the estimate (default: 5)")
    add("--n-repeats", metavar="N", type=int, default=3, help="how often the folds are drawn (default: 3)")
    add("--seed", metavar="N", type=int, default=0, help="(default: 0)")
    add("--n-jobs", metavar="N", type=int, help="cores to use (default: all)")


def run(options: argparse.Namespace) -> None:
    from biofs._tables import as_tsv

    folder: Path = options.output
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise BiofsError(f"{nearest} is a file. Give a folder as the output.")
    outputs = [folder / name for name in _OUTPUTS]
    protect_inputs(outputs, [options.input])
    adata = read_input(options)
    biofs.tl.select(
        adata,
        options.label,
        method=options.method,
        n_genes=options.n_genes,
        groups=options.groups,
        reference=options.reference,
        subject_key=options.subject,
        scale=options.scale,
        cv=options.cv or None,
        n_repeats=options.n_repeats,
        layer=options.layer,
        mask_var=options.mask_var,
        rng=options.seed,
        n_jobs=options.n_jobs,
    )
    genes = biofs.get.genes(adata)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:  # none replaces an earlier run's file until all are written
        result, table, panel = (stack.enter_context(replacing(path)) for path in outputs)
        adata.write_h5ad(result)
        table.write_text(as_tsv(genes), encoding="utf-8")
        biofs.get.panel(adata).save(panel)
    for shown in (genes.loc[:, (genes != "").any()], biofs.get.performance(adata)):
        print(f"\n{shown.dropna(axis=1, how='all').rename_axis(None).to_string(float_format='{:.3f}'.format)}")
    print(f"\nWrote {', '.join(_OUTPUTS)} to {folder}")
