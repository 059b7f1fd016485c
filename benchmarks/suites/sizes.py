"""Time and peak memory of each feature and method, through each interface, at three sizes, beside the fastest peer.

The slow searches are in ``sizes_searches``, so that the two suites can run at once.

Each row has a fresh process, and a warm-up on the smallest size. A time is the median of up to three runs. The peak is
that of the process through all interfaces, without R's worker and the peers. Commands are called within the process:
they include reading their input and writing their output, but not starting Python and its imports, which the suite
``core`` times. Estimators and their peers get z-scores, and no prefilter. A speed-up is that of the first interface.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row
from benchmarks.sweep.features import FEATURES
from benchmarks.sweep.methods import SEARCHES, method_rows
from benchmarks.sweep.studies import add_formats, studies
from benchmarks.sweep.tasks import rows
from biofs.selectors import METHODS


def run(data: Path) -> Iterator[Row]:
    with studies() as folders:
        yield from method_rows((method for method in METHODS if method not in SEARCHES), folders)
        for folder in folders.values():
            add_formats(folder)
        yield from rows("Feature: function / command", FEATURES, folders)
