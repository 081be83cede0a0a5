"""Prints the time of `segment_reduce` beside PyTorch's ways of doing the same, as Markdown tables."""

import argparse
import statistics
from collections.abc import Callable
from functools import partial

import torch
from dynpar_sparse import segment_reduce, synchronize
from torch import Tensor
from torch.nn.functional import embedding_bag

EDGE_FACTOR = 16
FEATURES = (1, 4, 16, 37, 64)

Forward = Callable[[Tensor], Tensor]
Pass = Callable[[Forward, Tensor], Callable[[], Tensor]]
"""Makes the call that is timed."""


def rmat_ends(scale: int) -> Tensor:
    """One end of each edge of an R-MAT graph with Graph500's parameters, and scrambled ids."""
    ends = torch.zeros(EDGE_FACTOR << scale, dtype=torch.int64, device="cuda")
    for _ in range(scale):
        ends = 2 * ends + (torch.rand(len(ends), device="cuda") >= 0.76)
    return torch.randperm(1 << scale, device="cuda")[ends]


def run_of(calls: int, call: Callable[[], object]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(calls):
        call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / calls


def milliseconds(call: Callable[[], object]) -> float:
    """The time of a call, as the median of 5 runs of up to 20 calls and about 10 ms each."""
    call()
    calls = min(max(int(10 / run_of(1, call)), 1), 20)
    return statistics.median(run_of(calls, call) for _ in range(5))


def backward(forward: Forward, data: Tensor) -> Callable[[], Tensor]:
    data = data.detach().requires_grad_()
    out = forward(data)
    upstream = (torch.arange(len(out), device="cuda") % 3 + 1).to(out.dtype)
    upstream = upstream.view(-1, *[1] * (out.ndim - 1)).expand_as(out).contiguous()
    return lambda: torch.autograd.grad(out, data, upstream, retain_graph=True)[0]


def captured(forward: Forward, data: Tensor) -> Callable[[], Tensor]:
    forward(data)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = forward(data)

    def replay() -> Tensor:
        graph.replay()
        return out

    return replay


def heading(title: str, *peers: str) -> None:
    print(f"\n| {title} | features | ours | {' | '.join(peers)} | the faster over ours |")
    print(f"| --- |{' ---: |' * (len(peers) + 3)}")


def check_same(found: Tensor, expected: Tensor) -> None:
    # A part at a time, since the largest results do not fit on the card many times over.
    for ours, theirs in zip(found.chunk(32), expected.chunk(32), strict=True):
        torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=0)


def row(title: str, features: int, ours: Callable[[], Tensor], *peers: Callable[[], Tensor]) -> None:
    """Checks the results against each other, and prints the times."""
    for peer in peers:
        check_same(ours(), peer())
        torch.cuda.empty_cache()
    own, *others = (milliseconds(call) for call in (ours, *peers))
    times = " | ".join(f"{time:.3g}" for time in (own, *others))
    print(f"| {title} | {features} | {times} | {min(others) / own:.2f}× |", flush=True)


def numbers(rows: int, features: int) -> Tensor:
    """Small whole numbers, whose sums are exact in any order."""
    return torch.randint(-2, 3, (rows, features) if features > 1 else (rows,), dtype=torch.float32, device="cuda")


def compare_sums(title: str, lengths: Tensor, features: int, timed: Pass) -> None:
    offsets, owners = torch.cat((lengths.new_zeros(1), lengths.cumsum(0))), torch.repeat_interleave(lengths)
    data = numbers(len(owners), features)
    ways: list[Forward] = [
        partial(segment_reduce, reduce="sum", offsets=offsets, unsafe=True),
        partial(torch.segment_reduce, reduce="sum", offsets=offsets, unsafe=True),
        lambda data: data.new_zeros(len(lengths), *data.shape[1:]).index_add_(0, owners, data),
    ]
    row(title, features, *(timed(way, data) for way in ways))


def compare_bags(title: str, lengths: Tensor, index: Tensor, features: int, timed: Pass) -> None:
    offsets = torch.cat((lengths.new_zeros(1), lengths.cumsum(0))).int()
    table, index = numbers(len(lengths), features).view(-1, features), index.int()
    ways: list[Forward] = [
        partial(segment_reduce, reduce="sum", offsets=offsets, index=index, unsafe=True),
        lambda table: embedding_bag(index, table, offsets, mode="sum", include_last_offset=True),
    ]
    row(title, features, *(timed(way, table) for way in ways))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scale", type=int, default=22, help="log2 of the number of segments; lower it if memory runs out"
    )
    scale = parser.parse_args().scale
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}; times in ms")
    skewed, index = rmat_ends(scale).bincount(minlength=1 << scale), rmat_ends(scale)
    equal = {length: torch.full((len(index) // length,), length, device="cuda") for length in (2, 16, 1024)}
    cases = {f"R-MAT {scale}": skewed, "the same, longest first": skewed.sort(descending=True).values}
    cases |= {f"all {length}": lengths for length, lengths in equal.items()}
    for is_backward in (False, True):
        way = "backward" if is_backward else "forward"
        timed: Pass = backward if is_backward else partial
        titles = [f"R-MAT {scale}", "all 16"]
        heading(f"{way}: lengths", "`torch.segment_reduce`", "`index_add_`")
        for title in titles if is_backward else cases:
            for features in FEATURES:
                compare_sums(title, cases[title], features, timed)
        if not is_backward:
            compare_sums("all 16, in 4096 segments", equal[16][:4096], 16, timed)
            compare_sums("the same, as a CUDA graph", equal[16][:4096], 16, captured)
        heading(f"{way}, gathered: lengths", "`embedding_bag`")
        for title in titles:
            for features in (16, 64):
                compare_bags(title, cases[title], index, features, timed)
    synchronize()


if __name__ == "__main__":
    main()
