"""The search loop: propose, score, keep the fitter."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biofs._interrupts import checkpoint
from biofs._kernels.bdba import challengers, fittest, propose, replace_beaten, trim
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

            best = fittest(accuracy, sizes, cost)
            top = accuracy[best] - cost * sizes[best]
            trials = propose(population, best, top, t, scale, crossover, flip, self.reverse_transfer, max_size, rng)
            rows, needed = challengers(trials, population, accuracy, sizes, cost)
            if len(rows):
                scores = score(trials[: len(rows)], needed)
                replace_beaten(trials, rows, scores - needed, scores, population, accuracy, sizes)
                best = fittest(accuracy, sizes, cost)
            history.append((generation, accuracy[best] - cost * sizes[best], accuracy[best], sizes[best]))
        return population[best], pd.DataFrame(history, columns=["generation", "fitness", "accuracy", "n_genes"])

    def _start(self, length: int, max_size: int, rng: np.random.Generator) -> Array:
        population = np.zeros((self.size, length), dtype=bool)
        while (empty := ~population.any(axis=1)).any():
            population[empty] = rng.random((empty.sum(), length)) < _START_DENSITY
        trim(population, max_size, rng)
        return population
