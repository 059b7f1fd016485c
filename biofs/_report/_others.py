"""The sections on a comparison of methods, an FDR filter and a SNP search, each with a verdict of its own."""

from collections.abc import Iterable

from anndata import AnnData

from biofs import get, pl
from biofs._annotations.results import FDR_KEY
from biofs._errors import plural
from biofs._report._parts import Section, Table, Verdict, intervals, numbers, series
from biofs.epistasis._findings import TUPLE_NOUNS
from biofs.get._selection import current_symbols

DEFAULT_KEYS = ("comparison", FDR_KEY, "epistasis")
_MAX_ROWS = 15


def _section(title: str, key: str, verdict: Verdict) -> Section:
    return Section(
        title if key in DEFAULT_KEYS else f"{title} ({key})", [" ".join([f"{verdict.headline}.", *verdict.lines])]
    )


def comparison(adata: AnnData, key: str) -> tuple[Verdict, list[Section]]:
    table = get.comparison(adata, key=key).sort_values("balanced_accuracy", ascending=False, kind="stable")
    best, better = table.iloc[0], table.index[table["gain_low"] > 0]
    lines = [
        f"Each had to tell the classes in {adata.uns[key]['params']['groupby']!r} apart, on the same folds.",
        f"The highest held-out balanced accuracy is {best['balanced_accuracy']:.2f}, by {best.name}.",
        f"Chance is {best['chance']:.2f}. The best of several scores is itself a little optimistic.",
    ]
    if (table["low"] <= table["chance"]).all():
        verdict = Verdict("bad", "No method finds a usable panel in these data", lines)
    else:
        leaders = f"Of the methods compared, {series(better)} did" if len(better) else "No method did"
        verdict = Verdict("neutral", f"{leaders} clearly better than a ranking by the F-test", lines)
    section = _section("Methods compared", key, verdict)
    columns = {
        "Genes": numbers(table["n_genes"], ",.0f"),
        "Held out": numbers(table["balanced_accuracy"]),
        "95% interval": intervals(table["low"], table["high"]),
        "Apparent": numbers(table["apparent"]),
        "Gain": numbers(table["gain"], "+.2f"),
        "Gain's interval": intervals(table["gain_low"], table["gain_high"]),
        "AUC": numbers(table["auc"]),
        "Stability": numbers(table["stability"]),
    } | {name.replace("with_", "With ", 1): numbers(table[name]) for name in table.filter(regex="^with_")}
    note = "Scores are balanced accuracy. The gain is the difference from the F-test on the same folds."
    section.tables.append(Table.of({"Method": table.index}, columns, note))
    about = "The gap is how much a method is flattered by scoring it on the samples that chose its genes."
    section.draw(pl.comparison, adata, key, "Held out and apparent", about)
    return verdict, [section]


def differential(adata: AnnData, key: str) -> tuple[Verdict, list[Section]]:
    details, params, genes = (adata.uns[key][part] for part in ("details", "params", "genes"))
    verdict = Verdict(
        "neutral",
        f"{details['n_passed']:,} of {plural(details['n_tested'], 'gene')} passed an FDR of {details['fdr']:g}",
        [
            f"The test ({details['test']}) compared the classes in {params['groupby']!r} on all samples, with "
            f"{params['reference']} as the reference."
        ],
    )
    section, best = _section("Differential expression", key, verdict), genes.head(_MAX_ROWS)
    if len(best):
        section.tables.append(
            Table.of(
                {"Symbol": current_symbols(adata, best.index), "Gene": best.index},
                {"log2 fold change": numbers(best["logfoldchanges"], "+.2f"), "p": numbers(best["pvals"], ".1e")}
                | {"q-value" if details["test"] == "qvalue" else "Adjusted p": numbers(best["pvals_adj"], ".1e")},
                f"The best {len(best)} of {len(genes):,}." if len(best) < len(genes) else "",
            )
        )
    about = "Coloured genes passed. If there are several other classes, a gene's largest change is shown."
    if section.draw(pl.volcano, adata, key, "Volcano plot", about):
        about = "Without any real difference, the p-values would be spread evenly."
        section.draw(pl.qvalues, adata, key, "Distribution of the tests", about)
    return verdict, [section]


def interactions(adata: AnnData, key: str) -> tuple[Verdict, list[Section]]:
    params, search = adata.uns[key]["params"], adata.uns[key]["search"]
    table, noun = get.interactions(adata, key=key).head(_MAX_ROWS), TUPLE_NOUNS[params["order"]]
    snps = table.filter(like="snp_")
    lines = [
        f"The search tested {search['n_visited']:,} of {search['n_tuples']:,.0f} {noun}s.",
        f"The best is {series(snps.iloc[0])}, with an adjusted p of {_pvals(table['pval_adj'])[0]}.",
    ]
    if search["n_visited"] < search["n_tuples"]:
        lines.append("It can miss combinations whose SNPs show nothing alone.")
    if params["rank_by"] == "joint" and search["n_significant"]:
        lines.append("The joint test also responds to a single strong SNP; the interaction test looks past that.")
    found = (
        plural(search["n_significant"], f"significant {noun}") if search["n_significant"] else f"No significant {noun}"
    )
    verdict = Verdict("neutral" if search["n_significant"] else "bad", f"{found} of SNPs", lines)
    section = _section("SNP combinations", key, verdict)
    flags = [
        ", ".join(["sparse"] * sparse + ["in LD"] * ld) for sparse, ld in table[["sparse", "in_ld"]].to_numpy().tolist()
    ]
    section.tables.append(
        Table.of(
            {name.replace("snp_", "SNP "): snps[name] for name in snps},
            {"Statistic": numbers(table["statistic"], ".1f"), "Adjusted p": _pvals(table["pval_adj"])}
            | {"Joint p": _pvals(table["joint_pval"]), "Interaction p": _pvals(table["interaction_pval"])}
            | {"Caution": flags},
            f"The best {len(table)}, by the {params['rank_by']} test. Its p-value is adjusted by Bonferroni for all "
            f"{noun}s; the other two are not adjusted. A sparse table has many small cells, which makes its p-value "
            "rough, and SNPs in LD are correlated.",
        )
    )
    section.draw(pl.genotypes, adata, key, f"The best {noun}", "The samples of each class with each joint genotype.")
    section.draw(pl.network, adata, key, "Network", f"The SNPs of the best {noun}s.")
    return verdict, [section]


def _pvals(values: Iterable[float]) -> list[str]:
    return ["< 1e\N{MINUS SIGN}300" if value < 1e-300 else numbers([value], ".2g")[0] for value in values]
