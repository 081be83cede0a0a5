"""Trains a model that pools bags of tokens with `segment_reduce`, on two ranks and on one, and compares the weights."""

import argparse
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from dynpar_sparse import segment_reduce
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

TOKENS, FEATURES, BAGS, STEPS = 1000, 16, 64, 20


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(TOKENS, FEATURES))
        self.head = nn.Linear(2 * FEATURES, 1)

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        pooled = [segment_reduce(self.embedding, mode, lengths=lengths, index=tokens) for mode in ("mean", "max")]
        return self.head(torch.cat(pooled, 1)).squeeze(1)


def train(rank: int, ranks: int, kind: str, folder: Path) -> None:
    """Each rank takes an equal share of the bags. The first saves its weights, and its first and last loss."""
    gpus = torch.cuda.device_count() if kind == "cuda" else 0
    device = torch.device("cuda", rank % gpus) if gpus else torch.device(kind)
    # NCCL needs a GPU for each rank.
    backend = "nccl" if gpus >= 2 else "gloo"
    dist.init_process_group(backend, (folder / f"meet-{ranks}").as_uri(), rank=rank, world_size=ranks)

    torch.manual_seed(0)
    lengths = (1 / torch.rand(BAGS).clamp(min=0.015) ** 2).long()
    bags, targets = torch.randint(TOKENS, (int(lengths.sum()),)).split(lengths.tolist()), torch.randn(BAGS)
    own = slice(rank, None, ranks)
    tokens, lengths, targets = torch.cat(bags[own]).to(device), lengths[own].to(device), targets[own].to(device)

    model = DistributedDataParallel(Model().to(device))
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.01), []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(tokens, lengths), targets)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    if rank == 0:
        torch.save((model.module.cpu().state_dict(), losses[0], losses[-1]), folder / f"weights-{ranks}")
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda" if torch.cuda.is_available() else "cpu")
    kind = parser.parse_args().device
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pair = torch.multiprocessing.spawn(train, (2, kind, folder), nprocs=2, join=False)
        train(0, 1, kind, folder)
        while not pair.join():
            pass
        (one, first, last), (two, _, _) = (torch.load(folder / f"weights-{n}", weights_only=True) for n in (1, 2))
    if not last < first:
        raise SystemExit(f"the loss did not fall: {first} to {last}")
    torch.testing.assert_close(two, one, rtol=0, atol=1e-5)
    gap = max(float((one[name] - two[name]).abs().max()) for name in one)
    print(f"The loss fell from {first:.3f} to {last:.3f}, and two ranks end with the weights of one, within {gap:.1e}.")


if __name__ == "__main__":
    main()
