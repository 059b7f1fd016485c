"""Three ways to refine a subset. None returns a worse one than it was given."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

_BUDGET = 50
_TABU_STEPS = 5
_TABU_TENURE = 3
_NLSA_FLIPS = 3


class Solution(NamedTuple):
    fitness: float
    path: list[int]


@dataclass(frozen=True)
class LocalSearch:
    fitness: Callable[[list[int]], float]
    n_genes: int
    max_size: int
    random: Random

    def hill_climbing(self, start: Solution) -> Solution:
        return self._climb(start, self._move)

    def nlsa(self, start: Solution) -> Solution:
        return self._climb(start, lambda _: self.random.sample(range(self.n_genes), min(_NLSA_FLIPS, self.n_genes)))

    def tabu(self, start: Solution) -> Solution:
        best = current = start
        tabu_until: dict[int, int] = {}
        for step in range(_TABU_STEPS):
            allowed = []
            for _ in range(_BUDGET // _TABU_STEPS):
                genes = self._move(current.path)
                trial = self._flip(current, genes)
                if trial.fitness > best.fitness or all(tabu_until.get(gene, -1) < step for gene in genes):
                    allowed.append((trial, genes))
            if allowed:
                current, genes = max(allowed, key=lambda move: move[0].fitness)
                tabu_until |= dict.fromkeys(genes, step + _TABU_TENURE)
                best = current if current.fitness > best.fitness else best
        return best

    def _climb(self, best: Solution, propose: Callable[[list[int]], list[int]]) -> Solution:
        for _ in range(_BUDGET):
            trial = self._flip(best, propose(best.path))
            best = trial if trial.fitness > best.fitness else best
        return best

    def _move(self, path: list[int]) -> list[int]:
        """The genes to flip for an addition, a removal or a swap, whichever the size limits allow."""
        kinds = ["add"] * (len(path) < self.max_size) + ["remove"] * (len(path) > 1)
        kind = self.random.choice(kinds + ["swap"] * (len(path) < self.n_genes) or ["remove"])
        genes = [] if kind == "add" else [self.random.choice(path)]
        if kind != "remove":
            while (gene := self.random.randrange(self.n_genes)) in path:
                pass
            genes.append(gene)
        return genes

    def _flip(self, solution: Solution, genes: list[int]) -> Solution:
        """Survivors keep their order and newcomers follow. A subset outside the size limits is refused."""
        path = [gene for gene in solution.path if gene not in genes] + [g for g in genes if g not in solution.path]
        return Solution(self.fitness(path), path) if 1 <= len(path) <= self.max_size else solution
