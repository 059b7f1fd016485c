"""Real data that ship with the package."""

from importlib.resources import as_file, files

import anndata


def leukemia() -> anndata.AnnData:
    """Acute lymphoblastic leukaemia: 128 adults x 12,625 HG-U95Av2 probe sets, as log2 RMA values.

    ``.obs["label"]`` is BCR/ABL (37) or NEG (42) for the B-cell samples and missing for the rest.
    ``.obs["lineage"]`` is B-cell (95) or T-cell (33).

    From Chiaretti et al. 2004, Blood 103:2771, by way of Xiaochun Li's Bioconductor package ALL, and under its
    licence, Artistic-2.0.
    """
    with as_file(files("biofs.datasets") / "leukemia.h5ad") as path:
        return anndata.read_h5ad(path)
