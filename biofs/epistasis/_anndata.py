"""The genotypes that a tool's arguments pick out of an AnnData."""

import numpy as np
from anndata import AnnData

from biofs._annotations.labels import Groups, Labels
from biofs._backed import read_columns
from biofs._errors import BiofsError, listing
from biofs._matrix import Array
from biofs.epistasis import Genotypes


def phenotypes(adata: AnnData, groupby: str | None, groups: Groups) -> tuple[Labels, Array]:
    """The labels, and every sample's class, with -1 for none."""
    if groupby in (None, "label") and "label" in adata.obs and set(adata.obs["label"].dropna()) == {"control"}:
        raise BiofsError(
            "The phenotype has no cases. PLINK reads 2 as case, 1 as control and 0 as missing; "
            "if the .fam file uses 1 and 0 instead, name the column 'phenotype' as groupby."
        )
    labels, y = Labels.of(adata.obs, groupby, groups, None), np.full(adata.n_obs, -1)
    y[labels.rows] = labels.y
    return labels, y


def genotypes(adata: AnnData, layer: str | None, y: Array, snps: Array | None = None) -> Genotypes:
    """All SNPs, or those at some increasing positions."""
    X = adata.X if layer is None else adata.layers.get(layer)
    if X is None or 0 in adata.shape:
        place, layers = ".X" if layer is None else f"the layer {layer!r}", listing(filter(None, adata.layers))
        raise BiofsError(
            f"There are no genotypes in {place}, with {adata.n_obs} samples x {adata.n_vars} SNPs. "
            f"Check any filters, or name one of the layers: {layers}."
        )
    if snps is None:
        return Genotypes.pack(X, y, adata.var_names)
    return Genotypes.pack(read_columns(X, snps), y, adata.var_names[snps])
