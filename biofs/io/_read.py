"""``biofs.read``: any supported file as samples x features."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Literal

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, plural
from biofs._files import PathLike
from biofs._settings import note, settings
from biofs.io import _classes, geo
from biofs.io._sample_sheet import SampleSheet
from biofs.io._text import unpacked, view_of
from biofs.io.tables.files import read_table
from biofs.io.tables.gct import read_cls
from biofs.io.tables.htseq import read_htseq
from biofs.io.tables.options import TableOptions
from biofs.io.tables.values import with_numbers
from biofs.transforms import detect_scale
from biofs.transforms._scale import SCALE_NAMES

Sheet = SampleSheet | Path | None
"""A sample sheet, the path of a CLS file, or neither."""
_OBJECT_ENDINGS = (".h5ad", ".rds", ".bed", ".bim", ".fam", ".vcf")


def read(
    path: PathLike,
    *,
    obs: PathLike | pd.DataFrame | None = None,
    label: str | None = None,
    orientation: Literal["samples_in_rows", "samples_in_columns"] | None = None,
    id_column: str | Literal[False] | None = None,
    annotations: str | Sequence[str] = (),
    header: int | Literal[False] | None = None,
    decimal: Literal[".", ","] | None = None,
    worksheet: str | None = None,
    platform: str | None = None,
) -> AnnData:
    """Read a file as samples x features, and say how it was understood.

    The formats are delimited text, Excel, featureCounts, a folder of htseq-count files, GCT, ARFF, ``.h5ad``,
    ``.rds``, GEO's series matrix and SOFT files, PLINK and VCF, plain or gzipped. The arguments after ``label``
    are needed only where a file is ambiguous, and the error then names the one to give.

    Parameters
    ----------
    path
        The file, or the folder of count files.
    obs
        A sample sheet, as a file or a DataFrame, whose rows are matched to the samples by name; or a CLS file.
    label
        The row or column, in the file or the sheet, that holds the classes.
    orientation
        Whether a table's samples are its rows or its columns.
    id_column
        The column that names a table's rows, or ``False`` if none does.
    annotations
        Further rows or columns of a table that are not measurements.
    header
        The number of the header's line, counted from 1, or ``False`` if there is none.
    decimal
        The decimal mark. The other mark, spaces and apostrophes then set thousands apart.
    worksheet
        The name of the worksheet that holds the table.
    platform
        Which platform to take from a GEO file that has several.

    Returns
    -------
    The values, unchanged, in ``.X``; the classes in ``.obs["label"]``; other annotations in ``.obs`` and ``.var``,
    with any gene symbols in ``.var["symbol"]``.

    Examples
    --------
    >>> import biofs
    >>> path = getfixture("tmp_path") / "counts.csv"
    >>> _ = path.write_text("gene,a,b,c,d\\nclass,ill,ill,well,well\\nESR1,90,75,3,8\\nXIST,0,41,52,0\\n")
    >>> adata = biofs.read(path)
    >>> adata.shape, adata.obs["label"].tolist()
    ((4, 2), ['ill', 'ill', 'well', 'well'])
    """
    if not isinstance(path, str | os.PathLike):
        raise BiofsError(f"Expected the path of a file, but got a {type(path).__name__}. Save it to a file first.")
    file, source = Path(path).expanduser(), str(path)
    aside = (annotations,) if isinstance(annotations, str) else tuple(annotations)
    options = TableOptions(orientation, id_column, aside, header, decimal, worksheet)
    reader = _object_reader(file, platform)
    sheet = _sheet(_cls_beside(file) if obs is None else obs)
    if reader is not None:
        options.refuse_all_but(source)
        adata = reader(file)
        if _ending(file) != ".h5ad":
            _describe(adata, source)
        _label(adata, sheet, label)
        return adata
    if file.is_dir():
        options.refuse_all_but(source)
        adata, declared = read_htseq(file, Path(obs).expanduser() if isinstance(obs, str | os.PathLike) else None), None
    else:
        listed = sheet.words if isinstance(sheet, SampleSheet) else set()
        adata, declared = read_table(view_of(file), source, options, label, listed)
    _describe(adata, source)
    if sheet is None:
        label = declared if label is None else label
        if label is None:
            label = _classes.evident_column(adata.obs)
        if label in (None, _classes.NAME_PREFIX):
            adata.obs = _classes.with_name_prefix(adata.obs)
    _label(adata, sheet, label, fallback=True)
    adata.obs = with_numbers(adata.obs)
    return adata


def label_samples(adata: AnnData, obs: PathLike | pd.DataFrame | None, label: str | None) -> None:
    """Apply ``read``'s ``obs`` and ``label`` to data that came from elsewhere."""
    _label(adata, _sheet(obs), label)


