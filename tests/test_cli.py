import io
import subprocess
import sys

import anndata
import pandas as pd
import pytest

import biofs
from biofs.cli import main


@pytest.fixture(autouse=True)
def study(array, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    array.write_h5ad("study.h5ad")


def test_select_then_predict(array, capsys):
    assert main(["select", "study.h5ad", "--method", "ftest", "--n-genes", "4", "-o", "out"]) == 0
    biofs.tl.select(array, method="ftest", n_genes=4)
    assert "Held-out balanced accuracy" in capsys.readouterr().out
    assert pd.read_table("out/genes.tsv")["gene"].tolist() == biofs.get.panel(array).genes
    assert biofs.get.performance(anndata.read_h5ad("out/result.h5ad")).equals(biofs.get.performance(array))

    assert main(["predict", "out/panel.json", "study.h5ad"]) == 0
    printed = pd.read_table(io.StringIO(capsys.readouterr().out), index_col=0)
    assert printed["predicted"].to_dict() == biofs.get.panel(array).predict(array).to_dict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("select absent.h5ad -o out", "no file absent.h5ad"),
        ("select study.h5ad --label nope -o out", "no label column 'nope'"),
        ("select study.h5ad --n-genes 999 -o out", "--n-genes is 999"),
        ("select study.h5ad -o study.h5ad", "is a file"),
        ("predict study.h5ad study.h5ad", "not a whole biofs panel"),
        ("predict panel.json study.h5ad -o study.h5ad", "overwrite the input"),
    ],
)
def test_an_error_is_one_line(arguments, message, capsys, tmp_path):
    assert main(arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["study.h5ad"]


def test_names_stay_text_in_a_spreadsheet(array):
    array.var_names = [f"=SUM({j})" for j in range(array.n_vars)]
    array.write_h5ad("study.h5ad")
    main(["select", "study.h5ad", "--cv", "0", "-o", "out"])
    assert pd.read_table("out/genes.tsv")["gene"].str.startswith("'=SUM(").all()


def test_import_starts_nothing_heavy():
    code = "import sys, biofs, biofs.cli; print({'rpy2', 'matplotlib', 'numba', 'scanpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_counts_and_a_sheet_become_a_report_and_an_rds(counts, tmp_path):
    counts.to_df().T.astype(int).to_csv("counts.tsv", sep="\t")
    counts.obs.rename(columns={"label": "condition"}).to_csv("samples.tsv", sep="\t")
    command = "select counts.tsv --obs samples.tsv --label condition --groups case=ill control --rds -o out"
    assert main(command.split()) == 0
    assert "tells ill from control" in (tmp_path / "out/report.html").read_text()
    assert biofs.get.panel(biofs.read("out/result.rds")).genes == biofs.Panel.load("out/panel.json").genes
