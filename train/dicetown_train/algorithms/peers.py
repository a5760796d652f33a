"""The processes that train one model together. Each has its own games, and they share gradients."""

import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed
from torch.distributed import FileStore  # type: ignore[attr-defined]

from dicetown_agents.jobs.executor import Workers, result
from dicetown_env import InputError
from dicetown_env.checks import typed_int

_SECONDS_TO_EXPLAIN = 5


class PeerLost(ChildProcessError):
    """Another of the processes has died, or cannot be reached."""


@dataclass(frozen=True)
class Peers:
    """All must make the same calls in the same order. One alone needs no process group."""

    rank: int = 0
    size: int = 1

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place."""
        if self.size > 1 and tensors:
            flat = torch.cat([tensor.flatten() for tensor in tensors]).cpu()
            means = (_summed(flat) / self.size).split([tensor.numel() for tensor in tensors])
            for tensor, mean in zip(tensors, means, strict=True):
                tensor.copy_(mean.view_as(tensor))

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


def launched() -> Peers:
    """This process's place among those of `torchrun`, or of whatever sets the same variables.

    A program that has joined its processes itself has its own use for them, so each trains alone.
    """
    if (
        distributed.is_initialized()
        or not {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()
    ):
        return ALONE
    return Peers(typed_int(os.environ["RANK"]), typed_int(os.environ["WORLD_SIZE"]))


@contextmanager
def joined(processes: int, follow: Callable[[Peers], object] | None = None) -> Iterator[Peers]:
    """Without a launcher, this process is rank 0, and starts the others to `follow` it."""
    if processes > 1 and distributed.is_initialized():
        raise InputError("this program has a process group of its own: set `processes` to 1")
    # The followers are stopped first, as leaving the group waits for any sum that they still owe.
    with ExitStack() as leaving, Workers() as cores:
        peers, file, followers = launched(), None, list[Future[Any]]()
        if follow and peers.size < processes:
            file = str(Path(leaving.enter_context(tempfile.TemporaryDirectory()), "store"))
            peers, *others = (Peers(rank, processes) for rank in range(processes))
            followers = [cores.start(partial(_follow, follow, file), other) for other in others]
            store = FileStore(file)
            while not store.check([f"ready {other.rank}" for other in others]):
                for ended in wait(followers, 0.05, FIRST_COMPLETED).done:
                    result(ended)  # It raises. Joining would wait for ever.
        if peers.size > 1:
            _join(peers, file)
            leaving.callback(distributed.destroy_process_group)
        try:
            yield peers
        except PeerLost as lost:
            for ended in wait(followers, _SECONDS_TO_EXPLAIN, FIRST_COMPLETED).done:
                try:
                    result(ended)
                except Exception as cause:
                    lost.add_note(f"Process {followers.index(ended) + 1}: {cause}")
            raise


def _follow(follow: Callable[[Peers], object], file: str, peers: Peers) -> None:
    _join(peers, file)  # It leaves the group by ending, so after it has said why.
    follow(peers)


def _join(peers: Peers, file: str | None) -> None:
    """Through a launcher's address, or through a `file` and over loopback."""
    before, hook, store = os.environ.get("GLOO_SOCKET_IFNAME"), sys.excepthook, None
    local_rank = peers.rank if file else typed_int(os.environ.get("LOCAL_RANK", "0"))
    if local_rank and (gpus := torch.cuda.device_count()):
        torch.cuda.set_device(local_rank % gpus)
    if file:
        store = FileStore(file)
        store.set(f"ready {peers.rank}", "")
        for name in {"lo", "lo0"} & {name for _, name in socket.if_nameindex()}:
            os.environ["GLOO_SOCKET_IFNAME"] = name  # Gloo would listen on the outward address.
    try:
        distributed.init_process_group("gloo", rank=peers.rank, world_size=peers.size, store=store)
    finally:
        sys.excepthook = hook  # PyTorch's would put a rank before all of the program's tracebacks.
        os.environ.pop("GLOO_SOCKET_IFNAME", None)
        if before is not None:
            os.environ["GLOO_SOCKET_IFNAME"] = before
