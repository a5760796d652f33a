"""The processes that train one model together. Each has its own games, and they share gradients."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed


class PeerLost(ChildProcessError):
    """Another of the processes has died, or cannot be reached."""


@dataclass(frozen=True)
class Peers:
    """All must make the same calls in the same order. One alone needs no process group."""

    rank: int = 0
    size: int = 1

    def average_gradients(self, parameters: Iterable[Tensor]) -> None:
        if self.size > 1:
            gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
            flat = torch.cat([gradient.flatten() for gradient in gradients]).cpu()
            means = (_summed(flat) / self.size).split([each.numel() for each in gradients])
            for gradient, mean in zip(gradients, means, strict=True):
                gradient.copy_(mean.view_as(gradient))

    def total(self, count: int) -> int:
        return count if self.size == 1 else int(_summed(torch.tensor([count])))

    def from_leader(self, value: Any = None) -> Any:
        """The `value` of rank 0."""
        values = [value]
        if self.size > 1:
            with _failures_as_lost():
                distributed.broadcast_object_list(values)
        return values[0]


ALONE = Peers()


def _summed(tensor: Tensor) -> Tensor:
    with _failures_as_lost():
        work: Any = distributed.all_reduce(tensor, async_op=True)
        done = threading.Event()
        work.get_future().add_done_callback(lambda _: done.set())
        done.wait()  # Unlike the wait below, it lets a signal through.
        work.wait()
    return tensor


@contextmanager
def _failures_as_lost() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise PeerLost("another process of this run has stopped, or cannot be reached") from error
