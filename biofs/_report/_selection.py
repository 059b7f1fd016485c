"""The verdict on a selection, and its sections."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from biofs import get, pl
from biofs._errors import plural
from biofs._report._parts import Section, Table, Verdict, intervals, numbers
from biofs.get._selection import selection
from biofs.get._summary import caveats, decisions, full_names, permutation_line
from biofs.get._values import labels_changed
from biofs.pl._genes import N_BOXES
from biofs.pl._performance import metric_name

_MAX_DRAWN = 50
_MAX_MEANS = 3
_ALPHA = 0.05
_STEADY = 0.4


def describe(adata: AnnData, key: str) -> tuple[Verdict, list[Section]]:
    result = selection(adata, key)
    verdict = _verdict(adata, key, result)
    sections = [_panel(adata, key, result, verdict), _performance(adata, key, result), _evidence(adata, key, result)]
    sections += [_genes(adata, key, result), *([] if verdict.tone == "bad" else [_substitutes(adata, key)])]
    return verdict, [section for section in sections if section.text or section.pictures]


def _verdict(adata: AnnData, key: str, result: Mapping[str, Any]) -> Verdict:
    panel, table = get.panel(adata, key=key), get.performance(adata, key=key)
    size, others = plural(len(panel.genes), "gene"), [name for name in panel.classes if name != panel.reference]
    task = f"{others[0]} from {panel.reference}" if len(others) == 1 else f"{len(panel.classes)} classes apart"
    figures = [("Genes", f"{len(panel.genes):,}", f"of {result['data']['n_genes']:,}")]
    figures.append(("Samples", f"{result['data']['class_sizes'].sum():,}", f"in {len(panel.classes)} classes"))
    warnings = caveats(result)
    if labels_changed(adata, key):
        warnings.insert(0, "The labels have changed since the selection. These figures are for the old ones.")
    if "folds" not in result:
        lines = [f"It was chosen to tell {task}, but no samples were held out, so nothing here shows whether it can."]
        return Verdict("caution", f"A panel of {size}, not validated", lines + warnings, figures)

    for name in ("auc", "balanced_accuracy"):
        value, low, high = table.loc[name, ["held_out", "low", "high"]]
        figures.insert(0, (metric_name(name), f"{value:.2f}", f"95% interval {low:.2f} to {high:.2f}"))
    held_out, low, high, chance = table.loc["balanced_accuracy", ["held_out", "low", "high", "chance"]]
    score = (
        f"On samples that took no part in choosing the genes, {held_out:.0%} of each class were called correctly on "
        f"average, where guessing gets {chance:.0%}. The true figure is likely to lie between {low:.0%} and {high:.0%}."
    )
    if low <= chance:
        advice = "Do not follow these genes up on the strength of this analysis."
        return Verdict("bad", "There is no usable panel in these data", [score, *warnings, advice], figures)
    if "permutation" in result:
        test = result["permutation"]
        if test["pval"] > max(_ALPHA, 1.5 / (len(test["null"]) + 1)):  # few shuffles cannot give a small p
            warnings.append(f"Shuffled labels scored as well too often to rule out luck (p = {test['pval']:.2g}).")
    if (gain := result.get("covariate_gain")) and not gain["low"] > 0:
        warnings.append("The genes do not clearly add to what the covariates tell alone.")
    remarks = []
    if (result["random_panels"] >= held_out).mean() > _ALPHA:
        remarks.append("Some random panels of the same size do as well, so these genes are not the only ones to work.")
    if result["stability"]["stability"] < _STEADY:
        remarks.append("The choice of genes changes much with the samples: trust the score more than any one gene.")
    given = " with the covariates" * bool(panel.covariates)
    headline = f"A panel of {size}{given} {'may tell' if warnings else 'tells'} {task} better than chance"
    closing = "The estimate is for samples like these. An independent cohort is the next test."
    return Verdict("caution" if warnings else "good", headline, [score, *warnings, *remarks, closing], figures)


def _panel(adata: AnnData, key: str, result: Mapping[str, Any], verdict: Verdict) -> Section:
    genes, panel = get.genes(adata, key=key), get.panel(adata, key=key)
    section, is_pair = Section("The panel", decisions(result, panel)), len(panel.classes) == 2
    if verdict.tone == "bad":
        section.text.insert(0, "The method always returns some genes. They are listed here for the record only.")
    means = [f"mean_{name}" for name in panel.classes if len(panel.classes) <= _MAX_MEANS]
    contrast = f"{genes['group'].iloc[0]} with {panel.reference}" if is_pair else "the class named with all others"
    names = {"#": genes["rank"], "Symbol": genes["symbol"], "Gene": genes.index}
    section.tables.append(
        Table.of(
            names if is_pair else names | {"Class": genes["group"]},
            {"Chosen in folds": numbers(genes["frequency"], ".0%")}
            | {f"Mean {name.removeprefix('mean_')}": [_mean(value) for value in genes[name]] for name in means}
            | {"log2 fold change": numbers(genes["logfoldchanges"], "+.2f"), "AUC": numbers(genes["auc"])}
            | {"Welch's t": numbers(genes["t"], ".1f"), "p (descriptive)": numbers(genes["pval_descriptive"], ".1e")},
            f"Fold change, AUC and t compare {contrast}, one gene at a time. The genes were chosen for differing in "
            "these same samples, so the figures are optimistic and the p-values are no test of significance.",
        )
    )
    return section


def _mean(value: float) -> str:
    return numbers([value], ",.0f" if abs(value) >= 100 else ".2f")[0]


def _performance(adata: AnnData, key: str, result: Mapping[str, Any]) -> Section:
    section = Section("Held-out performance")
    if "folds" not in result:
        section.text.append("There is none, since the selection was run without validation.")
        return section
    table, panel = get.performance(adata, key=key), get.panel(adata, key=key)
    section.text.append(
        f"The whole procedure was repeated in {plural(len(result['folds']), 'fold')}, and scored each time on the "
        "samples that it had not seen."
    )
    scored = "are means over the classes" if len(panel.classes) > 2 else f"take {panel.reference} as the negative class"
    section.tables.append(
        Table.of(
            {"Metric": map(metric_name, table.index)},
            {"Held out": numbers(table["held_out"]), "95% interval": intervals(table["low"], table["high"])}
            | {"Chance": numbers(table["chance"]), "Apparent": numbers(table["apparent"])},
            "Quote the held-out figures. The apparent ones score the genes on the samples that chose them, as many "
            f"papers do, and are optimistic. F1, precision, recall and specificity {scored}.",
        )
    )
    section.draw(pl.roc, adata, key, "ROC curve", "Averaged over the folds. The diagonal is chance.")
    section.draw(pl.confusion, adata, key, "Confusion matrix", "How the held-out samples of each class were called.")
    about = "Near the diagonal, the folds' probabilities mean what they say. Larger points hold more samples."
    section.draw(pl.calibration, adata, key, "Calibration", about)
    return section


def _evidence(adata: AnnData, key: str, result: Mapping[str, Any]) -> Section:
    section = Section("Evidence")
    if "folds" in result:
        random, stability = get.random_panels(adata, key=key), get.stability(adata, key=key)
        section.text.append(
            f"Random panels of the same size reach a balanced accuracy of {random.mean():.2f} on average, and the best "
            f"of {len(random)} reaches {random.max():.2f}."
        )
        if stability.notna().all():
            section.text.append(
                f"Two folds' panels share {stability['overlap']:.0%} of their genes on average. The stability index is "
                f"{stability['stability']:.2f}, where 1 is the same panel every time and 0 is a random choice."
            )
        about = "Genes that most folds choose are the likeliest to be chosen again in a new cohort."
        n_bars = _MAX_DRAWN if len(result["genes"]) > _MAX_DRAWN else None
        section.draw(pl.frequency, adata, key, "Selection frequency", about, n_genes=n_bars)
        section.draw(
            pl.random_panels, adata, key, "Random panels", "Drawn from all genes, and scored on the same folds."
        )
    if gain := result.get("covariate_gain"):
        section.text.append(
            f"The covariates alone reach {gain['covariates_alone']:.2f}, and the genes add {gain['gain']:.2f} "
            f"(95% interval {gain['low']:.2f} to {gain['high']:.2f})."
        )
    if "size_curve" in result:
        about = "The ranking's first genes. Picking the highest point and quoting it would be optimistic."
        section.draw(pl.size_curve, adata, key, "Accuracy by panel size", about)
    if "permutation" in result:
        section.text.append(permutation_line(result["permutation"]))
        about = (
            "The whole procedure on shuffled labels. It has folds of its own, so the true score can differ a little."
        )
        section.draw(pl.permutation_test, adata, key, "Permutation test", about)
    if not result["history"].empty:
        about = "The scores that guided the method on all samples. They are no estimate for new ones."
        section.draw(pl.history, adata, key, "Course of the search", about)
    return section


def _substitutes(adata: AnnData, key: str) -> Section:
    table = get.substitutes(adata, key=key)
    if table.empty:
        return Section("Substitutes")
    gene, other = (
        full_names(table["gene"], table["symbol"]),
        full_names(table["substitute"], table["substitute_symbol"]),
    )
    listed = table.assign(gene=gene, other=other).groupby("gene", sort=False)["other"].agg(", ".join)
    about = (
        f"Should an assay fail, {len(listed):,} of the panel's genes could be replaced. A substitute follows its gene "
        "closely, and in its place parts these samples about as well."
    )
    return Section("Substitutes", [about], [Table.of({"Gene": listed.index, "Closest first": listed}, {})])


def _genes(adata: AnnData, key: str, result: Mapping[str, Any]) -> Section:
    section, n_genes = Section("The genes, sample by sample"), len(result["genes"])

    def first(count: int) -> str:
        return f" The first {count} of {n_genes:,} genes." if n_genes > count else ""

    about = "Each gene is standardised over the samples." + first(_MAX_DRAWN)
    if not section.draw(pl.heatmap, adata, key, "Heat map", about, genes=_MAX_DRAWN):
        return section
    section.text.append(
        "These are the samples that chose the genes, so a new cohort is likely to separate less cleanly."
    )
    if adata.shape != (result["data"]["n_obs"], result["data"]["n_vars"]):
        section.text.append(
            f"The data have changed since the selection. These plots show what is there now: "
            f"{plural(adata.n_obs, 'sample')} and {plural(adata.n_vars, 'gene')}."
        )
    about = "Boxes are quartiles; whiskers reach the last sample within 1.5 times the box." + first(N_BOXES)
    section.draw(pl.boxplot, adata, key, "Expression by class", about)
    if result["genes"].index.isin(adata.var_names).sum() > 1:
        section.draw(pl.scatter, adata, key, "The leading genes", "Each point is a sample.")
        about = "Genes that correlate strongly carry much the same information." + first(_MAX_DRAWN)
        section.draw(pl.correlation, adata, key, "Correlation", about, genes=_MAX_DRAWN)
    return section
