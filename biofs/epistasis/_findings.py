"""What a search looks for, and the tuples that it keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import comb, log

import numpy as np
import pandas as pd
from scipy import special

from biofs._errors import require_choice, require_number
from biofs._interrupts import batches
from biofs._matrix import Array
from biofs.epistasis._genotypes import Genotypes
from biofs.epistasis._statistics import interaction_test, is_sparse, joint_test, largest_r2, log_pvals, williams_factor

TUPLE_NOUNS = {2: "pair", 3: "triple", 4: "quadruple"}
_TESTS = ("joint", "interaction")
_LD_R2 = 0.2
_OPERATIONS_PER_CELL = 2000  # of a fit that converges slowly


@dataclass(frozen=True)
class Goal:
    """The ``n_best`` tuples of ``order`` SNPs, and up to ``max_significant`` that pass Bonferroni at ``alpha``."""

    order: int = 2
    rank_by: str = "joint"
    alpha: float = 0.05
    n_best: int = 100
    max_significant: int = 10_000

    def __post_init__(self) -> None:
        require_number("order", self.order, 2, 4, whole=True)
        require_number("alpha", self.alpha, 1e-100, 1)
        require_number("n_best", self.n_best, 1, 10**7, whole=True)
        require_number("max_significant", self.max_significant, 0, 10**7, whole=True)
        require_choice("rank_by", self.rank_by, _TESTS)

    def log_threshold(self, n_snps: int) -> float:
        return log(self.alpha) - log(comb(n_snps, self.order))


@dataclass(eq=False)
class Findings:
    """The best tuples so far, best first. Ties go to the lower SNP numbers, so the order of arrival is immaterial."""

    goal: Goal
    tuples: Array = field(init=False)
    log_pvals: Array = field(default_factory=lambda: np.empty(0))
    significant_snps: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """The SNPs of every significant tuple, kept or not."""
    n_significant: int = 0
    n_visited: int = 0

    def __post_init__(self) -> None:
        self.tuples = np.empty((0, self.goal.order), np.int32)

    def consider(self, data: Genotypes, tuples: Array) -> None:
        """Test tuples that have not been considered before."""
        if not len(tuples):
            return
        scores = np.concatenate([_test(data, t, self.goal.rank_by)[2] for t in _batches(data, tuples)])
        significant = tuples[scores < self.goal.log_threshold(data.n_snps)]
        self._keep(tuples, scores, significant, len(significant))

    def merge(self, other: "Findings") -> None:
        self.n_visited += other.n_visited
        self._keep(other.tuples, other.log_pvals, other.significant_snps, other.n_significant)

    def _keep(self, tuples: Array, scores: Array, significant_snps: Array, n_significant: int) -> None:
        if n_significant:
            self.n_significant += n_significant
            self.significant_snps = np.union1d(self.significant_snps, significant_snps)
        room = max(self.goal.n_best, min(self.n_significant, self.goal.max_significant))
        if len(self.tuples) >= room:
            wanted = scores <= self.log_pvals[-1]
            tuples, scores = tuples[wanted], scores[wanted]
        if len(tuples):
            tuples, scores = np.concatenate([self.tuples, tuples]), np.concatenate([self.log_pvals, scores])
            best = np.lexsort((*tuples.T[::-1], scores))[:room]
            self.tuples, self.log_pvals = tuples[best], scores[best]

    def floors(self, n_snps: int, n_classes: int) -> Array:
        """By number of occupied cells, the statistic below which a tuple is neither among the best nor significant.

        ``n_classes`` is the least number of classes in any table.
        """
        goal = self.goal
        worst = self.log_pvals[goal.n_best - 1] if len(self.tuples) >= goal.n_best else 0.0
        fitted = 1 if goal.rank_by == "joint" else 1 + 2 * goal.order
        least_df = np.maximum(np.arange(3**goal.order + 1) - fitted, 1) * max(n_classes - 1, 1)
        exact = special.chdtri(least_df, np.exp(max(worst, goal.log_threshold(n_snps))))
        return (0.999 * exact - 0.05).astype(np.float32)  # room for rounding, and for fits that stop early

    def table(self, data: Genotypes) -> pd.DataFrame:
        """Both tests and the warning signs of each tuple. The leading columns repeat the test that ranks."""
        table = pd.concat([_describe(data, t) for t in _batches(data, self.tuples)], ignore_index=True)
        rank_by, threshold = self.goal.rank_by, self.goal.log_threshold(data.n_snps)
        ranking = {name: table[f"{rank_by}_{name}"] for name in ("statistic", "df")} | {
            "pval": np.exp(self.log_pvals),
            "pval_adj": np.exp(np.minimum(self.log_pvals + log(comb(data.n_snps, self.goal.order)), 0)),
            "log10_pval": self.log_pvals / log(10),
            "significant": self.log_pvals < threshold,
        }
        return pd.DataFrame(ranking).join(table)


def _batches(data: Genotypes, tuples: Array) -> Iterator[Array]:
    n_cells = 3 ** tuples.shape[1] * len(data.class_sizes)
    return (data.tables(tuples[part]) for part in batches(len(tuples), _OPERATIONS_PER_CELL * n_cells))


def _test(data: Genotypes, tables: Array, name: str) -> tuple[Array, Array, Array]:
    """The statistic, its degrees of freedom and the log of the p-value that ranks."""
    statistics, df = joint_test(tables, data.class_sizes.sum())[:2] if name == "joint" else interaction_test(tables)
    # Among 81 joint genotypes many hold a sample or two, and there G runs above the chi-square.
    inflation = williams_factor(tables) if name == "joint" and tables.shape[2] > 27 else 1
    return statistics, df, log_pvals(statistics / inflation, df)


def _describe(data: Genotypes, tables: Array) -> pd.DataFrame:
    columns: dict[str, Array] = {}
    for name in _TESTS:
        statistics, df, _ = _test(data, tables, name)
        columns |= {
            f"{name}_statistic": statistics,
            f"{name}_df": df,
            f"{name}_pval": np.exp(log_pvals(statistics, df)),
        }
    r2 = largest_r2(tables)
    signs = {"n_samples": tables.sum(axis=(1, 2)), "sparse": is_sparse(tables), "r2": r2, "in_ld": r2 > _LD_R2}
    return pd.DataFrame(columns | signs)
