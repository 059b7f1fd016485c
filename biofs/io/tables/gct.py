"""GenePattern's formats: GCT 1.2 and 1.3 for values, CLS for classes."""

import re

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, listing
from biofs._files import PathLike
from biofs._kernels.fields import EMPTY
from biofs.io._text import open_text
from biofs.io.tables.assemble import assembled
from biofs.io.tables.grid import TextGrid
from biofs.io.tables.table import Table
from biofs.io.tables.values import annotations, as_categories, matrix


def read_gct(data: memoryview, source: str, decimal: str | None) -> AnnData:
    grid = TextGrid(data, source, "\t")
    rows = np.flatnonzero(grid.kinds_by_row()[EMPTY] < grid.kinds.shape[1])
    sizes = " ".join(grid.texts(rows[1:2], range(min(4, grid.kinds.shape[1]))).ravel()).split()
    if len(rows) < 4 or len(sizes) not in (2, 4) or not all(re.fullmatch(r"\d{1,9}", size) for size in sizes):
        raise BiofsError(f"{source} starts as a GCT file, but lacks the line of sizes or the table. Export it again.")
    n_features, n_samples, n_about_features, n_about_samples = [*map(int, sizes), 1, 0][:4]
    header = grid.texts(rows[2:3], range(grid.kinds.shape[1]))[0]
    about, body = rows[3 : 3 + n_about_samples], rows[3 + n_about_samples :]
    columns = np.arange(1 + n_about_features, np.flatnonzero(header != "")[-1] + 1)
    if (len(body), len(columns)) != (n_features, n_samples):
        raise BiofsError(
            f"{source} declares {n_features:,} features x {n_samples:,} samples, but holds {len(body):,} x "
            f"{len(columns):,}. If it is cut short, download it again; if it was edited, correct its second line."
        )
    table = Table(grid, header, body, columns)
    table.require_even_rows()
    X = matrix(table, body, columns, transpose=True, decimal=decimal)
    left = grid.texts(body, range(columns[0]))
    obs = annotations(grid.texts(about, [0])[:, 0], grid.texts(about, columns).T, header[columns])
    return assembled(X, obs, annotations(header[1 : columns[0]], left[:, 1:], left[:, 0]), source)


def read_cls(path: PathLike, samples: pd.Index) -> pd.DataFrame:
    """The format names no samples, so its labels go by position."""
    with open_text(path) as stream:
        lines = [line.strip() for line in stream if line.strip()]
    if len(lines) < 3 or not lines[0][0].isdigit() or not lines[1].startswith("#"):
        raise BiofsError(
            f"{path} is not a CLS file of classes. That has a line of counts, a line of class names after '#', "
            "and a line of labels."
        )
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    if len(labels) != len(samples):
        raise BiofsError(f"{path} has {len(labels)} labels for {len(samples)} samples. Give the table's own CLS file.")
    used = list(dict.fromkeys(labels))
    if not set(used) <= set(names):
        # GSEA pairs names with labels in order of first use, and GenePattern by number.
        if len(used) != len(names) or (all(map(str.isdecimal, used)) and used != sorted(used, key=int)):
            raise BiofsError(
                f"In {path} it is unclear which of the labels {listing(used)} stands for which of the classes "
                f"{listing(names)}. Write the class names themselves on its third line."
            )
        labels = [names[used.index(label)] for label in labels]
    return pd.DataFrame({"label": as_categories(pd.Series(labels, index=samples))})
