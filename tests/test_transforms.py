import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_selection import f_classif
from sklearn.impute import KNNImputer
from sklearn.utils.estimator_checks import check_estimator

import biofs
from biofs._matrix import Moments, column_quantiles
from biofs.transforms import Normalisation, Prepare, detect_scale, prepare
from biofs.transforms._clean import blank_outliers, fill_by_neighbours

RANDOM = np.random.default_rng(0)
LOGS = biofs.datasets.simulate_array(30, 1500).X
COUNTS = biofs.datasets.simulate_counts(30, 1500).X
CELLS = RANDOM.poisson(RANDOM.lognormal(-2.5, 1, 1500), (30, 1500))
SCALES = {
    "log2 intensities": (LOGS, "log"),
    "log ratios": (LOGS - LOGS.mean(axis=0), "log"),
    "log1p of cells": (np.log1p(CELLS), "log"),
    "intensities": (2**LOGS, "linear"),
    "whole intensities with negatives": ((2**LOGS - 60).round(), "linear"),
    "whole intensities clipped at 10": ((2**LOGS / 8).round().clip(10), "linear"),
    "unlogged ratios": (2 ** (2 * (LOGS - LOGS.mean(axis=0))), "linear"),
    "counts": (COUNTS, "counts"),
    "counts of well-expressed genes": (COUNTS[:, COUNTS.min(axis=0) > 5], "counts"),
    "estimated counts": (COUNTS * np.where(np.arange(1500) % 4, 1, 0.937), "counts"),
    "counts per million": (1e6 * COUNTS / COUNTS.sum(axis=1, keepdims=True), "linear"),
    "sparse cells": (CELLS, "counts"),
    "genotypes": (RANDOM.binomial(2, 0.2, (30, 1500)), "none"),
    "scores and an age": (np.column_stack([RANDOM.integers(4, size=(30, 20)), RANDOM.integers(80, size=30)]), "none"),
}


@pytest.mark.parametrize("container", [np.ascontiguousarray, sparse.csr_array])
@pytest.mark.parametrize("name", SCALES)
def test_scale_is_detected(name, container):
    X, expected = SCALES[name]
    X = X.astype(np.float64)
    X[0, 0] = np.nan
    assert detect_scale(container(X)) == expected


@given(seed=st.integers(0, 1000), dtype=st.sampled_from([np.float32, np.float64]), make_sparse=st.booleans())
def test_f_statistic_equals_scikit_learn(seed, dtype, make_sparse):
    random, y = np.random.default_rng(seed), np.arange(25) % 3
    X = (random.normal(size=(25, 12)) * (random.random((25, 12)) < 0.6)).astype(dtype)
    X[:, 0] = 0.1
    scores = Moments.of(sparse.csr_array(X) if make_sparse else X, y).f_statistic
    np.testing.assert_allclose(scores, [0, *f_classif(X[:, 1:].astype(np.float64), y)[0]], rtol=1e-8, atol=1e-10)


@given(seed=st.integers(0, 1000))
def test_cleaning_equals_numpy_and_knn_imputer(seed):
    random = np.random.default_rng(seed)
    X = random.standard_t(3, (25, 30))
    X[random.random(X.shape) < 0.05] = np.nan
    first, third = np.nanquantile(X, [0.25, 0.75], axis=0)
    np.testing.assert_allclose(column_quantiles(X, [0.25, 0.75]), [first, third])
    expected = np.where(np.abs(X - (first + third) / 2) > 2 * (third - first), np.nan, X)
    X = blank_outliers(X)
    np.testing.assert_array_equal(X, expected)
    np.testing.assert_allclose(fill_by_neighbours(X), KNNImputer(n_neighbors=3).fit_transform(X))
    np.testing.assert_allclose(fill_by_neighbours(sparse.csr_array(X)).toarray(), fill_by_neighbours(X))


@pytest.mark.parametrize("name", SCALES)
def test_frozen_preparation_reproduces_training_values(name):
    X = np.ascontiguousarray(SCALES[name][0], dtype=np.float64)
    X[np.random.default_rng(1).random(X.shape) < 0.03] = np.nan
    columns, expected = np.arange(20), prepare(X).Z[:, :20]
    for matrix in (X, sparse.csr_array(X)):
        prepared = prepare(matrix)
        np.testing.assert_allclose(prepared.zscores(columns), expected, atol=1e-8)
        np.testing.assert_allclose(
            prepared.freeze(columns).apply(matrix, columns, prepared.anchors), expected, atol=1e-8
        )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_uneven_arrays_are_normalised_unless_brightness_is_the_signal(container):
    y, brightness = np.arange(30) % 2, np.random.default_rng(0).normal(0, 0.6, (30, 1))
    uneven = 2 ** (LOGS + brightness)
    uneven[:, 0] = 50
    prepared, columns = prepare(container(uneven), "linear", y), np.arange(1, 200)
    assert not prepared.varying[0]
    assert np.corrcoef(prepared.zscores(columns).ravel(), prepare(2**LOGS).zscores(columns).ravel())[0, 1] > 0.98
    np.testing.assert_allclose(prepared.apply(container(uneven), columns), prepared.zscores(columns), atol=1e-8)
    for X in (2**LOGS, uneven * 4.0 ** y[:, None]):
        assert not prepare(container(X), "linear", y).normalisation.corrects_all


def test_depth_is_not_fooled_by_a_few_huge_genes():
    X = COUNTS.astype(np.float64)
    normalisation, anchors = Normalisation.learn(X, "counts")
    deeper = 4 * X
    deeper[:, :15] *= 1000
    gained = normalisation.levels(deeper, anchors) - normalisation.levels(X, anchors)
    np.testing.assert_allclose(gained, 2, atol=0.05)


def test_prepare_passes_the_estimator_checks():
    check_estimator(Prepare(), on_skip=None)
