"""An AnnData, or the genes of a result, as a file."""

import re
from pathlib import Path

import pandas as pd
from anndata import AnnData

from biofs import get
from biofs._annotations.results import result_keys, stored_result
from biofs._errors import BiofsError, listing
from biofs._expression import require_anndata, symbols_of
from biofs._files import PathLike, replacing
from biofs._tables import as_gmt, as_tsv, write_xlsx
from biofs.io._bioconductor import R_CLASSES, write_rds
from biofs.io._h5ad import write_h5ad

_SUFFIXES = (".rds", ".h5ad", ".tsv", ".xlsx", ".gmt")


def write(
    adata: AnnData,
    path: PathLike,
    *,
    key: str | None = None,
    r_class: str = "SummarizedExperiment",
    layer: str | None = None,
) -> None:
    """Write the data with its results, or a result's genes. An existing file is replaced only on success.

    Parameters
    ----------
    adata
        Samples x genes. It is left as it is.
    path
        Its ending picks the format.

        ``.rds``
            For Bioconductor; needs R. ``.X`` and the layers become assays, ``.obs`` colData, ``.var`` with the
            selection rowData, and ``.uns`` metadata, so that ``metadata(x)$selected$performance`` is the estimate.
        ``.h5ad``
            Everything, with text in the encoding that R's readers know.
        ``.tsv``
            The table of genes, best first.
        ``.xlsx``
            The same, and for a panel its performance on a second sheet.
        ``.gmt``
            The genes as one gene set, by symbol where known.
    key
        For ``.tsv``, ``.xlsx`` and ``.gmt``: the result of ``tl.select`` or ``pp.fdr_filter`` to write.
        ``None`` takes ``"selected"``, else the only one.
    r_class
        For ``.rds``: ``"SummarizedExperiment"``, ``"ExpressionSet"`` or ``"DGEList"``.
    layer
        For ``.rds``: make this the main assay, and leave ``.X`` out.
    """
    require_anndata(adata)
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise BiofsError(f"Cannot tell which format {path} should have. End its name in one of {listing(_SUFFIXES)}.")
    if suffix != ".rds" and (r_class != R_CLASSES[0] or layer is not None):
        raise BiofsError(f"r_class and layer apply to .rds files, not to {suffix}. Leave them out.")
    with replacing(path) as scratch:
        if suffix == ".rds":
            write_rds(adata, scratch, r_class, layer)
        elif suffix == ".h5ad":
            write_h5ad(adata, scratch)
        else:
            _write_genes(adata, scratch, suffix, _default_key(adata) if key is None else key)


def _write_genes(adata: AnnData, path: Path, suffix: str, key: str) -> None:
    tables = _tables(adata, key)
    genes = tables["genes"]
    if suffix == ".xlsx":
        write_xlsx(tables, path)
    elif suffix == ".tsv":
        path.write_text(as_tsv(genes), encoding="utf-8")
    else:
        members = [name for gene, symbol in genes["symbol"].items() for name in re.split(" */// *", symbol or gene)]
        path.write_text(as_gmt(key, f"Chosen by {adata.uns[key]['tool']}", members), encoding="utf-8")


def _default_key(adata: AnnData) -> str:
    keys = result_keys(adata, "tl.select") or result_keys(adata, "pp.fdr_filter")
    return keys[0] if len(keys) == 1 else "selected"


def _tables(adata: AnnData, key: str) -> dict[str, pd.DataFrame]:
    if key not in result_keys(adata, "pp.fdr_filter"):
        return {"genes": get.genes(adata, key=key), "performance": get.performance(adata, key=key)}
    genes = stored_result(adata, key, "pp.fdr_filter")["genes"].copy()
    symbols = dict(zip(adata.var_names, symbols_of(adata.var), strict=True))
    genes.insert(0, "symbol", [symbols.get(gene, "") for gene in genes.index])
    return {"genes": genes}
