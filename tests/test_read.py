import _thread
import gzip
import signal
import threading
import time
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import anndata
import joblib
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

import biofs
from biofs import BiofsError
from biofs.cli import main

SAMPLES = [f"S{i}" for i in range(1, 7)]
CLASSES = ["ill", "well"] * 3
VALUES = np.random.default_rng(0).lognormal(6, 1.5, (8, 6)).round(2)
GENES = pd.DataFrame(VALUES, pd.Index(["a", "NA", "007", "1-Sep", "ID2", "f", "g", "h"], name="gene"), SAMPLES)
SHEET = pd.DataFrame({"sample": SAMPLES, "label": CLASSES, "age": [30, 41, 52, 63, 74, 85]})
CSV = GENES.to_csv(lineterminator="\n")
HEAD, BODY = CSV.split("\n", 1)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="table.txt"):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return name


def read(path, **options):
    """Whatever is read must also survive an .h5ad file."""
    biofs.read(path, **options).write_h5ad("kept.h5ad")
    return anndata.read_h5ad("kept.h5ad")


def assert_is_the_table(adata, samples=SAMPLES):
    np.testing.assert_array_equal(adata.X, VALUES.T)
    assert adata.var_names.tolist() == GENES.index.tolist()
    assert samples is None or adata.obs_names.tolist() == samples


FORMS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "spaces": CSV.replace(",", "   "),
    "decimal comma": CSV.replace(",", ";").replace(".", ","),
    "Windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old Mac": CSV.replace("\n", "\r"),
    "quoted": GENES.to_csv(quoting=1),
    "padded": CSV.replace(",", " , "),
    "titles": f"Study 7,,,,,,\nExported,today\n\n{CSV}\nSource: our lab",
    "comments": "# a remark, with a comma\n" * 60 + CSV.replace(",", "\t"),
    "empty rows and columns": "".join(f",{line},\n,,,\n" for line in CSV.splitlines()),
    "units": f"{HEAD}\n,-,-,-,-,-,-\n{BODY}",
    "total": f"{CSV}Total,1,2,3,4,5,6\n",
    "row numbers": GENES.reset_index().to_csv(),
    "names last": GENES.assign(gene=GENES.index).to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it(form):
    assert_is_the_table(read(saved(FORMS[form], "table.txt.gz")))


def test_a_header_as_r_writes_it():
    assert_is_the_table(read(saved(CSV.removeprefix("gene,")), orientation="samples_in_columns"))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("classes", [CLASSES, ["1", "0"] * 3])
@pytest.mark.parametrize("name", ["Class", "tumour"])
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_classes_inside_in_either_orientation(turned, classes, name, ending, capsys):
    table = GENES.T.assign(**{name: classes}).rename_axis(columns=None)
    table = table.T if turned else table
    (table.to_csv if ending == "csv" else table.to_excel)(f"table.{ending}")
    adata = read(f"table.{ending}", label=None if name == "Class" else name)
    assert_is_the_table(adata)
    assert adata.obs["label"].tolist() == classes
    said = capsys.readouterr().err
    assert f"samples to be in {'columns' if turned else 'rows'}" in said
    assert "taken as linear intensities" in said


def test_classes_in_the_header_beside_annotations():
    table = GENES.set_axis(CLASSES, axis=1).assign(tvalue=0.5, Length=100)
    table.insert(0, "Gene Symbol", ["TP53", ""] * 4)
    adata = read(saved(table.to_csv(sep="\t")))
    assert_is_the_table(adata, None)
    assert adata.obs["label"].tolist() == CLASSES
    assert adata.var["symbol"].tolist() == ["TP53", ""] * 4
    assert adata.var["tvalue"].tolist() == [0.5] * 8


