"""Gene symbols for the variables."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._annotations.results import copy_of
from biofs._errors import BiofsError, listing, plural, require_choice, warn
from biofs._expression import require_anndata, symbols_of
from biofs._files import PathLike
from biofs._settings import note
from biofs.io._genes import CONTROL, DATE, KINDS, SEPARATOR, SEVERAL, UNKNOWN, align, gene_table
from biofs.io._mygene import Hit, look_up, species_name
from biofs.io._platforms import read_platform
from biofs.io._web import UnavailableError
from biofs.pp._identifiers import SCOPES, Query, by_pattern, guess_type, query_for

_LEAST_OVERLAP = 0.2
"""Different arrays of one maker share their control probes, and little else."""


def annotate(
    adata: AnnData,
    platform: PathLike | None = None,
    *,
    species: str | int | None = None,
    id_type: str = "auto",
    use_mygene: bool = True,
    copy: bool = False,
) -> AnnData | None:
    """Name the gene behind each variable, from the array's platform and then from MyGene.info.

    Symbols that are already in ``.var["symbol"]`` stay unless the platform has one.

    Parameters
    ----------
    adata
        Its ``var_names`` are probe ids, or Ensembl, Entrez or GenBank ids.
    platform
        A GPL accession; or a file: a GPL record, an ``.annot`` or family file, or a table of probes and symbols.
        ``None`` takes the platform that data from GEO came with.
    species
        Limits MyGene's hits: a name such as ``"human"`` or ``"mouse"``, or an NCBI taxonomy id.
    id_type
        What the ``var_names`` are: ``"ensembl"``, ``"ensembl_transcript"``, ``"entrez"``, ``"genbank"``,
        ``"reporter"`` (Affymetrix probes) or ``"symbol"``. ``"auto"`` tells from their form.
    use_mygene
        Send the identifiers that are still without a symbol to MyGene.info. Nothing else is sent.
    copy
        Return an annotated copy instead of annotating ``adata``.

    Returns
    -------
    ``None``, or the copy. It sets these columns of ``.var``, as text that is empty where unknown:

    ``symbol``, ``entrez_id``
        The gene; of several, the first that has a proper name.
    ``all_symbols``
        Every gene that the probe matches, joined by ``" /// "``.
    ``accession``
        The sequence that the platform names.
    ``symbol_status``
        ``"one gene"``, ``"several genes"``, ``"control"``, ``"date"`` (spoilt by a spreadsheet) or ``"unknown"``.

    Examples
    --------
    >>> import anndata, biofs, pandas as pd
    >>> adata = anndata.AnnData(var=pd.DataFrame(index=["ACTB", "7-Sep"]))
    >>> biofs.pp.annotate(adata)
    >>> adata.var["symbol"].tolist()
    ['ACTB', 'SEPTIN7']
    """
    require_anndata(adata)
    require_choice("id_type", id_type, ("auto", *SCOPES))
    species = None if species is None else species_name(species)
    geo: Mapping[str, Any] = adata.uns.get("geo", {})
    ids = pd.Index([str(name).strip() for name in adata.var_names], dtype=object)
    genes = _present(adata.var, ids)
    kind = geo.get("id_type") if id_type == "auto" else id_type
    on_array = bool(geo.get("annotated"))
    if platform is None and not kind and not on_array:
        platform = geo.get("platform") or None
    if platform is not None and (table := _from_platform(platform, ids)) is not None:
        genes, on_array = _overlay(genes, table), True
    guessed = not kind and not on_array
    if guessed:
        kind = guess_type(ids)
        if kind == "entrez" and (genes["symbol"] != "").any():
            kind = None  # the few numbers that are left could not show that they are Entrez ids
    if kind == "symbol":
        genes = _overlay(_table(ids, list(ids), list(genes["entrez_id"])), genes)
    if use_mygene:
        queries = _queries(genes, kind, species)
        hits = _ask(queries, species, others_named=(genes["symbol"] != "").any())
        if guessed and kind == "entrez":
            _require_entrez([hits[query] for query in queries if query in hits and query.id_type == kind])
        genes = _with_hits(genes, [hits.get(query, []) if query else [] for query in queries])
    if not (genes["symbol"] != "").any():
        raise BiofsError(
            f"No gene was found for ids such as {listing(ids[:3])}. Give the array's GPL accession or table as "
            f"platform, or say what the ids are with id_type{'' if use_mygene else ' and use_mygene=True'}."
        )
    if copy:
        adata = copy_of(adata)
    columns = {name: genes[name].to_numpy() for name in genes}
    adata.var = adata.var.assign(**columns | {"symbol_status": pd.Categorical(genes["symbol_status"], KINDS)})
    note(_summary(genes))
    return adata if copy else None


def _table(ids: pd.Index, symbols: list[str], entrez: list[str]) -> pd.DataFrame:
    return gene_table(ids, symbols, entrez, [""] * len(ids), np.zeros(len(ids), dtype=bool))


def _present(var: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """What the variables already say. Earlier annotation stands, unless its symbol was edited since."""
    text = var.reindex(columns=["entrez_id", "all_symbols", "accession", "symbol_status"]).astype("string").fillna("")
    symbols = symbols_of(var)
    genes = _table(ids, list(symbols), list(text["entrez_id"]))
    genes["accession"] = text["accession"].to_numpy(object)
    firsts = [listed.partition(SEPARATOR)[0] for listed in text["all_symbols"]]
    stands = (symbols == np.array(firsts, dtype=object)) & text["symbol_status"].isin(KINDS).to_numpy(bool)
    genes.loc[stands, ["all_symbols", "symbol_status"]] = text[["all_symbols", "symbol_status"]].to_numpy(object)[
        stands
    ]
    return genes


def _from_platform(platform: PathLike, ids: pd.Index) -> pd.DataFrame | None:
    fits = [(*align(table, ids), table.index) for table in read_platform(platform)]
    if not fits:
        return None
    genes, found, probes = max(fits, key=lambda fit: fit[1])
    if found < _LEAST_OVERLAP * min(len(ids), len(probes)):
        raise BiofsError(
            f"The platform {platform} has only {found:,} of the {len(ids):,} ids: it has {listing(probes[:3])} where "
            f"the data have {listing(ids[:3])}. Give the right platform or, if these are no probes, their id_type."
        )
    return genes


def _overlay(below: pd.DataFrame, above: pd.DataFrame) -> pd.DataFrame:
    """``above``, with its blanks filled from ``below`` where that cannot mix two genes."""
    top, bottom = above.to_numpy(), below.to_numpy()
    named = ((above["symbol"] != "") | (above["symbol_status"] == CONTROL)).to_numpy()
    other_gene = (above["symbol"].to_numpy() != below["symbol"].to_numpy())[:, None]
    blank = (top == "") | (top == UNKNOWN)
    keep_below = ~named & (below["symbol"] != "").to_numpy()
    merged = np.where(keep_below[:, None] | (blank & ~other_gene), bottom, top)
    return pd.DataFrame(merged, index=above.index, columns=above.columns, dtype=object)


def _queries(genes: pd.DataFrame, kind: str | None, species: str | None) -> list[Query | None]:
    def query(name: str, symbol: str, entrez: str, accession: str, status: str) -> Query | None:
        if kind == "symbol":  # a symbol means another gene in each species
            return Query(kind, symbol) if species and symbol and not entrez else None
        if symbol or status == CONTROL:
            return None
        return Query("entrez", entrez) if entrez else by_pattern(accession) or query_for(name, kind)

    columns = genes[["symbol", "entrez_id", "accession", "symbol_status"]]
    return [query(*row) for row in columns.itertuples(name=None)]


def _ask(queries: list[Query | None], species: str | None, *, others_named: bool) -> dict[Query, list[Hit]]:
    hits: dict[Query, list[Hit]] = {}
    failure = None
    for id_type, scopes in SCOPES.items():
        terms = [query.term for query in queries if query and query.id_type == id_type]
        try:
            for batch in look_up(terms, scopes, species or "all") if terms else ():
                hits |= {Query(id_type, term): found for term, found in batch.items()}
                if failure:  # take what is cached, but do not wait for the server again
                    break
        except UnavailableError as error:
            if not others_named:
                raise
            failure = error
    if failure:
        warn(f"MyGene failed, so some variables stay without a gene; use_mygene=False skips it. {failure}")
    return hits


def _require_entrez(answers: list[list[Hit]]) -> None:
    """Most numbers are the Entrez id of something, so probe and clone numbers would get the wrong genes."""
    species = Counter(hits[0].taxid for hits in answers if hits)
    if species.total() < len(answers) / 2 or max(species.values(), default=0) < 0.9 * species.total():
        raise BiofsError(
            "The ids are numbers, but most are not the Entrez ids of one species. If they are probes, give the "
            "array's GPL accession or table as platform. If they are Entrez ids, pass id_type='entrez'."
        )


def _with_hits(genes: pd.DataFrame, hits: list[list[Hit]]) -> pd.DataFrame:
    symbols = [SEPARATOR.join(hit.symbol for hit in found) for found in hits]
    named = _table(genes.index, symbols, [found[0].entrez_id if found else "" for found in hits])
    named["accession"] = genes["accession"].to_numpy()
    named.loc[(genes["symbol_status"] == DATE).to_numpy(), "symbol_status"] = DATE
    return _overlay(genes, named)


def _summary(genes: pd.DataFrame) -> str:
    kinds, named = Counter(genes["symbol_status"]), genes["symbol"] != ""
    mended = (named & (genes["symbol_status"] == DATE)).sum()
    counts = {
        "With several genes, of which one is shown": kinds[SEVERAL],
        "Control probes": kinds[CONTROL],
        f"Symbols that had become dates ({mended:,} restored)": kinds[DATE],
        "Unknown": kinds[UNKNOWN],
    }
    details = "".join(f" {what}: {count:,}." for what, count in counts.items() if count)
    return f"Named {named.sum():,} of {plural(len(genes), 'variable')}.{details}"
