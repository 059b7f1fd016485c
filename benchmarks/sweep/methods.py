"""One 10-gene fit of each method, as an estimator, through ``tl.select`` and through ``biofs select``."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import biofs
from benchmarks.common import Row
from benchmarks.sweep.studies import counts, zscores_and_classes
from benchmarks.sweep.tasks import Task, Times, Work, command, rows
from biofs.selectors import METHODS

N_GENES = 10
SEARCHES = ("ef_bdba", "iwd", "pfbs_rfs_rfe", "svm_rfe_po", "rffs", "bde")


def method_rows(methods: Iterable[str], folders: Mapping[str, Path]) -> Iterator[Row]:
    return rows("Method: estimator / function / command", {method: _task(method) for method in methods}, folders)


def _task(method: str) -> Task:
    line = f"select @study.h5ad --method {method} --n-genes {N_GENES} --cv 0 --no-report -o @out"
    return Task([partial(_estimator, method), partial(_function, method), command(line)], partial(_peers, method))


def _estimator(method: str, folder: Path) -> Work:
    return partial(METHODS[method](n_genes=N_GENES, random_state=0).fit, *zscores_and_classes(folder))


def _function(method: str, folder: Path) -> Work:
    return partial(biofs.tl.select, counts(folder), method=method, n_genes=N_GENES, cv=None)


def _peers(method: str, folder: Path) -> Times:
    from benchmarks.sweep.selectors import PEERS  # only now, so that their imports add nothing to the peak

    return PEERS[method](*zscores_and_classes(folder), N_GENES) if method in PEERS else {}