def test_an_unknown_statistic_is_not_a_silent_sample():
    path = saved(GENES.set_axis(CLASSES, axis=1).assign(mine=0.5).to_csv())
    with pytest.raises(BiofsError, match=r"'mine'.*annotations="):
        read(path)
    assert_is_the_table(read(path, annotations="mine"), None)
    with pytest.warns(UserWarning, match="'mine' holds fractions"):
        read(saved(GENES.round().astype(int).assign(mine=0.5).to_csv()))


def log_intensities(n_genes):
    rng = np.random.default_rng(0)
    values = rng.normal(8, 2, (n_genes, 1)) + rng.normal(0, 0.5, (n_genes, 60))
    return pd.DataFrame(values, pd.Index([f"g{i}" for i in range(n_genes)], name="gene")).add_prefix("S")


@pytest.mark.parametrize("n_genes", [40, 3000])
@pytest.mark.parametrize("statistic", ["statistic", "pvalue"])
def test_a_statistic_among_decimals_is_doubted(statistic, n_genes):
    table = log_intensities(n_genes)
    table["xyz"] = getattr(stats.ttest_ind(table.iloc[:, :30], table.iloc[:, 30:], axis=1), statistic)
    with pytest.warns(UserWarning, match="samples, 'xyz' has values of another.*annotations="):
        read(saved(table.to_csv()))
    assert read(saved(table.to_csv()), annotations="xyz").n_obs == 60


def test_a_statistic_within_the_samples_range_is_doubted():
    table = log_intensities(500)
    with pytest.warns(UserWarning, match="samples, 'xyz' has"):
        read(saved(table.assign(xyz=np.random.default_rng(1).normal(8, 2, 500)).to_csv()))


@pytest.mark.filterwarnings("error")
def test_dim_samples_gaps_and_batches_are_not_doubted():
    table = log_intensities(500)
    table["S0"] -= 1
    table.iloc[:300, 1] = table.iloc[:, 2] = table.iloc[7] = np.nan
    assert read(saved(table.to_csv(na_rep="NA"))).n_obs == 60
    table.iloc[:, 35:] += 10
    assert read(saved(table.to_csv(na_rep="NA"))).n_obs == 60


@pytest.mark.parametrize("turned", [False, True])
def test_a_table_of_many_blocks_is_read_exactly_under_any_backend(turned):
    table = log_intensities(6000)
    with joblib.parallel_config(backend="loky"):
        adata = biofs.read(saved((table.T if turned else table).to_csv(), "table.csv.gz"))
    np.testing.assert_array_equal(adata.X, table.T)


def test_a_workbook_mixes_numbers_with_text_that_spells_them():
    book = openpyxl.Workbook()
    for row in [["gene", "a", 2], [7, 0.1, " 2.5 "], [date(2024, 9, 1), "NA", None], ['x\t"y"', 1e-300, 3]]:
        book.active.append(row)
    book.save("table.xlsx")
    adata = read("table.xlsx")
    np.testing.assert_array_equal(adata.X, [[0.1, np.nan, 1e-300], [2.5, np.nan, 3]])
    assert (list(adata.obs_names), list(adata.var_names)) == (["a", "2"], ["7", "2024-09-01", 'x\t"y"'])


def test_ctrl_c_is_heard_while_a_worksheet_loads(monkeypatch):
    heard = threading.Event()

    def load(name, **options):
        assert threading.current_thread() is not threading.main_thread()  # there, compiled code would hear nothing
        _thread.interrupt_main()
        heard.wait(60)

    book = SimpleNamespace(sheet_names=["one"], get_sheet_by_name=load)
    monkeypatch.setattr("biofs.io.tables.workbook.CalamineWorkbook", SimpleNamespace(from_filelike=lambda _: book))
    GENES.to_excel("table.xlsx")
    before, start = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            biofs.read("table.xlsx")
    finally:
        heard.set()
        signal.signal(signal.SIGINT, before)
    assert time.monotonic() - start < 2


