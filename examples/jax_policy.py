"""A JAX policy plays games that live on a device. DLPack shares the memory, so nothing is copied.

pip install "jax[cuda12]"  # Plain `jax` serves only --device cpu.
python examples/jax_policy.py --device cuda
"""

import argparse

import jax
import jax.numpy as jnp
import torch

from dicetown_env import ACTION_NAMES, OBSERVATION, Batch, Rules


@jax.jit
def policy(
    weights: jax.Array, key: jax.Array, observations: jax.Array, masks: jax.Array
) -> jax.Array:
    """One linear layer, from whose logits it draws a legal action."""
    return jax.random.categorical(key, jnp.where(masks, observations @ weights, -jnp.inf))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--games", type=int, default=256, help="how many are played at once")
    parser.add_argument("--steps", type=int, default=500)
    args = parser.parse_args()

    batch = Batch(Rules(), size=args.games, seed=0, device=args.device)
    keys = jax.random.split(jax.random.key(0), args.steps + 1)
    weights = 0.01 * jax.random.normal(keys[0], (OBSERVATION.size, len(ACTION_NAMES)))
    finished = 0
    for key in keys[1:]:
        # The next step overwrites these two, so copy whatever you keep for learning.
        observations, masks = jnp.from_dlpack(batch.observations), jnp.from_dlpack(batch.masks)
        actions = policy(weights, key, observations, masks)
        _rewards, done = batch.step(torch.from_dlpack(actions))
        finished += int(done.sum())
    print(f"Finished {finished} games on {batch.device}.")


if __name__ == "__main__":
    main()
