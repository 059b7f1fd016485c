"""Array platforms' tables, in each maker's layout, as gene tables."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from biofs._errors import BiofsError, listing
from biofs._files import PathLike
from biofs.io._genes import SEPARATOR, gene_table, is_placeholder, split
from biofs.io._text import content_of
from biofs.io.geo._kind import kind_of
from biofs.io.geo._soft import as_text, cut_short, damaged, first, records

# Column names in lower case without punctuation, best first.
_ID = ("id", "idref", "probesetid", "probeid", "probe", "probeset", "probename", "transcriptclusterid")
_SYMBOL = ("genesymbol", "symbol", "genesymbols", "genesym", "hgncsymbol", "mgisymbol", "officialsymbol", "ilmngene")
_ENTREZ = ("entrezgeneid", "entrezid", "entrezgene", "entrez", "geneid", "locuslink", "locuslinkid", "gene")
_ACCESSION = ("gbacc", "genbankaccession", "refseq", "refseqid", "gblist", "accession", "ensemblid", "ensemblgeneid")
_CONTROL = {
    "controltype": r"pos|neg|ignore|true|-?1$",
    "category": r"control|normgene",
    "spotid": r"(--)?control$",
    "platformspotid": r"(--)?control$",
    "species": r"ilmn.controls",
}
_INFORMATIVE = {*_SYMBOL, *_ENTREZ, *_ACCESSION, "geneassignment", "spotid"}
_REFSEQ_TITLE = re.compile(r"// RefSeq // (?:(?! // ).)*\(([^()\s]+)\), ")
_MAX_TITLE_LINES = 500


def read_platform(platform: PathLike) -> list[pd.DataFrame]:
    """The gene tables of a GPL accession or a file. A family file may have several, and a sequencer has none."""
    accession = platform.strip().upper() if isinstance(platform, str) else ""
    if not re.fullmatch(r"GPL[0-9]{1,12}", accession):
        return _read_file(platform)
    from biofs.io._web import fetch
    from biofs.io.geo._addresses import single_record, stored

    return fetch([stored(accession, "annot", ".annot.gz"), single_record(accession)], _read_soft)


def _read_file(path: PathLike) -> list[pd.DataFrame]:
    if not Path(path).expanduser().is_file():
        raise BiofsError(f"The platform {str(path)!r} is neither a file nor an accession such as 'GPL96'. Check it.")
    if kind_of(path):
        return _read_soft(path)
    genes = platform_genes(content_of(path), path, plain=True)
    return [] if genes is None else [genes]


def _read_soft(path: PathLike) -> list[pd.DataFrame]:
    platforms = [record for record in records(path) if record.kind in ("platform", "annotation")]
    if not platforms:
        raise BiofsError(f"{path} holds no GEO platform; it may be a series matrix or a web page. Give a GPL record.")
    if not any(record.table or first(record.fields, "data_row_count") == "0" for record in platforms):
        raise cut_short(path)
    return [genes for record in platforms if (genes := platform_genes(record.table, path)) is not None]


def platform_genes(content: bytes, source: PathLike, *, plain: bool = False) -> pd.DataFrame | None:
    """``None`` if no column says anything of genes. A ``plain`` table is one outside a SOFT record."""
    table = _read_table(content, source, plain)
    if table is None:
        return None
    control = np.zeros(len(table), dtype=bool)
    for name, pattern in _CONTROL.items():
        if name in table:
            control |= table[name].str.match(pattern, case=False).to_numpy(dtype=bool)
    symbols, entrez = _best(table, _SYMBOL), _best(table, _ENTREZ)
    if not any(symbols) and "geneassignment" in table:
        symbols, entrez = map(list, zip(*map(_assignment, table["geneassignment"]), strict=True))
    elif not any(symbols):  # Clariom arrays
        symbols = [SEPARATOR.join(_REFSEQ_TITLE.findall(cell)) for cell in _best(table, ("spotid",))]
    if not any(symbols):  # a column "Gene" holds Entrez ids on Agilent arrays, and symbols in people's own tables
        symbols = ["" if cell[:1].isdigit() else cell for cell in _best(table, ("gene",))]
    accessions = ["".join(split(cell)[:1]) for cell in _best(table, _ACCESSION)]
    return gene_table(table.index, symbols, entrez, accessions, control)


def _read_table(content: bytes, source: PathLike, plain: bool) -> pd.DataFrame | None:
    """The informative columns as text, by their simplified names. Of two with one name, the last is kept."""
    rows = io.BytesIO(content)
    for _, line in zip(range(_MAX_TITLE_LINES), rows, strict=False):
        text = as_text(line)
        separator = "\t" if "\t" in text else max(",;", key=text.count)
        header = [re.sub(r"[\W_]", "", name).lower() for name in text.split(separator)]
        if not text.startswith("#") and _is_header(header):
            break
    else:
        if plain:
            raise BiofsError(
                f"{source} has no header that names genes. Give a text table with probe ids in its first column "
                f"and one of the columns {listing(['Gene Symbol', 'ENTREZ_GENE_ID', 'GB_ACC'])}."
            )
        return None
    id_at = next((header.index(name) for name in _ID if name in header), 0)
    wanted = {name: at for at, name in enumerate(header) if at != id_at and (name in _INFORMATIVE or name in _CONTROL)}
    with _parsing_table(source):
        table = pd.read_csv(
            rows,
            sep=separator,
            names=range(len(header)),
            index_col=False,
            usecols=[id_at, *wanted.values()],
            dtype=object,
            na_filter=False,
            quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL,  # GEO's tables have stray quotes
            encoding_errors="replace",
        )
    text_of = {at: [cell.strip(' "') for cell in table[at].to_numpy()] for at in table}
    ids = pd.Index(text_of[id_at], dtype=object)
    table = pd.DataFrame({name: text_of[at] for name, at in wanted.items()}, index=ids, dtype=object)[ids != ""]
    if table.index.has_duplicates:  # a row for each of a probe's genes
        table = table.groupby(level=0, sort=False).agg(SEPARATOR.join)
    return table if len(table) else None


@contextmanager
def _parsing_table(source: PathLike) -> Iterator[None]:
    """Explain a failure of ``pandas.read_csv``."""
    try:
        yield
    except ValueError as error:
        if "read(nbytes) on source failed" in str(error):  # what pandas makes of Ctrl-C before Python 3.12
            raise KeyboardInterrupt from None
        raise damaged(source, str(error).strip()) from error


def _is_header(header: list[str]) -> bool:
    has_id = not set(header).isdisjoint(_ID)
    return not _INFORMATIVE.isdisjoint(header if has_id else header[1:])


def _best(table: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
    """For each probe, the first of these columns that is filled."""
    cells = [""] * len(table)
    for name in filter(table.__contains__, names):
        cells = [kept or cell for kept, cell in zip(cells, table[name].to_numpy(), strict=True)]
    return cells


def _assignment(cell: str) -> tuple[str, str]:
    """Symbols, and the first one's Entrez id, from ``accession // symbol // title // band // id /// ...``."""
    entries = [entry.split(" // ") for entry in cell.split(SEPARATOR)]
    named = [entry for entry in entries if len(entry) > 1 and split(entry[1])]
    named.sort(key=lambda entry: is_placeholder(entry[1]))
    entrez = named[0][4] if named and len(named[0]) > 4 else ""
    return SEPARATOR.join(entry[1] for entry in named), entrez
