from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import biofs
from biofs._kernels.rbf import decay, fill_from_distances
from biofs._matrix import zscores
from biofs.scoring import SVM, SettingScorer, splits_of
from biofs.selectors import SVMRFEPO, FTest
from biofs.selectors._svm_rfe_po import margin_changes, squared_distances
from biofs.selectors._svm_rfe_po.tuners import TUNERS


def problem(classes=2, seed=0):
    X, y = make_classification(70, 12, n_informative=4, n_classes=classes, random_state=seed)
    return zscores(X), y, np.arange(70) % 5


@given(st.floats(1e-6, 100))
def test_the_kernels_exponential_is_exact(gamma):
    distances = np.linspace(0, 50, 400).reshape(20, 20)
    K, expected = np.empty(distances.shape, np.float32), np.exp(-gamma * distances)
    fill_from_distances(distances, gamma, K)
    np.testing.assert_allclose(K, expected, rtol=2e-5, atol=1e-37)
    np.testing.assert_allclose(K, expected, rtol=0, atol=2e-7)
    np.testing.assert_allclose([decay(x, 12) for x in gamma * distances.ravel()], expected.ravel(), 1e-13, 1e-37)


@pytest.mark.parametrize(("classes", "balanced"), [(2, False), (3, True)])
def test_settings_score_as_svc(classes, balanced):
    X, y, fold_of = problem(classes)
    settings = np.array([[0, -3], [6.5, -8], [3, -1.2], [10, -12]])
    scoring, weight = ("balanced_accuracy", "balanced") if balanced else ("accuracy", None)
    models = [SVC(C=C, gamma=gamma, class_weight=weight) for C, gamma in np.exp2(settings)]
    expected = [cross_val_score(model, X, y, cv=splits_of(fold_of), scoring=scoring).mean() for model in models]
    np.testing.assert_allclose(SettingScorer(y, fold_of, balanced=balanced)(squared_distances(X), settings), expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_kernel_criterion_is_the_change_in_the_objective(classes):
    X, y, _ = problem(classes)
    K = rbf_kernel(X, gamma=0.1)
    dual = SVM().solve(K, y)[0]
    expected = [np.trace(dual @ (K - rbf_kernel(np.delete(X, k, 1), gamma=0.1)) @ dual.T) / 2 for k in range(12)]
    np.testing.assert_allclose(margin_changes(X, squared_distances(X), dual, 0.1), expected, atol=1e-9)


@pytest.mark.parametrize("tuner", TUNERS)
def test_the_kernel_criterion_finds_an_xor_pair_that_the_f_test_misses(tuner):
    found = {"kernel": 0, "linear": 0, "f": 0}
    for seed in range(3):
        X = np.random.default_rng(seed).normal(size=(120, 15))
        y, options = X[:, 3] * X[:, 9] > 0, {"tuner": tuner, "iterations": 8, "random_state": seed}
        selectors = SVMRFEPO(2, **options), SVMRFEPO(2, criterion="linear", **options), FTest(2)
        for name, selector in zip(found, selectors, strict=True):
            found[name] += set(selector.fit(X, y).selected_) == {3, 9}
    assert found == {"kernel": 3, "linear": 0, "f": 0}


@pytest.mark.parametrize("tuner", ["pso", "ga"])
def test_tuners_come_near_the_grid(tuner):
    X, y, fold_of = problem()
    score = partial(SettingScorer(y, fold_of), squared_distances(X))
    scores = [TUNERS[tuner](score, 20, 20, np.random.default_rng(seed))[1] for seed in range(5)]
    assert np.median(scores) >= TUNERS["grid"](score, 0, 0, None)[1] - 0.01


@pytest.mark.parametrize("tuner", TUNERS.values())
def test_abandoning_hopeless_settings_changes_nothing(tuner):
    X, y, fold_of = problem(3)
    score = partial(SettingScorer(y, fold_of), squared_distances(X))
    quick = tuner(score, 10, 10, np.random.default_rng(0))
    full = tuner(lambda settings, floors=None: score(settings), 10, 10, np.random.default_rng(0))
    assert (quick[0].tolist(), quick[1]) == (full[0].tolist(), score(full[0][None])[0])


@pytest.mark.parametrize(
    ("options", "tuned"), [({}, [12, 6, 3, 1]), ({"retune": "step"}, list(range(12, 0, -1))), ({"tuner": "none"}, [])]
)
def test_history_and_choice_of_subset(options, tuned):
    X, y, _ = problem()
    fitted = SVMRFEPO(iterations=3, random_state=0, **options).fit(X, y)
    history = fitted.history_.set_index("n_genes")
    assert history.index[history["tuned"]].tolist() == tuned
    assert len(fitted.selected_) == history["accuracy"][::-1].idxmax()
    assert sorted(fitted.order_) == list(range(12))
    model, splits = SVC(C=fitted.C_, gamma=fitted.gamma_), splits_of(fitted.folds_)
    assert cross_val_score(model, fitted.transform(X), y, cv=splits).mean() == pytest.approx(fitted.accuracy_)
    assert fitted.accuracy_ >= history["accuracy"].max()


@pytest.mark.parametrize("n_genes", [1, 3])
def test_a_long_solve_ends_at_the_optimum(n_genes):
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, n_genes)) + y[:, None]
    K = rbf_kernel(X, gamma=0.5)
    dual, theirs = SVM(C=500).solve(K, y)[0][0], np.zeros(400)
    fitted = SVC(C=500, gamma=0.5).fit(X, y)
    theirs[fitted.support_] = fitted.dual_coef_[0]
    objectives = [np.abs(a).sum() - a @ K @ a / 2 for a in (dual, theirs)]
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-5)
    assert dual.sum() == pytest.approx(0, abs=1e-7)


def test_it_brings_its_filter():
    assert isinstance(SVMRFEPO().prefilter(), biofs.transforms.FDRFilter)
