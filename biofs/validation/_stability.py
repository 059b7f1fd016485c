"""How much the folds agree on the genes."""

from collections.abc import Sequence

import numpy as np

from biofs._matrix import Array


def stability(panels: Sequence[Array], n_genes: int) -> dict[str, float]:
    """Nogueira, Sechidis and Brown's index (2018) with its 95% interval, and the mean overlap of two panels."""
    n, used = len(panels), np.unique(np.concatenate(panels))
    chosen = np.array([np.isin(used, panel) for panel in panels], dtype=np.float64)
    sizes, frequency = chosen.sum(axis=1), chosen.mean(axis=0)
    share = sizes.mean() / n_genes
    if n < 2 or share == 1:
        return dict.fromkeys(("stability", "low", "high", "overlap"), np.nan)
    by_chance = share * (1 - share)
    index = 1 - n / (n - 1) * (frequency * (1 - frequency)).sum() / n_genes / by_chance
    own = sizes / n_genes
    influence = (
        chosen @ frequency / n_genes - own * share + index / 2 * (2 * own * share - own - share + 1)
    ) / by_chance
    reach = 1.959964 * 2 * influence.std() / np.sqrt(n)
    overlap = (2 * chosen @ chosen.T / (sizes + sizes[:, None]))[np.triu_indices(n, 1)].mean()
    return {"stability": index, "low": index - reach, "high": min(index + reach, 1.0), "overlap": overlap}
