"""Where the work is done: this machine's cores, or a Ray cluster."""

import argparse
from contextlib import AbstractContextManager, nullcontext

from dicetown_agents.evaluation.executors import MAX_WORKERS, Executor
from dicetown_env.checks import typed_int, typed_word, whole_number

Workers = int | Executor | None


def add_worker_flags(parser: argparse.ArgumentParser, workers_help: str) -> None:
    parser.add_argument("--workers", type=typed_int, metavar="N", help=workers_help)
    parser.add_argument(
        "--ray",
        nargs="?",
        type=typed_word,
        const="local",
        metavar="ADDRESS",
        help="use Ray tasks: on the cluster at HOST:PORT or auto, or else on a private local Ray",
    )


def workers_from(args: argparse.Namespace) -> AbstractContextManager[Workers]:
    if args.workers is not None:
        whole_number("workers", args.workers, 1, MAX_WORKERS)
    if args.ray is None:
        return nullcontext(args.workers)
    if args.workers is not None and args.ray != "local":
        raise ValueError(
            "a cluster uses all of its CPUs: give --ray ADDRESS or --workers, not both"
        )
    from dicetown_agents.integrations.ray import on_ray

    return on_ray(args.ray, cpus=args.workers)
