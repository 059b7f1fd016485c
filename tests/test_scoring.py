import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from biofs.scoring import METRICS, Logistic, Predictions, inner_folds, splits_of
from biofs.scoring._performance import estimates


@given(seed=st.integers(0, 1000), n_classes=st.integers(2, 5), n_genes=st.integers(1, 30))
def test_logistic_equals_scikit_learn(seed, n_classes, n_genes):
    random = np.random.default_rng(seed)
    y = np.arange(40) % (n_classes + 1) % n_classes
    X = random.normal(size=(40, n_genes)) + random.normal(size=(n_classes, n_genes))[y]
    expected = LogisticRegression(C=0.3, class_weight="balanced", tol=1e-10, max_iter=5000).fit(X, y)
    proba = softmax(Logistic().fit(X, y).class_scores(X), axis=1)
    np.testing.assert_allclose(proba, expected.predict_proba(X), atol=1e-4)


@given(seed=st.integers(0, 1000), n_classes=st.integers(2, 4))
def test_metrics_equal_scikit_learn(seed, n_classes):
    random = np.random.default_rng(seed)
    y = np.arange(45) % (n_classes + 1) % n_classes
    predictions = Predictions.collect(
        y, [np.arange(45)], [(np.eye(n_classes)[y] + random.normal(size=(45, n_classes))).round()]
    )
    called, proba = predictions.scores.argmax(axis=1), predictions.proba
    averaged = {"average": "binary" if n_classes == 2 else "macro", "zero_division": 0}
    scored = [1] if n_classes == 2 else range(n_classes)
    expected = {
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "accuracy": metrics.accuracy_score(y, called),
        "auc": metrics.roc_auc_score(y, proba[:, 1] if n_classes == 2 else proba, multi_class="ovr"),
        "f1": metrics.f1_score(y, called, **averaged),
        "precision": metrics.precision_score(y, called, **averaged),
        "recall": metrics.recall_score(y, called, **averaged),
        "specificity": np.mean([metrics.recall_score(y != c, called != c) for c in scored]),
        "mcc": metrics.matthews_corrcoef(y, called),
    }
    assert predictions.metrics(reference=0) == pytest.approx(expected)


def test_interval_is_wilsons_on_subjects_whatever_the_repeats():
    y = np.arange(40) % 2
    scores = np.eye(2)[np.where(np.arange(40) < 32, y, 1 - y)]
    wilson = binomtest(32, 40).proportion_ci(method="wilson")
    once = Predictions.collect(y, [np.arange(40)], [scores])
    repeated = Predictions.collect(y, [np.arange(40)] * 3, [scores] * 3)
    doubled = Predictions.collect(np.tile(y, 2), [np.arange(80)], [np.tile(scores, (2, 1))])
    for predictions in (once, repeated, doubled):
        table = estimates(predictions, np.tile(np.arange(40), 2), reference=0, external=True)
        np.testing.assert_allclose(table[METRICS.index("accuracy")], [0.8, *wilson], atol=1e-6)


def test_a_perfect_score_still_has_an_interval():
    y = np.arange(20) % 2
    table = estimates(Predictions.collect(y, [np.arange(20)], [np.eye(2)[y]]), np.arange(20), 0, external=False)
    np.testing.assert_allclose(table[:, [0, 2]], 1)
    assert (table[:, 1] < 0.95).all()


@given(seed=st.integers(0, 1000), mixed=st.booleans())
def test_folds_keep_subjects_whole_and_every_class_in_training(seed, mixed):
    random = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(12), random.integers(1, 6, 12))
    y = np.array([0] * 7 + [1] * 3 + [2] * 2)[subjects]
    if mixed:
        subjects, y = np.append(subjects, np.arange(12)), np.append(y, np.zeros(12, int))
    splits = splits_of(inner_folds(y, subjects, 5, np.random.RandomState(seed)))
    assert len(splits) == 2
    for train, test in splits:
        assert not set(subjects[train]) & set(subjects[test])
        assert set(y[train]) == {0, 1, 2}
