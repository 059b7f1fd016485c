"""The preparation as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from biofs._interrupts import all_or_nothing
from biofs._matrix import Array
from biofs.transforms._prepare import prepare


class Prepare(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn dense values as measured into z-scores without gaps, as ``tl.select`` does.

    Parameters
    ----------
    scale
        ``"auto"``, ``"counts"``, ``"linear"``, ``"log"`` or ``"none"``.
    clean
        EF-BDBA's cleaning. It touches training samples only, so ``fit_transform`` differs from ``transform``.
    """

    def __init__(self, scale: str = "auto", *, clean: bool = False) -> None:
        self.scale = scale
        self.clean = clean

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    @all_or_nothing
    def fit_transform(self, X: Any, y: Any = None) -> Array:
        X = self._checked(X, reset=True)
        is_classes = y is not None and type_of_target(y) in ("binary", "multiclass")
        codes = np.unique(np.asarray(y).ravel(), return_inverse=True)[1] if is_classes else None
        prepared = prepare(X, self.scale, codes, clean=self.clean)
        self.preparation_, self.anchors_ = prepared.freeze(np.arange(self.n_features_in_)), prepared.anchors
        return prepared.Z

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.preparation_.apply(self._checked(X, reset=False), np.arange(self.n_features_in_), self.anchors_)

    def _checked(self, X: Any, *, reset: bool) -> Array:
        return validate_data(self, X, reset=reset, dtype=np.float64, order="C", ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
