import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import RFE
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from biofs.scoring import SVM, SubsetScorer, inner_folds, splits_of
from biofs.selectors import SVMRFE, _svm_rfe


def problem(seed, n_classes=2, n_samples=50, n_genes=6):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n_samples) % (n_classes + 1) % n_classes)
    X = random.normal(size=(n_samples, n_genes))
    X[:, :3] += random.normal(size=(n_classes, 3))[y]
    return X, y


@given(
    seed=st.integers(0, 1000),
    n_classes=st.integers(2, 4),
    kernel=st.sampled_from(["linear", "rbf"]),
    C=st.sampled_from([0.3, 1, 10]),
    class_weight=st.sampled_from([None, "balanced", {0: 2.5}]),
)
def test_decision_values_equal_svc(seed, n_classes, kernel, C, class_weight):
    X, y = problem(seed, n_classes)
    options = {"kernel": kernel, "C": C, "class_weight": class_weight, "tol": 1e-9}
    new = np.random.default_rng(seed).normal(size=(20, X.shape[1]))
    expected = SVC(gamma="auto", decision_function_shape="ovo", **options).fit(X, y).decision_function(new)
    expected = -expected[:, None] if n_classes == 2 else expected
    # libsvm keeps its kernel in single precision.
    np.testing.assert_allclose(SVM(**options).fit(X, y).decision_function(new), expected, atol=5e-4)


@pytest.mark.parametrize("earlier_C", [0.1, 30])
def test_warm_start_reaches_the_same_solution(earlier_C):
    X, y = problem(0, 3)
    start, _ = SVM(C=earlier_C).solve(rbf_kernel(X, gamma=0.5), y)
    svm, K = SVM(C=2, tol=1e-9), rbf_kernel(X, gamma=0.2)
    for warm, cold in zip(svm.solve(K, y, start), svm.solve(K, y), strict=True):
        np.testing.assert_allclose(warm, cold, atol=1e-6)


@pytest.mark.parametrize(("n_classes", "balanced"), [(2, False), (2, True), (3, False)])
def test_subset_scores_equal_cross_val_score(n_classes, balanced):
    X, y = problem(1, n_classes, 53, 10)
    fold_of, weights = inner_folds(y, None, 5, np.random.RandomState(0)), "balanced" if balanced else None
    subsets = np.random.default_rng(0).random((25, 10)) < 0.4
    subsets[:, 0] |= ~subsets.any(axis=1)
    svc, scoring = SVC(gamma="auto", class_weight=weights, tol=1e-8), "balanced_accuracy" if balanced else None
    expected = [cross_val_score(svc, X[:, s], y, cv=splits_of(fold_of), scoring=scoring).mean() for s in subsets]
    scorer = SubsetScorer(X, y, fold_of, SVM(class_weight=weights, tol=1e-8), balanced=balanced)
    np.testing.assert_allclose(scorer(subsets), expected)
    assert scorer.n_subsets == len(np.unique(subsets, axis=0))


@given(seed=st.integers(0, 1000))
def test_floors_only_blur_scores_that_are_under_them(seed):
    X, y = problem(seed, n_genes=4)
    random, fold_of = np.random.default_rng(seed), inner_folds(y, None, 5, np.random.RandomState(0))
    subsets = np.column_stack([np.ones(40, bool), random.random((40, 3)) < 0.5])
    exact, scorer = SubsetScorer(X, y, fold_of, SVM())(subsets), SubsetScorer(X, y, fold_of, SVM())
    for floors in (np.ones(40), random.uniform(0.5, 1, 40), exact):
        scores, reached = scorer(subsets, floors), exact >= floors
        np.testing.assert_array_equal(scores[reached], exact[reached])
        assert (scores[~reached] < floors[~reached]).all()


@pytest.mark.parametrize("newton", [True, False])
@pytest.mark.parametrize(("n_classes", "class_weight"), [(2, None), (2, "balanced"), (3, None)])
def test_svm_rfe_ranks_as_rfe_does(n_classes, class_weight, newton, monkeypatch):
    monkeypatch.setattr(_svm_rfe, "_MAX_INVERSE_CELLS", 10**6 * newton)
    X, y = problem(2, n_classes, 40, 300)
    rfe = RFE(SVC(kernel="linear", class_weight=class_weight, tol=1e-9), n_features_to_select=1).fit(X, y)
    selector = SVMRFE(20, class_weight=class_weight).fit(X, y)
    np.testing.assert_array_equal(selector.selected_, np.argsort(rfe.ranking_)[:20])


def test_svm_rfe_copes_with_repeated_samples_and_genes():
    X, y = problem(3, 2, 30, 40)
    X[:, 0] += 5 * y
    X, y = np.tile(X, (2, 2)), np.tile(y, 2)
    assert SVMRFE(1).fit(X, y).selected_[0] in (0, 40)
