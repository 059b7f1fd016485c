"""Search-history-guided differential evolution."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from biofs._errors import BiofsError, require_number
from biofs._interrupts import checkpoint
from biofs._kernels.evolution import breed, visit
from biofs._matrix import Array
from biofs._settings import progress
from biofs.epistasis._findings import Findings, Goal
from biofs.epistasis._genotypes import Genotypes
from biofs.epistasis._statistics import joint_test

_MAX_BUDGET = 200_000_000
_PENDING = 2048


@dataclass(frozen=True)
class HGDE:
    """Differential evolution over tuples of SNPs, with a tree of all visits that diverts repeats to new tuples.

    After Guan, Zhao, Yin and Li, Information Sciences 547:870 (2021). The operators and defaults are reconstructed.
    Only marginal effects can guide it; without them, its power is about the share of tuples that it visits.

    Parameters
    ----------
    budget
        How many tuples to evaluate. ``None`` is 20 for each SNP, and at least 20,000.
    population
        The number of individuals.
    mutation
        F, which scales the difference between two individuals.
    crossover
        CR, the chance that a position comes from the mutant.
    history
        ``False`` lets repeats use up the budget, as in plain differential evolution.
    """

    budget: int | None = None
    population: int = 100
    mutation: float = 0.5
    crossover: float = 0.5
    history: bool = True

    def __post_init__(self) -> None:
        require_number("population", self.population, 4, 10_000, whole=True)
        require_number("mutation", self.mutation, 0, 2)
        require_number("crossover", self.crossover, 0, 1)
        if self.budget is not None:
            require_number("budget", self.budget, self.population, _MAX_BUDGET, whole=True)

    def budget_for(self, n_snps: int) -> int:
        return int(self.budget or min(max(20_000, 20 * n_snps), _MAX_BUDGET))

    def search(self, data: Genotypes, goal: Goal, seed: int = 0) -> Findings:
        """Evolve until the budget is spent."""
        findings, n_classes = Findings(goal), data.least_classes(goal.order)
        floors, pending, n_pending = findings.floors(data.n_snps, n_classes), [], 0
        for tuples, statistics, occupied in self.generations(data, goal.order, seed):
            findings.n_visited += len(tuples)
            # The joint statistic is never below that of interaction, so it can sift for either.
            if len(passed := tuples[statistics >= floors[occupied]]):
                pending.append(passed)
                n_pending += len(passed)
            if n_pending >= _PENDING:
                findings.consider(data, np.concatenate(pending))
                floors, pending, n_pending = findings.floors(data.n_snps, n_classes), [], 0
        findings.consider(data, np.concatenate([findings.tuples[:0], *pending]))
        return findings

    def generations(self, data: Genotypes, order: int, seed: int = 0) -> Iterator[tuple[Array, Array, Array]]:
        """Each generation's new tuples, with their joint statistics and numbers of occupied cells."""
        n_snps, size, budget = data.n_snps, int(self.population), self.budget_for(data.n_snps)
        if budget >= comb(n_snps, order):
            raise BiofsError(f"A budget of {budget:,} covers every tuple. Scan them exhaustively instead.")
        random, n_samples = np.random.default_rng(seed), int(data.class_sizes.sum())
        visited, n_visited = np.empty((budget, order), np.int32), 0
        slots, nodes = np.zeros(2 ** (3 * budget // 2).bit_length(), np.int32), np.empty((budget, 4), np.int32)
        path = np.empty((min(budget, order * n_snps), 3), np.int32)  # every cut narrows a box
        trials = np.sort([random.choice(n_snps, order, replace=False) for _ in range(size)]).astype(np.int32)
        population, fitness = trials.copy(), np.zeros(size)
        for spent in progress(range(0, budget, size), -(-budget // size), "HGDE"):
            checkpoint()
            trials, before = trials[: budget - spent], n_visited
            n_visited = visit(trials, n_snps, visited, before, slots, nodes, path, bool(self.history), random)
            scores = joint_test(data.tables(trials), n_samples)
            statistics, new = scores[0], visited[before:n_visited]
            if len(new) < len(trials):  # only without history
                scores = joint_test(data.tables(new), n_samples)
                statistics[(np.diff(trials) == 0).any(axis=1)] = -1
            yield new, scores[0], scores[2]
            better = np.flatnonzero(statistics >= fitness[: len(trials)])
            population[better], fitness[better] = trials[better], statistics[better]
            trials = breed(population, n_snps, float(self.mutation), float(self.crossover), random)
