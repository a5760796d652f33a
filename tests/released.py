"""What a release promises, as data. Run on a release's own code, it writes that release's sample.

python tests/released.py tests/data/release-1
"""

import argparse
import dataclasses
import hashlib
import inspect
import json
import pkgutil
import sys
from pathlib import Path

from dicetown_agents import evaluate
from dicetown_env import ACTION_NAMES, OBSERVATION, STATE, Rules
from dicetown_train.cli import _parser

RULES = {
    "default": Rules(),
    "classic": Rules(players=2, edition="classic", straights=True),
    "cowboys": Rules(players=5, cowboys=True, second_actions=True, bribery="open"),
}
AGENTS = """random greedy honest_sheriff briber corrupt_sheriff miner leader_hunter rancher thief
land_baron expert search search:150 champion""".split()  # noqa: SIM905

# All that the manual offers, but for the adapters that tests/integrations imports.
NAMES = {
    "dicetown_env": "ACTION_INDEX ACTION_NAMES OBSERVATION STATE Batch Game IllegalAction Rules",
    "dicetown_env.dicetown_v0": "env raw_env parallel_env",
    "dicetown_env.render": "render",
    "dicetown_env.render.narration": "narrate",
    "dicetown_env.render.text": "describe",
    "dicetown_agents": "Agent AgentError Arena Evaluation Turns arena evaluate load_agent",
    "dicetown_agents.one_seat": "OneSeatEnv OneSeatVectorEnv",
    "dicetown_agents.policies": "Policy load_policy save_policy",
    "dicetown_agents.pytorch": "TorchAgent masked",
    "dicetown_agents.sb3": "DiceTownVecEnv ModelAgent load_model",
    "dicetown_agents.skills": "SKILLS Handover skill_of",
    "dicetown_agents.suite": "TASKS Scorecard Task score",
    "dicetown_train.recipe": "Recipe",
    "dicetown_train.recipe_files": "load_recipe",
    "dicetown_train.sweeps": "sweep",
    "dicetown_train.training": "train",
}
# Users get these from functions, and never make them.
RESULTS = ("Arena", "Evaluation")


def parameters(function):
    """Each as [name, kind, default], where a missing default is None."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def signatures(path):
    """Of a name and its public members. What cannot be called has None."""
    found = pkgutil.resolve_name(path)
    if not inspect.isclass(found):
        return {path: parameters(found) if callable(found) else None}
    ours = [base for base in found.__mro__ if base.__module__.startswith("dicetown")]
    members = {name for base in ours for name in vars(base) if not name.startswith(("_", "model_"))}
    if "__init__" in vars(found) and found.__name__ not in RESULTS:
        members.add("__init__")
    return {path: None} | {
        f"{path}.{name}": parameters(member) if inspect.isfunction(member) else None
        for name in sorted(members)
        for member in [
            inspect.unwrap(getattr(getattr(found, name), "__func__", getattr(found, name)))
        ]
    }


def flags():
    """By command, each flag's count of values and its default."""
    [commands] = (a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction))
    return {
        name: {
            flag: [action.nargs, action.default]
            for action in command._actions
            for flag in action.option_strings or [action.dest]
        }
        for name, command in commands.choices.items()
    }


def layout():
    def fields(of):
        keys = ("name", "shape", "high", "start")
        return [[dataclasses.asdict(field)[key] for key in keys] for field in of.fields.values()]

    described = {
        "observation": fields(OBSERVATION),
        "state": fields(STATE),
        "actions": ACTION_NAMES,
    }
    return json.loads(json.dumps(described))


def play(agent):
    """By rules, the scores of a few games against `random`, and a digest of all their moves."""
    found = {}
    for name, rules in RULES.items():
        games = rules.players * (1 if agent.startswith("search") else 4)
        played = evaluate(agent, "random", games, rules, seed=1849, workers=1).played
        moves = json.dumps([played.game(number).record()["actions"] for number in range(games)])
        found[name] = [
            played.scores.sum(axis=0).tolist(),
            hashlib.sha256(moves.encode()).hexdigest(),
        ]
    return found


def write(path, data):
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    paths = [f"{module}:{name}" for module, names in NAMES.items() for name in names.split()]
    write(folder / "names.json", {k: v for path in paths for k, v in signatures(path).items()})
    write(folder / "flags.json", flags())
    write(folder / "layout.json", layout())
    write(folder / "play.json", {agent: play(agent) for agent in AGENTS})
