import gzip
import subprocess
import sys

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

import biofs
from biofs import BiofsError
from biofs.io._bioconductor import read_rds

ODD_NAMES = ["=1+1", "NA", "007", 'a"); stop("b', "β-actin", "#N/A"]


@pytest.fixture(scope="module")
def selected():
    rng = np.random.default_rng(0)
    X = rng.poisson(50, (20, 120)).astype(np.float32)
    X[10:, :6] *= 4
    obs = {
        "label": pd.Categorical(["tumour"] * 10 + ["normal"] * 10, ["tumour", "normal"]),
        "age (years)": [np.nan, *range(19)],
        "stage": pd.array([None, *range(19)], dtype="Int32"),
        "smoker": pd.array([None, True] + [False] * 18),
        "note": [None, "NA", *"abcdefghijklmnopqr"],
    }
    var = pd.DataFrame({"symbol": ["SEPT2", "A /// B", "A", *[None] * 117]}, [*ODD_NAMES, *map(str, range(114))])
    adata = anndata.AnnData(X, obs=pd.DataFrame(obs, [f"s-{i}" for i in range(20)]), var=var)
    biofs.tl.select(adata, method="ftest", n_genes=6, n_repeats=1)
    return adata


@pytest.fixture
def adata(selected):
    return selected.copy()


def rscript(code, folder):
    return subprocess.run(
        ["Rscript", "-"], input=code, text=True, cwd=folder, check=True, stdout=subprocess.PIPE
    ).stdout


def cells(table):
    return table.astype(object).where(table.notna(), None).to_dict("split")


def assert_same(back, adata):
    np.testing.assert_array_equal(back.X, adata.X)
    assert cells(back.obs[adata.obs.columns]) == cells(adata.obs)
    assert cells(back.var) == cells(adata.var)
    for read in (biofs.get.genes, biofs.get.performance, biofs.get.predictions, biofs.get.folds):
        assert cells(read(back)) == cells(read(adata))
    assert biofs.get.summary(back) == biofs.get.summary(adata)


@pytest.mark.parametrize("r_class", ["SummarizedExperiment", "ExpressionSet", "DGEList"])
def test_rds_comes_back_the_same(adata, r_class, tmp_path):
    if r_class != "DGEList":
        adata.X[0, 7] = np.nan
        adata.layers["halved"] = adata.X / 2
    biofs.write(adata, tmp_path / "é 'x'.rds", r_class=r_class)
    back = read_rds(tmp_path / "é 'x'.rds")
    assert_same(back, adata)
    if r_class == "DGEList":
        assert list(back.obs["group"].cat.categories) == ["normal", "tumour"]
    else:
        np.testing.assert_array_equal(back.layers["halved"], adata.X / 2)
    back.write_h5ad(tmp_path / "back.h5ad")


def test_plain_r_runs_limma_on_the_export_and_its_own_objects_read(adata, tmp_path):
    adata.X[0, 7] = np.nan
    biofs.write(adata, tmp_path / "result.rds")
    code = """
    suppressMessages({library(SummarizedExperiment); library(limma)})
    se <- readRDS("result.rds")
    stopifnot(validObject(se), is.na(assay(se, "counts")[8, 1]), !is.nan(assay(se)[8, 1]), is.na(se$note[1]))
    top <- topTable(eBayes(lmFit(log2(assay(se)), model.matrix(~ se$label))), coef = 2, number = 6)
    stopifnot(setequal(rownames(top), rownames(se)[rowData(se)$selected]))
    cat(metadata(se)$selected$performance["auc", "held_out"])

    m <- matrix(c(NA, 2:12), 3, dimnames = list(c("a", "b", "c"), paste0("s", 1:4)))
    ranged <- SummarizedExperiment(list(m, m * 2), rowRanges = GRanges("1", IRanges(1:3, 9, names = rownames(m))))
    ranged$day <- as.Date("2020-01-01") + 0:3
    ranged$run <- Rle("x", 4)
    ranged$tags <- CharacterList("p", c("p", "q"), "r", "s")
    ranged$`zip/code` <- NA_character_
    metadata(ranged) <- list(model = lm, by = "me", 3, flags = c(TRUE, NA))
    saveRDS(ranged, "ranged.rds", compress = "xz")
    saveRDS(list(series = ExpressionSet(m, annotation = "GPL96")), "geo.rds")
    saveRDS(edgeR::DGEList(unname(m[-1, ]), group = c("u", "u", "v", "v")), "dge.rds", compress = FALSE)
    saveRDS(m, "matrix.rds")
    """
    assert float(rscript(code, tmp_path)) == pytest.approx(biofs.get.performance(adata).loc["auc", "held_out"])

    ranged = read_rds(tmp_path / "ranged.rds")
    np.testing.assert_array_equal(ranged.X, np.r_[np.nan, 2:13].reshape(4, 3))
    assert list(ranged.obs.loc["s2"].iloc[:3]) == ["2020-01-02", "x", "p, q"]
    assert ranged.uns["by"] == "me"
    ranged.write_h5ad(tmp_path / "ranged.h5ad")
    (tmp_path / "geo.rds.gz").write_bytes(gzip.compress((tmp_path / "geo.rds").read_bytes()))
    assert list(read_rds(tmp_path / "geo.rds.gz").var_names) == ["a", "b", "c"]
    assert list(read_rds(tmp_path / "dge.rds").obs["label"]) == ["u", "u", "v", "v"]
    (tmp_path / "cut.rds").write_bytes((tmp_path / "dge.rds").read_bytes()[:200])
    for name, message in {"matrix.rds": "of class matrix", "cut.rds": "saved whole"}.items():
        with pytest.raises(BiofsError, match=message):
            read_rds(tmp_path / name)


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_sparse_values_and_repeated_names(tmp_path):
    adata = anndata.AnnData(sparse.random(5, 3, 0.5, "csr", random_state=0), var=pd.DataFrame(index=["a", "a", "b"]))
    biofs.write(adata, tmp_path / "a.rds")
    with pytest.raises(BiofsError, match="'a' repeat"):
        biofs.write(adata, tmp_path / "a.rds", r_class="ExpressionSet")
    back = read_rds(tmp_path / "a.rds")
    assert (back.X != adata.X).nnz == 0
    assert list(back.var_names) == ["a", "a", "b"]


