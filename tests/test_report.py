import subprocess
import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectKBest

import biofs
from biofs._report._methods import Methods
from biofs._report._parts import Section
from biofs.cli import main


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(text for _, text in self.pieces)
        self.pictures = [attributes["alt"] for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip():
            self.pieces.append((self.tags[-1][0], data.strip()))

    def within(self, tag):
        return [text for own, text in self.pieces if own == tag]


@pytest.fixture
def page(tmp_path):
    def write(adata, **options):
        biofs.report(adata, tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return write


def select(adata, **options):
    biofs.tl.select(adata, **{"n_genes": 3, "n_repeats": 1, "n_jobs": 1} | options)
    return adata


def methods(adata):
    written = Methods(adata)
    written.selection("selected")
    return written.paragraphs[0], " ".join(written.references)


def test_a_whole_report_is_self_contained_and_keeps_names_as_text(array, page):
    hostile = '<script src="//example.invalid">'
    array.var["symbol"] = "<script>"
    array.obs["label"] = array.obs["label"].cat.rename_categories(["control", hostile])
    select(array, rng=12345)
    biofs.tl.permutation_test(array, n_permutations=3, n_jobs=1)
    biofs.tl.compare(array, methods={"<img src=x>": "fisher"}, n_genes=3, n_repeats=1, n_jobs=1)
    biofs.pp.fdr_filter(array, test="bh")
    settings = dict(matplotlib.rcParams.copy())
    found = page(array, title="</title><iframe>")
    assert dict(matplotlib.rcParams.copy()) == settings

    assert found.within("h1") == [f"A panel of 3 genes tells {hostile} from control better than chance"]
    titles = found.within("h2")
    assert titles[:3] == ["The panel", "Held-out performance", "Evidence"]
    assert titles[-4:] == ["Methods compared", "Differential expression", "Methods", "Versions and seed"]
    assert {"ROC curve", "Permutation test", "Heat map", "Held out and apparent", "Volcano plot"} <= set(found.pictures)
    assert "not drawn" not in found.text
    cells = found.within("td")
    assert {"<script>", "<img src=x>", "12345", *biofs.get.genes(array).index} <= set(cells)
    assert cells[cells.index("AUC") + 1] == f"{biofs.get.performance(array).loc['auc', 'held_out']:.2f}"
    assert not {"script", "iframe"} & {tag for tag, _ in found.tags}
    links = [value for _, attributes in found.tags for name, value in attributes.items() if name in ("src", "href")]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert "url(" not in found.text


def test_shuffled_labels_give_no_usable_panel(array, page, monkeypatch):
    monkeypatch.setattr(Section, "draw", lambda *_, **__: False)  # only the words matter, and they are quick
    headlines = []
    for seed in range(20):
        array.obs["label"] = np.random.default_rng(seed).permutation(array.obs["label"])
        biofs.tl.select(array, n_jobs=1)
        headlines += page(array).within("h1")
    # A 95% interval lets a shuffle through now and then.
    assert headlines.count("There is no usable panel in these data") >= 17


def test_confounded_batches_qualify_the_verdict(array, page):
    array.obs["site"] = array.obs["label"].cat.codes
    found = page(select(array, batch_key="site", n_genes=1))
    assert "may tell" in found.within("h1")[0]
    assert "Batch and class are confounded" in found.text


def test_a_result_without_folds_on_sparse_counts(counts, page):
    counts.X = sparse.csr_matrix(counts.X)
    found = page(select(counts, cv=None, key_added="mine"))
    assert found.within("h1") == ["A panel of 3 genes, not validated"]
    assert "Heat map" in found.pictures
    assert "Wilson" not in found.text
    assert "Apparent" not in found.text


def test_a_search_after_the_data_were_cut_or_lost(array, page):
    select(array, method=biofs.selectors.EFBDBA(generations=5))
    found = page(array[:1, biofs.get.genes(array).index[:1]])
    assert {"Course of the search", "Heat map"} <= set(found.pictures)
    assert "Accuracy by panel size" not in found.pictures
    assert "data have changed since the selection" in found.text
    array.X = None
    found = page(array)
    assert "Heat map: not drawn" in found.text
    assert "ROC curve" in found.pictures


def test_snps_alone(page):
    adata = biofs.datasets.simulate_snps(400, 400, 12, model="xor", heritability=0.1)
    biofs.tl.epistasis(adata, n_jobs=1)
    found = page(adata)
    assert found.within("h1")[0].startswith(f"{biofs.get.interactions(adata)['significant'].sum()} significant pair")
    assert found.within("td")[:2] == list(adata.var_names[adata.var["informative"]])
    assert found.pictures == ["The best pair", "Network"]
    assert "scanned exhaustively" in found.text
    assert "Guan" not in found.text


def test_methods_describe_and_cite_only_what_ran(array, counts):
    text, references = methods(select(array, cv=4, n_repeats=2))
    assert "2 repeats of stratified 4-fold" in text
    assert "teacher" in text
    assert not any(
        word in text + references for word in ("Benjamini", "edgeR", "Guyon", "Tukey", "permutation", "depth")
    )

    array.obs["patient"], array.obs["age"] = np.arange(60) // 2, np.arange(60.0) % 7
    text, references = methods(select(array, method="svm_rfe", prefilter="bh", covariates="age", include="gene_7"))
    assert all(word in text for word in ("Welch", "30 subjects", "together with age", "hold gene_7", "logistic"))
    assert all(name in references for name in ("Benjamini", "Guyon", "Wilson"))
    assert "teacher" not in text

    text, _ = methods(select(counts, method=biofs.selectors.EFBDBA(generations=5), cv=None))
    assert all(word in text for word in ("depth", "Tukey", "generations = 5", "support vector", "not validated"))
    assert "SelectKBest(k=3)" in methods(select(counts, method=SelectKBest(k=3), cv=None))[0]


def test_methods_give_the_versions_of_r(counts):
    text, references = methods(select(counts, prefilter="edger", cv=None))
    ran = counts.uns["selected"]["prefilter"]
    assert f"edgeR {ran['edgeR']}" in text
    assert f"R {ran['R']}" in text
    assert "Robinson" in references
    assert "Ritchie" not in references


def test_the_command_reads_a_saved_result_without_pyplot(array, tmp_path):
    select(array, n_genes=1, cv=None).write_h5ad(tmp_path / "result.h5ad")
    code = (
        "import sys, biofs.cli as c; sys.exit(c.main(['report', 'result.h5ad']) or 'matplotlib.pyplot' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    biofs.report(array, tmp_path / "direct.html")
    assert (tmp_path / "report.html").read_bytes() == (tmp_path / "direct.html").read_bytes()


def test_refusals_leave_files_alone(array, tmp_path, capsys):
    path = tmp_path / "report.html"
    path.write_text("earlier")
    with pytest.raises(biofs.BiofsError, match="no result to report"):
        biofs.report(array, path)
    select(select(array, cv=None, key_added="a"), cv=None, key_added="b")
    for key, message in ((None, "several selections"), ("c", "no result under 'c'")):
        with pytest.raises(biofs.BiofsError, match=message):
            biofs.report(array, path, key=key)
    array.write_h5ad(saved := tmp_path / "result.h5ad")
    with pytest.raises(biofs.BiofsError, match=r"End the name in \.html"):
        biofs.report(array, saved, key="a")
    assert main(["report", str(saved), "-o", str(saved)]) == 1
    assert "overwrite the input" in capsys.readouterr().err
    assert path.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_result_from_rds_is_reported_and_changed_labels_are_pointed_out(array, tmp_path):
    biofs.write(biofs.tl.select(array, n_repeats=1, copy=True), tmp_path / "result.rds")
    adata = biofs.read(tmp_path / "result.rds")
    for changed in (False, True):
        biofs.report(adata, tmp_path / "report.html")
        assert ("labels have changed" in (tmp_path / "report.html").read_text()) == changed
        adata.obs["label"] = adata.obs["label"].to_numpy()[::-1]
