"""Finding a panel's genes in other data: by identifier, then by symbol."""

from collections import defaultdict

import numpy as np
import pandas as pd
from anndata import AnnData

from biofs._expression import Expression, symbols_of
from biofs._matrix import Array, Matrix, append_means


def locate(adata: AnnData, data: Expression, genes: list[str], symbols: list[str]) -> tuple[Matrix, Array, Array]:
    """A matrix, each gene's column in it or -1, and whether it took the symbol to find the gene.

    Where several variables bear a symbol, their mean is appended to the matrix.
    """
    columns = data.genes.get_indexer(pd.Index(genes, dtype=object))
    lost = columns < 0
    shared: list[Array] = []
    if not lost.any():
        return data.X, columns, lost
    named = defaultdict(set)
    for column, gene, symbol in zip(data.column_of, data.genes[data.column_of], symbols_of(adata.var), strict=True):
        named[symbol or gene].add(column)
    for index in np.flatnonzero(lost):
        matches = sorted(named.get(symbols[index] or genes[index], ()))  # identifiers may be symbols themselves
        if len(matches) > 1:
            columns[index] = data.X.shape[1] + len(shared)
            shared.append(np.array(matches))
        elif matches:
            columns[index] = matches[0]
    return append_means(data.X, shared), columns, lost & (columns >= 0)
