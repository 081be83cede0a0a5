"""Reductions over ragged segments, SpMV and breadth-first search for PyTorch and CuPy, written with dynpar.

A call runs on the current stream of the arrays' GPU. NumPy arrays and CPU tensors run on dynpar's CPU back end.
Importing `dynpar_sparse.torch_ops` registers `torch.ops.dynpar.spmv` and `torch.ops.dynpar.bfs`.
"""

import operator

from . import _native
from ._arrays import Arrays
from ._native import DynparError, synchronize
from ._segments import segment_reduce

__all__ = ["DynparError", "bfs", "segment_reduce", "spmv", "synchronize"]


def spmv(offsets, indices, values, x):
    """Returns A @ x, for the CSR matrix A. `offsets` and `indices` are int32, the rest float32.

    An entry whose column lies outside `x` counts as 0.
    """
    arrays = Arrays.like("offsets", offsets)
    offsets = arrays.borrow("offsets", offsets, "int32")
    indices = arrays.borrow("indices", indices, "int32")
    values = arrays.borrow("values", values, "float32")
    x = arrays.borrow("x", x, "float32")
    if indices.size != values.size:
        raise ValueError(f"`indices` has {indices.size} elements and `values` {values.size}; they must match")
    rows = _rows(offsets)
    place = arrays.place()
    result = arrays.full(rows, 0, "float32")
    _native.launch_spmv(place, offsets, indices, values, x, arrays.view(result))
    return result


def bfs(offsets, targets, source):
    """Returns the fewest edges from `source` to each vertex, or -1 where there is no path.

    The graph is in CSR form, and all arrays are int32. An edge that leads to no vertex makes the
    kernel fail: `synchronize`, or a later call, then raises `DynparError`.
    """
    arrays = Arrays.like("offsets", offsets)
    offsets = arrays.borrow("offsets", offsets, "int32")
    targets = arrays.borrow("targets", targets, "int32")
    vertices, source = _rows(offsets), operator.index(source)
    if not 0 <= source < vertices:
        raise ValueError(f"`source` is {source}, but the graph has {vertices} vertices, numbered from 0")
    place = arrays.place()
    levels = arrays.full(vertices, -1, "int32")
    # The framework frees in stream order, so nothing reuses this before the search is over.
    scratch = arrays.full(_native.bfs_scratch_words(vertices), 0, "int64")
    _native.launch_bfs(place, offsets, targets, source, arrays.view(levels), arrays.view(scratch))
    return levels


def _rows(offsets):
    if offsets.size == 0:
        raise ValueError("`offsets` is empty; it needs an element for each row, and one more")
    return offsets.size - 1
