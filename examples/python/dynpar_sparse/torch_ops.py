"""Registers `torch.ops.dynpar.spmv` and `torch.ops.dynpar.bfs`, which `torch.compile` can trace."""

import torch
from torch import Tensor

import dynpar_sparse


@torch.library.custom_op("dynpar::spmv", mutates_args=())
def spmv(offsets: Tensor, indices: Tensor, values: Tensor, x: Tensor) -> Tensor:
    """`dynpar_sparse.spmv` as an operator."""
    return dynpar_sparse.spmv(offsets, indices, values, x)


@spmv.register_fake
def _(offsets, indices, values, x):
    return x.new_empty((offsets.shape[0] - 1,))


@torch.library.custom_op("dynpar::bfs", mutates_args=())
def bfs(offsets: Tensor, targets: Tensor, source: int) -> Tensor:
    """`dynpar_sparse.bfs` as an operator."""
    return dynpar_sparse.bfs(offsets, targets, source)


@bfs.register_fake
def _(offsets, targets, source):
    return offsets.new_empty((offsets.shape[0] - 1,))
