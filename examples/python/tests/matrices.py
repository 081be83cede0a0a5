"""A skewed matrix, and the answers for it that NumPy works out."""

from typing import Any, NamedTuple

import numpy as np


class Problem(NamedTuple):
    """The arguments of `spmv`. The first two are also a graph for `bfs`."""

    offsets: Any
    indices: Any
    values: Any
    x: Any

    def map(self, convert):
        return Problem(*map(convert, self))


def rmat(scale, edge_factor=16, scrambled=False):
    """An R-MAT matrix of 2**scale rows, with sorted columns and no entry twice. Unless it is scrambled, long rows lie together.

    All numbers are small integers, so a sum in float32 is exact in any order.
    """
    random, size = np.random.default_rng(1), 1 << scale
    keys = np.zeros(edge_factor * size, np.int64)
    for bit in range(scale):
        draw = random.random(keys.size, np.float32)
        keys[draw >= 0.76] += size << bit
        keys[((draw >= 0.57) & (draw < 0.76)) | (draw >= 0.95)] += 1 << bit
    if scrambled:
        ids = random.permutation(size)
        keys = ids[keys // size] * size + ids[keys % size]
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return Problem(
        offsets=np.searchsorted(keys, np.arange(size + 1) * size).astype(np.int32),
        indices=(keys % size).astype(np.int32),
        values=random.integers(1, 4, keys.size).astype(np.float32),
        x=random.integers(1, 8, size).astype(np.float32),
    )


def product(problem):
    sums = np.cumsum(problem.values * problem.x[problem.indices], dtype=np.float64)
    return np.diff(np.concatenate([[0], sums])[problem.offsets])


def levels(problem, source):
    degrees = np.diff(problem.offsets)
    found = np.full(degrees.size, -1)
    found[source], level = 0, 0
    while (frontier := found == level).any():
        reached, level = problem.indices[np.repeat(frontier, degrees)], level + 1
        found[reached[found[reached] < 0]] = level
    return found
