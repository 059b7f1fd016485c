"""``biofs epistasis``."""

import argparse
from typing import Any

import biofs
from biofs.cli._output import add_output, check_output, write_outputs
from biofs.cli._shared import add_input, read_input
from biofs.cli._workers import add_workers

_OUTPUTS = ("result.h5ad", "interactions.tsv")


def register(commands: Any) -> None:
    about = "find combinations of SNPs that go with a phenotype"
    parser = commands.add_parser("epistasis", help=about, description=about)
    parser.set_defaults(run=run)
    add_input(parser)
    add = parser.add_argument
    add_output(parser, _OUTPUTS)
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
    add_workers(parser)


def run(options: argparse.Namespace) -> None:
    from biofs._tables import as_tsv

    check_output(options, _OUTPUTS)
    adata = read_input(options)
    limits = {name: getattr(options, name) for name in ("min_maf", "max_missing", "min_hwe_pval")}
    if list(limits.values()) != [0, 1, 0]:
        biofs.pp.filter_snps(adata, layer=options.layer, **limits)
    same = ("order", "method", "rank_by", "alpha", "n_best", "max_significant", "budget", "groups", "layer", "n_jobs")
    biofs.tl.epistasis(adata, options.label, rng=options.seed, **{name: getattr(options, name) for name in same})
    table = biofs.get.interactions(adata)
    shown = table.filter(regex=r"^(snp_\d|statistic|pval|pval_adj|sparse|in_ld)$").head(10)
    text = as_tsv(table.set_index("snp_1"))
    writers = (lambda path: biofs.write(adata, path), lambda path: path.write_text(text, encoding="utf-8"))
    write_outputs(
        options.output,
        dict(zip(_OUTPUTS, writers, strict=True)),
        shown.to_string(index=False, float_format="{:.4g}".format),
    )
