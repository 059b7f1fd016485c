"""``biofs epistasis``."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import biofs
from biofs._errors import BiofsError
from biofs._files import replacing
from biofs.cli._shared import add_input, input_files, protect_inputs, read_input

_OUTPUTS = ("result.h5ad", "interactions.tsv")


def register(commands: Any) -> None:
    about = "find combinations of SNPs that go with a phenotype"
    parser = commands.add_parser("epistasis", help=about, description=about)
    parser.set_defaults(run=run)
    add_input(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="DIR", type=Path, required=True, help=f"where to write {', '.join(_OUTPUTS)}")
    add("--label", metavar="COL", help="the column of the phenotype (default: 'label', or the only candidate)")
    add("--groups", metavar="CLASS", nargs="+", help="keep these classes only")
    add("--order", metavar="K", type=int, default=2, help="SNPs in a tuple, from 2 to 4 (default: 2)")
    add("--method", default="auto", choices=["auto", "exhaustive", "hgde"], help="(default: auto)")
    add("--rank-by", default="joint", choices=["joint", "interaction"], help="the test that ranks (default: joint)")
    add("--alpha", type=float, default=0.05, help="the significance level after Bonferroni (default: 0.05)")
    add("--n-best", metavar="N", type=int, default=100, help="tuples to keep even if not significant (default: 100)")
    add("--max-significant", metavar="N", type=int, default=10_000, help="the most to keep (default: 10000)")
    add("--budget", metavar="N", type=int, help="tuples that HGDE evaluates (default: 20 a SNP, at least 20000)")
    add("--min-maf", metavar="X", type=float, default=0, help="drop SNPs of lower minor allele frequency")
    add("--max-missing", metavar="X", type=float, default=1, help="drop SNPs with a larger share of missing calls")
    add("--min-hwe-pval", metavar="P", type=float, default=0, help="drop SNPs with a lower Hardy-Weinberg p-value")
    add("--seed", metavar="N", type=int, default=0, help="(default: 0)")
    add("--n-jobs", metavar="N", type=int, help="cores to use (default: all)")


def run(options: argparse.Namespace) -> None:
    from biofs._tables import as_tsv

    folder: Path = options.output
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise BiofsError(f"{nearest} is a file. Give a folder as the output.")
    outputs = [folder / name for name in _OUTPUTS]
    protect_inputs(outputs, input_files(options))
    adata = read_input(options)
    limits = {name: getattr(options, name) for name in ("min_maf", "max_missing", "min_hwe_pval")}
    if list(limits.values()) != [0, 1, 0]:
        biofs.pp.filter_snps(adata, layer=options.layer, **limits)
    same = ("order", "method", "rank_by", "alpha", "n_best", "max_significant", "budget", "groups", "layer", "n_jobs")
    biofs.tl.epistasis(adata, options.label, rng=options.seed, **{name: getattr(options, name) for name in same})
    table = biofs.get.interactions(adata)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:  # none replaces an earlier run's file until all are written
        result, text = (stack.enter_context(replacing(path)) for path in outputs)
        adata.write_h5ad(result)
        text.write_text(as_tsv(table.set_index("snp_1")), encoding="utf-8")
    shown = table.filter(regex=r"^(snp_\d|statistic|pval|pval_adj|sparse|in_ld)$").head(10)
    print(f"\n{shown.to_string(index=False, float_format='{:.4g}'.format)}")
    print(f"\nWrote {', '.join(_OUTPUTS)} to {folder}")
