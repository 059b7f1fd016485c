"""GEO's files, read from disk."""

import gzip
import io
import shutil
import signal
import subprocess

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biofs import BiofsError
from biofs.io._platforms import platform_genes
from biofs.io.geo import is_geo_file, read_geo_file
from biofs.io.geo._samples import sample_table

MATRIX = """\
!Series_title\t"A study with a bare\r in its title"
!Series_geo_accession\t"GSE1"
!Series_contact_zip/postal_code\t"1"

!Sample_title\t"one"\t"a 5" cut"\t"three"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"
!Sample_characteristics_ch1\t"state: ill"\t"age: 61"\t"State: ill"
!Sample_characteristics_ch1\t"age: 40"\t"state: well"\t""
!Sample_characteristics_ch1\t"patient: 001"\t"patient: 1"\t"patient: 1"
!Sample_characteristics_ch1\t"CD4/CD8: high"\t"CD4/CD8: NA"\t"title: Dr"
!Sample_label_ch1\t"biotin"\t"biotin"\t"biotin"
!Sample_contact_zip/postal_code\t"1"\t"1"\t"1"
!Sample_platform_id\t"GPL1"\t"GPL1"\t"GPL1"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"
"007"\t1.5\tnull\t3
"NA"\t4\t5\t
7\t-1e2\tNA\t9
!series_matrix_table_end
"""
VALUES = [[1.5, 4, -100], [np.nan, 5, np.nan], [3, np.nan, 9]]


def sample(name, platform, rows=None):
    table = f"!sample_table_begin\nID_REF\tCALL\tVALUE\n{rows}!sample_table_end\n" if rows else ""
    return f"^sample = {name}\n!Sample_title = t{name}\n!Sample_platform_id = {platform}\n{table}"


