"""Train the population of the suite's hard tier, or measure its strength and habits."""

import argparse
from pathlib import Path

import numpy as np

from dicetown_agents import evaluate
from dicetown_agents.policies.files import LATEST, read_policy, write_tensors
from dicetown_agents.policies.shipped import HELD_OUT, TRAINABLE
from dicetown_train.recipes.files import load_recipe
from dicetown_train.runs.training import train

# What each member changes in the `population` recipe.
MEMBERS = {
    "prospector-v0": {
        "reward": {"dense": 1, "nuggets": 0.05},
        "opponents": {"champion": 6, "expert": 1},
        "final_win_share": 1,
        "steps": 800_000,
    },
    "lobbyist-v0": {"reward": {"dense": 1, "bribes_paid": 0.03}, "seed": 1},
    "homesteader-v0": {"reward": {"dense": 1, "deeds": 0.06}, "seed": 2},
    "banker-v0": {"reward": {"dense": 1, "dollars": 0.04}, "seed": 3},
    "judge-v0": {"reward": {"dense": 1, "bribes_taken": 0.06}, "seed": 4},
    "shopkeeper-v0": {"reward": {"dense": 1, "equipment": 0.07}, "seed": 5},
    "preacher-v0": {"reward": {"dense": 1, "bribes_paid": -0.1, "bribes_taken": -0.1}, "seed": 6},
    "claim-jumper-v0": {
        "reward": {"dense": 1, "nuggets": 0.04, "dollars": -0.02},
        "opponents": dict.fromkeys(("expert", "champion", *TRAINABLE), 1),
        "final_win_share": 0.7,
        "steps": 800_000,
        "seed": 7,
    },
}
GAMES = 1000
SOURCES = ("nuggets", "dollars", "equipment", "deeds")


def pack(name: str, run: Path, folder: Path) -> None:
    """The run's last weights, at half the size. A held-out member's file says that it is one."""
    weights, described = read_policy(run / LATEST)
    if name in HELD_OUT:
        described["recipe"]["held_out"] = [name]
    halved = {key: tensor.astype(np.float16) for key, tensor in weights.items()}
    write_tensors(folder / f"{name}.safetensors", halved, described)


def row(name: str) -> str:
    result = evaluate(name, "expert", GAMES, workers=1, habit_games=GAMES // 4)
    low, high = (100 * end for end in result.interval)
    figures = [result.points[source] for source in SOURCES]
    figures += [result.habits[topic]["points_per_game"] for topic in ("bribe", "sheriff")]
    figures += [result.habits["keep"]["dollars_per_game"]]
    cells = [f"`{name}`", f"{100 * result.win_rate:.1f} ({low:.1f}-{high:.1f})"]
    return f"| {' | '.join([*cells, *(f'{figure:.1f}' for figure in figures)])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, metavar="DIR", help="for the runs and their policies")
    folder = parser.parse_args().train
    if folder:
        for name, changes in MEMBERS.items():
            train(load_recipe("population", changes), folder / name, resume=True, progress=True)
            pack(name, folder / name, folder)
        return
    print(f"| agent | against `expert` | {' | '.join(SOURCES)} | paid | taken | spent |")
    for name in ("expert", "champion", *TRAINABLE, *HELD_OUT):
        print(row(name), flush=True)


if __name__ == "__main__":
    main()
