"""The compiled forest and logistic elimination, and the two methods built on them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from biofs._errors import BiofsError
from biofs._matrix import zscores
from biofs.scoring import Forests, splits_of
from biofs.selectors import PFBSRFSRFE, RFFS
from biofs.selectors._elimination import shrinking_sizes
from biofs.selectors._pfbs.rfe import cross_validated_rfe, eliminate


def problem(n=80, p=20, classes=2, seed=0):
    X, y = make_classification(n, p, n_informative=4, n_classes=classes, shuffle=False, random_state=seed)
    return zscores(X), y


def planted(n, p):
    X, y = np.random.default_rng(0).normal(size=(n, p)), np.arange(n) % 2
    X[:, :6] += 1.5 * y[:, None]
    return X, y


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([12, 70, 900]), st.sampled_from([0, 1, 4]))
def test_a_tree_on_one_gene_votes_as_scikit_learns(seed, classes, n, decimals):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    X = (rng.normal(size=(n, 1)) + y[:, None]).round(decimals)
    rows, held_out = np.r_[np.arange(classes), rng.integers(n - 4, size=n)], np.arange(n - 4, n)
    X[held_out] += 1e-5  # off the thresholds
    _, votes = Forests(X, y, rng).grow(rows, np.arange(1), 1, 1, held_out, bootstrap=False)
    np.testing.assert_allclose(votes, DecisionTreeClassifier().fit(X[rows], y[rows]).predict_proba(X[held_out]))


@given(st.integers(0, 10**6), st.sampled_from([12, 70, 900]), st.sampled_from([0.02, 0.3, 1.0]))
def test_sparse_genes_grow_the_same_forest(seed, n, filled):
    rng, rows, genes = np.random.default_rng(seed), np.arange(n), np.arange(9)
    X, y = rng.normal(size=(n, 9)).round(1) * (rng.random((n, 9)) < filled), rows % 3
    forests = (Forests(form(X), y, np.random.default_rng(0)) for form in (np.asarray, sparse.csr_array))
    np.testing.assert_equal(*(forest.grow(rows[4:], genes, 5, 3, rows[:4]) for forest in forests))


@pytest.mark.parametrize(("classes", "bootstrap"), [(2, True), (3, False)])
def test_a_forest_agrees_with_scikit_learns(classes, bootstrap):
    X, y = problem(classes=classes)
    X[:, -1], rows = 0, np.arange(len(y))
    train, test = rows[rows % 4 > 0], rows[::4]
    importance, votes = Forests(X, y, np.random.default_rng(0)).grow(train, np.arange(20), 5000, 4, test, bootstrap)
    theirs = RandomForestClassifier(600, bootstrap=bootstrap, random_state=0).fit(X[train], y[train])
    np.testing.assert_allclose(importance, theirs.feature_importances_, atol=0.015)
    np.testing.assert_allclose(votes / 5000, theirs.predict_proba(X[test]), atol=0.07)
    assert importance[-1] == 0


@pytest.mark.parametrize(("n", "p", "classes"), [(80, 15, 2), (24, 40, 2), (60, 20, 3)])
def test_logistic_elimination_equals_rfecv_on_the_resampled_table(n, p, classes):
    X, y = problem(n, p, classes)
    copies, fold_of = np.random.default_rng(0).integers(1, 4, n), np.arange(n) % 3
    rows, model = np.repeat(np.arange(n), copies), LogisticRegression(tol=1e-9, max_iter=1000)
    order, _ = eliminate(X, y, copies, np.zeros(n), np.arange(p, 0, -1), 1e-6)
    assert order.tolist() == RFE(model, n_features_to_select=1).fit(X[rows], y[rows]).ranking_.argsort().tolist()
    kept, accuracy = cross_validated_rfe(X, y, copies, fold_of, None, 1e-6)
    theirs = RFECV(model, cv=splits_of(fold_of[rows])).fit(X[rows], y[rows])
    assert sorted(kept) == theirs.get_support(indices=True).tolist()
    assert accuracy == pytest.approx(theirs.cv_results_["mean_test_score"].max())


@given(st.integers(1, 5000), st.integers(0, 2))
def test_sizes_shrink_by_a_share_and_then_by_one(start, stop):
    sizes = shrinking_sizes(start, stop, 0.2, 50)
    steps = -np.diff(sizes)
    assert (sizes[0], sizes[-1]) == (start, min(start, stop))
    assert (steps[sizes[:-1] <= 50] == 1).all()
    assert ((steps >= 1) & (steps <= np.maximum(0.2 * sizes[:-1], 1))).all()


@pytest.mark.parametrize("position", ["both", "outer", "inner"])
def test_pfbs_reports_frequency_intersection_and_consensus(position):
    fitted = PFBSRFSRFE(position=position, random_state=0).fit(*planted(120, 40))
    counts = np.bincount(np.concatenate(fitted.subsets_), minlength=40)
    assert len(fitted.subsets_) == len(fitted.history_) == 20
    np.testing.assert_allclose(fitted.scores_, counts / 20)
    assert set(fitted.intersection_) == set.intersection(*map(set, fitted.subsets_))
    assert set(fitted.selected_) == set(np.flatnonzero(counts >= 10))
    assert (fitted.selected_ < 6).all()


def test_pfbs_without_a_majority_takes_a_median_runs_worth():
    X = np.random.default_rng(0).normal(size=(30, 3000))
    fitted = PFBSRFSRFE(n_genes=3, n_trees=10, random_state=0).fit(X, np.arange(30) % 2)
    assert fitted.scores_.max() < 0.5
    assert len(fitted.selected_) == int(np.median([len(subset) for subset in fitted.subsets_]))


def test_copies_cannot_lift_the_score_of_noise():
    X, y, fold_of = np.random.default_rng(0).normal(size=(60, 90)), np.arange(60) % 2, np.arange(60) % 5
    grouped = cross_validated_rfe(X, y, np.full(60, 3), fold_of, None)[1]
    parted = cross_validated_rfe(X.repeat(3, axis=0), y.repeat(3), np.ones(180), np.arange(180) % 5, None)[1]
    assert grouped < 0.75 < 0.95 < parted


@pytest.mark.parametrize("options", [{}, {"importance": "mean"}, {"grid_search": True}])
def test_rffs_keeps_the_smallest_most_accurate_set(options):
    fitted = RFFS(cv=3, random_state=0, **options).fit(*planted(90, 60))
    accuracy = fitted.history_.set_index("n_genes")["accuracy"].round(10)
    assert accuracy.index.tolist() == [60, *range(50, 1, -1)]
    assert len(fitted.selected_) == accuracy.index[accuracy == accuracy.max()].min()
    assert (fitted.selected_[:2] < 6).all()


def test_rffs_keeps_no_huge_set_by_chance():
    X, y = np.random.default_rng(0).normal(size=(30, 2000)), np.arange(30) % 2
    sizes = [
        len(RFFS(n, n_trees=1, cv=2, random_state=seed).fit(X, y).selected_) for n in (None, 2000) for seed in range(40)
    ]
    assert max(sizes[:40]) <= 200 < max(sizes[40:])


def test_the_grid_search_tries_more_genes_per_split_when_few_matter():
    X, y = np.random.default_rng(0).normal(size=(60, 1500)), np.arange(60) % 2
    X[:, 0] += 6 * y
    assert RFFS(grid_search=True, cv=3, random_state=0).fit(X, y).max_features_ == "30%"


@pytest.mark.parametrize("selector", [RFFS(n_trees=0), RFFS(importance="x"), PFBSRFSRFE(position="x")])
def test_bad_parameters_are_named(selector):
    with pytest.raises(BiofsError, match=r"n_trees|importance|position"):
        selector.fit(*problem())
