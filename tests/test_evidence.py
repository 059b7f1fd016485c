import anndata
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest

import biofs
from biofs import BiofsError
from biofs.validation import _probes
from biofs.validation._permutation import shuffled_labels
from biofs.validation._stability import stability


def test_size_curve_equals_selections_of_those_sizes():
    adata = biofs.datasets.simulate_array(60, 200, effect=0.9)
    curve = biofs.get.size_curve(biofs.tl.select(adata, copy=True))
    assert curve.index.tolist() == [1, 2, 3, 5, 7, 10, 15, 20, 30]
    for size in (2, 7):
        biofs.tl.select(adata, n_genes=size)
        expected = biofs.get.performance(adata).loc["balanced_accuracy", ["held_out", "low", "high"]]
        np.testing.assert_allclose(curve.loc[size], expected)


@pytest.mark.parametrize(("n_informative", "effect", "sizes"), [(1, 8, (1, 2)), (40, 0.8, (15, 20, 30))])
def test_the_size_follows_the_signal(n_informative, effect, sizes):
    adata = biofs.datasets.simulate_array(200, 500, n_informative=n_informative, effect=effect)
    assert biofs.tl.select(adata, cv=None, copy=True).var["selected"].sum() in sizes


def test_distill_ignores_the_order_of_the_columns():
    adata = biofs.datasets.simulate_counts(50, 1500, effect=1, classes=3)
    adata.X[:, 750:] = adata.X[:, :750]
    shuffled = adata[:, np.random.default_rng(0).permutation(1500)].copy()
    panels = [biofs.get.panel(biofs.tl.select(data, cv=None, copy=True)).genes for data in (adata, shuffled)]
    assert panels[0] == panels[1]


def test_distill_gives_the_same_genes_from_blocks_of_many_samples(monkeypatch):
    adata = biofs.datasets.simulate_array(300, 80, effect=0.6, classes=3)
    expected = biofs.selectors.Distill(8).fit(adata.X, adata.obs["label"])
    Z = biofs.transforms.Prepare("none").fit_transform(adata.X)

    def whole(X, pool, mean, sd):
        return np.ascontiguousarray(Z[:, pool]) / np.sqrt(300)

    monkeypatch.setattr("biofs.selectors._distill._correlation_root", whole)
    np.testing.assert_allclose(
        biofs.selectors.Distill(8).fit(adata.X, adata.obs["label"]).scores_, expected.scores_, rtol=1e-4
    )


def test_stability_of_equal_random_and_known_panels():
    assert stability([np.arange(5)] * 6, 100) == pytest.approx({"stability": 1, "low": 1, "high": 1, "overlap": 1})
    random = np.random.default_rng(0)
    drawn = [stability([random.permutation(100)[:10] for _ in range(15)], 100)["stability"] for _ in range(50)]
    assert np.mean(drawn) == pytest.approx(0, abs=0.01)
    # For panels of one size it is Kuncheva's index.
    assert stability([np.arange(4), np.arange(1, 5)], 20)["stability"] == pytest.approx((3 - 0.8) / (4 - 0.8))


def test_stability_interval_matches_the_spread_over_repeats():
    random, chances = np.random.default_rng(0), np.r_[np.linspace(0.1, 0.95, 10), np.full(90, 0.02)]
    runs = [stability([np.flatnonzero(random.random(100) < chances) for _ in range(60)], 100) for _ in range(200)]
    claimed = np.mean([run["high"] - run["low"] for run in runs]) / (2 * 1.96)
    assert claimed == pytest.approx(np.std([run["stability"] for run in runs]), rel=0.15)


def test_permutation_test_finds_signal_and_survives_storage(array, tmp_path):
    biofs.tl.select(array, n_genes=3, groups={"ill": ["case"], "well": ["control"]})
    array.write_h5ad(tmp_path / "result.h5ad")
    stored = anndata.read_h5ad(tmp_path / "result.h5ad")
    biofs.tl.permutation_test(stored, n_permutations=19)
    stored.write_h5ad(tmp_path / "result.h5ad")
    test = biofs.get.permutation_test(anndata.read_h5ad(tmp_path / "result.h5ad"))
    assert test["pval"] == 0.05
    assert test["null"].mean() == pytest.approx(0.5, abs=0.06)
    assert biofs.get.random_panels(array).mean() < 0.65
    with pytest.raises(BiofsError, match="have changed"):
        biofs.tl.permutation_test(array[:50].copy())


def test_permutation_test_needs_a_foreign_selector_again(array):
    biofs.tl.select(array, method=SelectKBest(k=3), n_repeats=1)
    with pytest.raises(BiofsError, match="Pass it as method"):
        biofs.tl.permutation_test(array)
    biofs.tl.permutation_test(array, method=SelectKBest(k=3), n_permutations=4)
    assert biofs.get.permutation_test(array)["pval"] == 0.2


@given(seed=st.integers(0, 1000))
def test_shuffles_respect_subjects_and_batches(seed):
    random, subjects = np.random.default_rng(seed), np.repeat(np.arange(30), 2)
    y, batches = random.integers(2, size=60), subjects % 3
    shuffled = shuffled_labels(y, subjects, batches, random)
    before, after = y.reshape(30, 2).sum(axis=1), shuffled.reshape(30, 2).sum(axis=1)
    np.testing.assert_array_equal(before == 1, after == 1)
    np.testing.assert_array_equal(np.bincount(batches, y), np.bincount(batches, shuffled))
    assert (shuffled != y).any()


def test_a_near_copy_is_a_substitute_and_is_named_when_the_gene_is_missing(array):
    true = np.flatnonzero(array.var["informative"])[0]
    array = array[:, ~array.var["informative"] | (np.arange(300) == true)].copy()
    twins = [f"gene_{true}", array.var_names[0]]
    array.X[:, 0] = array[:, twins[0]].X[:, 0] + np.random.default_rng(0).normal(0, 0.002, 60)
    biofs.tl.select(array, n_genes=1, cv=None)
    ((gene, substitute),) = biofs.get.substitutes(array)[["gene", "substitute"]].to_numpy()
    assert {gene, substitute} == set(twins)
    with pytest.raises(BiofsError, match=f"substitutes: '{substitute}'"):
        biofs.get.panel(array).predict(array[:, array.var_names != gene])


@pytest.mark.parametrize(("method", "effect"), [("distill", 1), ("distill", 0), ("svm_rfe", 1)])
def test_probabilities_are_calibrated(method, effect):
    gaps = []
    for seed in range(6):
        adata = biofs.datasets.simulate_array(1100, 200, effect=effect, rng=seed)
        fitted = biofs.tl.select(adata[:100], method=method, n_genes=10, n_repeats=1, copy=True)
        proba = biofs.get.panel(fitted).predict_proba(adata[100:])
        gaps.append(proba.max(axis=1).mean() - (proba.idxmax(axis=1) == adata.obs["label"][100:]).mean())
    assert abs(np.mean(gaps)) < 0.05


def test_noise_is_called_noise_first():
    adata = biofs.tl.select(biofs.datasets.simulate_array(40, 500, n_informative=0, rng=1), copy=True)
    assert biofs.get.summary(adata).startswith("These data do not support a panel")


def test_random_panels_score_the_same_a_part_at_a_time(counts, monkeypatch):
    def random_scores():
        return biofs.tl.select(counts, cv=2, n_repeats=1, copy=True).uns["selected"]["random_panels"]

    whole = random_scores()
    monkeypatch.setattr(_probes, "BLOCK_ROWS", 7)
    np.testing.assert_equal(random_scores(), whole)
