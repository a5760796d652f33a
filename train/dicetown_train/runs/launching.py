"""Bringing a run's processes together: those that it starts itself, or those of `torchrun`."""

import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import distributed
from torch.distributed import FileStore  # type: ignore[attr-defined]

from dicetown_env.checks import typed_int
from dicetown_train.algorithms.peers import ALONE, PeerLost, Peers
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.runs.processes import Process, ended, stop

Follow = Callable[[Recipe, Peers], object]

_LOOPBACK = ("lo", "lo0")
_SECONDS_TO_EXPLAIN = 5


def launched() -> Peers:
    """This process's place among those of `torchrun`, or of whatever sets the same variables."""
    if not {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys():
        return ALONE
    return Peers(typed_int(os.environ["RANK"]), typed_int(os.environ["WORLD_SIZE"]))


@contextmanager
def joined(recipe: Recipe, follow: Follow) -> Iterator[Peers]:
    """Without a launcher, this process is rank 0, and starts the others to `follow` it."""
    if (peers := launched()).size > 1:
        with _group(peers, typed_int(os.environ.get("LOCAL_RANK", "0"))):
            yield peers
    elif recipe.processes == 1:
        yield ALONE
    else:
        with tempfile.TemporaryDirectory() as folder, _on_loopback():
            yield from _lead(recipe, follow, str(Path(folder, "store")))


def _lead(recipe: Recipe, follow: Follow, file: str) -> Iterator[Peers]:
    peers, ranks = Peers(0, recipe.processes), range(1, recipe.processes)
    store, followers = FileStore(file), list[Process]()
    try:
        followers.extend(Process(_follow, (recipe, follow, file, rank)) for rank in ranks)
        while not store.check([f"ready {rank}" for rank in ranks]):  # Joining would wait for ever.
            if ended(followers, 0.05):
                raise PeerLost("another process of this run could not start")
        with _group(peers, 0, store):
            try:
                yield peers
            except PeerLost as lost:
                for follower in ended(followers, _SECONDS_TO_EXPLAIN):
                    if cause := follower.result():
                        lost.add_note(f"Process {followers.index(follower) + 1}: {cause}")
                raise
            finally:  # First, as leaving the group waits for any sum that they still owe.
                stop(followers)
    finally:
        stop(followers)


def _follow(task: tuple[Recipe, Follow, str, int]) -> str | None:
    """Return what went wrong, for the leader to report."""
    recipe, follow, file, rank = task
    peers, store = Peers(rank, recipe.processes), FileStore(file)
    store.set(f"ready {rank}", "")
    _join(peers, rank, store)  # It leaves the group by ending, so after it has said why.
    try:
        follow(recipe, peers)
    except PeerLost:
        return None
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _join(peers: Peers, local_rank: int, store: Any) -> None:
    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(local_rank % gpus)
    distributed.init_process_group("gloo", rank=peers.rank, world_size=peers.size, store=store)


@contextmanager
def _group(peers: Peers, local_rank: int, store: Any = None) -> Iterator[None]:
    _join(peers, local_rank, store)
    try:
        yield
    finally:
        distributed.destroy_process_group()


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Gloo would listen on the machine's outward address."""
    before = os.environ.pop("GLOO_SOCKET_IFNAME", None)
    for _, name in socket.if_nameindex():
        if name in _LOOPBACK:
            os.environ["GLOO_SOCKET_IFNAME"] = name
    try:
        yield
    finally:
        os.environ.pop("GLOO_SOCKET_IFNAME", None)
        if before is not None:
            os.environ["GLOO_SOCKET_IFNAME"] = before
