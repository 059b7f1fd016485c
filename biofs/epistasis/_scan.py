"""The exhaustive scan: a cheap upper bound sifts every tuple, and the few that pass are tested exactly."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from math import comb

import numpy as np

from biofs._interrupts import checkpoint
from biofs._kernels.genotypes import screen
from biofs._matrix import Array
from biofs._parallel import run_tasks
from biofs.epistasis._findings import Findings, Goal
from biofs.epistasis._genotypes import Genotypes

# Work is counted in words, so that what is done never depends on the machine.
_QUICK_WORK = 15 * 10**11
_BLOCK_WORK = 4 * 10**9
_WORK_PER_CELL = 16
_BLOCKS_PER_PART = 1000  # their findings are in memory together
_TILE_BYTES = 400_000
_CANDIDATES = 2048


def scan_is_quick(data: Genotypes, order: int) -> bool:
    """Whether the scan takes about a minute or less on one core."""
    return comb(data.n_snps, order) * _work_per_tuple(data, order) <= _QUICK_WORK


def scan(data: Genotypes, goal: Goal, n_jobs: int | None = None) -> Findings:
    """Visit every tuple."""
    complete = data.counts.sum(axis=(1, 2)) == data.class_sizes.sum()
    shared = data.bits, data.starts, data.counts, data.class_sizes, complete, _weights(data, goal.rank_by)
    findings, n_classes = Findings(goal), data.least_classes(goal.order)
    blocks = _blocks(data, goal.order)
    # One block goes first, to raise the floors for the others.
    parts = chain([[next(blocks)]], iter(lambda: list(islice(blocks, _BLOCKS_PER_PART)), []))
    for number, part in enumerate(parts):
        floors, share = findings.floors(data.n_snps, n_classes), findings.n_visited / comb(data.n_snps, goal.order)
        tasks = [partial(_scan_block, *shared, goal, n_classes, floors, *block) for block in part]
        label = "Scanning" if number < 2 else f"Scanning on from {share:.0%}"
        for found in run_tasks(tasks, 1 if n_jobs is None and len(tasks) == 1 else n_jobs, label):
            findings.merge(found)
    return findings


def _work_per_tuple(data: Genotypes, order: int) -> int:
    return 3**order * (data.bits.shape[2] + _WORK_PER_CELL * len(data.class_sizes))


def _weights(data: Genotypes, rank_by: str) -> Array:
    """How each genotype tilts the classes under the null model: not at all, or by its own effect."""
    if rank_by == "joint":
        return np.ones(data.counts.shape, np.float32)
    prior = (data.class_sizes / data.class_sizes.sum())[:, None]
    return ((data.counts / prior + 1) / (data.counts.sum(axis=1, keepdims=True) + 1)).astype(np.float32)


def _blocks(data: Genotypes, order: int) -> Iterator[tuple[slice, range]]:
    """A tile of last SNPs that fits the cache, and the ranks of the leading SNPs to join to it."""
    lanes = 64 * int(np.clip(_TILE_BYTES // (64 * data.bits[0].nbytes), 1, 4))
    step = max(_BLOCK_WORK // (lanes * _work_per_tuple(data, order)), 1)
    for stop in range(data.n_snps, order - 1, -lanes):
        n_leads = comb(stop - 1, order - 1)
        for rank in range(0, n_leads, step):
            yield slice(max(stop - lanes, 0), stop), range(rank, min(rank + step, n_leads))


def _scan_block(
    bits: Array,
    starts: Array,
    counts: Array,
    class_sizes: Array,
    complete: Array,
    weights: Array,
    goal: Goal,
    n_classes: int,
    floors: Array,
    tile: slice,
    ranks: range,
) -> Findings:
    data, findings = Genotypes(bits, starts, counts, class_sizes), Findings(goal)
    prior = (class_sizes / class_sizes.sum()).astype(np.float32)
    lanes, lane_counts, lane_weights = (_snps_last(values[tile]) for values in (bits, counts, weights))
    sift = partial(screen, bits, starts, complete, weights, prior, lanes, lane_counts, lane_weights, tile.start)
    lead, left = _unrank(ranks.start, goal.order - 1, tile.stop), len(ranks)
    found = np.empty((_CANDIDATES, goal.order), np.int32)
    while left:
        checkpoint()
        done, n_found = sift(lead, left, floors, found)
        findings.consider(data, found[:n_found])
        floors, left = np.maximum(floors, findings.floors(data.n_snps, n_classes)), left - done
    # A last SNP follows the leads of rank below C(its number, order - 1).
    n_leads = (comb(last, goal.order - 1) for last in range(tile.start, tile.stop))
    findings.n_visited = sum(len(range(ranks.start, min(ranks.stop, n))) for n in n_leads)
    return findings


def _snps_last(values: Array) -> Array:
    """A transposed copy that starts on a cache line, so that vector loads do not straddle two."""
    memory = np.empty(values.nbytes + 64, np.uint8)
    aligned = memory[-memory.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(*values.shape[1:], -1)
    aligned[:] = np.moveaxis(values, 0, -1)
    return aligned


def _unrank(rank: int, size: int, limit: int) -> Array:
    """The sorted tuple of this rank, when the first position moves fastest."""
    lead = np.empty(size, np.int32)
    for position in range(size, 0, -1):
        lead[position - 1] = snp = bisect_right(range(limit), rank, key=lambda n: comb(n, position)) - 1
        rank -= comb(snp, position)
    return lead
