"""Rebuild biofs/datasets/leukemia.h5ad from Bioconductor's ALL package (Debian: r-bioc-all).

Usage: python data/make_leukemia.py
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
import pandas as pd

TARGET = Path(__file__).parents[1] / "biofs" / "datasets" / "leukemia.h5ad"
EXPORT = """
suppressMessages(library(ALL))
data(ALL)
write.csv(exprs(ALL), "values.csv")
write.csv(pData(ALL), "samples.csv")
"""


def main() -> None:
    with TemporaryDirectory() as folder:
        subprocess.run(["Rscript", "-e", EXPORT], cwd=folder, check=True)
        values = pd.read_csv(Path(folder, "values.csv"), index_col=0).T
        samples = pd.read_csv(Path(folder, "samples.csv"), dtype={0: str}).set_index("Unnamed: 0").loc[values.index]

    lineage = samples["BT"].str[0] + "-cell"
    compared = (lineage == "B-cell") & samples["mol.biol"].isin(["BCR/ABL", "NEG"])
    classes = {
        "label": samples["mol.biol"].where(compared),
        "lineage": lineage,
        "stage": samples["BT"],
        "mol_biol": samples["mol.biol"],
        "sex": samples["sex"],
        "mdr": samples["mdr"],
        "relapse": samples["relapse"].map({True: "yes", False: "no"}),
    }
    obs = pd.DataFrame(classes).astype("category").assign(age=samples["age"])
    source = {
        "study": "Chiaretti et al. 2004, Blood 103:2771",
        "package": "Bioconductor ALL, copyright Xiaochun Li",
        "licence": "Artistic-2.0",
    }
    adata = anndata.AnnData(
        np.ascontiguousarray(values, dtype=np.float32),
        obs=obs.rename_axis(None),
        var=pd.DataFrame(index=values.columns),
        uns={"source": source},
    )
    adata.write_h5ad(TARGET, compression="gzip")


if __name__ == "__main__":
    main()
