"""What all selectors share: input checks, and for rankings the choice of size."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from biofs._errors import BiofsError, require_number
from biofs._interrupts import all_or_nothing, checkpoint, interruptible
from biofs._matrix import Array, Matrix, dense_columns, require_pairwise_size, zscores
from biofs._parallel import single_blas_thread
from biofs.scoring import Classifier, Logistic, inner_folds, splits_of
from biofs.scoring._calibration import best_sharpness
from biofs.scoring._folds import thinned
from biofs.selectors._size import SIZES, candidate_sizes, choose_size

_MAX_INNER_SAMPLES = 2000
_FEW_SAMPLES, _FEW_VALUES = 200, 2_000_000


def _is_ready(X: Any, y: Any) -> bool:
    if not (type(X) is type(y) is np.ndarray and X.ndim == 2 and X.size and y.shape == X.shape[:1]):
        return False
    return X.dtype.char in "fd" and y.dtype.kind in "iU" and X.flags.carray and bool(np.isfinite(np.vdot(X, X)))


class Selector(SelectorMixin, BaseEstimator):
    """The base of biofs's selectors. A subclass implements ``_select``.

    Attributes
    ----------
    selected_
        The chosen columns, best first.
    scores_
        The method's score of each column, higher is better; NaN where it gives none.
    history_
        A table of the search, or of the sizes tried. Empty if there was neither.
    folds_
        Each sample's inner fold, or ``None`` if no cross-validation was needed.
    sharpness_
        The factor that calibrates the classifier's scores, or ``None`` if the selector could not tell.
    """

    citation: ClassVar[str] = ""
    _compares_all_pairs: ClassVar[bool] = False
    n_genes: int | None
    cv: int
    random_state: Any

    @all_or_nothing
    @single_blas_thread()
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose the genes. Samples that share a value of ``groups`` stay in one inner fold."""
        if _is_ready(X, y):  # scikit-learn's checks take as long as a small filter does
            self.__dict__.pop("feature_names_in_", None)
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32], order="C")
        if y.dtype.kind not in "biuU":
            check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise BiofsError("y has only 1 class. Selection needs at least 2.")
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        work = partial(self.fit_checked, X, codes, None if groups is None else np.asarray(groups))
        # On small data no call is long, and a thread would cost as much as a filter does.
        return work() if len(y) <= _FEW_SAMPLES and X.size <= _FEW_VALUES else interruptible(work)

    def fit_checked(self, X: Matrix, y: Array, groups: Array | None, *, units: Array | None = None) -> Self:
        """``fit`` for a matrix that is known to be finite, and labels that are codes 0, 1, ...

        A recipe that gives z-scores passes each gene's standard deviation as ``units``.
        """
        self.require_size(*X.shape)
        self._units = units
        self.sharpness_: float | None = None
        self.n_features_in_ = X.shape[1]
        require_number("cv", self.cv, 2, whole=True)
        if self.n_genes is not None:
            require_number("n_genes", self.n_genes, 1, whole=True)
            if self.n_genes > X.shape[1]:
                raise BiofsError(f"n_genes is {self.n_genes}, but n_features={X.shape[1]}. Ask for fewer.")
        self.history_ = pd.DataFrame()
        self.folds_: Array | None = None
        self.selected_, self.scores_ = self._select(X, y, groups, check_random_state(self.random_state))
        return self

    def require_size(self, n_samples: int, n_genes: int) -> None:
        """Refuse a matrix past the method's limit."""
        if self._compares_all_pairs:
            require_pairwise_size(n_samples, type(self).__name__)

    @abstractmethod
    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        """Return ``selected_`` and ``scores_``."""

    def classifier(self) -> Classifier:
        """The classifier that ``tl.select`` fits to the chosen genes."""
        return Logistic()

    def cleans_outliers(self) -> bool:
        """Whether ``tl.select`` blanks and refills outlying training values first."""
        return False

    def prefilter(self) -> Any:
        """The filter that ``tl.select`` runs before this selector unless told otherwise, or ``None``."""
        return None

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "selected_")
        mask = np.zeros(self.n_features_in_, dtype=bool)
        mask[self.selected_] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class RankingSelector(Selector):
    """A selector that ranks genes and keeps the first ones. A subclass implements ``_rank``.

    Parameters
    ----------
    n_genes
        How many to keep. ``None`` chooses up to 30, by ranking afresh in each of ``cv`` inner folds.
    cv
        The number of inner folds.
    random_state
        Seeds the inner folds.
    """

    always_calibrates: ClassVar[bool] = False
    """Whether ranking is so cheap that a recipe runs the inner folds even when the size is given."""

    def __init__(self, n_genes: int | None = None, *, cv: int = 5, random_state: Any = None) -> None:
        self.n_genes = n_genes
        self.cv = cv
        self.random_state = random_state

    @abstractmethod
    def _rank(self, X: Matrix, y: Array, n_genes: int) -> tuple[Array, Array]:
        """Return the best ``n_genes`` columns in order, and the scores of all."""

    def prefix_classifier(self, size: int) -> Classifier:
        """The classifier for the first genes of the latest ranking."""
        return self.classifier()

    def _select(self, X: Matrix, y: Array, groups: Array | None, random: np.random.RandomState) -> tuple[Array, Array]:
        in_recipe, size = self._units is not None, self.n_genes
        if size is None or (in_recipe and self.always_calibrates):
            sizes = candidate_sizes(X.shape[1]) if size is None else [size]
            scores, truth = self._inner_scores(X, y, groups, sizes, random)
            chosen = 0
            if size is None:
                chosen, self.history_ = choose_size(sizes, scores, truth)
            size, self.sharpness_ = sizes[chosen], best_sharpness(scores[chosen], truth)
        # A recipe also reports how larger panels would have done.
        depth = max(size, min(SIZES[-1], X.shape[1])) if in_recipe else size
        self.leaders_, scores = self._rank(X, y, depth)
        return self.leaders_[:size], scores

    def _inner_scores(
        self, X: Matrix, y: Array, groups: Array | None, sizes: list[int], random: np.random.RandomState
    ) -> tuple[Array, Array]:
        """Held-out class scores, sizes x samples x classes, and those samples' labels."""
        self.folds_ = inner_folds(y, groups, self.cv, random)
        scores, tested = [], []
        for train, test in splits_of(self.folds_):
            train, test = thinned(train, y, _MAX_INNER_SAMPLES), thinned(test, y, _MAX_INNER_SAMPLES)
            checkpoint()
            known = X[train]
            leaders = self._rank(known, y[train], sizes[-1])[0]
            values = zscores(np.vstack([dense_columns(known, leaders), dense_columns(X[test], leaders)]))
            models = [self.prefix_classifier(size).fit(values[: len(train), :size], y[train]) for size in sizes]
            scores.append([m.class_scores(values[len(train) :, :n]) for m, n in zip(models, sizes, strict=True)])
            tested.append(y[test])
        return np.concatenate(scores, axis=1), np.concatenate(tested)
