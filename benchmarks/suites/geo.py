"""Reading GEO's files, against GEOquery and GEOparse."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import GEOparse

from benchmarks.common import Row, race, seconds
from biofs.io.geo import read_geo_file

_MATRICES = ("GSE55235", "GSE55457", "GSE42872")
# Timed inside R after a first call, so that starting R and loading packages do not count.
_GEOQUERY = """
read <- function() suppressMessages(GEOquery::getGEO(filename = commandArgs(TRUE), getGPL = FALSE))
shape <- dim(read())
cat(median(replicate(5, system.time(read())[["elapsed"]])), shape[2], shape[1])
"""


def run(data: Path) -> Iterator[Row]:
    for accession in _MATRICES:
        path = (data / "geo" / f"{accession}_series_matrix.txt.gz").resolve()
        printed = subprocess.run(["Rscript", "-", path], input=_GEOQUERY, capture_output=True, text=True, check=True)
        theirs, *shape = printed.stdout.split()
        if tuple(map(int, shape)) != read_geo_file(path).shape:
            raise RuntimeError(f"GEOquery and biofs disagree on the shape of {accession}.")
        yield race("Read a series matrix", accession, "GEOquery", seconds(partial(read_geo_file, path)), float(theirs))
    path = data / "geo" / "GSE781_family.soft.gz"
    ours = seconds(partial(read_geo_file, path, platform="GPL96"))
    yield race("Read a family SOFT file", "GSE781", "GEOparse", ours, seconds(partial(_geoparse, path)))


def _geoparse(path: Path) -> object:
    return GEOparse.get_GEO(filepath=str(path), silent=True).pivot_samples("VALUE")
