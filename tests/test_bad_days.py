"""Interruptions, full disks, read-only folders, threads and oversized input."""

import gzip
import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import sklearn

import biofs
from biofs import BiofsError
from biofs._interrupts import interruptible, new_flag
from biofs._matrix import Moments


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], text=True, capture_output=True, **options)


def test_ctrl_c_stops_every_fold_and_changes_nothing(array):
    started, stopped = [], []

    class Endless(biofs.selectors.EFBDBA):
        def _select(self, *arguments):
            started.append(self)
            if len(started) == 2:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            try:
                return super()._select(*arguments)
            except CancelledError:
                stopped.append(self)
                raise

    before = array.copy()
    with pytest.raises(KeyboardInterrupt):
        biofs.tl.select(array, method=Endless(generations=10**9), n_jobs=2)
    for _ in range(600):
        if len(stopped) == len(started):
            break
        time.sleep(0.1)
    assert len(stopped) == len(started) == 2
    assert array.var.equals(before.var)
    assert array.obs.equals(before.obs)
    assert not array.uns


def test_every_search_can_be_stopped(selector, array):
    stop = new_flag()

    def fit():
        stop[0] = True
        return selector.fit(array.X, array.obs["label"])

    with ThreadPoolExecutor(1) as thread:
        error = thread.submit(interruptible, fit, stop).exception()
    assert isinstance(error, CancelledError) or selector.folds_ is None, "only a filter without folds may run on"


def test_ctrl_c_is_heard_while_an_estimator_is_inside_a_long_call():
    release = threading.Event()

    class Deaf(biofs.selectors.FTest):
        def _rank(self, *arguments):
            assert threading.current_thread() is not threading.main_thread()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            release.wait()

    adata = biofs.datasets.simulate_array(300, 20)
    with pytest.raises(KeyboardInterrupt):
        Deaf(2).fit(adata.X, adata.obs["label"])
    release.set()


@pytest.mark.parametrize("kind", [biofs.selectors.FTest, biofs.transforms.FDRFilter, biofs.transforms.Prepare])
def test_a_refit_that_is_cut_short_leaves_the_old_fit(kind, array, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    table, y = array.to_df(), array.obs["label"]
    fitted = kind(**({"min_genes": 1} if kind is biofs.transforms.FDRFilter else {})).fit(table, y)
    expected = fitted.transform(table)
    monkeypatch.setattr(Moments, "of", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fitted.fit(table.iloc[:, ::-1], y)
    np.testing.assert_array_equal(fitted.transform(table), expected)


def test_scikit_learns_settings_follow_the_work_to_its_thread():
    with sklearn.config_context(working_memory=7):
        assert interruptible(sklearn.get_config)["working_memory"] == 7


@pytest.mark.parametrize("method", ["svm_rfe", "svm_rfe_po", "ef_bdba", "iwd", "relieff", "bde"])
def test_too_many_samples_are_refused_before_any_fold_is_fitted(method, monkeypatch):
    adata, selector = biofs.datasets.simulate_counts(6000, 30), biofs.selectors.METHODS[method]()
    monkeypatch.setattr(Moments, "of", None)
    message = f"{type(selector).__name__} .* at most 5,000, but there are 6,000.*'distill'"
    with pytest.raises(BiofsError, match=message):
        biofs.tl.select(adata, method=method)
    with pytest.raises(BiofsError, match=message):
        selector.fit(adata.X, adata.obs["label"])


WRITE = """
import os, resource, signal, sys, biofs, anndata
adata = anndata.read_h5ad(sys.argv[1])
panel = biofs.get.panel(adata)
if sys.argv[3] == "full":
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
else:
    os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
panel.save(sys.argv[2]) if sys.argv[2].endswith("json") else biofs.write(adata, sys.argv[2])
"""


@pytest.mark.parametrize(("name", "mishap"), [("old.h5ad", "full"), ("old.h5ad", "kill"), ("old.json", "full")])
def test_a_failed_write_leaves_the_old_file_whole(array, tmp_path, name, mishap):
    biofs.tl.select(array, cv=None)
    array.write_h5ad(tmp_path / "result.h5ad")
    (tmp_path / name).write_text("the old content")
    run = python(WRITE, tmp_path / "result.h5ad", tmp_path / name, mishap)
    assert run.returncode == -signal.SIGKILL if mishap == "kill" else "File too large" in run.stderr
    assert (tmp_path / name).read_text() == "the old content"


READ_ONLY = """
import errno, os, tempfile
def refuse(*arguments, **options):
    raise OSError(errno.EROFS, "Read-only file system")
os.makedirs = tempfile.TemporaryFile = refuse  # root ignores permissions, so the refusal is staged
import biofs
from biofs._kernels import moments
adata = biofs.tl.select(biofs.datasets.simulate_array(30, 50), method="ftest", n_genes=2, cv=None, copy=True)
print(moments.finish.stats.cache_path)
"""


def test_no_writable_folder_is_needed():
    run = python(READ_ONLY, check=True)
    assert "Panel of 2 genes" in run.stdout
    assert run.stdout.endswith("None\n")


def test_calls_from_several_threads():
    studies = [biofs.datasets.simulate_array(40, 1200, rng=seed) for seed in range(4)]
    select = partial(biofs.tl.select, prefilter="qvalue", n_repeats=1, copy=True)
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(select, studies))
    for study, result in zip(studies, together, strict=True):
        assert result.uns["selected"]["panel"] == select(study).uns["selected"]["panel"]


def refused_under_a_memory_cap(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)

    code = "import sys, biofs.cli; sys.exit(biofs.cli.main())"
    run = python(code, *arguments, preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert run.returncode == 1
    (message,) = run.stderr.splitlines()
    assert "memory" not in message.lower()
    return message


def test_a_gzip_that_expands_without_end_is_refused(tmp_path):
    (tmp_path / "endless.tsv.gz").write_bytes(gzip.compress(b"gene\t1\t2\n" * 2_000_000) * 500)
    assert "limit" in refused_under_a_memory_cap("select", tmp_path / "endless.tsv.gz", "-o", tmp_path / "out")


def test_a_panel_of_absurd_size_is_refused(array, tmp_path):
    stored = json.loads(biofs.get.panel(biofs.tl.select(array, method="svm_rfe", cv=None, copy=True)).to_json())
    (tmp_path / "wide.json").write_text(json.dumps(stored | {"classes": ["control", *range(10**6)]}))
    with (tmp_path / "long.json").open("wb") as file:
        file.truncate(10**10)
    for name in ("wide.json", "long.json"):
        assert "not a whole biofs panel" in refused_under_a_memory_cap("predict", tmp_path / name, "example:leukemia")
