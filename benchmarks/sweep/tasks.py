"""A task's time and peak memory at each size, beside its fastest peer, as one row."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import biofs
import r_bridge
from benchmarks.common import Row, in_fresh_process, peak_gigabytes, seconds
from biofs.cli import main

Work = Callable[[], object]
Setup = Callable[[Path], Work]
"""Loads what it needs from a study's folder, which is not timed, and returns the work."""
Times = dict[str, float]
PEER_COLUMNS = ("Fastest peer", "Peer (s)", "Speed-up")


@dataclass(frozen=True)
class Task:
    interfaces: Sequence[Setup]
    peers: Callable[[Path], Times] | None = None
    """They are compared with the first interface."""
    needs: str = "."
    """Sizes whose folder lacks this file are skipped."""


def timed(work: Work) -> float:
    return seconds(work, warm_up=False, runs=3)


def times(peers: Mapping[str, Work]) -> Times:
    return {name: timed(work) for name, work in peers.items()}


def command(line: str) -> Setup:
    """A ``biofs`` command, in which ``@`` stands for the study's folder."""
    return partial(_command, line)


def rows(heading: str, tasks: Mapping[str, Task], folders: Mapping[str, Path]) -> Iterator[Row]:
    for name, task in tasks.items():
        yield {heading: name} | in_fresh_process(_row, task, folders)


def _command(line: str, folder: Path) -> Work:
    def run() -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(said := io.StringIO()):
            status = main([word.replace("@", f"{folder}/") for word in line.split()])
        if status:
            raise RuntimeError(f"biofs {line} ended with status {status}: {said.getvalue()}")

    return run


def _row(task: Task, folders: Mapping[str, Path]) -> Row:
    biofs.settings.verbose = False
    warnings.simplefilter("ignore")
    usable = {size: folder for size, folder in folders.items() if (folder / task.needs).exists()}
    smallest, row, ours = next(iter(usable.values())), dict.fromkeys(folders, "past the limit"), []
    for setup in task.interfaces:
        setup(smallest)()
    for size, folder in usable.items():  # they rise, so the peak so far is this size's
        taken = [timed(setup(folder)) for setup in task.interfaces]
        row[size] = f"{_figures(taken)} s, {peak_gigabytes():.1f} GB"
        ours.append(taken[0])
    r_bridge.stop()  # a process of a pool runs no exit handlers
    cells = ["-"] * len(PEER_COLUMNS)
    if task.peers and task.peers(smallest):  # which also warms them up
        fastest = [min(task.peers(folder).items(), key=lambda item: item[1]) for folder in usable.values()]
        names, theirs = zip(*fastest, strict=True)
        gains = [peer / own for peer, own in zip(theirs, ours, strict=True)]
        cells = [" / ".join(names if len(set(names)) > 1 else names[:1]), _figures(theirs), _figures(gains, "x")]
    return row | dict(zip(PEER_COLUMNS, cells, strict=True))


def _figures(values: Sequence[float], unit: str = "") -> str:
    return " / ".join(f"{float(f'{value:.2g}'):,.10g}{unit}" for value in values)
