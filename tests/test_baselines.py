"""mRMR and the baselines against their definitions, written out plainly."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import chi2, f_classif
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC

from biofs import selectors
from biofs.scoring import splits_of


def problem(classes=3, p=14, seed=0):
    X, y = make_classification(70, p, n_informative=4, n_classes=classes, random_state=seed)
    Z = stats.zscore(X)
    return Z, y, (Z >= -0.5).astype(int) + (Z > 0.5)


def information(a, b):
    return mutual_info_score(a, b) / np.log(2)


def uncertainty(a, b):
    return 2 * information(a, b) / (information(a, a) + information(b, b))


def greedy(first, merit, n_genes, count):
    chosen = [int(np.argmax(first))]
    while len(chosen) < count:
        chosen.append(max((g for g in range(n_genes) if g not in chosen), key=lambda g: merit(g, chosen)))
    return chosen


def test_single_gene_scores():
    Z, y, levels = problem()
    expected = {
        selectors.InfoGain: [information(gene, y) for gene in levels.T],
        selectors.OneR: [pd.crosstab(gene, y).max(axis=1).sum() / len(y) for gene in levels.T],
        selectors.Chi2: chi2(minmax_scale(Z), y)[0],
    }
    for kind, scores in expected.items():
        np.testing.assert_allclose(kind(3).fit(3 * Z + 5, y).scores_, scores, atol=1e-10)


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_models_weigh_as_scikit_learns(classes):
    Z, y, _ = problem(classes, 400)
    targets = y[:, None] if classes == 2 else np.eye(3)[y]
    models = {
        selectors.Lasso: linear_model.Lasso(0.01, tol=1e-10, max_iter=10**5),
        selectors.Ridge: linear_model.Ridge(10),
        selectors.LinearRegression: linear_model.LinearRegression(),
    }
    for kind, model in models.items():
        expected = np.abs(model.fit(Z, targets).coef_).reshape(-1, 400).sum(axis=0)
        np.testing.assert_allclose(kind(3).fit(Z, y).scores_, expected, atol=2e-3 * expected.max())


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(30, 80), (80, 30)])
def test_least_squares_of_any_shape_with_copies_and_constants(shape, form):
    X, y = np.random.default_rng(0).poisson(0.7, shape).astype(float), np.arange(shape[0]) % 3
    X[:, 1], X[:, 2], X[1] = X[:, 0], 4, X[0]
    for ours, alpha in ((selectors.LinearRegression(3), 0), (selectors.Ridge(3), 10)):
        model = linear_model.Ridge(alpha) if alpha else linear_model.LinearRegression()
        expected = np.abs(model.fit(scale(X), np.eye(3)[y]).coef_).sum(axis=0)
        np.testing.assert_allclose(ours.fit(form(X), y).scores_, expected, atol=1e-8)


def test_the_forest_is_scikit_learns():
    Z, y, _ = problem()
    expected = RandomForestClassifier(20, random_state=np.random.RandomState(0).randint(2**31)).fit(Z, y)
    scores = selectors.RandomForest(3, n_trees=20, random_state=0).fit(Z, y).scores_
    np.testing.assert_allclose(scores, expected.feature_importances_)


@pytest.mark.parametrize(
    ("selector", "pool"), [(selectors.MRMR(6), np.mean), (selectors.MIFS(6), lambda v: sum(v) / 2)]
)
def test_rankings_by_information(selector, pool):
    Z, y, levels = problem()
    gain = [information(gene, y) for gene in levels.T]
    expected = greedy(gain, lambda g, S: gain[g] - pool([information(*levels.T[[g, s]]) for s in S]), 14, 6)
    assert selector.fit(Z, y).selected_.tolist() == expected


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_mrmr_by_correlation(form):
    Z, y, _ = problem(p=60)
    F, r = f_classif(Z, y)[0], np.abs(np.corrcoef(Z.T)).clip(0.001)
    fitted = selectors.MRMR(12, criterion="f_correlation").fit(form(Z + 3), y)
    assert fitted.selected_.tolist() == greedy(F, lambda g, S: F[g] / r[g, S].mean(), 60, 12)


def test_mrmr_takes_the_shortest_best_prefix():
    fitted = selectors.MRMR(random_state=0).fit(*problem(p=60)[:2])
    assert len(fitted.history_) == 50
    assert len(fitted.selected_) == fitted.history_["accuracy"].round(10).argmax() + 1


@given(st.integers(0, 1000), st.integers(2, 4), st.integers(1, 12), st.sampled_from([5, 1100]))
def test_relieff(seed, classes, k, p):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(classes), rng.integers(classes, size=rng.integers(3, 25))]
    X = rng.normal(size=(len(y), p))
    scaled, expected = minmax_scale(X), np.zeros(p)
    for i, own in enumerate(y):
        for label in range(classes):
            gaps = np.abs(scaled[(y == label) & (np.arange(len(y)) != i)] - scaled[i])
            if len(gaps):
                weight = -1 if label == own else np.mean(y == label) / np.mean(y != own)
                expected += weight * gaps[gaps.sum(axis=1).argsort()[:k]].mean(axis=0) / len(y)
    np.testing.assert_allclose(selectors.ReliefF(1, n_neighbors=k).fit(X, y).scores_, expected, atol=1e-6)


def test_fcbf():
    Z, y, levels = problem(p=25)
    relevance, kept = np.array([uncertainty(gene, y) for gene in levels.T]), []
    for gene in np.argsort(-relevance):
        if all(uncertainty(*levels.T[[gene, other]]) < relevance[gene] for other in kept):
            kept.append(gene)
    assert selectors.FCBF().fit(Z, y).selected_.tolist() == kept


@pytest.mark.parametrize("seed", range(3))
def test_cfs_finds_the_best_subset_of_a_few_genes(seed):
    Z, y, levels = problem(p=8, seed=seed)
    relevance = np.array([uncertainty(gene, y) for gene in levels.T])
    overlap = np.array([[uncertainty(a, b) for a in levels.T] for b in levels.T])
    subsets = [list(subset) for size in range(1, 9) for subset in combinations(range(8), size)]
    merits = [relevance[S].sum() / np.sqrt(overlap[np.ix_(S, S)].sum()) for S in subsets]
    fitted = selectors.CFS().fit(Z, y)
    assert sorted(fitted.selected_) == subsets[np.argmax(merits)]
    assert fitted.history_["merit"].iloc[-1] == pytest.approx(max(merits))


@pytest.mark.parametrize("p", [6, 40])
def test_consistency_needs_each_of_its_genes_and_no_other(p):
    Z, y, levels = problem(p=p)

    def n_inconsistent(genes):
        return len(y) - pd.crosstab(np.array([str(row) for row in levels[:, genes]]), y).max(axis=1).sum()

    kept = selectors.Consistency().fit(Z, y).selected_
    assert n_inconsistent(kept) == n_inconsistent(np.arange(p))
    assert all(n_inconsistent(kept[kept != gene]) > n_inconsistent(kept) for gene in kept)


def test_bde_climbs_by_svm_accuracy():
    Z, y, _ = problem(p=30)
    fitted = selectors.BDE(generations=30, random_state=0).fit(Z, y)
    accuracy = fitted.history_["accuracy"]
    assert accuracy.is_monotonic_increasing
    assert accuracy.iloc[-1] > accuracy.iloc[0]
    expected = cross_val_score(SVC(gamma="auto"), fitted.transform(Z), y, cv=splits_of(fitted.folds_)).mean()
    assert accuracy.iloc[-1] == pytest.approx(expected)


@pytest.mark.parametrize("n_varying", [0, 1])
def test_constant_genes_never_come_first(selector, n_varying):
    y = np.arange(20) % 2
    X = np.full((20, 6), 0.1)
    X[:, 6 - n_varying :] = (y + np.linspace(0, 0.5, 20))[:, None]
    chosen = selector.set_params(n_genes=2, random_state=0).fit(X, y).selected_
    assert 1 <= len(set(chosen)) == len(chosen) <= 2
    assert not n_varying or chosen[0] == 5
