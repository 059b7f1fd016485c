"""Genes from MyGene.info, in batches that are cached one by one."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import mygene

from biofs._errors import BiofsError, listing
from biofs._files import replacing
from biofs._settings import progress, settings
from biofs.io._genes import is_placeholder
from biofs.io._web import BrokenAnswerError, cache_folder, prepare_folder, request

BATCH = 1000
_TAXIDS = {
    9606: ("human", "homo sapiens"),
    10090: ("mouse", "mus musculus"),
    10116: ("rat", "rattus norvegicus"),
    7227: ("fruitfly", "drosophila melanogaster"),
    6239: ("nematode", "caenorhabditis elegans"),
    7955: ("zebrafish", "danio rerio"),
    3702: ("thale-cress", "arabidopsis thaliana"),
    8364: ("frog", "xenopus tropicalis"),
    9823: ("pig", "sus scrofa"),
}
_SENDABLE = re.compile(r"[\w.@()/+-]+")
"""Anything else could change the meaning of the query."""


class Hit(NamedTuple):
    symbol: str
    entrez_id: str
    taxid: str


def species_name(species: str | int) -> str:
    """As MyGene knows it: one of nine names, or a taxonomy id."""
    text = str(species).strip().lower()
    for taxid, names in _TAXIDS.items():
        if text in (str(taxid), *names):
            return names[0]
    if not text.isdecimal():
        common = listing((names[0] for names in _TAXIDS.values()), len(_TAXIDS))
        raise BiofsError(f"The species {species!r} is not known. Give its NCBI taxonomy id, or one of {common}.")
    return text


def look_up(terms: list[str], scopes: str, species: str) -> Iterator[dict[str, list[Hit]]]:
    """The hits of each term, best first: those in the cache, then a batch at a time."""
    folder = cache_folder("mygene", f"{scopes}-{species}")
    known: dict[str, list[Hit]] = {}
    for file in sorted(folder.glob("*.json")):
        with suppress(ValueError):  # a damaged batch is asked for again
            known |= {term: [Hit(*hit) for hit in hits] for term, hits in json.loads(file.read_bytes()).items()}
    yield known
    new = [term for term in dict.fromkeys(terms) if term not in known and _SENDABLE.fullmatch(term)]
    starts = range(0, len(new), BATCH)
    for start in progress(starts, len(starts), "MyGene"):
        time.sleep(settings.retry_wait if start else 0)  # the service limits the rate of requests
        answers = request(settings.mygene_url, partial(_ask, new[start : start + BATCH], scopes, species))
        _store(answers, folder)
        yield answers


def _ask(terms: list[str], scopes: str, species: str, client: httpx.Client) -> dict[str, list[Hit]]:
    service = mygene.MyGeneInfo()
    service.url, service.delay = settings.mygene_url.rstrip("/"), 0
    service.http_client, service.http_client_setup = client, True  # its own client would wait for ever
    answers: dict[str, list[Hit]] = {}
    try:
        rows = service.querymany(terms, scopes=scopes, fields="symbol,entrezgene,taxid", species=species, verbose=False)
        for row in rows:
            hits = answers.setdefault(str(row["query"]), [])
            if row.get("symbol"):
                hits.append(Hit(*(_text(row.get(field, "")) for field in ("symbol", "entrezgene", "taxid"))))
        return {term: sorted(answers[term], key=_seniority) for term in terms}
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise BrokenAnswerError("it is not a list of genes for all the ids; it may be a web page.") from error


def _text(value: Any) -> str:
    return str(value[0] if isinstance(value, list) and value else value or "")


def _seniority(hit: Hit) -> tuple[bool, float, str]:
    """Established genes have low Entrez ids; read-throughs and pseudogenes came later."""
    return is_placeholder(hit.symbol), float(hit.entrez_id or "inf"), hit.symbol


def _store(answers: dict[str, list[Hit]], folder: Path) -> None:
    prepare_folder(folder)
    name = hashlib.sha256(",".join(answers).encode()).hexdigest()[:20]
    with replacing(folder / f"{name}.json") as scratch:
        scratch.write_text(json.dumps(answers))
