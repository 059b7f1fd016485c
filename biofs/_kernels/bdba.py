"""One generation of EF-BDBA's trial subsets. Equation numbers are those of Li et al. 2023."""

import numpy as np

from biofs._kernels import Array, brief_kernel, kernel

_RESOLUTION = 1e10  # fitnesses that agree to ten places tie
_VULTURE_SHARE = 0.4
_P_FOLLOW_LEADER = 0.6
_P_SIEGE = 0.4
_HUNGER_EXPONENT = 2.5


@kernel
def _hunger(t: float, rng: np.random.Generator) -> float:
    swing = np.sin(np.pi * t / 2) ** _HUNGER_EXPONENT + np.cos(np.pi * t / 2) - 1
    return (2 * rng.random() + 1) * (2 * rng.random() - 1) * (1 - t) + (4 * rng.random() - 2) * swing


@kernel
def _below(limit: int, rng: np.random.Generator) -> int:
    return int(rng.random() * limit)


@kernel
def _donor(n: int, a: int, b: int, c: int, rng: np.random.Generator) -> int:
    while True:
        donor = _below(n, rng)
        if donor != a and donor != b and donor != c:
            return donor


@kernel
def vulture_trial(
    population: Array,
    i: int,
    best: int,
    best_fitness: float,
    hunger: float,
    reverse_transfer: bool,
    rng: np.random.Generator,
    trial: Array,
) -> None:
    """BAVOA (Eq. 20-24)."""
    n, length = population.shape
    to_invert = 0 if rng.random() <= best_fitness else length // 2
    exploring = abs(hunger) >= 1
    first_move = rng.random() < (_P_FOLLOW_LEADER if exploring else _P_SIEGE)
    u1, u2 = rng.random(), rng.random()
    r1, r2 = _below(n, rng), _below(n, rng)
    for j in range(length):
        x, leader = 1.0 * population[i, j], 1.0 * population[best, j]
        if to_invert and rng.random() * (length - j) < to_invert:
            leader, to_invert = 1 - leader, to_invert - 1
        if exploring and first_move:
            v = leader - abs(2 * u1 * leader - x) * hunger
        elif exploring:
            v = x + (2 * u1 * population[r1, j] - population[r2, j]) * hunger
        elif first_move:
            v = abs(2 * u1 * leader - x) * (hunger + u2) - (leader - x)
        else:  # leader * x is 0 unless x is 1
            v = leader - leader * x / (2 * np.pi) * (u1 * np.cos(1.0) + u2 * np.sin(1.0))
        trial[j] = rng.random() * (1 + np.exp(2 - v if reverse_transfer else 2 + v)) < 1


@kernel
def evolution_trial(
    population: Array, i: int, scale: float, crossover: float, flip: float, rng: np.random.Generator, trial: Array
) -> None:
    """IBDE (Eq. 11-16)."""
    n, length = population.shape
    r1 = _donor(n, i, i, i, rng)
    r2 = _donor(n, i, r1, r1, rng)
    r3 = _donor(n, i, r1, r2, rng)
    forced, p_on = _below(length, rng), np.tanh(scale)
    for j in range(length):
        eligible = population[r1, j] and population[r3, j] and not population[r2, j]
        mutant = eligible and rng.random() <= p_on
        crossed = mutant != population[i, j] and (j == forced or rng.random() <= crossover)
        trial[j] = population[i, j] != crossed
        if flip and rng.random() < flip:
            trial[j] = not trial[j]


@kernel
def trim(subsets: Array, max_size: int, rng: np.random.Generator) -> None:
    """Drop random genes from each subset that is too large."""
    for subset in subsets:
        size = 0
        for on in subset:
            size += on
        excess = size - max_size
        for j in range(len(subset)):
            if excess > 0 and subset[j]:
                if rng.random() * size < excess:
                    subset[j], excess = False, excess - 1
                size -= 1


@brief_kernel
def propose(
    population: Array,
    best: int,
    best_fitness: float,
    t: float,
    scale: float,
    crossover: float,
    flip: float,
    reverse_transfer: bool,
    max_size: int,
    rng: np.random.Generator,
) -> Array:
    """A trial for each individual, when the share ``t`` of the generations has passed."""
    trials = population.copy()
    for i in range(len(population)):
        hunger = _hunger(t, rng) if t < _VULTURE_SHARE else np.inf
        if hunger < 1:
            vulture_trial(population, i, best, best_fitness, hunger, reverse_transfer, rng, trials[i])
        else:
            evolution_trial(population, i, scale, crossover, flip, rng, trials[i])
    trim(trials, max_size, rng)
    return trials


@brief_kernel
def fittest(accuracy: Array, sizes: Array, cost: float) -> int:
    """The smallest on a tie, then the first."""
    best, top = 0, -np.inf
    for i in range(len(sizes)):
        fitness = np.rint((accuracy[i] - cost * sizes[i]) * _RESOLUTION)
        if fitness > top or (fitness == top and sizes[i] < sizes[best]):
            best, top = i, fitness
    return best


@brief_kernel
def challengers(trials: Array, population: Array, accuracy: Array, sizes: Array, cost: float) -> tuple[Array, Array]:
    """Move the trials that are new and not empty to the front. Return their parents, and the accuracy to match each."""
    rows, needed, count = np.empty(len(trials), np.intp), np.empty(len(trials)), 0
    for i in range(len(trials)):
        size = changes = 0
        for gene in range(trials.shape[1]):
            size += trials[i, gene]
            changes += trials[i, gene] != population[i, gene]
        if size and changes:
            rows[count], needed[count] = i, accuracy[i] - cost * sizes[i] + cost * size
            for gene in range(trials.shape[1]):
                trials[count, gene] = trials[i, gene]
            count += 1
    return rows[:count], needed[:count]


@brief_kernel
def replace_beaten(
    trials: Array, rows: Array, margins: Array, scores: Array, population: Array, accuracy: Array, sizes: Array
) -> None:
    """A trial wins if its margin over the needed accuracy is positive, or is 0 and it is no larger."""
    for k, i in enumerate(rows):
        margin, size = np.rint(margins[k] * _RESOLUTION), trials[k].sum()
        if margin > 0 or (margin == 0 and size <= sizes[i]):
            accuracy[i], sizes[i] = scores[k], size
            for gene in range(trials.shape[1]):
                population[i, gene] = trials[k, gene]
