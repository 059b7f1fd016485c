"""A Dask cluster on this machine gives the local result exactly."""

import os
import signal

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config

import biofs
from biofs.cli import main

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def study():
    return biofs.datasets.simulate_array(60, 1200, effect=1)


@pytest.mark.parametrize("backend", ["dask", "loky"])
def test_folds_shuffles_comparisons_and_scans(client, study, backend):
    def everything():
        adata = biofs.tl.select(study, n_repeats=1, copy=True)
        biofs.tl.permutation_test(adata, n_permutations=5)
        biofs.tl.compare(adata, methods=["distill"], n_genes=3, n_repeats=1)
        snps = biofs.tl.epistasis(biofs.datasets.simulate_snps(n_snps=600), copy=True)
        null = pd.Series(biofs.get.permutation_test(adata)["null"])
        compared = biofs.get.comparison(adata).drop(columns="seconds")
        return adata.var, biofs.get.predictions(adata), null, compared, biofs.get.interactions(snps)

    local = everything()
    with parallel_config(backend=backend):
        remote = everything()
    assert all(here.equals(there) for here, there in zip(local, remote, strict=True))


def test_the_matrix_is_sent_once(client, study, monkeypatch):
    sent, submit = [], client.submit
    monkeypatch.setattr(client, "submit", lambda f, *args, **kwargs: sent.extend(args) or submit(f, *args, **kwargs))
    with parallel_config(backend="dask", client=client):
        biofs.tl.compare(study, methods=["distill"], n_genes=3, n_repeats=1)
    assert [value.X.shape for value in sent] == [study.shape]


def test_command_line(client, study, tmp_path):
    study.write_h5ad(tmp_path / "study.h5ad")
    command = ["select", str(tmp_path / "study.h5ad"), "--no-report", "--n-repeats", "1", "-o"]
    assert main([*command, str(tmp_path / "local")]) == 0
    assert main([*command, str(tmp_path / "remote"), "--scheduler", client.scheduler.address]) == 0
    assert (tmp_path / "local/panel.json").read_text() == (tmp_path / "remote/panel.json").read_text()


def test_a_worker_that_is_killed_midway_changes_nothing(client, study, tmp_path):
    marker = tmp_path / "killed"

    class KillsItsWorkerOnce(biofs.selectors.Distill):
        def _select(self, X, y, groups, random):
            if len(y) < 60 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super()._select(X, y, groups, random)

    with parallel_config(backend="dask", client=client):
        remote = biofs.tl.select(study, method=KillsItsWorkerOnce(), copy=True)
    assert marker.exists()
    assert biofs.get.predictions(remote).equals(biofs.get.predictions(biofs.tl.select(study, copy=True)))
