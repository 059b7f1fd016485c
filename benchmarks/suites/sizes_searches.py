"""The slow half of the suite ``sizes``. The published searches' peers are in ``large_methods``."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row
from benchmarks.sweep.methods import SEARCHES, method_rows
from benchmarks.sweep.studies import studies
from benchmarks.sweep.tasks import PEER_COLUMNS


def run(data: Path) -> Iterator[Row]:
    with studies() as folders:
        for row in method_rows(SEARCHES, folders):
            yield {column: cell for column, cell in row.items() if column not in PEER_COLUMNS}
