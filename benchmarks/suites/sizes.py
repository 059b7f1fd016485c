"""Time and peak memory of each feature, through each interface, at three sizes. Each runs in a fresh process."""

import contextlib
import io
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata

import biofs
from benchmarks.common import Row, arrays, in_fresh_process, peak_gigabytes
from biofs.cli import main
from biofs.selectors import METHODS

SIZES = ((60, 2_000), (200, 55_000), (1_200, 20_000))
Work = Callable[[], object]


def _estimator(method: str, folder: Path) -> Work:
    return partial(METHODS[method](n_genes=10, random_state=0).fit, *arrays(anndata.read_h5ad(folder / "study.h5ad")))


def _function(method: str, cv: int | None, folder: Path) -> Work:
    adata = anndata.read_h5ad(folder / "study.h5ad")
    return partial(biofs.tl.select, adata, method=method, n_genes=None if cv else 10, cv=cv)


def _command(line: str, folder: Path) -> Work:
    return partial(main, [word.replace("@", f"{folder}/") for word in line.split()])


def _read(name: str, folder: Path) -> Work:
    return partial(biofs.read, folder / name)


def _with_result(use: str, folder: Path) -> Work:
    adata = anndata.read_h5ad(folder / "result.h5ad")
    if use == "predict":
        return partial(biofs.get.panel(adata).predict, adata)
    return partial(biofs.report if use.endswith(".html") else biofs.write, adata, folder / use)


TASKS: dict[str, Callable[[Path], Work]] = {
    "`tl.select`, default, 15 folds": partial(_function, "distill", 5),
    "`biofs select`, default, from .tsv": partial(_command, "select @study.tsv --obs @sheet.tsv -o @out"),
    "`Panel.predict`": partial(_with_result, "predict"),
    "`biofs predict`": partial(_command, "predict @panel.json @study.h5ad -o @calls.tsv"),
    **{f"`read` {name[5:]}": partial(_read, name) for name in ("study.tsv", "study.tsv.gz", "study.h5ad", "study.rds")},
    **{f"`write` {name[3:]}": partial(_with_result, name) for name in ("out.h5ad", "out.rds", "out.xlsx")},
    "`report`": partial(_with_result, "report.html"),
    **{f"`tl.select`, `{method}`, one fit": partial(_function, method, None) for method in METHODS},
    **{f"Estimator `{method}`": partial(_estimator, method) for method in list(METHODS)[:5]},
}


def _lay_out(folder: Path, n_samples: int, n_genes: int) -> None:
    folder.mkdir()
    adata = biofs.datasets.simulate_counts(n_samples, n_genes, n_informative=100, effect=0.7)
    for name in ("study.h5ad", "study.rds"):
        biofs.write(adata, folder / name)
    table = adata.to_df().T.astype(int).rename_axis("gene")
    table.to_csv(folder / "study.tsv", sep="\t")
    table.to_csv(folder / "study.tsv.gz", sep="\t", compression={"method": "gzip", "compresslevel": 1})
    adata.obs.rename_axis("sample").to_csv(folder / "sheet.tsv", sep="\t")
    biofs.tl.select(adata, n_repeats=1)
    adata.write_h5ad(folder / "result.h5ad")
    biofs.get.panel(adata).save(folder / "panel.json")


def _measure(task: str, folders: list[Path]) -> list[str]:
    """The sizes rise, so the peak so far is the current size's. The first run warms up."""
    biofs.settings.verbose = False
    cells = []
    for folder in [folders[0], *folders]:
        work, start = TASKS[task](folder), time.perf_counter()
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            work()
        cells.append(f"{time.perf_counter() - start:.3g} s, {peak_gigabytes():.1f} GB")
        del work
    return cells[1:]


def run(data: Path) -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, f"{n_samples}x{n_genes}") for n_samples, n_genes in SIZES]
        for folder, size in zip(folders, SIZES, strict=True):
            _lay_out(folder, *size)
        for task in TASKS:
            cells = in_fresh_process(_measure, task, folders)
            yield {"Task": task} | {f"{n:,} x {p:,}": cell for (n, p), cell in zip(SIZES, cells, strict=True)}
