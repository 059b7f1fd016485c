"""Bioconductor's containers, in .rds files and in rpy2's memory."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from isal import igzip
from scipy import sparse

import r_bridge
from biofs._annotations.results import result_keys
from biofs._errors import BiofsError, listing, require_choice, warn
from biofs._expression import require_anndata
from biofs._files import PathLike
from biofs._matrix import Matrix, dense
from biofs._r import explaining
from biofs._settings import note
from biofs.io._h5ad import storable
from biofs.io._text import MAX_BYTES, unpacked
from biofs.transforms import detect_scale

R_CLASSES = ("SummarizedExperiment", "ExpressionSet", "DGEList")
_SAMPLE_ROWS = 100
_GIVE_A_CONTAINER = "Give one SummarizedExperiment, ExpressionSet or DGEList"


def to_r(adata: AnnData, r_class: str = "SummarizedExperiment", *, layer: str | None = None) -> Any:
    """The AnnData as an rpy2 object in this process's R, laid out as :func:`biofs.write` lays out an .rds file.

    Parameters
    ----------
    adata
        Samples x genes. R gets genes x samples.
    r_class
        ``"SummarizedExperiment"``, ``"ExpressionSet"`` or ``"DGEList"``.
    layer
        Make this the main assay, and leave ``.X`` out.
    """
    parts = _parts(adata, r_class, layer)
    with explaining(f"R cannot make a {r_class} of this", "Use r_class='SummarizedExperiment'."):
        container = r_bridge.call_here("build_container", kind=r_class, parts=parts, convert=False)
    from rpy2.robjects import default_converter

    with default_converter.context() as converter:
        return converter.rpy2py(container)


def from_r(container: Any) -> AnnData:
    """An rpy2 SummarizedExperiment, ExpressionSet or DGEList as an AnnData of samples x genes.

    The first assay becomes ``.X``, the others layers, and the metadata ``.uns``.
    """
    if not hasattr(container, "rclass"):
        raise BiofsError(f"Expected an rpy2 object, but got a {type(container).__name__}. For a file, use biofs.read.")
    with explaining("Cannot convert this R object", f"{_GIVE_A_CONTAINER}."):
        return _anndata(r_bridge.call_here("container_parts", container=container))


def write_rds(adata: AnnData, path: Path, r_class: str, layer: str | None) -> None:
    parts = _parts(adata, r_class, layer)
    with TemporaryDirectory(dir=path.absolute().parent) as folder:
        plain = Path(folder) / path.name
        with explaining(f"R cannot save this as a {r_class}", "Check the values, and the space on the disk."):
            r_bridge.call("save_container", kind=r_class, parts=parts, path=plain)
        # Many times quicker than R's own gzip, for a little more room.
        with plain.open("rb") as source, igzip.GzipFile(path, "wb", mtime=0) as target:
            shutil.copyfileobj(source, target)


def read_rds(path: PathLike) -> AnnData:
    """What :func:`from_r` makes of the object in an .rds file."""
    remedy = f"{_GIVE_A_CONTAINER}, saved whole with saveRDS."
    with unpacked(path) as plain, explaining(f"Cannot read {path}", remedy):
        # R unpacks xz and bzip2 itself, so there the limit is on its memory.
        parts = r_bridge.call("read_container", path=plain, max_megabytes=2 * MAX_BYTES / 2**20)
    return _anndata(parts)


def _parts(adata: AnnData, r_class: str, layer: str | None) -> dict[str, Any]:
    require_anndata(adata)
    require_choice("r_class", r_class, R_CLASSES)
    matrices = {name: matrix for name, matrix in [*adata.layers.items(), (None, adata.X)] if matrix is not None}
    if layer not in matrices or 0 in adata.shape:
        raise BiofsError(
            f"There are no values in {'.X' if layer is None else repr(layer)} of this {adata.n_obs} x {adata.n_vars} "
            f"AnnData. Its layers are: {listing(filter(None, matrices))}."
        )
    X = _loaded(matrices[layer])
    assays = {name: _loaded(matrix) for name, matrix in matrices.items() if name not in (None, layer)}
    sample = np.ascontiguousarray(dense(X[:_SAMPLE_ROWS]), dtype=np.float64)
    scale = "none" if np.isnan(sample).all() else detect_scale(sample)
    main = layer or next(name for name in ("counts", "exprs", "X", ".X")[scale != "counts" :] if name not in assays)
    obs = adata.obs.reset_index(drop=True)
    if r_class != "SummarizedExperiment":
        for names in (adata.var_names, adata.obs_names):
            if not names.is_unique:
                raise BiofsError(
                    f"R's {r_class} needs unique names, but {listing(names[names.duplicated()].unique())} repeat. "
                    "Rename or merge them, or use r_class='SummarizedExperiment'."
                )
        X = dense(X)
    if r_class == "DGEList":
        if scale == "log" or not (X >= 0).all():
            raise BiofsError(
                "A DGEList holds raw counts, without gaps or negative values. Name the layer that has them, "
                "or use r_class='SummarizedExperiment'."
            )
        obs, assays = _with_group(obs, adata), {}
    return {
        "assays": {name: matrix.T for name, matrix in ({main: X} | assays).items()},
        "samples": obs,
        "genes": adata.var.reset_index(drop=True),
        "sample_names": adata.obs_names.astype(str),
        "gene_names": adata.var_names.astype(str),
        "metadata": _metadata(adata.uns),
    }


def _loaded(X: Any) -> Matrix:
    """In memory and in its own type, so that whole numbers stay whole."""
    X = X.to_memory() if hasattr(X, "to_memory") else X
    if X.dtype.kind not in "biuf":
        raise BiofsError(f"The matrix holds {X.dtype} values, not real numbers. Convert it to floats.")
    return X if sparse.issparse(X) else np.asarray(X)


def _with_group(obs: pd.DataFrame, adata: AnnData) -> pd.DataFrame:
    """edgeR takes the classes from ``group``, and its first level as the reference."""
    keys = result_keys(adata, "tl.select", "pp.fdr_filter")
    params = adata.uns[keys[0]]["params"] if keys else {}
    column = params.get("groupby", "label")
    if "group" in obs or column not in obs:
        return obs
    group = obs[column].astype("category")
    levels = sorted(group.cat.categories, key=lambda level: level != params.get("reference"))
    return obs.assign(group=group.cat.reorder_categories(levels))


def _metadata(uns: Mapping[Any, Any]) -> dict[str, Any]:
    kept = {}
    for key, value in uns.items():
        if isinstance(value, Mapping):
            kept[str(key)] = _metadata(value)
        elif isinstance(value, np.ndarray) and value.dtype.names:  # as scanpy stores its gene rankings
            kept[str(key)] = pd.DataFrame(value)
        elif isinstance(value, np.ndarray | pd.DataFrame | pd.Series | pd.Index) or all(
            item is None or np.isscalar(item) for item in (value if isinstance(value, list | tuple) else [value])
        ):
            kept[str(key)] = value
        else:
            warn(f"{key!r} in .uns is left out: R has no counterpart of this {type(value).__name__}.")
    return kept


def _anndata(parts: dict[str, Any]) -> AnnData:
    assays = {name: matrix.T for name, matrix in parts["assays"].items()}
    main, *others = assays
    X = assays.pop(main)
    if others:
        note(f"The assay {main!r} is .X. The others are layers: {listing(others)}.")
    obs = _annotation(parts["samples"], parts["sample_names"], X.shape[0])
    var = _annotation(parts["genes"], parts["gene_names"], X.shape[1])
    if parts.get("has_groups") and "label" not in obs:
        obs["label"] = obs["group"]
    uns = _with_scalars(parts["metadata"] or {})
    for platform in parts.get("platform", ()):
        if platform.upper().startswith("GPL"):
            uns.setdefault("geo", {"platform": platform})
    return AnnData(X, obs=obs, var=var, layers=storable(assays), uns=storable(uns))


def _annotation(table: pd.DataFrame | None, names: np.ndarray | None, length: int) -> pd.DataFrame:
    index = pd.Index(np.arange(1, length + 1) if names is None else pd.Series(names).fillna("NA")).astype(str)
    if table is not None and len(table) != length:
        raise BiofsError(f"An annotation has {len(table)} rows where the matrix has {length}. Mend the object in R.")
    return pd.DataFrame(index=index) if table is None else storable(table.set_axis(index))


def _with_scalars(value: Any) -> Any:
    """R's single values are vectors of one."""
    if isinstance(value, dict):
        return {key: _with_scalars(item) for key, item in value.items()}
    if isinstance(value, pd.api.extensions.ExtensionArray):
        value = np.asarray(value)
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype == object and not all(isinstance(item, str) for item in value.flat):
        value = np.where(pd.isna(value), "NA", value).astype(str).astype(object)
    return value.item() if value.shape == (1,) else value
