"""One fit of each published method on 1,200 x 20,000 simulated counts, against its plain scikit-learn form."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_selection import SelectFdr, mutual_info_classif

import biofs
from benchmarks import plain
from benchmarks.common import Row, arrays, race, seconds
from biofs._matrix import Array
from biofs._parallel import single_blas_thread
from biofs.selectors import METHODS
from biofs.selectors._levels import Levels


def _plain_mrmr(X: Array, y: Array, n_timed: int) -> plain.Estimate:
    """Ranking 50 genes takes 50 passes over all."""
    codes = Levels.of(X[:, :n_timed].copy()).codes
    taken = seconds(partial(mutual_info_classif, codes, y, discrete_features=True), warm_up=False)
    return taken * 50 * X.shape[1] / n_timed, f"{n_timed:,} of {50 * X.shape[1]:,} mutual informations"


def run(data: Path) -> Iterator[Row]:
    X, y = arrays(biofs.datasets.simulate_counts(1200, 20_000, n_informative=150, effect=0.3))
    passed = np.ascontiguousarray(SelectFdr(alpha=0.001).fit_transform(X, y))
    contests = [
        ("mrmr", X, _plain_mrmr, 1000),
        ("iwd", X, plain.iwd, 100),
        ("pfbs_rfs_rfe", X, plain.pfbs, 1),
        ("svm_rfe_po", passed, plain.svm_rfe_po, 100),
        ("ef_bdba", X, plain.ef_bdba, 40),
        ("rffs", X, plain.rffs, 15),
    ]
    with single_blas_thread():
        for name, values, peer, n_timed in contests:
            selector = METHODS[name]().set_params(random_state=0)
            selector.fit(values[:60, :20], y[:60])
            ours = seconds(partial(selector.fit, values, y), warm_up=False)
            theirs, timed = peer(values, y, n_timed)
            yield race(name, "{:,} x {:,}".format(*values.shape), f"scikit-learn; timed {timed}", ours, theirs)
