from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

from biofs._kernels.iwd import walk
from biofs.scoring import NaiveBayes, splits_of
from biofs.selectors import IWD
from biofs.selectors._iwd.fitness import Fitness
from biofs.selectors._iwd.local_search import LocalSearch, Solution

SEARCHES = ["hill_climbing", "tabu", "nlsa"]


def problem(classes=2):
    return make_classification(80, 60, n_informative=8, n_classes=classes, random_state=0)


def test_naive_bayes_equals_gaussian_nb():
    X, y = problem(3)
    expected = GaussianNB().fit(X, y).predict_joint_log_proba(X)
    np.testing.assert_allclose(NaiveBayes().fit(X, y).class_scores(X), expected, rtol=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
def test_fitness_is_the_pooled_macro_f1(classes):
    (X, y), fold_of, path = problem(classes), np.arange(80) % 5, [7, 3, 50, 21]
    fitness = Fitness(X, y, fold_of)
    for size, value in enumerate(fitness.of_prefixes(np.array([path]))[0], 1):
        called = cross_val_predict(GaussianNB(), X[:, path[:size]], y, cv=splits_of(fold_of))
        expected = 0.99 * f1_score(y, called, average="macro") + 0.01 * (1 - size / 60)
        assert (value, fitness(path[:size])) == pytest.approx((expected, expected))


def test_drops_avoid_correlated_genes_and_erode_their_path():
    correlation, soil = np.eye(3), np.full((3, 3), 1000.0)
    correlation[0, 1] = correlation[1, 0] = 1
    rng = np.random.default_rng(0)
    ends = [walk(soil.copy(), correlation, 4.0, np.array([[0, draw]]))[0][0, 1] for draw in rng.random(500)]
    assert np.mean(np.equal(ends, 2)) > 0.97
    paths, loads = walk(soil, correlation, 4.0, np.array([[0, 0.5]]))
    assert (paths.tolist(), loads.tolist()) == ([[0, 2]], [[0, 100]])
    assert soil[0, 2] == soil[2, 0] == pytest.approx(0.1 * 1000 - 0.9 * 100)


@given(st.sampled_from(SEARCHES), st.integers(1, 12), st.integers(1, 12), st.integers(0, 1000))
def test_local_search_keeps_to_its_limits(name, n_genes, max_size, seed):
    max_size, worth, seen = min(max_size, n_genes), np.random.default_rng(seed).normal(size=n_genes), []

    def fitness(path):
        seen.append(path)
        return worth[path].sum()

    result = getattr(LocalSearch(fitness, n_genes, max_size, Random(seed)), name)(Solution(worth[0], [0]))
    assert result.fitness == worth[result.path].sum() >= worth[0]
    assert len(seen) <= 50
    assert all(1 <= len(set(path)) == len(path) <= max_size for path in seen)


@pytest.mark.parametrize("name", SEARCHES)
def test_local_search_never_lowers_fitness_and_raises_it_on_average(name):
    X, y = problem()
    plain, refined = ([IWD(local_search=kind, random_state=s).fit(X, y) for s in range(5)] for kind in ("none", name))
    for fitted in refined:
        gains = fitted.history_["refined"] - fitted.history_["walked"]
        assert gains.min() >= 0 < gains.mean()
        assert fitted.history_["fitness"].is_monotonic_increasing
    assert np.mean([fit.fitness_ for fit in refined]) > np.mean([fit.fitness_ for fit in plain])
