"""``biofs.read`` against pandas, scanpy, pyarrow and polars, each up to an AnnData of floats."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import biofs
from benchmarks.common import Row, race, seconds
from benchmarks.readers import Peers, text_peers, workbook_peers
from biofs._matrix import Array


def run(data: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    counts = _table(rng.negative_binomial(2, 2 / (2 + rng.lognormal(4, 2, (20_000, 1))), (20_000, 1_200)))
    logs = _table(rng.normal(8, 2, (20_000, 200)))
    with TemporaryDirectory() as folder:
        for index, (name, table) in enumerate(
            [
                ("1,200 x 20,000 counts, samples in columns", counts),
                ("1,200 x 20,000 counts, samples in rows", counts.T),
                ("200 x 20,000 log values, samples in columns", logs),
                ("200 x 20,000 log values, samples in rows", logs.T),
            ]
        ):
            table.to_csv(path := Path(folder) / f"{index}.tsv", sep="\t")
            yield from _races(name, path, text_peers(path))
        counts.iloc[:5_000, :60].to_excel(path := Path(folder) / "counts.xlsx")
        yield from _races("60 x 5,000 counts, xlsx", path, workbook_peers(path))
    for path in (data / "counts" / "tcga_brca_tumour_normal_counts.tsv.gz", data / "formats" / "Colon.txt"):
        yield from _races(path.name, path, text_peers(path))


def _table(values: Array) -> pd.DataFrame:
    genes, samples = (range(size) for size in values.shape)
    return pd.DataFrame(values, [f"ENSG{i:011}" for i in genes], [f"S{i}" for i in samples])


def _races(name: str, path: Path, peers: Peers) -> Iterator[Row]:
    ours = seconds(partial(biofs.read, path))
    for peer, work in peers.items():
        with warnings.catch_warnings(action="ignore"):  # of repeated names
            theirs = seconds(work)
        yield race("`biofs.read`", name, peer, ours, theirs)
