"""Trains pytorch_train.py's model in several processes, each on its own --rank of the logs."""

# mypy: disable-error-code="import-not-found"

import argparse
import tempfile
from collections.abc import Iterator, Sequence

import torch
import torch.distributed as dist
from pytorch_loader import LogDataset
from pytorch_train import LABEL, ClickModel, plain

LEARNING_RATE = 0.1


def train_epoch(model: torch.nn.Module, arguments: Sequence[str]) -> Iterator[tuple[int, float]]:
    """Yields each step's rows and mean loss, over all ranks.

    A step waits for every rank, so the arguments must hold --tail drop or --tail pad.
    """
    nranks = dist.get_world_size()
    optimizer = torch.optim.SGD(model.parameters(), lr=LEARNING_RATE)
    for batch in LogDataset([*arguments, "--rank", f"{dist.get_rank()}/{nranks}"]):
        labels = plain(batch, LABEL)
        valid = plain(batch, "valid").float() if "valid" in batch else torch.ones_like(labels)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            model(batch), labels, weight=valid, reduction="sum"
        )
        # One rank's batch may be all padding, so the mean is over the real rows of all ranks.
        totals = torch.stack([valid.sum(), loss.detach()])
        dist.all_reduce(totals)
        nrows, total_loss = totals.tolist()
        optimizer.zero_grad()
        torch.autograd.backward(loss * nranks / nrows)  # DDP divides gradients by nranks.
        optimizer.step()
        yield round(nrows), total_loss / nrows


def run_rank(rank: int, nranks: int, store: str, arguments: Sequence[str]) -> None:
    """Under torchrun, call init_process_group with the backend alone."""
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=nranks)
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(ClickModel())
    for step, (nrows, loss) in enumerate(train_epoch(model, arguments), start=1):
        if rank == 0:
            print(f"step {step}: {nrows} rows, loss {loss:.6f}")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other arguments go to ctrbatch.", allow_abbrev=False
    )
    parser.add_argument("--ranks", type=int, default=2, help="the number of processes")
    parser.add_argument("--tail", choices=["drop", "pad"], default="pad")
    own, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        shared = (own.ranks, f"{folder}/store", [*others, "--tail", own.tail])
        torch.multiprocessing.spawn(run_rank, shared, nprocs=own.ranks)
