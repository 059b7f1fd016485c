"""A result in a few lines of text."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from anndata import AnnData

from biofs._errors import plural
from biofs.get._selection import panel, selection
from biofs.panel import Panel
from biofs.transforms._scale import SCALE_NAMES

_MAX_NAMES = 30


def summary(adata: AnnData, *, key: str = "selected") -> str:
    """The panel, its held-out performance, and the decisions that were taken on the way."""
    result, fitted = selection(adata, key), panel(adata, key=key)
    lines = [
        *caveats(result),
        _genes(result, fitted),
        *_performance(result),
        *_evidence(result),
        *decisions(result, fitted),
    ]
    return "\n".join(_wrapped(line) for line in lines)


def _wrapped(line: str) -> str:
    """Break at a comma or a full stop, so that a name stays with its symbol or count."""
    glued = re.sub(r"(?<![,.;]) ", "\0", line)
    return textwrap.fill(glued, 110, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False).replace(
        "\0", " "
    )


def caveats(result: Mapping[str, Any]) -> list[str]:
    balanced, batches, lines = result["performance"].loc["balanced_accuracy"], result["batches"], []
    if balanced["low"] <= balanced["chance"]:
        lines.append("These data do not support a panel: on held-out samples it is not clearly better than chance.")
    if batches and batches["confounded"]:
        lines.append(
            f"Batch and class are confounded (Cramér's V {batches['cramers_v']:.2f}): "
            "the panel may tell batches apart, not classes."
        )
    if batches and "folds" in result and not batches["held_out"]:
        lines.append(
            "No estimate on held-out batches is possible, since some class lies in one batch or nearly so. "
            "The figures below are for new samples from these same batches."
        )
    return lines


def permutation_line(test: Mapping[str, Any]) -> str:
    return (
        f"Permutation test: p = {test['pval']:.3g}. Balanced accuracy is {test['observed']:.2f} with the true labels "
        f"and {test['null'].mean():.2f} on average with {plural(len(test['null']), 'shuffle')}."
    )


def _evidence(result: Mapping[str, Any]) -> list[str]:
    if "folds" not in result:
        return []
    lines = [f"Random panels of this size, drawn from all genes, score {result['random_panels'].mean():.2f}."]
    if result["stability"]["stability"] <= 1:
        lines[0] += f" Stability of the genes over the folds is {result['stability']['stability']:.2f} (1 is best)."
    if gain := result.get("covariate_gain"):
        lines.append(
            f"The covariates alone score {gain['covariates_alone']:.2f}; the genes add {gain['gain']:.2f} "
            f"(95% interval {gain['low']:.2f} to {gain['high']:.2f})."
        )
    return lines + ([permutation_line(result["permutation"])] if "permutation" in result else [])


def full_names(genes: Iterable[str], symbols: Iterable[str]) -> list[str]:
    pairs = zip(genes, symbols, strict=True)
    return [gene if symbol in ("", gene) else f"{symbol} ({gene})" for gene, symbol in pairs]


def _genes(result: Mapping[str, Any], fitted: Panel) -> str:
    names = full_names(fitted.genes, fitted.symbols)
    shown = ", ".join(names[:_MAX_NAMES]) + (", ..." if len(names) > _MAX_NAMES else "")
    return f"Panel of {plural(len(names), 'gene')} by {result['params']['method']}: {shown}"


def _performance(result: Mapping[str, Any]) -> list[str]:
    if "folds" not in result:
        return ["Not validated, so there is no estimate for new samples."]
    balanced, auc = (result["performance"].loc[name] for name in ("balanced_accuracy", "auc"))
    return [
        f"Held-out balanced accuracy {balanced['held_out']:.2f} (95% interval {balanced['low']:.2f} to "
        f"{balanced['high']:.2f}; chance {balanced['chance']:.2f}), AUC {auc['held_out']:.2f}, "
        f"from {plural(len(result['folds']), 'fold')}{' of whole batches' * bool(result['batches'].get('held_out'))}."
    ]


def decisions(result: Mapping[str, Any], fitted: Panel) -> list[str]:
    data, params = result["data"], result["params"]
    n_samples, sizes = int(data["class_sizes"].sum()), zip(fitted.classes, data["class_sizes"], strict=True)
    classes = [f"{name} {size}" + (" (reference)" if name == fitted.reference else "") for name, size in sizes]
    samples = f"Classes in {params['groupby']!r}: {', '.join(classes)}."
    if data["n_obs"] > n_samples:
        samples += f" Left out: {plural(data['n_obs'] - n_samples, 'sample')} without values or one of these labels."
    if params.get("subject_key") is not None:
        samples += f" Folds keep each of the {data['n_subjects']} subjects in {params['subject_key']!r} together."
    elif data["n_subjects"] < n_samples:
        samples += f" Only {data['n_subjects']} samples are distinct; folds keep identical ones together."
    genes = f"{plural(data['n_genes'], 'gene')}, taken as {SCALE_NAMES[data['scale']]}."
    if data["n_vars"] > data["n_genes"]:
        genes += f" Repeated identifiers were averaged ({data['n_vars']:,} columns)."
    if data["n_genes"] > data["n_candidates"]:
        genes += f" Set aside as constant, masked or filtered: {data['n_genes'] - data['n_candidates']:,}."
    if test := result["prefilter"]:
        genes += f" {test['n_passed']:,} passed {test['test']} at an FDR of {test['fdr']:g}"
        genes += f", so the best {test['n_kept']} were kept." if test["topped_up"] else "."
    return [samples, genes]