def test_an_unnamed_id_is_no_feature():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({1: rng.permutation(9000)[:30], 2: ["M", "B"] * 15, 3: rng.random(30), 4: rng.random(30)})
    adata = read(saved(table.to_csv(index=False)))
    assert adata.obs_names.tolist() == table[1].astype(str).tolist()
    assert adata.var_names.tolist() == ["3", "4"]
    assert adata.obs["label"].tolist() == table[2].tolist()
    headless = saved(table.to_csv(index=False, header=False))
    with pytest.raises(BiofsError, match="header=False"):
        read(headless)
    assert read(headless, header=False).to_df().equals(adata.to_df())


def test_a_first_gene_of_distinct_counts_is_no_id():
    table = pd.DataFrame(np.random.default_rng(0).integers(10**6, size=(30, 8))).add_prefix("g")
    assert read(saved(table.assign(target=[0, 1] * 15).to_csv(index=False))).shape == (30, 8)


def test_genotypes_with_missing_calls():
    adata = read(saved("N0\tP1\tClass\n0\tNA\t1\n2\t1\t0\n1\t0\t1\n1\t2\t0\n"))
    np.testing.assert_array_equal(adata.X, [[0, np.nan], [2, 1], [1, 0], [1, 2]])
    assert adata.obs["label"].tolist() == ["1", "0", "1", "0"]


