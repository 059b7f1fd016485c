"""A selection as the plain columns and tables that an .h5ad file can hold."""

from typing import Any

import numpy as np
import pandas as pd

from biofs._matrix import Array
from biofs.panel import Study
from biofs.scoring import Predictions
from biofs.scoring._performance import balanced_accuracy_interval, paired_difference, performance_table
from biofs.validation import Outcome
from biofs.validation._stability import stability


def performance(outcome: Outcome, study: Study) -> pd.DataFrame:
    table = performance_table(outcome.held_out, study.y, study.subjects, study.reference)
    return table.assign(apparent=pd.Series(outcome.final.apparent.metrics(study.reference)))


def per_gene(outcome: Outcome, n_genes: int) -> dict[str, Any]:
    """``.var`` columns by suffix."""
    final, rank, score = outcome.final, np.full(n_genes, np.nan), np.full(n_genes, np.nan)
    rank[final.columns] = np.arange(1, len(final.columns) + 1)
    score[final.candidates] = final.scores
    frequency = None
    if outcome.folds:
        chosen = np.concatenate([fold.columns for fold in outcome.folds])
        frequency = np.bincount(chosen, minlength=n_genes) / len(outcome.folds)
    return {"": ~np.isnan(rank), "_rank": rank, "_score": score, "_frequency": frequency}


def per_sample(outcome: Outcome, study: Study, rows: Array, n_obs: int) -> tuple[Any, Array | None]:
    """Out-of-fold classes and probabilities, missing for samples that were never held out."""
    if outcome.held_out is None:
        return None, None
    means = pd.DataFrame(outcome.held_out.proba).groupby(rows[outcome.held_out.sample]).mean()
    proba = means.reindex(range(n_obs)).to_numpy(copy=True)
    codes = np.where(np.isnan(proba[:, 0]), -1, proba.argmax(axis=1))
    return pd.Categorical.from_codes(codes, list(study.classes)), proba


def tables(outcome: Outcome, study: Study, columns: dict[str, Any], shape: tuple[int, int]) -> dict[str, Any]:
    """``.uns`` entries. They name genes and samples, since positions go stale when the AnnData is subset."""
    final, panel = outcome.final, outcome.final.panel
    frequency = np.nan if columns["_frequency"] is None else columns["_frequency"][final.columns]
    genes = {"rank": np.arange(1, len(panel.genes) + 1), "score": columns["_score"][final.columns]}
    table = pd.DataFrame(genes | {"frequency": frequency}).join(final.gene_statistics)
    stored = {
        "panel": panel.to_json(),
        "genes": table.set_axis(pd.Index(panel.genes, name="gene")),
        "performance": performance(outcome, study),
        "history": final.history,
        "substitutes": final.substitutes,
        "prefilter": final.filter_details,
        "data": {
            "n_obs": shape[0],
            "n_vars": shape[1],
            "n_genes": len(study.genes),
            "median_score": float(np.sort(np.nan_to_num(final.scores, nan=-1e300))[len(final.scores) // 2]),
            "n_candidates": len(final.candidates),
            "n_subjects": int(study.subjects.max()) + 1,
            "class_sizes": np.bincount(study.y),
            "scale": panel.preparation.normalisation.scale,
        },
    }
    if outcome.held_out is None:
        return stored
    return stored | _fold_tables(outcome, outcome.held_out, study) | _evidence(outcome, outcome.held_out, study)


def _fold_tables(outcome: Outcome, held_out: Predictions, study: Study) -> dict[str, Any]:
    called, sizes = held_out.scores.argmax(axis=1), [len(fold.columns) for fold in outcome.folds]
    n_test, numbers = np.bincount(held_out.fold), np.arange(len(sizes))
    folds = {
        "fold": numbers,
        "n_test": n_test,
        "n_genes": sizes,
        "accuracy": np.bincount(held_out.fold, called == held_out.truth) / n_test,
        "balanced_accuracy": held_out.fold_balanced_accuracies(),
    }
    genes = [gene for fold in outcome.folds for gene in fold.panel.genes]
    samples = study.obs.index.astype(str)[held_out.sample]
    return {
        "folds": pd.DataFrame(folds),
        "fold_genes": pd.DataFrame({"fold": np.repeat(numbers, sizes), "gene": genes}),
        "predictions": pd.DataFrame(
            {"sample": samples, "fold": held_out.fold, "truth": held_out.truth, "predicted": called}
        ),
        "proba": held_out.proba,
    }


def _evidence(outcome: Outcome, held_out: Predictions, study: Study) -> dict[str, Any]:
    evidence: dict[str, Any] = {
        "stability": stability([fold.columns for fold in outcome.folds], len(study.genes)),
        "random_panels": np.array([panel.balanced_accuracy for panel in outcome.probed("random").values()]),
    }
    if sizes := outcome.probed("size"):
        curve = [balanced_accuracy_interval(predictions, study.subjects) for predictions in sizes.values()]
        index = pd.Index(list(sizes), name="n_genes")
        evidence["size_curve"] = pd.DataFrame(curve, index, ["balanced_accuracy", "low", "high"])
    for alone in outcome.probed("covariates").values():
        gain = zip(("gain", "low", "high"), paired_difference(held_out, alone, len(study.y)), strict=True)
        evidence["covariate_gain"] = {"covariates_alone": alone.balanced_accuracy, **dict(gain)}
    return evidence