def test_in_memory_both_ways(adata, tmp_path):
    """In a process of its own, since starting R changes the environment."""
    biofs.write(adata, tmp_path / "in.h5ad")
    program = """if True:
        import anndata, biofs
        se = biofs.io.to_r(anndata.read_h5ad("in.h5ad"))
        from rpy2 import robjects
        robjects.globalenv["se"] = se
        assert list(robjects.r("dim(se)")) == [120, 20]
        robjects.r("plain <- lapply <- stop")
        biofs.write(biofs.io.from_r(robjects.r("se[, 1:20]")), "out.h5ad")
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert_same(anndata.read_h5ad(tmp_path / "out.h5ad"), adata)


def test_h5ad_has_plain_strings_and_leaves_the_anndata_alone(adata, tmp_path):
    adata.obs["site"] = pd.array(["x", "y"] * 10, dtype="string")
    adata.raw = adata
    adata.obsm["table"] = adata.obs[["note"]]
    dtypes = adata.obs.dtypes.copy()
    biofs.write(adata, tmp_path / "a.h5ad")
    assert adata.obs.dtypes.equals(dtypes)
    encodings = set()
    with h5py.File(tmp_path / "a.h5ad") as file:
        file.visititems(lambda _, item: encodings.add(item.attrs.get("encoding-type")))
    assert "string-array" in encodings
    assert "nullable-string-array" not in encodings
    back = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert_same(back, adata)
    assert back.raw.shape == adata.shape


def test_h5ad_takes_awkward_columns_and_a_failure_keeps_the_old_file(adata, tmp_path):
    adata.obs = adata.obs.assign(**{"a/b": 1, "a_b": 2, "none": None, "mixed": [1, "x"] * 10})
    biofs.write(adata, tmp_path / "a.h5ad")
    adata.uns["code"] = object()
    with pytest.raises(BiofsError, match="code"):
        biofs.write(adata, tmp_path / "a.h5ad")
    obs = anndata.read_h5ad(tmp_path / "a.h5ad").obs
    assert list(obs.iloc[0][["a_b_", "a_b", "mixed"]]) == [1, 2, "1"]
    assert obs["none"].isna().all()


def test_gene_tables_keep_text_as_text(adata, tmp_path):
    genes = biofs.get.genes(adata)
    assert set(genes.index) == set(ODD_NAMES)
    for name in ("g.tsv", "g.XLSX", "g.gmt"):
        biofs.write(adata, tmp_path / name)
    table = pd.read_csv(tmp_path / "g.tsv", sep="\t", index_col=0, keep_default_na=False)
    assert list(table.index) == [f"'{gene}" if gene == "=1+1" else gene for gene in genes.index]
    book = openpyxl.load_workbook(tmp_path / "g.XLSX")
    assert book.sheetnames == ["genes", "performance"]
    assert [(cell.value, cell.data_type) for cell in book["genes"]["A"][1:]] == [(gene, "s") for gene in genes.index]
    name, _, *members = (tmp_path / "g.gmt").read_text(encoding="utf-8").rstrip("\n").split("\t")
    assert (name, sorted(members)) == ("selected", sorted(["SEPT2", "A", "B", *ODD_NAMES[3:]]))


def test_the_genes_of_an_fdr_filter(adata, tmp_path):
    del adata.uns["selected"]
    with pytest.raises(BiofsError, match=r"Run biofs\.tl\.select"):
        biofs.write(adata, tmp_path / "g.tsv")
    biofs.pp.fdr_filter(adata, test="bh", fdr=1e-6)
    biofs.write(adata, tmp_path / "g.tsv")
    table = pd.read_csv(tmp_path / "g.tsv", sep="\t")
    assert len(table) == 6
    assert table["pvals"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.txt", {}, "End its name in"),
        ("absent/a.tsv", {}, "does not exist"),
        ("a.rds", {"r_class": "Seurat"}, "Use one of"),
        ("a.rds", {"r_class": "DGEList", "layer": "logs"}, "raw counts"),
        ("a.h5ad", {"layer": "logs"}, "apply to .rds"),
    ],
)
def test_refusals_write_nothing(adata, name, options, message, tmp_path):
    adata.layers["logs"] = np.log2(adata.X)
    with pytest.raises(BiofsError, match=message):
        biofs.write(adata, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
