"""Where GEO keeps each kind of record."""

from biofs._settings import settings
from biofs.io._web import Remote

_TREES = {"GSE": "series", "GDS": "datasets", "GPL": "platforms"}


def folder(accession: str, name: str) -> str:
    kind, number = accession[:3], accession[3:]
    return f"{settings.geo_url.rstrip('/')}/{_TREES[kind]}/{kind}{number[:-3]}nnn/{accession}/{name}/"


def stored(accession: str, folder_name: str, suffix: str) -> Remote:
    return Remote(folder(accession, folder_name) + accession + suffix, accession + suffix)


def series_matrix(accession: str, platform: str | None = None) -> Remote:
    return stored(accession, "matrix", f"{f'-{platform}' if platform else ''}_series_matrix.txt.gz")


def single_record(accession: str) -> Remote:
    """A platform or sample alone. A platform's family file would bring every sample that was ever run on it."""
    return _served(f"query/acc.cgi?targ=self&acc={accession}&form=text&view=full", f"{accession}.txt")


def counts(accession: str) -> Remote:
    name = f"{accession}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
    return _served(f"download/?type=rnaseq_counts&acc={accession}&format=file&file={name}", name)


def _served(query: str, name: str) -> Remote:
    return Remote(f"{settings.geo_web_url.rstrip('/')}/{query}", name)
