"""Random forests for regression, small and fast enough to grow by the thousand in each iteration.

Each variable is cut into at most 64 bins, so a split needs no sorting and is stored as one word: bit b is set if bin b
goes left. That serves numbers and categories alike.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from rso_ray.jit import compiled
from rso_ray.space import Array, Indices, Mask

Bins: TypeAlias = NDArray[np.uint8]  # a row per variable

BINS = 64
NODE_SIZE = 5  # a node with no more draws than this is a leaf


class Tree(NamedTuple):
    """Room for the nodes of one tree. The root is node 0, and a right child follows its left sibling."""

    variable: Indices  # -1 at a leaf
    goes_left: NDArray[np.int64]
    left: Indices
    mean: Array


class Histogram(NamedTuple):
    """Scratch for one variable in one node. Counts and sums are zero between uses."""

    counts: Array
    sums: Array
    order: Indices


def to_bins(codes: Array, levels: Indices) -> Bins:
    """Neighbouring values of a number share a bin if there are too many; of a category's levels, the rarest do."""
    bins = np.empty(codes.T.shape, np.uint8)
    for row, values, categorical in zip(bins, codes.T, levels > 0, strict=True):
        _, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
        row[:] = (
            np.minimum((-counts).argsort().argsort()[ranks], BINS - 1) if categorical else ranks * BINS // len(counts)
        )
    return bins


@compiled
def grow_forest(
    bins: Bins,
    categorical: Mask,
    y: Array,
    train: Indices,
    test: Indices,
    trees: int,
    rank: bool,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Predicts the `test` runs. With `rank`, also gives each tree's permutation importance for each variable."""
    room = 2 * len(train)
    tree = Tree(np.empty(room, np.intp), np.empty(room, np.int64), np.empty(room, np.intp), np.empty(room))
    predictions, importance = np.zeros(len(test)), np.zeros((trees if rank else 0, len(bins)))
    for t in range(trees):
        draws = np.zeros(len(y))
        for _ in train:
            draws[train[_below(len(train), rng)]] += 1
        _grow(tree, bins, categorical, y, draws, train[draws[train] > 0], rng)
        for i, run in enumerate(test):
            predictions[i] += _predict(tree, bins, run, 0, -1, run) / trees
        if rank:
            _permute(tree, bins, y, train[draws[train] == 0], importance[t], rng)
    return predictions, importance


@compiled
def _grow(
    tree: Tree, bins: Bins, categorical: Mask, y: Array, draws: Array, runs: Indices, rng: np.random.Generator
) -> None:
    """Splits each node on the best of √d random variables. A node owns the slice spans[node] of `runs`."""
    histogram = Histogram(np.zeros(BINS), np.zeros(BINS), np.empty(BINS, np.intp))
    variables, spans = np.arange(len(bins)), np.empty((len(tree.mean), 2), np.intp)
    spans[0, 0], spans[0, 1] = 0, len(runs)
    node, nodes = 0, 1
    while node < nodes:
        start, end = spans[node, 0], spans[node, 1]
        count, total = 0.0, 0.0
        for run in runs[start:end]:
            count, total = count + draws[run], total + draws[run] * y[run]
        tree.variable[node], tree.mean[node] = -1, total / count
        best = 1e-20
        for i in range(int(np.sqrt(len(bins))) if count > NODE_SIZE else 0):
            other = i + _below(len(bins) - i, rng)
            j, variables[other] = variables[other], variables[i]
            variables[i] = j
            gain, goes_left = _split(
                histogram, bins[j], categorical[j], y, draws, runs[start:end], count, total / count
            )
            if gain > best * (1 + 1e-9):  # so that rounding never decides between equal splits
                best, tree.variable[node], tree.goes_left[node] = gain, j, goes_left
        if tree.variable[node] >= 0:
            middle = start
            for i in range(start, end):
                run = runs[i]
                runs[i], runs[middle] = runs[middle], run
                middle += (tree.goes_left[node] >> bins[tree.variable[node], run]) & 1
            spans[nodes, 0], spans[nodes, 1], spans[nodes + 1, 0], spans[nodes + 1, 1] = start, middle, middle, end
            tree.left[node] = nodes
            nodes += 2
        node += 1


@compiled
def _split(
    histogram: Histogram,
    bins: Bins,
    categorical: bool,
    y: Array,
    draws: Array,
    runs: Indices,
    count: float,
    mean: float,
) -> tuple[float, int]:
    """The gain of one variable's best split, and the bins that go left."""
    counts, sums, order = histogram
    occupied, size = 0, 0
    for run in runs:
        counts[bins[run]] += draws[run]
        sums[bins[run]] += draws[run] * (y[run] - mean)
        occupied |= 1 << bins[run]
    while occupied:
        this: int = trailing_zeros(occupied)  # type: ignore[call-arg]
        place = size
        # The best split of a category is one between its levels in the order of their means.
        while categorical and place and sums[order[place - 1]] * counts[this] > sums[this] * counts[order[place - 1]]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = this
        occupied, size = occupied & (occupied - 1), size + 1
    best, cut, left_count, left_sum = 0.0, 0, 0.0, 0.0
    for i in range(size):
        left_count, left_sum = left_count + counts[order[i]], left_sum + sums[order[i]]
        counts[order[i]] = sums[order[i]] = 0.0
        gain = left_sum**2 / (left_count * (count - left_count)) if i < size - 1 else 0.0
        best, cut = (gain, i) if gain > best else (best, cut)
    if not categorical and size > 1:
        return best, (2 << ((order[cut] + order[cut + 1]) >> 1)) - 1
    goes_left = 0
    for i in range(cut + 1):
        goes_left |= 1 << order[i]
    return best, goes_left


@compiled
def _permute(tree: Tree, bins: Bins, y: Array, unseen: Indices, importance: Array, rng: np.random.Generator) -> None:
    """How much the squared error on unseen runs grows when one variable takes another such run's value.

    Only the variables on a run's way down the tree can change its prediction, so only those are tried.
    """
    tried = np.full(len(bins), -1)
    for run in unseen:
        error, node = (_predict(tree, bins, run, 0, -1, run) - y[run]) ** 2, 0
        while tree.variable[node] >= 0:
            j = tree.variable[node]
            if tried[j] != run:
                tried[j], donor = run, unseen[_below(len(unseen), rng)]
                importance[j] += ((_predict(tree, bins, run, node, j, donor) - y[run]) ** 2 - error) / len(unseen)
            node = _child(tree, node, bins[j, run])


@compiled
def _predict(tree: Tree, bins: Bins, run: int, node: int, swapped: int, donor: int) -> float:
    """Follows a run down from `node`, taking the variable `swapped` from `donor`."""
    while tree.variable[node] >= 0:
        j = tree.variable[node]
        node = _child(tree, node, bins[j, donor if j == swapped else run])
    return tree.mean[node]


@compiled
def _child(tree: Tree, node: int, value: int) -> int:
    return tree.left[node] + 1 - ((tree.goes_left[node] >> value) & 1)


@compiled
def _below(limit: int, rng: np.random.Generator) -> int:
    return int(rng.random() * limit)  # compiled, `rng.integers` allocates an array for each number
