"""`Batch`'s threads, which spin, beside a plain pool that sleeps between steps."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from unittest.mock import patch

from timing import in_turn, ratio

from dicetown_env.kernels.worker_pool import WorkerPool
from dicetown_train.bench import batch_loop, rate


class PlainPool:
    """Each thread steps its own share of the slots, and the caller is one of them."""

    def __init__(self, threads: int, slots: int) -> None:
        ends = [slots * thread // threads for thread in range(threads + 1)]
        self._shares = list(map(slice, ends, ends[1:]))
        self._pool = ThreadPoolExecutor(threads - 1)
        self._jobs: list[Callable[[], None]] = []
        self._slots = slots

    def run(self, kernel: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        if not self._jobs:
            for share in self._shares:
                own = [a[share] if self._is_by_slot(a) else a for a in arguments]
                self._jobs.append(partial(WorkerPool(1, share.stop - share.start).run, kernel, own))
        helpers = [self._pool.submit(job) for job in self._jobs[1:]]
        self._jobs[0]()
        for helper in helpers:
            helper.result()

    def _is_by_slot(self, argument: Any) -> bool:
        return getattr(argument, "shape", ())[:1] == (self._slots,)


def main() -> None:
    print("\n| Games, 2 threads | Decisions/s over a plain pool's |\n|--:|--:|")
    for size in (256, 1024, 4096):
        with patch("dicetown_env.batch.WorkerPool", PlainPool):
            plain = batch_loop(size, 2)
        rates = in_turn(partial(rate, batch_loop(size, 2)), partial(rate, plain))
        print(f"| {size:,} | {ratio(*rates)} |", flush=True)


if __name__ == "__main__":
    main()
