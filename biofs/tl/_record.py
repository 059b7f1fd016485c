"""A selection as the plain columns and tables that an .h5ad file can hold."""

from typing import Any

import numpy as np
import pandas as pd

from biofs._matrix import Array
from biofs.panel import Study
from biofs.validation import Outcome, performance_table


def per_gene(outcome: Outcome, n_genes: int) -> dict[str, Any]:
    """``.var`` columns by suffix."""
    final, rank, score = outcome.final, np.full(n_genes, np.nan), np.full(n_genes, np.nan)
    rank[final.columns] = np.arange(1, len(final.columns) + 1)
    score[final.candidates] = final.selector.scores_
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


def tables(
    outcome: Outcome, study: Study, columns: dict[str, Any], samples: pd.Index, shape: tuple[int, int]
) -> dict[str, Any]:
    """``.uns`` entries. They name genes and samples, since positions go stale when the AnnData is subset."""
    final, panel = outcome.final, outcome.final.panel
    frequency = np.nan if columns["_frequency"] is None else columns["_frequency"][final.columns]
    genes = {"rank": np.arange(1, len(panel.genes) + 1), "score": columns["_score"][final.columns]}
    stored = {
        "panel": panel.to_json(),
        "genes": pd.DataFrame(genes | {"frequency": frequency}, index=pd.Index(panel.genes, name="gene")),
        "performance": performance_table(study, outcome.held_out, outcome.apparent),
        "history": final.selector.history_,
        "data": {
            "n_obs": shape[0],
            "n_vars": shape[1],
            "n_genes": len(study.genes),
            "n_candidates": len(final.candidates),
            "n_subjects": int(study.subjects.max()) + 1,
            "class_sizes": np.bincount(study.y),
            "scale": panel.preparation.normalisation.scale,
        },
    }
    return stored if outcome.held_out is None else stored | _fold_tables(outcome, study, samples)


def _fold_tables(outcome: Outcome, study: Study, samples: pd.Index) -> dict[str, Any]:
    held_out, sizes = outcome.held_out, [len(fold.columns) for fold in outcome.folds]
    assert held_out is not None
    rows = pd.DataFrame({"fold": held_out.fold, "truth": held_out.truth, "predicted": held_out.scores.argmax(axis=1)})
    hits = rows.assign(hit=rows["truth"] == rows["predicted"])
    folds = {
        "n_test": hits.groupby("fold").size(),
        "n_genes": sizes,
        "accuracy": hits.groupby("fold")["hit"].mean(),
        "balanced_accuracy": hits.groupby(["fold", "truth"])["hit"].mean().groupby("fold").mean(),
    }
    fold_genes = {
        "fold": np.repeat(np.arange(len(sizes)), sizes),
        "gene": [gene for fold in outcome.folds for gene in fold.panel.genes],
    }
    return {
        "folds": pd.DataFrame(folds).reset_index(),
        "fold_genes": pd.DataFrame(fold_genes),
        "predictions": rows.assign(sample=samples.astype(str)[held_out.sample]),
        "proba": held_out.proba,
    }
