import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import biofs
import r_bridge
from biofs import BiofsError
from biofs.cli import main
from r_bridge import _install


def echo(value):
    return r_bridge.call("identity", x=value)


@given(st.lists(st.none() | st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1))
def test_text_stays_text(texts):
    texts = [*texts, "NA", '"); stop("run', "`"]
    assert list(echo(np.array(texts, dtype=object))) == texts


def test_tables_and_matrices_come_back_the_same():
    columns = {
        "real": [0.5, np.nan, np.inf],
        "whole": pd.array([1, None, -3], dtype="Int32"),
        "large": np.array([2**31, 0, 1], dtype=np.uint32),
        "truth": pd.array([True, None, False]),
        "a b/é": pd.Categorical(["x", None, "y"], ["y", "x", "z"], ordered=True),
    }
    table = pd.DataFrame(columns, index=pd.Index(["p", "q", "r"], name="gene"))
    pd.testing.assert_frame_equal(echo(table), table.astype({"large": float}))
    assert r_bridge.call("is.nan", x=np.nan) == [False]
    matrix = np.arange(6.0).reshape(2, 3)
    for layout in (matrix, np.asfortranarray(matrix), matrix[:, ::2], matrix[:0], matrix.astype(int), matrix > 2):
        np.testing.assert_array_equal(r_bridge.call("t", x=layout), layout.T)


def test_sparse_stays_sparse():
    matrix = np.arange(6.0).reshape(2, 3)
    np.testing.assert_array_equal(echo(sparse.csr_array(matrix)).toarray(), matrix)


def test_warnings_and_errors():
    with pytest.warns(r_bridge.RWarning, match="NaN"):
        assert np.isnan(r_bridge.call("sqrt", x=-1))
    with pytest.raises(r_bridge.RError, match="non-numeric"):
        r_bridge.call("sqrt", x="a")
    assert r_bridge.call("print", x=7) == 7


def test_a_missing_package_gives_its_command():
    with pytest.raises(r_bridge.RUnavailableError, match=r"package absent is missing.*run: .*install.*absent"):
        r_bridge.call("versions", packages="absent")


def test_the_end_of_r_is_an_error_and_the_next_call_works():
    threading.Timer(0.5, os.kill, [r_bridge.call("Sys.getpid").item(), signal.SIGKILL]).start()
    with pytest.raises(r_bridge.RError, match="ended unexpectedly"):
        r_bridge.call("Sys.sleep", time=60)
    assert echo(1) == 1


def test_threads_may_make_the_first_calls():
    r_bridge.stop()
    before = signal.getsignal(signal.SIGINT), dict(os.environ)
    with ThreadPoolExecutor(3) as threads:
        sums = list(threads.map(lambda n: r_bridge.call("cumsum", x=np.arange(n + 1.0))[-1], range(60)))
    assert sums == [n * (n + 1) / 2 for n in range(60)]
    assert (signal.getsignal(signal.SIGINT), dict(os.environ)) == before


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_r_and_leaves_nothing_behind(n_jobs, tmp_path):
    program = f"""
        import signal, r_bridge
        from biofs._parallel import run_tasks
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def task():
            print(r_bridge.call("Sys.getpid").item(), flush=True)
            r_bridge.call("Sys.sleep", time=600)
        try:
            run_tasks([task] * 2, {n_jobs}, "")
        except KeyboardInterrupt:
            raise SystemExit(130)
    """
    command, environment = [sys.executable, "-c", textwrap.dedent(program)], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        workers = [int(process.stdout.readline()) for _ in range(n_jobs)]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)
    assert not list(tmp_path.iterdir())


@pytest.fixture(params=["R", "rpy2"])
def absent(request, monkeypatch, tmp_path):
    r_bridge.stop()
    if request.param == "R":
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("R_HOME", raising=False)
    else:
        monkeypatch.setitem(sys.modules, "rpy2", None)
    return request.param


def test_without_r_its_steps_give_the_command_and_the_rest_works(absent, array, tmp_path, capsys):
    message = f"{absent} is missing.* run: .*install"
    with pytest.raises(BiofsError, match=message):
        biofs.pp.fdr_filter(array, test="qvalue")
    with pytest.raises(BiofsError, match=message):
        biofs.write(array, tmp_path / "a.rds")
    biofs.pp.fdr_filter(array, test="bh")
    biofs.write(array, tmp_path / "a.h5ad")
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5ad"]
    assert main(["doctor"]) == 1
    assert f"FIX {absent} " in capsys.readouterr().out


def test_doctor_finds_all_in_place(capsys):
    assert main(["doctor"]) == 0
    assert "ok  edgeR" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("r", "rinterface", "remedy"),
    [("4.2.2", "3.6.5", None), ("4.4.3", "3.6.7", "'rpy2-rinterface<3.6.6'"), ("4.5.0", "3.6.7", None)],
)
def test_doctor_knows_which_rpy2_suits(r, rinterface, remedy, monkeypatch):
    monkeypatch.setattr(_install, "r_versions", lambda: {"R": r})
    monkeypatch.setattr(_install, "_rpy2_version", lambda: rinterface)
    found = _install.diagnose()[1].remedy
    assert (found and found.split()[-1]) == remedy
