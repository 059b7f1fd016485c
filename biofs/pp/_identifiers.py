"""Telling what kind of identifier each variable has, and so what to ask MyGene."""

import re
from typing import NamedTuple

import pandas as pd

SCOPES = {
    "ensembl": "ensembl.gene",
    "ensembl_transcript": "ensembl.transcript",
    "entrez": "entrezgene,retired",
    "genbank": "accession,refseq",
    "reporter": "reporter",
    "symbol": "symbol",
}
# Hu6800 and custom chip definitions name a probe set by adding "_at" to an accession.
_ACCESSION = re.compile(
    r"(?:(?P<ensembl>ENS[A-Z]*G\d{11}|FBgn\d{7}|WBGene\d{8})|(?P<ensembl_transcript>ENS[A-Z]*T\d{11})"
    r"|(?P<genbank>[A-Z]\d{5}|[A-Z]{2}\d{6}|[A-Z]{2}\d{8}|[NX][MR]_\d+))(?:\.\d+)?(?:_at|_PAR_Y)?"
)
_NUMBER = re.compile(r"[0-9]+(\.0)?")
_AFFYMETRIX = re.compile(r"_[sxgfira]_at$")
_COMMON_GENES = {"ACTB", "GAPDH", "B2M", "TP53", "MYC", "EGFR", "ESR1", "CD4", "IL6", "VIM", "PTEN", "ACT1", "RPL3"}


class Query(NamedTuple):
    id_type: str
    term: str


def by_pattern(identifier: str) -> Query | None:
    """For the accessions whose form tells their kind. Versions are dropped, as MyGene knows none."""
    match = _ACCESSION.fullmatch(identifier)
    return Query(match.lastgroup, match[match.lastgroup]) if match and match.lastgroup else None


def query_for(identifier: str, id_type: str | None) -> Query | None:
    """``id_type`` is the kind of the identifiers that do not tell their own."""
    if id_type != "symbol" and (query := by_pattern(identifier)):
        return query
    if id_type == "entrez":
        return Query(id_type, identifier.removesuffix(".0")) if _NUMBER.fullmatch(identifier) else None
    return Query(id_type, identifier) if id_type else None


def guess_type(ids: pd.Index) -> str | None:
    """The kind of identifier that only the whole list gives away."""
    numbers = [float(name) for name in ids if _NUMBER.fullmatch(name)]
    if numbers and max(numbers) > len(ids) and len(numbers) >= sum(not by_pattern(name) for name in ids) / 2:
        return "entrez"  # and not row numbers
    if any(map(_AFFYMETRIX.search, ids)):
        return "reporter"
    return None if _COMMON_GENES.isdisjoint(map(str.upper, ids)) else "symbol"
