"""Any GEO file as one AnnData."""

import numpy as np
from anndata import AnnData

from biofs._errors import BiofsError, listing, plural, warn
from biofs._files import PathLike
from biofs.io.geo._kind import kind_of
from biofs.io.geo._series_matrix import read_series_matrix


def read_geo_file(path: PathLike, *, platform: str | None = None) -> AnnData:
    """Read a series matrix, or a family, DataSet or sample in SOFT format, plain or gzipped.

    Parameters
    ----------
    path
        The file. Its content tells its format.
    platform
        The GPL accession to keep, where the file has samples of several.

    Returns
    -------
    Samples x probes, as :func:`read_geo` describes.
    """
    platform = None if platform is None else str(platform).strip().upper()
    return with_values(choose_platform(parse(path, platform), platform, path), path)


def parse(path: PathLike, platform: str | None = None) -> list[AnnData]:
    """One AnnData for each platform. It fails only if the file is not sound."""
    kind = kind_of(path)
    if kind is None:
        raise BiofsError(f"{path} is not a GEO record; it may be empty, or a web page. Check the accession.")
    if kind == "matrix":
        return [read_series_matrix(path)]
    from biofs.io.geo._family import read_soft

    return read_soft(path, platform)


def choose_platform(parts: list[AnnData], platform: str | None, source: PathLike) -> AnnData:
    by_platform = {part.uns["geo"]["platform"]: part for part in parts}
    return by_platform[the_platform(list(by_platform), platform, source)]


def the_platform(platforms: list[str], wanted: str | None, source: PathLike) -> str:
    if wanted is None and len(platforms) == 1:
        return platforms[0]
    if wanted is None or wanted not in platforms:
        fault = "is on several platforms" if wanted is None else f"has no samples on {wanted!r}"
        raise BiofsError(f"{source} {fault}. Choose one of {listing(platforms, 30)}, as in platform={platforms[0]!r}.")
    return wanted


def with_values(adata: AnnData, source: PathLike) -> AnnData:
    if not adata.n_vars:
        raise no_values(adata, source, f"For NCBI's counts, use biofs.read_geo({adata.uns['geo']['accession']!r}).")
    empty = adata.obs_names[np.isnan(adata.X).all(axis=1)]
    if len(empty):
        warn(
            f"{source} has no values for {plural(len(empty), 'sample')}: {listing(empty)}. "
            "Drop them before selecting, with adata[~adata.obs_names.isin([...])]."
        )
    return adata


def no_values(adata: AnnData, source: PathLike, about_counts: str) -> BiofsError:
    files = adata.uns["geo"].get("supplementary_file", "").split()
    return BiofsError(
        f"{source} describes {plural(adata.n_obs, 'sample')}, but its expression table is empty, as is usual for "
        f"RNA-seq. {about_counts} Otherwise, download the counts from the series' supplementary files"
        f"{f' ({listing(files, 3)})' if files else ''} and give them to biofs.read."
    )
