"""GEO and MyGene against a loopback server that also misbehaves."""

import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import anndata
import numpy as np
import pandas as pd
import pytest

import biofs
from biofs import BiofsError
from biofs._settings import Settings
from biofs.io import _mygene, _web

SERIES = "/files/series/GSE1nnn/GSE1234/"
MATRIX = SERIES + "matrix/GSE1234_series_matrix.txt.gz"
RECORD = "/web/query/acc.cgi?targ=self&acc={}&form=text&view=full"
COUNTS = "/web/download/?type=rnaseq_counts&acc=GSE1234&format=file&file=GSE1234_raw_counts_GRCh38.p13_NCBI.tsv.gz"
PLATFORM = "^PLATFORM = GPL1\n!platform_table_begin\nID\tSymbol\tGB_ACC\n25\tDDR1\tU48705\n26\t\tNM_005157.2\n"
PLATFORM += "!platform_table_end\n"
SAMPLE = "^SAMPLE = GSM1\n!Sample_platform_id = GPL1\n!sample_table_begin\nID_REF\tVALUE\n25\t3\n!sample_table_end\n"
ABL1 = {"symbol": "ABL1", "entrezgene": "25", "taxid": 9606}
GENES = {
    ("ensembl.gene", "ENSG00000097007"): [ABL1],
    ("ensembl.gene", "ENSG00000000002"): [{"symbol": "NOVEL"}],
    ("entrezgene,retired", "25"): [ABL1],
    ("entrezgene,retired", "12502"): [{"symbol": "Cd3g", "entrezgene": 12502, "taxid": 10090}],
    ("accession,refseq", "NM_005157"): [ABL1],
    ("symbol", "ABL1"): [ABL1],
    ("reporter", "1007_s_at"): [{"symbol": "MIR4640", "entrezgene": 100616237}, {"symbol": "DDR1", "entrezgene": 780}],
}
FAULTS = {
    404: "404",
    429: "429",
    500: "500",
    "html": "web page",
    "cut": "broken",
    "cut unannounced": "broken",
    "empty": "broken",
    "hang up": "broken",
    "silence": "timed out",
}


