"""Models that are scored in each outer fold beside the panel, to set it in context."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from biofs._matrix import Array
from biofs.panel import Fit, Study
from biofs.scoring import Logistic
from biofs.scoring._folds import thinned
from biofs.selectors import RankingSelector
from biofs.selectors._size import candidate_sizes
from biofs.transforms._normalise import BLOCK_ROWS

Scores = dict[tuple[str, Any], Array]
N_RANDOM_PANELS = 20
_MAX_SAMPLES = 2000


def other_sizes(fit: Fit, y: Array, unseen: Study) -> Scores:
    """The first genes of a ranking."""
    selector, n_chosen = fit.selector, len(fit.selector.selected_)
    if not isinstance(selector, RankingSelector) or not hasattr(selector, "leaders_"):
        return {}
    n_forced, leaders = len(fit.chosen) - n_chosen, fit.candidates[selector.leaders_]
    # The included genes and the covariates come first, and are in every panel.
    given = np.delete(np.arange(fit.values.shape[1]), n_forced + np.arange(n_chosen))
    known, new = fit.prepared.zscores(leaders), fit.prepared.apply(unseen.X, leaders)
    if len(given):
        known, new = np.hstack([fit.values[:, given], known]), np.hstack([fit.values_of(unseen)[:, given], new])
    scores: Scores = {}
    for size in sorted({*candidate_sizes(len(leaders)), selector.n_genes or 1}):
        classifier, width = fit.classifier if len(given) else selector.prefix_classifier(size), len(given) + size
        scores["size", n_forced + size] = classifier.fit(known[:, :width], y).class_scores(new[:, :width])
    return scores


def random_panels(seed: int, fit: Fit, y: Array, unseen: Study) -> Scores:
    """Panels of the same size, drawn from all genes that vary. Each is much the same in every fold."""
    size, random = len(fit.chosen), np.random.default_rng(seed)
    n_drawn = min(N_RANDOM_PANELS * size, len(fit.prepared.columns))
    drawn = np.argsort(random.random(len(unseen.genes))[fit.prepared.columns])[:n_drawn]
    rows = thinned(np.arange(len(y)), y, _MAX_SAMPLES)
    prepared, models = fit.prepared.rows(rows), []
    known, preparation = prepared.zscores(drawn), prepared.freeze(drawn)
    for panel in range(N_RANDOM_PANELS):
        genes = np.arange(panel, n_drawn, N_RANDOM_PANELS)
        if len(genes) < size:  # a narrow table has too few genes for separate panels
            genes = np.random.default_rng([seed, panel]).permutation(n_drawn)[:size]
        models.append((genes, Logistic(tol=1e-3).fit(known[:, genes], y[rows])))
    scores = np.empty((N_RANDOM_PANELS, len(unseen.y), y.max() + 1))
    for start in range(0, len(unseen.y), BLOCK_ROWS):  # all test cells at once would set the run's peak of memory
        part = slice(start, start + BLOCK_ROWS)
        new = preparation.apply(unseen.X[part], prepared.columns[drawn], prepared.anchors)
        scores[:, part] = [model.class_scores(new[:, genes]) for genes, model in models]
    return {("random", panel): own for panel, own in enumerate(scores)}


def covariates_alone(fit: Fit, y: Array, unseen: Study) -> Scores:
    terms = slice(len(fit.chosen), None)
    if not fit.panel.covariates:
        return {}
    return {
        ("covariates", "alone"): Logistic().fit(fit.values[:, terms], y).class_scores(fit.values_of(unseen)[:, terms])
    }


def other_classifiers(classifiers: Mapping[str, Any], fit: Fit, y: Array, unseen: Study) -> Scores:
    """scikit-learn classifiers on the panel's genes. Only their calls count."""
    new, one_hot = fit.values_of(unseen), np.eye(y.max() + 1)
    return {("classifier", name): one_hot[clone(c).fit(fit.values, y).predict(new)] for name, c in classifiers.items()}
