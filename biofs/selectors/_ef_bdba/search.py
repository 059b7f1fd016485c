"""The search loop: propose, score, keep the fitter."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biofs._interrupts import checkpoint
from biofs._kernels.bdba import propose, trim
from biofs._matrix import Array

_START_DENSITY = 0.15


def size_penalty(generation: int, generations: int) -> float:
    """0.1, 0.3, 0.5 and 0.7 for a fifth of the run each, then none."""
    stage = 5 * generation // generations
    return 0.1 + 0.2 * stage if stage < 4 else 0.0


@dataclass(frozen=True)
class Search:
    size: int
    generations: int
    alpha: float
    f_min: float
    f_max: float
    reverse_transfer: bool
    flip: bool

    def run(
        self, score: Callable[..., Array], length: int, max_size: int, rng: np.random.Generator
    ) -> tuple[Array, pd.DataFrame]:
        """Return the last generation's fittest subset, and the fittest's figures in each generation."""
        population = self._start(length, max_size, rng)
        accuracy, sizes = score(population), population.sum(axis=1)
        flip, history = self.flip / length, []
        for generation in range(1, self.generations + 1):
            checkpoint()
            t = generation / self.generations
            cost = size_penalty(generation, self.generations) / length
            scale = self.f_min + (1 - t + 1 / self.generations) * (self.f_max - self.f_min)
            crossover = self.alpha * (1 - np.tanh(t))

            fitness = accuracy - cost * sizes
            best = _fittest(fitness, sizes)
            trials = propose(
                population, best, fitness[best], t, scale, crossover, flip, self.reverse_transfer, max_size, rng
            )
            rows = np.flatnonzero(trials.any(axis=1) & (trials != population).any(axis=1))
            if len(rows):
                trials = trials[rows]
                trial_sizes = trials.sum(axis=1)
                needed = fitness[rows] + cost * trial_sizes
                trial_accuracy = score(trials, needed)
                gain = (trial_accuracy - needed).round(10)
                wins = (gain > 0) | ((gain == 0) & (trial_sizes <= sizes[rows]))
                rows = rows[wins]
                population[rows], accuracy[rows] = trials[wins], trial_accuracy[wins]
                sizes[rows] = trial_sizes[wins]
                fitness = accuracy - cost * sizes
                best = _fittest(fitness, sizes)
            history.append((generation, fitness[best], accuracy[best], sizes[best]))
        return population[best], pd.DataFrame(history, columns=["generation", "fitness", "accuracy", "n_genes"])

    def _start(self, length: int, max_size: int, rng: np.random.Generator) -> Array:
        population = np.zeros((self.size, length), dtype=bool)
        while (empty := ~population.any(axis=1)).any():
            population[empty] = rng.random((empty.sum(), length)) < _START_DENSITY
        trim(population, max_size, rng)
        return population


def _fittest(fitness: Array, sizes: Array) -> int:
    return int(np.lexsort((sizes, -fitness.round(10)))[0])
