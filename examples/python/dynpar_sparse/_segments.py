"""`segment_reduce`, and the checks of its arguments that need no look at their elements."""

from . import _segment_launches
from ._arrays import Arrays
from ._segment_launches import Array, check_integers

_MODES = {"sum": "sum", "mean": "mean", "max": "max", "amax": "max", "min": "min", "amin": "min", "prod": "prod"}


def segment_reduce(
    data: Array,
    reduce: str,
    *,
    lengths: Array | None = None,
    indices: None = None,
    offsets: Array | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
    index: Array | None = None,
) -> Array:
    """Combines runs of rows of `data`, and returns a row for each, as `torch.segment_reduce` does.

    Args:
        data: float32, float64, float16 or bfloat16, with any shape after its first axis.
        reduce: "sum", "mean", "max", "min" or "prod".
        lengths: The rows of each segment. They must add up to all rows.
        indices: Must be None, as in PyTorch.
        offsets: In place of `lengths`: where each segment starts, and where the last one ends.
        axis: Must name the first axis.
        unsafe: Return without waiting for the GPU. Wrong lengths, offsets or indices are still found, but their
            error comes from a later call or from `synchronize`.
        initial: Combined with every segment, and the result of an empty one.
        index: Reduce `data[index]`, without making that array. Lengths and offsets then count its elements.

    Raises:
        DynparError: Offsets fall or pass the last row, lengths do not add up, or an index is outside `data`.
    """
    arrays = Arrays.like("data", data)
    if reduce not in _MODES:
        raise ValueError(f"`reduce` must be sum, mean, max, min or prod, not {reduce!r}")
    if indices is not None:
        raise ValueError("`indices` is not supported; give `lengths` or `offsets`, and `index` to gather rows")
    if data.ndim == 0 or axis not in (0, -data.ndim):
        raise ValueError(f"segments lie along the first axis, not axis {axis} of the shape {tuple(data.shape)}")
    for name, array in (("data", data), ("lengths", lengths), ("offsets", offsets), ("index", index)):
        if array is not None:
            arrays.check_origin(name, array)
    covers = offsets is None
    if covers:
        if lengths is None:
            raise ValueError("give `lengths` or `offsets`")
        check_integers("lengths", lengths)
        offsets = arrays.library.concatenate((arrays.full(1, 0, "int64"), lengths.cumsum(0)))
    mode, initial = _MODES[reduce], None if initial is None else float(initial)

    if arrays.library.__name__ == "torch":
        from . import _torch_segments

        return _torch_segments.reduce(data, mode, offsets, index, initial, covers, not unsafe)
    return _segment_launches.reduce(
        data, mode, offsets, index, initial, covers=covers, wait=not unsafe, deterministic=False
    )
