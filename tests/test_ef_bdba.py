import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import biofs
from biofs._kernels import bdba
from biofs.scoring import splits_of
from biofs.selectors import EFBDBA
from biofs.selectors._ef_bdba.search import size_penalty


@pytest.fixture
def data():
    adata = biofs.datasets.simulate_array(50, 200, n_informative=8, effect=1.2, classes=(3, 2))
    return scale(adata.X.astype(np.float64)), adata.obs["label"].cat.codes.to_numpy()


def test_penalty_stages_are_the_papers():
    stages = [size_penalty(generation, 500) for generation in (1, 99, 100, 299, 300, 399, 400, 500)]
    assert stages == pytest.approx([0.1, 0.1, 0.3, 0.5, 0.7, 0.7, 0, 0])


@pytest.mark.parametrize("options", [{}, {"filter_mode": "paper"}, {"transfer": "reversed"}, {"flip": True}])
def test_reported_accuracy_is_the_svms_and_fitness_never_falls_within_a_stage(data, options):
    X, y = data
    selector = EFBDBA(generations=100, random_state=0, **options).fit(X, y)
    scores = cross_val_score(SVC(gamma="auto"), selector.transform(X), y, cv=splits_of(selector.folds_))
    assert selector.accuracy_ == pytest.approx(scores.mean())
    assert selector.accuracy_ > 0.9
    assert set(selector.selected_) <= set(selector.pool_) <= set(np.argsort(-selector.scores_)[:100])
    for _, stage in selector.history_.groupby(selector.history_["generation"] // 20):
        assert (stage["fitness"].diff().dropna() >= -1e-12).all()


def test_abandoning_losers_early_does_not_change_the_search(data, monkeypatch):
    quick = EFBDBA(generations=80, random_state=1).fit(*data)
    score = biofs.scoring.SubsetScorer.__call__
    monkeypatch.setattr(biofs.scoring.SubsetScorer, "__call__", lambda self, subsets, floors=None: score(self, subsets))
    assert EFBDBA(generations=80, random_state=1).fit(*data).history_.equals(quick.history_)


def test_filter_keeps_one_of_a_redundant_group_and_rescues_one(data):
    X, y = data
    X[:, :6] = 3 * y[:, None] + np.random.default_rng(0).normal(0, 0.2, (50, 6))
    pool = EFBDBA(generations=1, random_state=0).fit(X, y).pool_
    assert np.isin(np.arange(6), pool).sum() == 2
    shuffled = np.random.default_rng(1).permutation(50)
    np.testing.assert_array_equal(EFBDBA(generations=1).fit(X[shuffled], y[shuffled]).pool_, pool)


def test_a_tiny_pool_is_topped_up(data):
    X, y = data
    with pytest.warns(UserWarning, match="topped up"):
        selector = EFBDBA(generations=1).fit(y[:, None] + 0.05 * X, y)
    assert len(selector.pool_) == 10


def test_paper_mode_refuses_three_classes(data):
    with pytest.raises(biofs.BiofsError, match="two classes only"):
        EFBDBA(filter_mode="paper").fit(data[0], np.arange(50) % 3)


def test_evolution_switches_on_only_genes_that_two_donors_have_and_one_lacks():
    population = np.array([[0, 0, 0, 1], [1, 1, 0, 1], [1, 1, 0, 1], [0, 1, 1, 1]], dtype=bool)
    rng, trials = np.random.default_rng(0), np.zeros((6000, 4), dtype=bool)
    for trial in trials:
        bdba.evolution_trial(population, 0, 0.9, 1.0, 0.0, rng, trial)
    np.testing.assert_allclose(trials.mean(axis=0), [np.tanh(0.9) / 3, 0, 0, 0], atol=0.02)
