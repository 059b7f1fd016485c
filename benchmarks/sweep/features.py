"""Validation, ``predict``, the report, the readers and the writers, as functions and as commands."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed

import biofs
from benchmarks.readers import seconds_in_r, text_peers, workbook_peers
from benchmarks.sweep.studies import FEW_SAMPLES, counts
from benchmarks.sweep.tasks import Task, Times, Work, command, timed, times


def _select(folder: Path) -> Work:
    return partial(biofs.tl.select, counts(folder))


def _predict(folder: Path) -> Work:
    return partial(biofs.Panel.load(folder / "panel.json").predict, counts(folder))


def _panel_file(folder: Path) -> Work:
    return lambda: biofs.Panel.load(folder / "panel.json").save(folder / "out.json")


def _read(name: str, folder: Path) -> Work:
    return partial(biofs.read, folder / name)


def _write(name: str, folder: Path) -> Work:
    return partial(
        biofs.report if name.endswith(".html") else biofs.write, counts(folder, "result.h5ad"), folder / name
    )


def _reader(name: str, peers: Callable[[Path], Times]) -> Task:
    """No command only reads, and ``predict`` does the least besides."""
    return Task([partial(_read, name), command(f"predict @panel.json @{name} -o @calls.tsv")], peers, needs=name)


def _text(name: str, folder: Path) -> Times:
    return times(text_peers(folder / name))


def _as_tsv(folder: Path) -> Times:
    return {f"{peer} of the .tsv": taken for peer, taken in _text("study.tsv", folder).items()}


def _workbook(folder: Path) -> Times:
    return times(workbook_peers(folder / "study.xlsx"))


def _htseq(folder: Path) -> Times:
    import polars

    files = sorted((folder / "htseq").iterdir())
    read = partial(polars.read_csv, separator="\t", has_header=False)
    return times({"`polars.read_csv`": lambda: np.array([read(file)[:, 1].to_numpy() for file in files], np.float64)})


def _soft(folder: Path) -> Times:
    import GEOparse

    taken = timed(lambda: GEOparse.get_GEO(filepath=str(folder / "few.soft"), geotype="GSE", silent=True))
    scale = max(len(pd.read_table(folder / "sheet.tsv")) / FEW_SAMPLES, 1)
    return {f"GEOparse, timed on {FEW_SAMPLES} samples": taken * scale}


def _plink(folder: Path) -> Times:
    def read() -> object:
        with open_bed(folder / "study.bed") as bed:
            return bed.read(dtype="int8"), bed.properties

    return times({"bed-reader": read})


def _vcf(folder: Path) -> Times:
    from cyvcf2 import VCF

    def read() -> object:
        with closing(VCF(str(folder / "study.vcf"), gts012=True)) as vcf:
            return np.array([record.gt_types.astype(np.int8) for record in vcf])

    return times({"cyvcf2": read})


def _read_h5ad(folder: Path) -> Times:
    return times({"anndata": partial(counts, folder)})


def _write_h5ad(folder: Path) -> Times:
    return times({"anndata": partial(counts(folder, "result.h5ad").write_h5ad, folder / "out.h5ad")})


def _in_r(function: str, name: str, folder: Path) -> Times:
    return {f"`{function}`, within R": seconds_in_r(function, folder / name)}


def _gene_table(method: str, name: str, folder: Path) -> Times:
    genes = biofs.get.genes(counts(folder, "result.h5ad"))
    return times({f"`DataFrame.{method}`": partial(getattr(genes, method), folder / name)})


_SELECT_TO_R = command("select @study.h5ad --cv 0 --no-report --rds -o @out")
FEATURES = {
    "`select`, default, 15 folds": Task([_select, command("select @study.tsv --obs @sheet.tsv -o @out")]),
    "`predict`": Task([_predict, command("predict @panel.json @study.h5ad -o @calls.tsv")]),
    "`report`": Task([partial(_write, "out.html"), command("report @result.h5ad -o @out.html")]),
    "`read` .tsv": _reader("study.tsv", partial(_text, "study.tsv")),
    "`read` .tsv.gz": _reader("study.tsv.gz", partial(_text, "study.tsv.gz")),
    "`read` .xlsx": _reader("study.xlsx", _workbook),
    "`read` .gct": _reader("study.gct", _as_tsv),
    "`read` .arff": _reader("study.arff", _as_tsv),
    "`read` htseq-count files": _reader("htseq", _htseq),
    "`read` series matrix": _reader("series_matrix.txt", _as_tsv),
    "`read` family SOFT": _reader("family.soft", _soft),
    "`read` .h5ad": _reader("study.h5ad", _read_h5ad),
    "`read` .rds": _reader("study.rds", partial(_in_r, "readRDS", "study.rds")),
    "`read` PLINK": Task([partial(_read, "study.bed")], _plink),
    "`read` .vcf": Task([partial(_read, "study.vcf")], _vcf),
    "`write` .h5ad": Task([partial(_write, "out.h5ad")], _write_h5ad),
    "`write` .rds": Task([partial(_write, "out.rds"), _SELECT_TO_R], partial(_in_r, "saveRDS", "out.rds")),
    "`write` .tsv": Task([partial(_write, "out.tsv")], partial(_gene_table, "to_csv", "out.csv")),
    "`write` .xlsx": Task([partial(_write, "out.xlsx")], partial(_gene_table, "to_excel", "out.xlsx")),
    "`write` .gmt": Task([partial(_write, "out.gmt")]),
    "`Panel.load` and `save`": Task([_panel_file]),
}