FAMILY = (
    "^DATABASE = GeoMiame\n^SERIES = GSE2\n!Series_sample_id = GSM3\n^PLATFORM = GPL1\n!platform_table_begin\n"
    'ID\tTitle\tGene Symbol\n007\t5" end\tNA\n7\t\tB\n#8\t\tC\n!platform_table_end\n'
    + sample("GSM1", "GPL1", "7\tP\t2\n007\tP\t1\n#8\tA\t3\n")
    + sample("GSM2", "GPL2", "x\tP\t8\n")
    + sample("GSM3", "GPL1", "007\tP\tnull\n7\tP\t5\n")
)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "record"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        MATRIX,
        gzip.compress(MATRIX.encode(), mtime=0),
        "\ufeff" + MATRIX.replace("\n", "\r\n"),
        MATRIX.replace("study", "\xe9tude").encode("latin-1"),
        MATRIX.replace('"', "").replace("_begin", "_begin\t\t\t").replace("_end", "_end\t\t\t\n\t\t\t"),
    ],
    ids=["plain", "gzip", "windows", "latin-1", "spreadsheet"],
)
def test_series_matrix(saved, tmp_path, content):
    assert is_geo_file(saved(content))
    read_geo_file(saved(content)).write_h5ad(tmp_path / "a.h5ad")
    adata = anndata.read_h5ad(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(adata.X, VALUES)
    assert list(adata.var_names) == ["007", "NA", "7"]
    assert set(adata.obs) == {"title", "state", "age", "patient", "CD4_CD8", "title_characteristic"}
    assert list(adata.obs["state"]) == ["ill", "well", "ill"]
    assert list(adata.obs["patient"]) == ["001", "1", "1"]
    assert list(adata.obs["CD4_CD8"].isna()) == [False, True, True]
    np.testing.assert_array_equal(adata.obs["age"], [40, 61, np.nan])
    assert adata.uns["geo"]["platform"] == "GPL1"


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_series_matrix_equals_geoquery(saved, tmp_path):
    path = saved(MATRIX.replace("\r", "").replace('5" ', "").replace('"NA"', '"b"').replace('"007"', '"a"'))
    script = """
    if (!requireNamespace("GEOquery", quietly = TRUE)) quit(status = 3)
    files <- commandArgs(TRUE)
    write.csv(Biobase::exprs(GEOquery::getGEO(filename = files[1], getGPL = FALSE)), files[2])
    """
    if subprocess.run(["Rscript", "-", path, tmp_path / "r.csv"], input=script, text=True).returncode == 3:
        pytest.skip("needs GEOquery")
    theirs = pd.read_csv(tmp_path / "r.csv", index_col=0)
    np.testing.assert_array_equal(read_geo_file(path).to_df().loc[theirs.columns, theirs.index], theirs.T)


@given(st.lists(st.permutations(["sex", "stage", "site"]), min_size=1, max_size=5))
def test_characteristics_go_by_key(orders):
    samples = {f"s{i}": {"characteristics_ch1": [f"{k}: {k}{i}" for k in keys]} for i, keys in enumerate(orders)}
    assert sample_table(samples).to_dict("list") == {k: [f"{k}{i}" for i in range(len(orders))] for k in orders[0]}


def test_odd_characteristics():
    lines = ["age: 45; sex: M", "drug: a", "drug: b", "diluted 1:2", "time:2h", "note: x; y"]
    row = sample_table({"s": {"characteristics_ch1": lines, "characteristics_ch2": ["sex: F"]}}).iloc[0].to_dict()
    expected = {"age": 45, "sex": "M", "drug": "a; b", "time": "2h", "note": "x; y", "sex_ch2": "F"}
    assert row == expected | {"characteristics_1": "diluted 1:2"}


def test_family_matches_probes_by_name_within_a_platform(saved, tmp_path):
    adata = read_geo_file(saved(FAMILY), platform="gpl1")
    adata.write_h5ad(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(adata.X, [[1, 2, 3], [np.nan, 5, np.nan]])
    assert list(adata.obs_names) == ["GSM1", "GSM3"]
    assert adata.var["symbol"].to_dict() == {"007": "NA", "7": "B", "#8": "C"}
    assert read_geo_file(saved(FAMILY), platform="GPL2").to_df().to_dict() == {"x": {"GSM2": 8}}


def test_a_sample_without_a_table_is_kept_and_named(saved):
    with pytest.warns(UserWarning, match="no values for 1 sample: 'GSM4'"):
        assert read_geo_file(saved(FAMILY + sample("GSM4", "GPL2")), platform="GPL2").shape == (2, 1)


def test_dataset(saved):
    subsets = [("disease state", "RCC", "GSM2"), ("disease state", "normal", "GSM1"), ("individual", "01", "GSM1,GSM2")]
    text = "^DATASET = GDS1\n!dataset_platform = GPL1\n"
    for kind, name, members in subsets:
        text += f"^SUBSET = s\n!subset_description = {name}\n!subset_sample_id = {members}\n!subset_type = {kind}\n"
    text += "^DATASET = GDS1\n#GSM1 = Value for GSM1: N1; src: kidney\n!dataset_table_begin\n"
    adata = read_geo_file(saved(text + "ID_REF\tIDENTIFIER\tGSM1\tGSM2\np\tNA\t1\t2\n!dataset_table_end\n"))
    np.testing.assert_array_equal(adata.X, [[1], [2]])
    assert list(adata.obs.loc["GSM1"]) == ["N1", "kidney", "normal", "01"]
    assert adata.obs.loc["GSM2", "disease state"] == "RCC"
    assert (adata.var.loc["p", "identifier"], adata.uns["geo"]["platform"]) == ("NA", "GPL1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FAMILY, "several platforms. Choose one of 'GPL1', 'GPL2'"),
        (FAMILY[:-20], "cut short"),
        (FAMILY.partition("^sample = GSM3")[0], "lacks 'GSM3'"),
        (FAMILY.replace("VALUE", "SIGNAL"), "no column VALUE"),
        ("^PLATFORM = GPL1\n!platform_table_begin\nID\tSymbol\na\tB\n!platform_table_end\n", "pp.annotate"),
        (MATRIX[:-27], "cut short"),
        (MATRIX[:100], "cut short"),
        (gzip.compress(MATRIX.encode(), mtime=0)[:-30], "cut short"),
        (MATRIX.replace("1.5", "1,5"), "damaged.*1,5"),
        (MATRIX.replace("\t9\n", "\t9\t10\n"), "damaged.*more fields"),
        (MATRIX.partition('"ID_REF"')[0], "cut short"),
        (MATRIX.partition('"007"')[0] + "!series_matrix_table_end\n", "3 samples.*empty.*supplementary"),
        ("<html>", "not a GEO record"),
        ("", "not a GEO record"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "gzip",
)
def test_unusable_files_name_the_cause(saved, content, message):
    with pytest.raises(BiofsError, match=message):
        read_geo_file(saved(content))


def test_ctrl_c_is_not_taken_for_damage(monkeypatch):
    class Interrupted(io.BytesIO):
        def read1(self, size=-1):
            signal.default_int_handler(signal.SIGINT, None)

        read = read1

    monkeypatch.setattr(io, "BytesIO", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        platform_genes(b"ID\tGene Symbol\na\tB\n", "file")


def test_a_long_sample_table_equals_pythons_numbers(saved):
    values = np.random.default_rng(0).lognormal(5, 2, 20_000).tolist()
    rows = "".join(f"p{i}\t{'P!' if i % 7_000 == 0 else 'A'}\t{value!r}\n" for i, value in enumerate(values))
    content = "^SERIES = GSE1\n" + sample("GSM1", "GPL1", rows) + sample("GSM2", "GPL1", rows)
    for pack in (bytes, gzip.compress):
        np.testing.assert_array_equal(read_geo_file(saved(pack(content.encode()))).X, [values, values])


def test_a_table_is_no_geo_file(saved):
    assert not is_geo_file(saved("ID_REF\tGSM1\na\t1\n"))
