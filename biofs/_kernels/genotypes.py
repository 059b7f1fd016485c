"""Counting genotypes from bits.

``bits[snp, genotype, word]`` has one bit a sample; a missing call has none. Class ``c`` owns the words from
``starts[c]`` to ``starts[c + 1]``, a multiple of four. A tuple's cell is its genotypes read as a base-3 number.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from biofs._kernels import Array, kernel


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def count_tables(bits: Array, starts: Array, tuples: Array) -> Array:
    """The samples in each tuple x class x cell."""
    n_cells = 3 ** tuples.shape[1]
    tables = np.empty((len(tuples), len(starts) - 1, n_cells), np.int32)
    masks = np.empty((n_cells // 3, bits.shape[2]), np.uint64)
    for t in range(len(tuples)):
        _fill_masks(bits, tuples[t, :-1], masks)
        last = tuples[t, -1]
        for c in range(len(starts) - 1):
            for row in range(len(masks)):
                n0 = n1 = n2 = 0
                for w in range(np.uint64(starts[c]), np.uint64(starts[c + 1])):  # unsigned: no wrap-around test
                    n0 += _popcount(masks[row, w] & bits[last, 0, w])
                    n1 += _popcount(masks[row, w] & bits[last, 1, w])
                    n2 += _popcount(masks[row, w] & bits[last, 2, w])
                tables[t, c, 3 * row], tables[t, c, 3 * row + 1], tables[t, c, 3 * row + 2] = n0, n1, n2
    return tables


@kernel
def _fill_masks(bits: Array, snps: Array, masks: Array) -> None:
    """The samples in each cell of these SNPs."""
    for w in range(masks.shape[1]):
        masks[0, w] = ~np.uint64(0)
    for depth in range(len(snps)):
        for row in range(3 ** (depth + 1) - 1, -1, -1):
            for w in range(masks.shape[1]):
                masks[row, w] = masks[row // 3, w] & bits[snps[depth], row % 3, w]


@kernel
def screen(
    bits: Array,
    starts: Array,
    complete: Array,
    weights: Array,
    prior: Array,
    tile: Array,
    tile_counts: Array,
    tile_weights: Array,
    first: int,
    lead: Array,
    n_leads: int,
    floors: Array,
    found: Array,
) -> tuple[int, int]:
    """Join leading SNPs to each later SNP of a tile, and put in ``found`` the tuples that may reach their floor.

    The tile's arrays have its SNPs, numbered from ``first``, on the last axis, so that vector instructions take many
    tuples at once. ``lead`` advances in place. ``floors`` is indexed by the number of occupied cells.
    Return how many leads were done before ``found`` filled up, and how many tuples it holds.
    """
    n_classes, n_rows, lanes = len(prior), 3 ** len(lead), tile.shape[2]
    masks = np.empty((n_rows, bits.shape[2]), np.uint64)
    table = np.empty((n_classes, n_rows, 3, lanes), np.int32)
    row_weights, work = np.empty((n_rows, n_classes), np.float32), np.empty((2, lanes), np.float32)
    bounds, occupied = np.empty(lanes, np.float32), np.empty(lanes, np.int32)
    tile_complete, n_found = _all(complete, np.arange(first, first + lanes)), 0
    for done in range(n_leads):
        if n_found + lanes > len(found):
            return done, n_found
        _fill_masks(bits, lead, masks)
        for c in range(n_classes):
            _count_tile(
                masks, tile, tile_counts[c], starts[c], starts[c + 1], _all(complete, lead), tile_complete, table[c]
            )
            for row in range(n_rows):
                weight, rest = prior[c], row
                for depth in range(len(lead) - 1, -1, -1):
                    weight, rest = weight * weights[lead[depth], c, rest % 3], rest // 3
                row_weights[row, c] = weight
        _bound_deviances(table, row_weights, tile_weights, work[0], work[1], bounds, occupied)
        for j in range(max(lead[-1] + 1 - first, 0), lanes):
            if bounds[j] >= floors[occupied[j]]:
                for depth in range(len(lead)):
                    found[n_found, depth] = lead[depth]
                found[n_found, -1] = first + j
                n_found += 1
        _advance(lead)
    return n_leads, n_found


@kernel
def _all(flags: Array, positions: Array) -> bool:
    result = True
    for position in positions:
        result &= flags[position]
    return result


@kernel
def _advance(lead: Array) -> None:
    """The next sorted tuple, with the first position moving fastest."""
    depth = 0
    while depth + 1 < len(lead) and lead[depth] + 1 == lead[depth + 1]:
        lead[depth] = depth
        depth += 1
    lead[depth] += 1


@kernel
def _count_tile(
    masks: Array,
    tile: Array,
    margins: Array,
    start: int,
    stop: int,
    lead_complete: bool,
    tile_complete: bool,
    out: Array,
) -> None:
    """One class's tables. Without missing calls the last row and column follow from the margins."""
    n_rows, lanes = len(masks) - lead_complete, tile.shape[2]
    out[:] = 0
    for g in range(3 - tile_complete):
        for w in range(start, stop, 4):
            for row in range(n_rows):
                a, b, c, d = masks[row, w], masks[row, w + 1], masks[row, w + 2], masks[row, w + 3]
                for j in range(lanes):
                    near = _popcount(a & tile[g, w, j]) + _popcount(b & tile[g, w + 1, j])
                    out[row, g, j] += near + _popcount(c & tile[g, w + 2, j]) + _popcount(d & tile[g, w + 3, j])
    for row in range(n_rows if tile_complete else 0):
        total = 0
        for w in range(start, stop):
            total += _popcount(masks[row, w])
        for j in range(lanes):
            out[row, 2, j] = total - out[row, 0, j] - out[row, 1, j]
    for g in range(3 if lead_complete else 0):
        for j in range(lanes):
            out[n_rows, g, j] = margins[g, j]
        for row in range(n_rows):
            for j in range(lanes):
                out[n_rows, g, j] -= out[row, g, j]


@kernel
def _bound_deviances(
    table: Array, row_weights: Array, weights: Array, size: Array, scale: Array, bounds: Array, occupied: Array
) -> None:
    """An upper bound of each table's G statistic, without a logarithm.

    Sharing out each cell by the product of the weights fits no better than the null model's best fit, and
    ln x <= (x - 1)(x + 5) / (4x + 2) gives G <= sum (O - E)^2 (O + 2E) / (E (2O + E)).
    """
    n_classes, n_rows, _, lanes = table.shape
    bounds[:], occupied[:] = 0, 0
    for row in range(n_rows):
        for g in range(3):
            size[:], scale[:] = 0, 0
            for c in range(n_classes):
                weight = row_weights[row, c]
                for j in range(lanes):
                    size[j] += np.float32(table[c, row, g, j])
                    scale[j] += weight * weights[c, g, j]
            for j in range(lanes):
                occupied[j] += size[j] > 0
                scale[j] = size[j] / scale[j]
            for c in range(n_classes):
                weight = row_weights[row, c]
                for j in range(lanes):
                    seen, fit = np.float32(table[c, row, g, j]), weight * weights[c, g, j] * scale[j]
                    gap, both = seen - fit, seen + fit
                    bounds[j] += gap * gap * (both + fit) / (fit * (both + seen) + np.float32(1e-30))
