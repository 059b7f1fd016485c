"""A result in a few lines of text."""

import textwrap
from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from biofs._errors import plural
from biofs.get._selection import panel, selection
from biofs.panel import Panel

_SCALES = {"counts": "counts", "linear": "linear intensities", "log": "log values", "none": "they are"}
_MAX_NAMES = 30


def summary(adata: AnnData, *, key: str = "selected") -> str:
    """The panel, its held-out performance, and the decisions that were taken on the way."""
    result, fitted = selection(adata, key), panel(adata, key=key)
    lines = [*_verdict(result), _genes(result, fitted), *_performance(result), *_decisions(result, fitted)]
    return "\n".join(textwrap.fill(line, 110, subsequent_indent="  ", break_on_hyphens=False) for line in lines)


def _verdict(result: Mapping[str, Any]) -> list[str]:
    balanced = result["performance"].loc["balanced_accuracy"]
    if balanced["low"] <= balanced["chance"]:
        return ["These data do not support a panel: on held-out samples it is not clearly better than chance."]
    return []


def _genes(result: Mapping[str, Any], fitted: Panel) -> str:
    pairs = zip(fitted.genes, fitted.symbols, strict=True)
    names = [gene if symbol in ("", gene) else f"{symbol} ({gene})" for gene, symbol in pairs]
    shown = ", ".join(names[:_MAX_NAMES]) + (", ..." if len(names) > _MAX_NAMES else "")
    return f"Panel of {plural(len(names), 'gene')} by {result['params']['method']}: {shown}"


def _performance(result: Mapping[str, Any]) -> list[str]:
    if "folds" not in result:
        return ["Not validated, so there is no estimate for new samples."]
    balanced, auc = (result["performance"].loc[name] for name in ("balanced_accuracy", "auc"))
    return [
        f"Held-out balanced accuracy {balanced['held_out']:.2f} (95% interval {balanced['low']:.2f} to "
        f"{balanced['high']:.2f}; chance {balanced['chance']:.2f}), AUC {auc['held_out']:.2f}, "
        f"from {plural(len(result['folds']), 'fold')}."
    ]


def _decisions(result: Mapping[str, Any], fitted: Panel) -> list[str]:
    data, params = result["data"], result["params"]
    n_samples, sizes = int(data["class_sizes"].sum()), zip(fitted.classes, data["class_sizes"], strict=True)
    classes = [f"{name} {size}" + (" (reference)" if name == fitted.reference else "") for name, size in sizes]
    samples = f"Classes in {params['groupby']!r}: {', '.join(classes)}."
    if data["n_obs"] > n_samples:
        samples += f" Left out: {plural(data['n_obs'] - n_samples, 'sample')} without one of these labels."
    if params.get("subject_key") is not None:
        samples += f" Folds keep each of the {data['n_subjects']} subjects in {params['subject_key']!r} together."
    elif data["n_subjects"] < n_samples:
        samples += f" Only {data['n_subjects']} samples are distinct; folds keep identical ones together."
    genes = f"{plural(data['n_genes'], 'gene')}, taken as {_SCALES[data['scale']]}."
    if data["n_vars"] > data["n_genes"]:
        genes += f" Repeated identifiers were averaged ({data['n_vars']:,} columns)."
    if data["n_genes"] > data["n_candidates"]:
        genes += f" Set aside as constant, masked or filtered: {data['n_genes'] - data['n_candidates']:,}."
    return [samples, genes]
