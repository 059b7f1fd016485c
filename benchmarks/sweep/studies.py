"""Simulated counts at three sizes, each in a folder, in every format that biofs reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
import pandas as pd
from bed_reader import to_bed
from isal import igzip

import biofs
from benchmarks.common import arrays
from biofs._matrix import Array

SIZES = ((60, 2_000), (200, 55_000), (1_200, 20_000))
FEW_SAMPLES = 30
"""As many as ``few.soft`` has, for a slow peer."""
_MAX_WORKBOOK_CELLS = 5_000_000


@contextmanager
def studies() -> Iterator[dict[str, Path]]:
    """The folders by size, each with the counts as ``study.h5ad`` and their z-scores as ``arrays.npz``."""
    with TemporaryDirectory() as scratch:
        folders = {}
        for n_samples, n_genes in SIZES:
            folder = folders[f"{n_samples:,} x {n_genes:,}"] = Path(scratch, f"{n_samples}x{n_genes}")
            folder.mkdir()
            adata = biofs.datasets.simulate_counts(n_samples, n_genes, n_informative=100, effect=0.7)
            adata.write_h5ad(folder / "study.h5ad")
            np.savez(folder / "arrays.npz", *arrays(adata))
        yield folders


def counts(folder: Path, name: str = "study.h5ad") -> anndata.AnnData:
    return anndata.read_h5ad(folder / name)


def zscores_and_classes(folder: Path) -> tuple[Array, Array]:
    with np.load(folder / "arrays.npz") as stored:
        return stored["arr_0"], stored["arr_1"]


def add_formats(folder: Path) -> None:
    """The same counts in the other formats, genotypes of the same shape, and a result with its panel."""
    adata = counts(folder)
    biofs.write(adata, folder / "study.rds")
    adata.obs.rename_axis("sample").to_csv(folder / "sheet.tsv", sep="\t")
    table = adata.to_df().T.astype(int).rename_axis("gene")
    _write_tables(table, folder)
    _write_by_sample(table, folder)
    _write_genotypes(table % 3, folder)
    biofs.tl.select(adata, n_repeats=1)
    adata.write_h5ad(folder / "result.h5ad")
    biofs.get.panel(adata).save(folder / "panel.json")


def _write_tables(table: pd.DataFrame, folder: Path) -> None:
    text = table.to_csv(sep="\t", lineterminator="\n")
    (folder / "study.tsv").write_text(text)
    (folder / "study.tsv.gz").write_bytes(igzip.compress(text.encode()))
    (folder / "study.gct").write_text("#1.3\n{}\t{}\t0\t0\n".format(*table.shape) + text)
    matrix = f"!Series_geo_accession\tGSE1\n!series_matrix_table_begin\n{text}!series_matrix_table_end\n"
    (folder / "series_matrix.txt").write_text(matrix)
    attributes = "".join(f"@attribute {gene} numeric\n" for gene in table.index)
    lines = "".join(",".join(map(str, column.tolist())) + "\n" for column in table.to_numpy().T)
    (folder / "study.arff").write_text(f"@relation study\n{attributes}@data\n{lines}")
    if table.size <= _MAX_WORKBOOK_CELLS:
        table.to_excel(folder / "study.xlsx")


def _write_by_sample(table: pd.DataFrame, folder: Path) -> None:
    (folder / "htseq").mkdir()
    genes, records = table.index.tolist(), ["^SERIES = GSE1\n"]
    for name, column in table.items():
        lines = "".join(map("{}\t{}\n".format, genes, column.tolist()))
        (folder / "htseq" / f"{name}.txt").write_text(lines)
        heading = f"^SAMPLE = {name}\n!Sample_platform_id = GPL1\n#ID_REF = \n#VALUE = \n"
        records.append(f"{heading}!sample_table_begin\nID_REF\tVALUE\n{lines}!sample_table_end\n")
    (folder / "family.soft").write_text("".join(records))
    (folder / "few.soft").write_text("".join(records[: 1 + FEW_SAMPLES]))


def _write_genotypes(table: pd.DataFrame, folder: Path) -> None:
    to_bed(folder / "study.bed", table.to_numpy(np.int8).T)
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    calls = np.array([b"\t0/0", b"\t0/1", b"\t1/1"])
    with (folder / "study.vcf").open("wb") as file:
        file.write(b'##fileformat=VCFv4.2\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n')
        file.write("\t".join([*fixed, *table.columns]).encode() + b"\n")
        for position, row in enumerate(table.to_numpy(), 1):
            file.write(b"1\t%d\trs%d\tA\tC\t.\t.\t.\tGT%b\n" % (position, position, calls[row].tobytes()))