def is_geo_record(file: Path) -> bool:
    return file.is_file() and _ending(file) not in _OBJECT_ENDINGS and geo.is_geo_file(file)


def _ending(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz").removesuffix(".bgz")).suffix


def _object_reader(file: Path, platform: str | None) -> Callable[[Path], AnnData] | None:
    """The reader of a format that says for itself which are the samples, or ``None`` for a table."""
    if not file.exists():
        raise BiofsError(f"There is no file {file}. Check the path.")
    if is_geo_record(file):
        return partial(geo.read_geo_file, platform=platform)
    if platform is not None:
        raise BiofsError(f"{file} is not a GEO file with platforms to choose from. For symbols, use pp.annotate.")
    ending = "" if file.is_dir() else _ending(file)
    if ending == ".h5ad":
        return _read_h5ad
    if ending == ".rds":
        return _read_rds
    if ending in (".bed", ".bim", ".fam"):
        from biofs.io._plink import read_plink

        return read_plink
    if ending == ".vcf":
        from biofs.io._vcf import read_vcf

        return read_vcf
    if ending == ".cls":
        raise BiofsError(f"{file} holds only classes. Give the table of values, and this file as obs=FILE.")
    return None


def _plain(file: Path) -> AbstractContextManager[Path]:
    return unpacked(file) if file.suffix.lower() == ".gz" else nullcontext(file)


def _read_h5ad(file: Path) -> AnnData:
    with _plain(file) as plain:
        try:
            return anndata.read_h5ad(plain)
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise BiofsError(f"{file} is not a whole .h5ad file ({error}). Save it with write_h5ad.") from error


def _read_rds(file: Path) -> AnnData:
    from biofs.io._bioconductor import read_rds

    with _plain(file) as plain:
        return read_rds(plain)


def _describe(adata: AnnData, source: str) -> None:
    if not (settings.verbose and isinstance(adata.X, np.ndarray) and adata.X.dtype.kind == "f"):
        return
    gaps = np.count_nonzero(np.isnan(adata.X))
    scale = f", taken as {SCALE_NAMES[detect_scale(adata.X)]}" if gaps < adata.X.size else ""
    missing = f"; {gaps:,} missing" if gaps else ""
    note(f"{source}: {plural(adata.n_obs, 'sample')} x {plural(adata.n_vars, 'feature')}{scale}{missing}.")


def _cls_beside(file: Path) -> Path | None:
    if _ending(file) != ".gct":
        return None
    twin = file.with_name(file.name.removesuffix(".gz")).with_suffix(".cls")
    if not twin.is_file():
        return None
    note(f"{file}: took the classes from {twin.name}.")
    return twin


def _sheet(obs: PathLike | pd.DataFrame | None) -> Sheet:
    if obs is None:
        return None
    if not isinstance(obs, str | os.PathLike | pd.DataFrame):
        raise BiofsError(f"obs is a {type(obs).__name__}. Give the path of a sample sheet, or a DataFrame.")
    if not isinstance(obs, pd.DataFrame) and _ending(Path(obs)) == ".cls":
        return Path(obs)
    return SampleSheet.of(obs)


def _label(adata: AnnData, sheet: Sheet, label: str | None, *, fallback: bool = False) -> None:
    """Join the sheet and name the classes. With ``fallback``, look in the data if the sheet shows none."""
    obs = adata.obs
    added = obs[[]]
    if sheet is not None:
        added = read_cls(sheet, obs.index) if isinstance(sheet, Path) else sheet.matched_to(obs)
        if label is None:
            label = _classes.evident_column(added) or (_classes.evident_column(obs) if fallback else None)
        obs = _classes.joined(obs, added)
    if label is not None:
        obs = _classes.with_label(obs, _classes.named_column(obs, label))
    new = [name for name in obs if name in added or name not in adata.obs]
    if texts := [name for name in new if obs[name].dtype == object]:
        obs[texts] = with_numbers(obs[texts])
    adata.obs = obs
