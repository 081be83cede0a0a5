"""The launches of the segment kernels, for the arrays of any library."""

import math
from typing import Any, NamedTuple

from . import _native
from ._arrays import Arrays

Array = Any
"""A PyTorch tensor, or a CuPy or NumPy array."""


class _Matrix(NamedTuple):
    address: int
    rows: int
    columns: int
    dtype: _native.Dtype


class _Request(NamedTuple):
    data: _Matrix
    offsets: _Matrix
    gather: _Matrix | None
    out: _Matrix
    mode: _native.Mode
    initial: float | None
    covers: bool
    deterministic: bool
    wait: bool


def dtype_name(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.")


def check_dtype(name: str, array: Array, *allowed: str) -> None:
    if dtype_name(array) not in allowed:
        raise TypeError(f"`{name}` must have dtype {' or '.join(allowed)}, not {array.dtype}; convert it first")


def check_integers(name: str, array: Array) -> None:
    check_dtype(name, array, "int32", "int64")
    if array.ndim != 1:
        raise ValueError(f"`{name}` must have one dimension, not the shape {tuple(array.shape)}")


def _matrix(arrays: Arrays, name: str, array: Array) -> _Matrix:
    arrays.check_origin(name, array)
    address = arrays.borrow_rows(name, arrays.contiguous(array)).address
    return _Matrix(address, array.shape[0], math.prod(array.shape[1:]), getattr(_native.Dtype, dtype_name(array)))


def _offsets(arrays: Arrays, offsets: Array) -> _Matrix:
    check_integers("offsets", offsets)
    if offsets.shape[0] == 0:
        raise ValueError("`offsets` is empty; it needs an element for each segment, and one more")
    return _matrix(arrays, "offsets", offsets)


def reduce(
    data: Array,
    mode: str,
    offsets: Array,
    index: Array | None,
    initial: float | None,
    *,
    covers: bool,
    wait: bool,
    deterministic: bool,
) -> Array:
    """A row for each segment. If `covers`, the segments must end at the last row."""
    arrays = Arrays.like("data", data)
    check_dtype("data", data, "float32", "float64", "float16", "bfloat16")
    table, bounds, gather = _matrix(arrays, "data", data), _offsets(arrays, offsets), None
    if index is not None:
        check_integers("index", index)
        gather = _matrix(arrays, "index", index)
    if covers and bounds.rows == 1 and (rows := (gather or table).rows):
        raise ValueError(f"`lengths` is empty, but must add up to the {rows} rows")
    out = arrays.empty((bounds.rows - 1, *data.shape[1:]), dtype_name(data))
    result = _Matrix(arrays.view(out).address, bounds.rows - 1, table.columns, table.dtype)
    request = _Request(
        data=table,
        offsets=bounds,
        gather=gather,
        out=result,
        mode=getattr(_native.Mode, mode),
        initial=initial,
        covers=covers,
        deterministic=deterministic,
        wait=wait and not arrays.is_capturing(),
    )
    _native.launch_reduce(arrays.place(), request)
    return out


def spread(values: Array, offsets: Array, rows: int) -> Array:
    """`rows` rows, each a copy of its segment's row of `values`. A row outside all segments is zero."""
    arrays = Arrays.like("values", values)
    out = arrays.empty((rows, *values.shape[1:]), dtype_name(values))
    source, bounds = _matrix(arrays, "values", values), _offsets(arrays, offsets)
    _native.launch_spread(arrays.place(), source, bounds, _matrix(arrays, "the result", out))
    return out
