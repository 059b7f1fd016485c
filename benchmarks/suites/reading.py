"""``biofs.read`` against the readers of pandas and scanpy."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import scanpy

import biofs
from benchmarks.common import Row, race, seconds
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
            yield from _races(name, path, _text_peers(path))
        counts.iloc[:5_000, :60].to_excel(path := Path(folder) / "counts.xlsx")
        engines = ("openpyxl", "calamine")
        peers = {f"`pandas.read_excel`, {e}": partial(pd.read_excel, path, index_col=0, engine=e) for e in engines}
        yield from _races("60 x 5,000 counts, xlsx", path, peers)
    for path in (data / "counts" / "tcga_brca_tumour_normal_counts.tsv.gz", data / "formats" / "Colon.txt"):
        yield from _races(path.name, path, _text_peers(path))


def _table(values: Array) -> pd.DataFrame:
    genes, samples = (range(size) for size in values.shape)
    return pd.DataFrame(values, [f"ENSG{i:011}" for i in genes], [f"S{i}" for i in samples])


def _text_peers(path: Path) -> dict[str, Callable[[], Any]]:
    def with_pandas(engine: Any) -> Array:
        return pd.read_csv(path, sep="\t", index_col=0, engine=engine).to_numpy(np.float64)

    engines = ["c", "pyarrow"] if find_spec("pyarrow") else ["c"]
    peers: dict[str, Callable[[], Any]] = {f"`pandas.read_csv`, {e}": partial(with_pandas, e) for e in engines}
    return peers | {"`scanpy.read_text`": partial(scanpy.read_text, path, "\t", first_column_names=True)}


def _races(name: str, path: Path, peers: dict[str, Any]) -> Iterator[Row]:
    ours = seconds(partial(biofs.read, path))
    for peer, work in peers.items():
        yield race("`biofs.read`", name, peer, ours, seconds(work, warm_up=False))
