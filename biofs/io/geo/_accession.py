"""GEO records by accession."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._errors import BiofsError, listing, plural, warn
from biofs._settings import note
from biofs.io._web import NotFoundError, UnavailableError, fetch, from_cache, request
from biofs.io.geo import _addresses
from biofs.io.geo._file import choose_platform, no_values, parse, the_platform, with_values
from biofs.io.geo._series_matrix import read_counts
from biofs.io.geo._soft import cut_short


def read_geo(accession: str, *, platform: str | None = None, label: str | None = None) -> AnnData:
    """Download a record of NCBI GEO, or take it from the cache.

    An RNA-seq series has no values of its own, and gets the raw counts that NCBI computed for it, if there are any.

    Parameters
    ----------
    accession
        A series (``"GSE55235"``), a DataSet (``"GDS507"``) or a sample (``"GSM11805"``).
    platform
        The GPL accession to keep, for a series on several platforms.
    label
        The characteristic that holds the classes. It is copied to ``.obs["label"]``.

    Returns
    -------
    Samples x probes, with the values as they were deposited.

    ``.obs``
        ``title``, ``source_name``, ``organism``, ``description``, and a column for each characteristic's key.
    ``.uns["geo"]``
        ``accession``, ``platform``, ``title`` and more; ``samples`` holds the samples' other fields.
    """
    accession = _checked(accession, "GSE|GDS|GSM", "a series, DataSet or sample, such as 'GSE55235'")
    platform = None if platform is None else _checked(platform, "GPL", "a platform, such as 'GPL96'")
    try:
        parts = _download(accession, platform)
    except NotFoundError as error:
        raise NotFoundError(f"{accession} was not found, and may be private: {error}") from error
    adata = choose_platform(parts, platform, accession)
    if not adata.n_vars and accession.startswith("GSE"):
        adata = _with_counts(adata, accession)
    adata = with_values(adata, accession)
    if label is not None:
        if label not in adata.obs:
            raise BiofsError(f"{accession} has no characteristic {label!r}. Choose one of {listing(adata.obs, 30)}.")
        adata.obs["label"] = adata.obs[label].astype("category")
    size = f"{plural(adata.n_obs, 'sample')} x {plural(adata.n_vars, 'feature')}"
    note(f"Read {accession} on {adata.uns['geo']['platform']}: {size}. Sample columns: {listing(adata.obs, 30)}.")
    return adata


def _checked(text: str, kinds: str, wanted: str) -> str:
    accession = str(text).strip().upper()
    if not re.fullmatch(rf"({kinds})[1-9][0-9]{{0,11}}", accession):
        raise BiofsError(
            f"{text!r} is not the GEO accession of {wanted}. Files are for biofs.read, and a platform's "
            "annotation is for biofs.pp.annotate."
        )
    return accession


def _download(accession: str, platform: str | None) -> list[AnnData]:
    if accession.startswith("GSM"):
        return fetch([_addresses.single_record(accession)], _parse_sample)
    if accession.startswith("GDS"):
        return fetch([_addresses.stored(accession, "soft", ".soft.gz")], parse)
    matrices = [_addresses.series_matrix(accession, name) for name in dict.fromkeys([platform, None])]
    family = _addresses.stored(accession, "soft", "_family.soft.gz")
    parse_chosen = partial(parse, platform=platform)
    if parts := from_cache([*matrices, family], parse_chosen):
        return parts
    with suppress(NotFoundError):
        return fetch(matrices, parse)
    if platforms := _listed_platforms(accession):
        return fetch([_addresses.series_matrix(accession, the_platform(platforms, platform, accession))], parse)
    return fetch([family], parse_chosen)


def _parse_sample(path: Path) -> list[AnnData]:
    """It comes as plain text, which may end early without any sign but the missing table."""
    parts = parse(path)
    if not parts[0].n_vars and "0" not in list(parts[0].uns["geo"]["samples"].get("data_row_count", [])):
        raise cut_short(path)
    return parts


def _listed_platforms(accession: str) -> list[str]:
    """A series on several platforms has a matrix for each."""
    url = _addresses.folder(accession, "matrix")
    try:
        page = request(url, lambda client: client.get(url).raise_for_status().text)
    except NotFoundError:
        return []
    return list(dict.fromkeys(re.findall(rf"{accession}-(GPL[0-9]+)_series_matrix", page)))


def _with_counts(empty: AnnData, accession: str) -> AnnData:
    try:
        counts = fetch([_addresses.counts(accession)], read_counts)
    except UnavailableError as error:
        raise no_values(empty, accession, f"NCBI has counts for some series, but gave none. {error}") from error
    counted = empty.obs_names.isin(counts.columns)
    if not counted.any():
        raise no_values(empty, accession, "NCBI's counts cover none of these samples.")
    if not counted.all():
        warn(f"NCBI has no counts for {listing(empty.obs_names[~counted])} of {accession}, so they are left out.")
    note(f"{accession} has no values of its own. Using the raw counts that NCBI computed, by Entrez id.")
    obs = empty[counted].obs.copy()
    X = np.array(counts[obs.index].to_numpy().T, order="C")
    geo = empty.uns["geo"] | {"id_type": "entrez"}
    return AnnData(X, obs=obs, var=pd.DataFrame(index=counts.index.astype(str)), uns={"geo": geo})
