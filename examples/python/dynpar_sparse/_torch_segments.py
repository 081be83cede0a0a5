"""The segment kernels as PyTorch operators, with their gradients.

A sum over segments and a spread over them are each other's gradient. The other gradients are made of those two.
"""

from typing import Any, Optional

import torch
from torch import Tensor

from . import _segment_launches


# PyTorch 2.4 infers no schema from `X | None`.
@torch.library.custom_op("dynpar::segment_reduce", mutates_args=())
def reduce(
    data: Tensor,
    mode: str,
    offsets: Tensor,
    index: Optional[Tensor],  # noqa: UP045
    initial: Optional[float],  # noqa: UP045
    covers: bool,
    wait: bool,
) -> Tensor:
    deterministic = torch.are_deterministic_algorithms_enabled()
    return _segment_launches.reduce(
        data, mode, offsets, index, initial, covers=covers, wait=wait, deterministic=deterministic
    )


@torch.library.custom_op("dynpar::segment_spread", mutates_args=())
def spread(values: Tensor, offsets: Tensor, rows: int) -> Tensor:
    return _segment_launches.spread(values, offsets, rows)


@reduce.register_fake
def _reduced_shape(data: Tensor, mode: str, offsets: Tensor, *_: object) -> Tensor:
    return data.new_empty((offsets.shape[0] - 1, *data.shape[1:]))


@spread.register_fake
def _spread_shape(values: Tensor, offsets: Tensor, rows: int) -> Tensor:
    return values.new_empty((rows, *values.shape[1:]))


def _sum(data: Tensor, offsets: Tensor, index: Tensor | None = None) -> Tensor:
    return reduce(data, "sum", offsets, index, None, False, False)


def _count(marks: Tensor, offsets: Tensor) -> Tensor:
    # A count in 16 bits could overflow.
    return _sum(marks.float(), offsets)


def _numbers(end: int, like: Tensor) -> Tensor:
    return torch.arange(end, dtype=torch.int32, device=like.device)


def _scatter_sum(terms: Tensor, term_at: Tensor | None, index: Tensor, rows: int) -> Tensor:
    """Adds `terms[term_at[place]]` to the row `index[place]`, for each place. With no `term_at`, each has its own term.

    Sorted by index, that is a sum over segments too, and so is as even and as reproducible as the forward pass.
    """
    ordered, places = index.int().sort()
    offsets = torch.searchsorted(ordered, _numbers(rows + 1, index), out_int32=True)
    return _sum(terms, offsets, places if term_at is None else term_at[places])


def _extreme_gradient(grad: Tensor, rows: Tensor, out: Tensor, offsets: Tensor) -> Tensor:
    """The rows that equal the result share its gradient evenly."""
    is_hit = (rows == spread(out, offsets, rows.shape[0])) | rows.isnan()
    share = (grad / _count(is_hit, offsets).clamp(min=1)).to(grad.dtype)
    return spread(share, offsets, rows.shape[0]).where(is_hit, 0)


def _product_gradient(grad: Tensor, rows: Tensor, out: Tensor, offsets: Tensor, initial: float | None) -> Tensor:
    """The product of a row's others is the whole divided by it, unless it is a zero or a NaN."""
    if torch.is_grad_enabled():
        raise RuntimeError("segment_reduce has no second derivative for prod")
    is_opaque = (rows == 0) | rows.isnan()
    factors = rows.masked_fill(is_opaque, 1)
    rest = reduce(factors, "prod", offsets, None, initial, False, False)
    others = rest.where(_count(is_opaque, offsets) == 1, out)
    if_opaque, whole = (spread(grad * product, offsets, rows.shape[0]) for product in (others, out))
    return if_opaque.where(is_opaque, whole / factors)


def _save_reduce(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    data, ctx.mode, offsets, index, ctx.initial, _, _ = inputs
    ctx.rows = data.shape[0]
    ctx.save_for_backward(offsets, index, *(() if ctx.mode in ("sum", "mean") else (data, output)))


def _reduce_gradient(ctx: Any, grad: Tensor) -> Tensor:
    offsets, index, *data_and_out = ctx.saved_tensors
    if data_and_out:
        rows, out = data_and_out
        if index is not None:
            rows = _sum(rows, _numbers(index.shape[0] + 1, index), index)
        if ctx.mode == "prod":
            terms = _product_gradient(grad, rows, out, offsets, ctx.initial)
        else:
            terms = _extreme_gradient(grad, rows, out, offsets)
        return terms if index is None else _scatter_sum(terms, None, index, ctx.rows)

    if ctx.mode == "mean":
        lengths = offsets.diff().clamp(min=1).to(torch.promote_types(grad.dtype, torch.float32))
        grad = (grad / lengths.view(lengths.shape[0], *[1] * (grad.ndim - 1))).to(grad.dtype)
    if index is None:
        return spread(grad, offsets, ctx.rows)
    # Segments count from 1, so that the places outside them all get the row of zeros.
    terms = torch.cat((grad.new_zeros((1, *grad.shape[1:])), grad))
    segment_at = spread(_numbers(offsets.shape[0], index)[1:], offsets, index.shape[0])
    return _scatter_sum(terms, segment_at, index, ctx.rows)


def _save_spread(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])


reduce.register_autograd(lambda ctx, grad: (_reduce_gradient(ctx, grad), *[None] * 6), setup_context=_save_reduce)
spread.register_autograd(lambda ctx, grad: (_sum(grad, *ctx.saved_tensors), None, None), setup_context=_save_spread)
