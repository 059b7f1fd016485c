"""A folder of htseq-count files, one for each sample."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, listing
from biofs._kernels.fields import WHOLE
from biofs._matrix import Array
from biofs._settings import note, progress
from biofs.io._text import content_of
from biofs.io.tables import vocabulary
from biofs.io.tables.assemble import assembled
from biofs.io.tables.grid import MAX_CELLS, TextGrid


def read_htseq(folder: Path, sheet: Path | None) -> AnnData:
    files = _count_files(folder, sheet)
    first = _count_grid(files[0])
    genes, spelling = _genes(first), _spelling(first)
    if len(files) * len(genes) > MAX_CELLS:
        raise BiofsError(f"{folder} is past the limit of {MAX_CELLS:,} counts. Keep fewer samples.")
    X = np.empty((len(files), len(genes)))
    X[0] = first.values[:, -1]
    for row, file in progress(enumerate(files[1:], 1), len(files) - 1, "Reading"):
        grid = _count_grid(file)
        counts = grid.values[:, -1]
        if _spelling(grid) != spelling and not np.array_equal(own := _genes(grid), genes):
            if sorted(own) != sorted(genes):
                raise BiofsError(
                    f"{file} and {files[0].name} list different genes ({listing(sorted(set(own) ^ set(genes)), 3)}). "
                    "Check that both are whole and were counted with one annotation."
                )
            counts = counts[np.argsort(own)][np.argsort(np.argsort(genes))]
        X[row] = counts
    summaries = vocabulary.among(vocabulary.squeezed(genes), vocabulary.UNASSIGNED_READS)
    if summaries.any():
        note(f"{folder}: left out the summary rows {listing(genes[summaries])}.")
    names = [file.name for file in files]
    obs = pd.DataFrame({"file": names}, index=pd.Index(_without_shared_ending(names), dtype=object), dtype=object)
    var = pd.DataFrame(index=pd.Index(genes[~summaries], dtype=object))
    return assembled(X.compress(~summaries, axis=1), obs, var, str(folder))


def _count_files(folder: Path, sheet: Path | None) -> list[Path]:
    """Those with the commonest ending."""
    visible = [file for file in sorted(folder.iterdir()) if file.is_file() and not file.name.startswith(".")]
    endings = {file: Path(file.name.removesuffix(".gz")).suffix for file in visible}
    endings = {file: ending for file, ending in endings.items() if not (sheet and file.samefile(sheet))}
    if not endings:
        raise BiofsError(f"The folder {folder} holds no files. Give a table, or a folder of htseq-count files.")
    commonest = Counter(endings.values()).most_common(1)[0][0]
    if others := [file.name for file, ending in endings.items() if ending != commonest]:
        note(f"{folder}: read the files that end in {commonest!r}, and not {listing(others)}.")
    return [file for file, ending in endings.items() if ending == commonest]


def _count_grid(file: Path) -> TextGrid:
    grid = TextGrid(content_of(file), str(file))
    # With --additional-attr, text stands between the gene and its count.
    wrong = (grid.kinds[:, -1] != WHOLE) | (grid.kinds[:, 1:-1] == WHOLE).all(axis=0).any() | (grid.widths < 2)
    if wrong.any():
        raise BiofsError(
            f"Line {grid.lines[wrong.argmax()]} of {file} is not a gene and its count, as htseq-count writes them. "
            "Keep only count files in the folder, or give the path of one table."
        )
    return grid


def _genes(grid: TextGrid) -> Array:
    return grid.texts(np.arange(len(grid.lines)), [0])[:, 0]


def _spelling(grid: TextGrid) -> list[bytes]:
    """Comparing these spares making the same strings for every file."""
    return list(grid.undecoded(np.arange(len(grid.lines)), np.zeros(1, np.int64)))


def _without_shared_ending(names: list[str]) -> list[str]:
    bare = [name.removesuffix(".gz") for name in names]
    endings = (bare[0][mark.start() :] for mark in re.finditer(r"[._-]", bare[0]))
    ending = next((ending for ending in endings if all(name.endswith(ending) for name in bare)), "")
    return [name.removesuffix(ending) or name for name in bare]
