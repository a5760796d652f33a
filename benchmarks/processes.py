"""Steps a second of the champion's recipe in several processes, over that in one. A core each."""

import os
import statistics
import tempfile

from dicetown_train.recipes.files import load_recipe
from dicetown_train.runs.training import train

ROUNDS, UPDATES = 2, 5


def rate(processes: int) -> float:
    """Without the first update, which loads the compiled code."""
    steps = UPDATES * load_recipe("champion").ppo.rollout
    settings = {"steps": steps, "device": "cpu", "processes": processes, "threads": 1}
    evaluations = {"evaluation.every": 1, "evaluation.games": 1}
    with tempfile.TemporaryDirectory() as out:
        first, *_, last = train(load_recipe("champion", settings | evaluations), out)
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


def main() -> None:
    counts = [count for count in (1, 2, 4, 8, 16) if count <= (os.cpu_count() or 1)]
    rounds = [[rate(count) for count in counts] for _ in range(ROUNDS)]
    rates = [statistics.mean(each) for each in zip(*rounds, strict=True)]
    for count, found in zip(counts, rates, strict=True):
        print(f"{count} at once: {found:,.0f} steps a second, {found / rates[0]:.2f} times one")


if __name__ == "__main__":
    main()