def test_samples_of_one_name_are_one_subject():
    with pytest.warns(UserWarning, match="repeats the sample names"):
        adata = read(saved("id,x,class\n7,0.5,a\n7,0.6,a\n8,0.1,b\n8,0.2,b\n"))
    assert adata.obs["subject"].to_dict() == {"7": 7, "7#2": 7, "8": 8, "8#2": 8}


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (CSV.removeprefix("gene"), "Nothing tells whether", {"orientation": "samples_in_columns"}),
        (GENES.map("{:,.2f}".format).to_csv(), "thousands", {"decimal": "."}),
        (GENES.map(lambda x: f"{x:_.2f}".translate({46: ",", 95: "."})).to_csv(), "thousands", {"decimal": ","}),
        (GENES.assign(odd=[1, 2, 3, 4, 5, 6, "X", "Y"]).to_csv(), "Line 8 .* 'X'", {"annotations": ["odd"]}),
    ],
)
def test_the_error_names_the_argument_that_settles_it(text, message, remedy):
    with pytest.raises(BiofsError, match=f"{message}.*{next(iter(remedy))}="):
        read(saved(text))
    assert_is_the_table(read(saved(text), **remedy))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEAD, "holds no table"),
        (CSV[:-20], "Line 9 .* fields, but the header has 7"),
        (CSV.replace("ID2", "ID2,x"), "Line 6 .* 8 fields"),
        ("gene\ta\tb\nx\t1,234\t5\ny\t7\t12,000\n", "thousands"),
        ("gene;a;b\nx;1.234;5\ny;7;12.000\n", "thousands"),
        ("gene,a,b\nx,NA,NA\ny,,NA\n", "Every value"),
        ("sample,label\na,ill\nb,well\n", "pass it as obs"),
        ("gene,a,b,class\nx,1.5,2,p\ny,3,4,q\n", "unclear whether"),
        ("PK\x03\x04 and no more", "not a whole Excel workbook"),
        ("#1.2\n3\t2\nName\tDescription\ta\tb\nx\t\t1\t2\n", "declares 3 features"),
        ("@relation r\n@attribute a numeric\n@data\n{0 1}\n", "sparse ARFF"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(BiofsError, match=message):
        read(saved(text))


@pytest.mark.parametrize(
    "sheet",
    [
        SHEET,
        SHEET[::-1].set_index("sample"),
        SHEET.assign(sample=SHEET["sample"].str.lower()).iloc[::-1, ::-1],
        SHEET.assign(sample="/runs/" + SHEET["sample"] + ".bam", day=pd.Timestamp(0), **{"a/b": [1, "x", None] * 2}),
        pd.concat([SHEET, SHEET[:1], pd.DataFrame({"sample": ["other"], "label": ["third"], "age": [1]})]),
    ],
)
@pytest.mark.parametrize("as_file", [False, True])
def test_a_sheet_is_matched_by_name(sheet, as_file):
    obs = saved(sheet.to_csv(sep=";", index=bool(sheet.index.name)), "sheet.csv") if as_file else sheet
    adata = read(saved(GENES.T.rename_axis(columns=None).to_csv()), obs=obs)
    assert_is_the_table(adata)
    assert adata.obs["label"].tolist() == CLASSES
    assert adata.obs["label"].cat.categories.tolist() == ["ill", "well"]
    assert adata.obs["age"].tolist() == SHEET["age"].tolist()


def test_a_sheet_that_fits_badly():
    path = saved(CSV)
    with pytest.warns(UserWarning, match=r"does not list 1 sample \('S1'\)"):
        assert read(path, obs=SHEET[1:]).obs["label"].isna().tolist() == [True] + [False] * 5
    with pytest.warns(UserWarning, match="differ only in spelling"):
        read(path, obs=SHEET.assign(label=["Ill", *CLASSES[1:]]))
    with pytest.raises(BiofsError, match="never matched by position"):
        read(path, obs=SHEET.drop(columns="sample"))
    with pytest.raises(BiofsError, match="disagree for 'S1'"):
        read(path, obs=pd.concat([SHEET, SHEET[:1].assign(label="well")]))
    with pytest.raises(BiofsError, match="in different orders"):
        read(path, obs=pd.DataFrame({"one": SAMPLES, "other": SAMPLES[::-1]}))


def test_the_label_is_not_chosen_among_equals_and_nothing_is_lost():
    path, sex = saved(CSV), ["f"] * 3 + ["m"] * 3
    assert "label" not in read(path, obs=SHEET.rename(columns={"label": "dex"}).assign(sex=sex)).obs
    obs = read(path, obs=SHEET.assign(sex=sex), label="Sex").obs
    assert (obs["label"].tolist(), obs["original_label"].tolist()) == (sex, CLASSES)


def test_a_workbook_of_several_sheets():
    with pd.ExcelWriter("book.xlsx") as book:
        SHEET.to_excel(book, sheet_name="samples", index=False)
        GENES.to_excel(book, sheet_name="values", startrow=2, startcol=1)
    assert read("book.xlsx", obs="book.xlsx").obs["label"].tolist() == CLASSES
    with pd.ExcelWriter("book.xlsx", mode="a") as book:
        np.log(GENES).to_excel(book, sheet_name="logs")
    with pytest.raises(BiofsError, match="worksheet="):
        read("book.xlsx")
    assert_is_the_table(read("book.xlsx", worksheet="values"))


def test_a_far_cell_does_not_fill_the_memory():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("book.xlsx")
    with pytest.raises(BiofsError, match="past the limit"):
        read("book.xlsx")


def test_featurecounts():
    header = "Geneid Chr Start End Strand Length " + " ".join(f"/b/{n}.bam" for n in ("WT_1", "WT_2", "KO_1", "KO_2"))
    text = f"{header}\nx 1 5 9 + 4 10 20 30 40\ny X;X 1;7 3;9 -;- 6 1 2 3 4\n".replace(" ", "\t")
    adata = read(saved(f'# Program:featureCounts v2; Command:"featureCounts" "-a"\n{text}'), label="name_prefix")
    assert adata.X.tolist() == [[10, 1], [20, 2], [30, 3], [40, 4]]
    assert adata.obs["label"].to_dict() == {"WT_1": "WT", "WT_2": "WT", "KO_1": "KO", "KO_2": "KO"}
    assert adata.var["Length"].tolist() == [4, 6]


def test_a_folder_of_htseq_files():
    Path("run").mkdir()
    saved("x\t1\ny\t2\nz\t3\n__no_feature\t9\n", "run/a1.counts.txt")
    saved("y\t5\nz\t6\nx\t4\n__no_feature\t9\n", "run/b1.counts.txt.gz")
    saved("About these files", "run/README.md")
    adata = read("run", obs=saved("file,label\nb1.counts.txt.gz,KO\na1.counts.txt,WT\n", "run/sheet.txt"))
    assert adata.to_df().T.to_dict() == {"a1": {"x": 1, "y": 2, "z": 3}, "b1": {"x": 4, "y": 5, "z": 6}}
    assert adata.obs["label"].tolist() == ["WT", "KO"]
    saved("x\t1\n", "run/sheet.txt")
    with pytest.raises(BiofsError, match="different genes"):
        read("run")


@pytest.mark.parametrize("labels", ["ill well ill well ill well", "0 1 0 1 0 1"])
def test_gct_with_cls(labels):
    table = GENES.copy()
    table.insert(0, "Description", "na")
    saved(f"6 2 1\r\n# ill well\r\n{labels}\r\n", "study.cls")
    adata = read(saved("#1.2\n8\t6\n" + table.to_csv(sep="\t"), "study.gct.gz"))
    assert_is_the_table(adata)
    assert adata.obs["label"].tolist() == CLASSES
    with pytest.raises(BiofsError, match="unclear which"):
        read("study.gct.gz", obs=saved("6 2 1\n# ill well\n1 0 1 0 1 0\n", "other.cls"))


def test_gct_with_metadata():
    text = "#1.3\t\t\t\n1\t3\t1\t1\nid\tsymbol\ta\tb\tc\ncondition\tna\tx, y\tz\tz\np\tTP53\t1\t\t3\n"
    adata = read(saved(text))
    np.testing.assert_array_equal(adata.X.ravel(), [1, np.nan, 3])
    assert (adata.obs["label"].tolist(), adata.var["symbol"].tolist()) == (["x, y", "z", "z"], ["TP53"])


def test_arff():
    attributes = "@attribute 'gene one' REAL\n@ATTRIBUTE snp {0,1,2}\n@attribute sick {0,1}"
    adata = read(saved(f"% about\n@RELATION r\n{attributes}\n@DATA\n1.5,0,'1'\n% remark\n?, 2, 0\n", "study.arff.gz"))
    np.testing.assert_array_equal(adata.X, [[1.5, 0], [np.nan, 2]])
    assert (adata.var_names.tolist(), adata.obs["label"].tolist()) == (["gene one", "snp"], ["1", "0"])


def test_a_sheet_joins_a_gzipped_h5ad():
    anndata.AnnData(GENES.T).write_h5ad("study.h5ad")
    Path("study.h5ad.gz").write_bytes(gzip.compress(Path("study.h5ad").read_bytes()))
    adata = read("study.h5ad.gz", obs=saved(SHEET[::-1].to_csv(index=False)))
    assert_is_the_table(adata)
    assert adata.obs.to_dict("list") == {"label": CLASSES, "age": SHEET["age"].tolist()}
    with pytest.raises(BiofsError, match="no use for orientation"):
        read("study.h5ad", orientation="samples_in_rows")


def test_the_command_line_reads_a_table_a_sheet_and_a_platform(array):
    array.to_df().T.to_csv("values.csv")
    array.obs["label"].rename("State").to_csv("sheet.csv")
    pd.DataFrame({"ID": array.var_names, "Gene Symbol": "X" + array.var_names}).to_csv("gpl.txt", sep="\t", index=False)
    arguments = "select values.csv --obs sheet.csv --label state --platform gpl.txt --method ftest --cv 0 -o out"
    assert main(arguments.split()) == 0
    biofs.tl.select(array, method="ftest", cv=None)
    genes = pd.read_table("out/genes.tsv")
    assert genes["gene"].tolist() == biofs.get.panel(array).genes
    assert genes["symbol"].tolist() == ("X" + genes["gene"]).tolist()


def test_the_command_line_names_its_own_options(capsys):
    assert main(["select", saved(CSV.removeprefix("gene")), "-o", "out"]) == 1
    assert "--orientation 'samples_in_rows'" in capsys.readouterr().err