def matrix(rows="25\t1\t2\n26\t3\t4\n", platform="GPL1"):
    return gzip.compress(
        f"!Series_geo_accession\tGSE1234\n!Sample_geo_accession\tGSM1\tGSM2\n!Sample_platform_id\t{platform}\t{platform}\n"
        "!Sample_characteristics_ch1\tstate: ill\tstate: well\n"
        f"!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\n{rows}!series_matrix_table_end\n".encode()
    )


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        self.answer(self.server.files.get(self.path))

    def do_POST(self):
        form = {k: v[0] for k, v in parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()).items()}
        form["q"] = json.loads(f"[{form['q']}]")
        self.server.seen.append(form)
        rows = [{"query": q, **hit} for q in form["q"] for hit in GENES.get((form["scopes"], q), [{"notfound": True}])]
        self.answer(json.dumps(rows).encode())

    def answer(self, body):
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "silence":
            self.rfile.read()  # until the client gives up
        if fault in ("silence", "hang up"):
            return
        self.send_response(fault if isinstance(fault, int) else 404 if body is None else 200)
        body = {"html": b"<html>Busy</html>", "empty": b""}.get(fault, body or b"")
        if fault != "cut unannounced":
            self.send_header("Content-Length", str(len(body)))
        if fault == 503:
            self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(body[: len(body) * 3 // 4] if str(fault).startswith("cut") else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.seen = {MATRIX: matrix()}, [], []
        url = f"http://127.0.0.1:{server.server_port}"
        addresses = {"geo_url": f"{url}/files/", "geo_web_url": f"{url}/web", "mygene_url": f"{url}/v3"}
        for name, value in (
            addresses | {"cache_dir": tmp_path, "retries": 1, "retry_wait": 0, "offline": False}
        ).items():
            monkeypatch.setattr(biofs.settings, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def annotated(ids, **options):
    return biofs.pp.annotate(anndata.AnnData(var=pd.DataFrame(index=ids)), copy=True, **options)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("service", ["series", "platform", "mygene"])
def test_a_bad_answer_is_explained_and_never_cached(server, tmp_path, monkeypatch, service, fault):
    server.files[RECORD.format("GPL1")] = PLATFORM.encode()
    call = {
        "series": lambda: biofs.read_geo("GSE1234"),
        "platform": lambda: annotated(["25"], platform="GPL1"),
        "mygene": lambda: annotated(["ENSG00000097007"]),
    }[service]
    server.faults = [404] * (service == "platform") + [fault] * 3
    with monkeypatch.context() as patch:
        patch.setattr(biofs.settings, "timeout", 0.1 if fault == "silence" else 30)
        with pytest.raises(BiofsError, match=FAULTS[fault]):
            call()
    assert not list(tmp_path.iterdir())
    server.faults = [404] * (service == "platform") + [fault] * (fault not in (404, "silence"))
    assert call().n_vars == (2 if service == "series" else 1)
    assert not server.faults


def test_retry_after_is_obeyed(server, monkeypatch):
    waits, server.faults = [], [503]
    monkeypatch.setattr(time, "sleep", waits.append)
    biofs.read_geo("GSE1234")
    assert 7 in waits


def test_a_filled_cache_needs_no_server(server):
    server.files[RECORD.format("GPL1")] = PLATFORM.encode()
    for _ in range(2):
        server.seen.clear()
        adata = biofs.read_geo(" gse1234", label="state")
        biofs.pp.annotate(adata)
        assert list(adata.obs["label"]) == ["ill", "well"]
        assert list(adata.var["symbol"]) == ["DDR1", "ABL1"]  # the probe 25 is not the Entrez id 25
    assert not server.seen


def test_a_damaged_cache_is_filled_again(tmp_path):
    (tmp_path / "GSE1234_series_matrix.txt.gz").write_bytes(matrix()[:-9])
    assert biofs.read_geo("GSE1234").X.tolist() == [[1, 3], [2, 4]]


def test_guards_send_nothing(server, monkeypatch):
    for accession in ("GPL96", "GSE1/../x", "GSE"):
        with pytest.raises(BiofsError, match="not the GEO accession"):
            biofs.read_geo(accession)
    monkeypatch.setattr(biofs.settings, "offline", True)
    with pytest.raises(BiofsError, match="offline"):
        biofs.read_geo("GSE1234")
    assert not server.seen


def test_too_large_a_download_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(_web, "MAX_BYTES", 10)
    with pytest.raises(BiofsError, match="past the limit"):
        biofs.read_geo("GSE1234")
    assert not list(tmp_path.iterdir())


def test_several_platforms(server):
    names = {name: f"GSE1234-{name}_series_matrix.txt.gz" for name in ("GPL1", "GPL2")}
    server.files = {f"{SERIES}matrix/{file}": matrix(platform=name) for name, file in names.items()}
    server.files[f"{SERIES}matrix/"] = "".join(f'<a href="{file}">{file}</a>' for file in names.values()).encode()
    for platform in (None, "GPL3"):
        with pytest.raises(BiofsError, match="Choose one of 'GPL1', 'GPL2', as"):
            biofs.read_geo("GSE1234", platform=platform)
    assert biofs.read_geo("GSE1234", platform="GPL2").uns["geo"]["platform"] == "GPL2"


def test_soft_records(server):
    dataset = b"^DATASET = GDS5\n!dataset_table_begin\nID_REF\tGSM1\n25\t3\n!dataset_table_end\n"
    server.files = {
        f"{SERIES}soft/GSE1234_family.soft.gz": gzip.compress((PLATFORM + SAMPLE).encode()),
        "/files/datasets/GDSnnn/GDS5/soft/GDS5.soft.gz": gzip.compress(dataset),
        RECORD.format("GSM1"): SAMPLE.encode(),
    }
    server.faults = ["cut unannounced"]
    for accession in ("GSM1", "GDS5", "GSE1234"):
        adata = biofs.read_geo(accession)
        assert adata.to_df().loc["GSM1", "25"] == 3
    biofs.pp.annotate(adata)  # a family brings its own platform
    assert list(adata.var["symbol"]) == ["DDR1", "ABL1"]


def test_a_sample_cut_before_its_table_is_not_cached(server, tmp_path):
    server.files[RECORD.format("GSM1")] = SAMPLE[:40].encode()
    with pytest.raises(BiofsError, match="cut short"):
        biofs.read_geo("GSM1")
    assert not list(tmp_path.iterdir())


def test_rna_seq_counts(server):
    server.files[MATRIX] = matrix(rows="")
    with pytest.raises(BiofsError, match=r"table is empty.*supplementary"):
        biofs.read_geo("GSE1234")
    server.files[COUNTS] = gzip.compress(b"GeneID\tGSM9\tGSM2\n25\t5\t16777217\n")
    with pytest.warns(UserWarning, match="no counts for 'GSM1'"):
        adata = biofs.read_geo("GSE1234")
    biofs.pp.annotate(adata)
    np.testing.assert_array_equal(adata.X, [[16777217]])
    assert (adata.obs.loc["GSM2", "state"], adata.var.loc["25", "symbol"]) == ("well", "ABL1")


def test_mygene_by_kind_of_id(server):
    ids = ["ENSG00000097007.18", "ENSG00000000002", "ENSG00000000001", "NM_005157", "1007_s_at", 'a","b']
    var = annotated(ids, species="Homo sapiens").var
    assert list(var["symbol"]) == ["ABL1", "NOVEL", "", "ABL1", "DDR1", ""]
    assert list(var["entrez_id"]) == ["25", "", "", "25", "780", ""]
    assert var.loc["1007_s_at", "symbol_status"] == "several genes"
    assert {form["species"] for form in server.seen} == {"human"}
    assert server.seen[-1]["q"] == ["1007_s_at"]
    assert list(annotated(["ABL1"], id_type="symbol", species=9606).var["entrez_id"]) == ["25"]


def test_numbers_must_prove_to_be_entrez_ids():
    adata = annotated(["25", "99999"])
    biofs.pp.annotate(adata)
    assert list(adata.var["symbol"]) == ["ABL1", ""]
    with pytest.raises(BiofsError, match="one species"):
        annotated(["25", "12502"])
    with pytest.raises(BiofsError, match="No gene"):
        annotated([str(row) for row in range(30)])
    assert list(annotated(["25", "12502"], id_type="entrez").var["symbol"]) == ["ABL1", "Cd3g"]


def test_batches_resume_after_a_failure(server, monkeypatch):
    monkeypatch.setattr(_mygene, "BATCH", 2)
    ids = [f"ENSG{number:011}" for number in range(5)]
    server.faults = [None, 500, 500]
    with pytest.raises(BiofsError, match="500"):
        annotated(ids)
    server.seen.clear()
    assert annotated(ids).var["symbol"].iloc[2] == "NOVEL"
    assert [form["q"] for form in server.seen] == [ids[2:4], ids[4:]]


def test_the_platforms_symbols_outlast_a_failure_of_mygene(server):
    server.files["/files/platforms/GPLnnn/GPL1/annot/GPL1.annot.gz"] = gzip.compress(PLATFORM.encode())
    server.faults = [None, 500, 500]
    with pytest.warns(UserWarning, match="MyGene failed"):
        assert list(annotated(["25", "26"], platform="GPL1").var["symbol"]) == ["DDR1", ""]


def test_settings_from_the_environment(monkeypatch):
    for name, value in {"GEO_URL": "http://127.0.0.1:0", "RETRIES": "7", "OFFLINE": "0", "TIMEOUT": "soon"}.items():
        monkeypatch.setenv(f"BIOFS_{name}", value)
    with pytest.warns(UserWarning, match="BIOFS_TIMEOUT"):
        fresh = Settings()
    assert (fresh.geo_url, fresh.retries, fresh.offline, fresh.timeout) == ("http://127.0.0.1:0", 7, False, 30)
