"""How each of a panel's genes differs between the classes, on the samples that chose it."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from biofs._matrix import Array
from biofs.panel import Fit, Study
from biofs.transforms._fold_changes import log2_change


def gene_statistics(fit: Fit, study: Study) -> pd.DataFrame:
    """A row for each panel gene. Classes are numbered, since their names may not be fit for an .h5ad file.

    ``group`` is compared with all other samples. Of two classes it is the one that is not the reference; of more,
    the one that the gene sets apart best. Gaps are left out, and outliers are kept.
    """
    normalisation = fit.prepared.normalisation
    values = normalisation.corrected(study.X, fit.columns, fit.prepared.anchors)
    known, members = ~np.isnan(values), np.eye(len(study.classes))[study.y].T
    logs = normalisation.to_log(values.copy())

    def sums(of: Array) -> Array:
        """(Inside, outside) x classes x genes."""
        inside = members @ np.where(known, of, 0.0)
        return np.stack([inside, inside.sum(axis=0) - inside])

    with np.errstate(divide="ignore", invalid="ignore"):
        n = sums(known)
        means = sums(values) / n
        auc = (sums(pd.DataFrame(logs).rank().to_numpy())[0] / n[0] - (n[0] + 1) / 2) / n[1]
        logs -= np.nanmean(logs, axis=0)
        centres = sums(logs) / n
        errors = np.maximum(sums(logs**2) / n - centres**2, 0) / (n - 1)
        t = (centres[0] - centres[1]) / np.sqrt(errors.sum(axis=0))
        pvals = 2 * stdtr(errors.sum(axis=0) ** 2 / (errors**2 / (n - 1)).sum(axis=0), -np.abs(t))
    group = np.nan_to_num(np.abs(auc - 0.5)).argmax(axis=0)
    if len(members) == 2:
        group[:] = 1 - study.reference
    changes = log2_change(means[0], means[1], normalisation)
    contrasts = {"logfoldchanges": changes, "auc": auc, "t": t, "pval_descriptive": pvals}
    return pd.DataFrame(
        {"group": group}
        | {name: table[group, np.arange(len(group))] for name, table in contrasts.items()}
        | {f"mean_{label}": row for label, row in enumerate(means[0])}
    )
