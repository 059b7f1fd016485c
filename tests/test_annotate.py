"""Symbols from platform files, and merging probes. MyGene is in test_geo_web.py."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import biofs
from biofs import BiofsError


@pytest.fixture(autouse=True)
def _no_network(monkeypatch, tmp_path):
    for name in ("geo_url", "geo_web_url", "mygene_url"):
        monkeypatch.setattr(biofs.settings, name, "http://127.0.0.1:0")
    monkeypatch.setattr(biofs.settings, "offline", True)
    monkeypatch.setattr(biofs.settings, "cache_dir", tmp_path)


def named(ids, **var):
    return anndata.AnnData(np.ones((2, len(ids))), var=pd.DataFrame(var, index=list(ids)))


@pytest.fixture
def annotated(tmp_path):
    def annotate(adata, table):
        (tmp_path / "platform.txt").write_text(table)
        return biofs.pp.annotate(adata, tmp_path / "platform.txt", use_mygene=False, copy=True)

    return annotate


LAYOUTS = {
    "affymetrix": "#ID = id\nID\tGene Symbol\tENTREZ_GENE_ID\n"
    "1\tABL1\t25\n2\tMIR4640 /// DDR1\t100616237 /// 780\n3\t\t\n",
    "annot": "^Annotation\n!platform_table_begin\nID\tUniGene symbol\tGene symbol\tGene ID\n"
    "1\tX\tABL1\t25\n2\t\tDDR1///MIR4640\t780///100616237\n3\t\t\t\n!platform_table_end\n",
    "st": "ID\tgene_assignment\n1\tNM_1 // ABL1 // a // 9q // 25 /// NM_2 // ABL1 // a // 9q // 25\n"
    "2\tNR_1 // MIR4640 // m // 6p // 100616237 /// NM_3 // DDR1 // d // 6p // 780\n3\t---\n",
    "illumina": "ID\tILMN_Gene\tEntrez_Gene_ID\tSymbol\n"
    "1\tOLD\t25.0\tABL1\n2\t\t780;100616237\tDDR1;MIR4640\n3\t\t\t\n",
    "agilent": "ID\tSPOT_ID\tCONTROL_TYPE\tGENE\tGENE_SYMBOL\tSPOT_ID\n"
    "1\t\tFALSE\t25\tABL1\t\n2\t\tFALSE\t780|100616237\tDDR1|MIR4640\t\n3\t\tFALSE\t\t\t\n",
    "csv": 'My array\n\n"Symbol","Probe ID","Entrez"\nABL1,1,25\nDDR1,2,780\nMIR4640,2,100616237\n,3,\n,,\n',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_makers_layout(annotated, tmp_path, layout):
    annotated(named("3124"), LAYOUTS[layout]).write_h5ad(tmp_path / "a.h5ad")
    var = anndata.read_h5ad(tmp_path / "a.h5ad").var
    assert list(var["symbol"]) == ["", "ABL1", "DDR1", ""]
    assert list(var["entrez_id"]) == ["", "25", "780", ""]
    assert list(var["symbol_status"]) == ["unknown", "one gene", "several genes", "unknown"]
    assert var.loc["2", "all_symbols"] == "DDR1 /// MIR4640"


def test_clariom(annotated):
    table = "ID\tSPOT_ID\tSPOT_ID\nT\tCoding\tNM_1 // RefSeq // Homo sapiens receptor (odd) 5 (OR4F5), mRNA. // chr1\n"
    assert list(annotated(named("t"), table).var["symbol"]) == ["OR4F5"]


def test_controls_and_dates_are_handled_and_counted(annotated, capsys):
    table = "ID\tSymbol\tCONTROL_TYPE\nAFFX-1\tGAPDH\t\nb\tE1A\tpos\nc\t2-Sep\t\nd\t1-Mar\t\ne\tABL1\t\n"
    adata = annotated(named(["AFFX-1", *"bcde"]), table)
    assert list(adata.var["symbol"]) == ["", "", "SEPTIN2", "", "ABL1"]
    assert "Control probes: 2. Symbols that had become dates (1 restored): 2." in capsys.readouterr().err
    pd.testing.assert_frame_equal(annotated(adata, table).var, adata.var)
    assert list(annotated(named("ab"), "ID\tSymbol\na\tSep-09\nb\tCd3g\n").var["symbol"]) == ["Septin9", "Cd3g"]


def test_ids_sorted_apart_from_their_symbols_are_not_paired(annotated):
    table = "ID\tSymbol\tEntrez\na\tA\t9\nb\tA /// B\t10 /// 9\nc\tC /// D\t11 /// 8\n"
    assert list(annotated(named("abc"), table).var["entrez_id"]) == ["9", "9", ""]


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_own_symbols_stay_where_the_platform_has_none(annotated):
    adata = annotated(named("133", symbol=["OLD", "MINE", None]), LAYOUTS["affymetrix"])
    assert list(adata.var["symbol"]) == ["ABL1", "MINE", ""]


@pytest.mark.parametrize(
    ("table", "message"),
    [(LAYOUTS["st"], "only 0 of the 2 ids"), ("a\tABL1\nb\tDDR1\n", "no header"), ("ID\tSymbol\na\t\n", "No gene")],
)
def test_a_useless_platform_is_refused(annotated, table, message):
    with pytest.raises(BiofsError, match=message):
        annotated(named("ab"), table)


def test_the_panel_shows_symbols(annotated, array):
    array = annotated(array, "ID\tSymbol\n" + "".join(f"{name}\tS{name}\n" for name in array.var_names))
    biofs.tl.select(array, n_genes=3, cv=None)
    genes = biofs.get.genes(array)
    assert list(genes["symbol"]) == [f"S{name}" for name in genes.index]
    assert "selected" not in biofs.pp.collapse(array).uns
    with pytest.raises(BiofsError, match="cut down"):
        biofs.pp.collapse(array[:, array.var["selected"]])


@given(
    st.lists(st.sampled_from(["A", "B", "C", ""]), max_size=8),
    st.sampled_from(["mean", "median", "max", "sum"]),
    st.sampled_from([np.asarray, sparse.csr_matrix, sparse.csc_array]),
    st.booleans(),
)
def test_collapse_equals_numpy_sample_by_sample(symbols, method, container, gap):
    symbols = np.array(["A", "A", *symbols])
    X = np.random.default_rng(0).normal(size=(4, len(symbols)))
    X[0, 0] = np.nan if gap else 0
    merged = biofs.pp.collapse(anndata.AnnData(container(X), var={"symbol": symbols}), method=method).to_df()
    assert set(merged) == set(symbols) - {""}
    for gene in merged:
        np.testing.assert_allclose(merged[gene], getattr(np, f"nan{method}")(X[:, symbols == gene], axis=1))


def test_collapse_keeps_counts_whole_and_drops_ambiguous_probes(annotated, tmp_path):
    adata = annotated(named("abc"), "ID\tSymbol\tEntrez\na\tA\t\nb\tA\t1\nc\tA /// B\t\n")
    adata.X = np.array([[100.0, 51, 7], [0, 20, 9]])
    adata.layers["log"] = adata.X / 8
    merged = biofs.pp.collapse(adata)
    merged.write_h5ad(tmp_path / "a.h5ad")
    assert merged.X.tolist() == [[151], [20]]
    assert merged.layers["log"].tolist() == [[151 / 16], [20 / 16]]
    assert list(merged.var.loc["A"]) == ["A", "1", "a b", 2]
    assert biofs.pp.collapse(adata, keep_ambiguous=True).X.tolist() == [[158], [29]]
    with pytest.raises(BiofsError, match="annotate first"):
        biofs.pp.collapse(named("ab"))
