"""Three searches for an RBF machine's (log2 C, log2 gamma)."""

from collections.abc import Callable

import numpy as np

from biofs._matrix import Array

Score = Callable[..., Array]
"""Scores rows of settings. Given floors, it may return any value under a floor that is missed."""

LOW, HIGH = np.array([-5.0, -12.0]), np.array([10.0, 3.0])
_BITS = 20
_ELITE = 2


def _ranking(settings: Array, scores: Array) -> Array:
    """Best first. Ties go to the smaller C, then the smaller gamma."""
    return np.lexsort((settings[:, 1], settings[:, 0], -scores))


def _winner(settings: Array, scores: Array) -> tuple[Array, float]:
    best = _ranking(settings, scores)[0]
    return settings[best], float(scores[best])


def grid(score: Score, population: int, iterations: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Try every whole setting."""
    costs, rows, scores, floor = np.arange(LOW[0], HIGH[0] + 1), [], [], -np.inf
    for gamma in np.arange(LOW[1], HIGH[1] + 1):
        rows.append(np.column_stack([costs, np.full(len(costs), gamma)]))
        scores.append(score(rows[-1], np.full(len(costs), floor)))
        floor = max(floor, scores[-1].max())
    return _winner(np.vstack(rows), np.concatenate(scores))


def swarm(score: Score, population: int, iterations: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Fly particles towards their own best settings and the swarm's."""
    limit, shape = 0.6 * (HIGH - LOW), (population, 2)
    position, velocity = rng.uniform(LOW, HIGH, shape), rng.uniform(-limit, limit, shape)
    best, best_scores = position.copy(), score(position)
    for inertia in np.linspace(0.9, 0.4, iterations):
        leader, (own, social) = _winner(best, best_scores)[0], rng.random((2, *shape))
        velocity = inertia * velocity + 1.5 * own * (best - position) + 1.7 * social * (leader - position)
        velocity = velocity.clip(-limit, limit)
        position = (position + velocity).clip(LOW, HIGH)
        simpler = np.where(position[:, 0] == best[:, 0], position[:, 1] < best[:, 1], position[:, 0] < best[:, 0])
        needed = best_scores + np.where(simpler, 0, 1e-8)
        scores = score(position, needed)
        wins = scores >= needed
        best[wins], best_scores[wins] = position[wins], scores[wins]
    return _winner(best, best_scores)


def genetic(score: Score, population: int, iterations: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Breed strings of bits, keeping the best two of each generation."""
    places = 2.0 ** np.arange(_BITS - 1, -1, -1) / (2**_BITS - 1)
    known: dict[bytes, float] = {}

    def evaluate(genomes: Array) -> tuple[Array, Array]:
        settings = LOW + (HIGH - LOW) * (genomes.reshape(-1, 2, _BITS) * places).sum(axis=2)
        keys = [genome.tobytes() for genome in genomes]
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            known.update(zip(new, score(settings[list(new.values())]), strict=True))
        return settings, np.array([known[key] for key in keys])

    genomes = rng.random((population, 2 * _BITS)) < 0.5
    n_pairs = (population - _ELITE + 1) // 2
    wheel = np.linspace(2, 0, population).cumsum() / population  # by rank; the best is drawn twice as often as most
    for _ in range(iterations):
        genomes = genomes[_ranking(*evaluate(genomes))]
        pointers = (rng.random() + rng.permutation(2 * n_pairs)) / (2 * n_pairs)
        parents = genomes[wheel[:-1].searchsorted(pointers)].reshape(2, n_pairs, -1)
        cuts = np.where(rng.random(n_pairs) < 0.7, rng.integers(1, 2 * _BITS, n_pairs), 0)
        children = np.where(np.arange(2 * _BITS) < cuts[:, None], parents[::-1], parents).reshape(2 * n_pairs, -1)
        children ^= rng.random(children.shape) < 1 / (2 * _BITS)
        genomes[_ELITE:] = children[: population - _ELITE]
    return _winner(*evaluate(genomes))


TUNERS = {"grid": grid, "pso": swarm, "ga": genetic}
