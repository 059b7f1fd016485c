"""Any scikit-learn selector as a method or prefilter."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from biofs._errors import BiofsError
from biofs._matrix import Array, Matrix, dense, largest
from biofs.scoring import inner_folds, splits_of
from biofs.selectors._base import Selector

_SIZE_PARAMETERS = ("k", "n_features_to_select", "max_features")


class Foreign(Selector):
    """Run a selector that has ``fit`` and ``get_support``.

    ``n_genes`` sets its own size parameter if it has one, and otherwise keeps the best of what it chose.
    """

    def __init__(self, estimator: Any, n_genes: int | None = None, *, cv: int = 5, random_state: Any = None) -> None:
        self.estimator = estimator
        self.n_genes = n_genes
        self.cv = cv
        self.random_state = random_state

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        estimator = seeded(self.estimator, random.randint(2**31))
        own = estimator.get_params(deep=False)
        if self.n_genes is not None:
            estimator.set_params(**{name: self.n_genes for name in _SIZE_PARAMETERS if name in own})
        if groups is not None and len(set(groups)) < len(y) and isinstance(own.get("cv", ""), int | None):
            estimator.set_params(cv=splits_of(inner_folds(y, groups, own["cv"] or self.cv, random)))
        options = {"groups": groups} if has_fit_parameter(estimator, "groups") else {}
        estimator.fit(dense(X) if sparse.issparse(X) else X, y, **options)
        chosen, scores = np.flatnonzero(estimator.get_support()), _scores(estimator, X.shape[1])
        if not len(chosen):
            raise BiofsError(f"{type(estimator).__name__} chose no gene. Loosen its threshold.")
        order = largest(np.nan_to_num(scores[chosen], nan=-np.inf), self.n_genes or len(chosen))
        return chosen[order], scores


def seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every ``random_state`` that was left open is set."""
    estimator = clone(estimator)
    open_seeds = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
    return estimator.set_params(**dict.fromkeys(open_seeds, seed))


def _scores(estimator: Any, n_genes: int) -> Array:
    if hasattr(estimator, "scores_"):
        return np.asarray(estimator.scores_, dtype=np.float64)
    scores, model = np.full(n_genes, np.nan), getattr(estimator, "estimator_", None)
    weights = getattr(model, "feature_importances_", getattr(model, "coef_", None))
    if weights is not None:
        # An eliminator's model holds only the survivors.
        weights = np.linalg.norm(np.atleast_2d(weights), axis=0)
        scores[slice(None) if len(weights) == n_genes else estimator.get_support()] = weights
    return scores
