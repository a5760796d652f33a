"""Where a model learns, with the calling program's settings put back."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from dicetown_env import InputError
from dicetown_train.recipes.recipe import Recipe


def resolve_device(name: str) -> torch.device:
    best = "cuda" if torch.cuda.is_available() else "cpu"
    wanted = best if name == "auto" else name.removesuffix("-tensors")
    try:
        return torch.zeros(1, device=wanted).add(1).device  # It has to run a kernel.
    except (RuntimeError, AssertionError, NotImplementedError) as error:
        cause = str(error).strip().partition("\n")[0]
    if name != "auto":
        raise InputError(f'device {name} is not available here: use "auto" or "cpu" ({cause})')
    print(
        f"Dice Town: training on the CPU, as PyTorch cannot use the GPU: {cause}", file=sys.stderr
    )
    return torch.device("cpu")


@contextmanager
def training_settings(recipe: Recipe) -> Iterator[None]:
    """PyTorch's defaults, and a fixed count of threads, as sums depend on how they are split."""
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    torch.set_num_threads(1 if recipe.trainer == "fast" else recipe.threads)  # It has its own.
    torch.set_default_dtype(torch.float32)
    # Naming a default device slows every operation, so it is done only to undo another.
    on_cpu = nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu")
    try:
        with on_cpu, torch.inference_mode(False), torch.enable_grad():
            yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"the GPU has too little memory: lower ppo.games, ppo.rollout or ppo.minibatch. {error}"
        ) from None
    finally:
        torch.set_num_threads(threads)
        torch.set_default_dtype(dtype)
