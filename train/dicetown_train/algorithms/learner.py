"""What lies around either trainer's update: schedules, the league, and the weights to save."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import nn

from dicetown_agents import Agent
from dicetown_agents.loading import SHIPPED_POLICIES, agent_file
from dicetown_agents.policies import Policy
from dicetown_agents.policies.exported import read_weights
from dicetown_agents.policies.files import read_policy, save_policy, with_partner
from dicetown_agents.policies.layers import Weights
from dicetown_agents.policies.networks import NETWORKS
from dicetown_agents.policies.torch_agent import TorchAgent
from dicetown_env import InputError
from dicetown_env.device import kind_of
from dicetown_env.envs.starts import derived_seed, seeded
from dicetown_train.algorithms import Diverged, Figures, Update
from dicetown_train.algorithms.checkpoints import Checkpoint, Progress, on_host, under
from dicetown_train.algorithms.devices import resolve_device
from dicetown_train.algorithms.league import EXPLOITERS, League
from dicetown_train.algorithms.model_checks import check_model
from dicetown_train.algorithms.peers import ALONE, Peers
from dicetown_train.algorithms.ppo import PpoTrainer
from dicetown_train.models import build_model
from dicetown_train.models.hands import widened
from dicetown_train.recipes.recipe import LeagueSettings, Recipe
from dicetown_train.recipes.values import SNAPSHOTS

_STORED_AS = {SNAPSHOTS: "snapshot", EXPLOITERS: "exploiter"}  # In a checkpoint, with its place.


class Trainer(Protocol):
    module: nn.Module  # Its weights have the names that they have in a policy file.
    optimizers: list[torch.optim.Optimizer]
    games: list[Any]  # For each thread, an environment whose `opponents` can be set.

    def update(self, now: Recipe) -> Update:
        """Collect one rollout, and learn from it."""


def new_learner(
    recipe: Recipe, checkpoint: Checkpoint | None = None, peers: Peers = ALONE
) -> "Learner":
    """At the start of a run, or where a checkpoint left it."""
    seed = derived_seed(recipe.seed, "training", checkpoint[1].steps if checkpoint else 0)
    seed = derived_seed(seed, "process", peers.rank) if peers.rank else seed
    learner = Learner(recipe, seed, peers)
    if checkpoint:
        learner.restore(*checkpoint)
    elif recipe.start_from:
        learner.start_from(recipe.start_from)
    return learner


class Learner:
    """A recipe's model in training, with its trainer and its league."""

    def __init__(self, recipe: Recipe, seed: int, peers: Peers) -> None:
        self.recipe, self._seed, self._peers = recipe, seed, peers
        self.steps = 0
        self._network = str(recipe.model) if recipe.trainer == "fast" else "plain"
        self._average: Mapping[str, Any] = {}  # Tensors, beside the weights.
        self._frozen: dict[str, Weights] = {}  # Those of the league's snapshots and exploiters.
        device = resolve_device(recipe.device)
        with seeded(seed):
            self.league = League(recipe, seed)
            if recipe.trainer == "sb3":
                from dicetown_train.algorithms.maskable import MaskableTrainer

                self.trainer: Trainer = MaskableTrainer(recipe, device, seed)
            else:
                self._template = build_model(recipe)  # It stays on the CPU, for frozen copies.
                if recipe.exported:
                    check_model(self._template, recipe)
                module = copy.deepcopy(self._template)
                self.trainer = PpoTrainer(recipe, module, device, self.league, seed, peers)
        self._frozen_on = device if recipe.games_device else torch.device("cpu")
        named = self.trainer.module.named_parameters()
        self.parameters = _uncompiled({name: each for name, each in named if each.requires_grad})

    def improve(self) -> Figures:
        """One update, after any snapshot or exploiter that is due. Return the logs' figures."""
        recipe, league, taken = self.recipe, self.recipe.league, self.league.taken
        due = self.steps // league.snapshot_every >= taken[SNAPSHOTS]
        if due and SNAPSHOTS in recipe.opponent_names():
            self._freeze(SNAPSHOTS, self.weights())
        if league.exploiter_share and self.steps // league.exploiter_every > taken[EXPLOITERS]:
            self._freeze(EXPLOITERS, self.exploiter())

        now = recipe.at(self.steps)
        for thread, games in enumerate(self.trainer.games):
            games.opponents = self.league.opponents(now, thread)
        steps, figures, episodes = self.trainer.update(now)
        finite = all(parameter.isfinite().all() for parameter in self.parameters.values())
        if not (finite and all(map(math.isfinite, figures.values()))):
            raise Diverged
        self.steps += steps
        if horizon := recipe.ppo.average_over:
            weights = _copied(self._tensors())
            self._average = averaged(self._average or weights, weights, steps, self.steps, horizon)
        return figures | self.league.note(episodes, now)

    def _freeze(self, kind: str, weights: Weights) -> None:
        place = self.league.add(kind, lambda: self.agent(weights))
        self._frozen[f"{_STORED_AS[kind]}{place}"] = weights

    def exploiter(self) -> Weights:
        """Train a copy to beat the present weights, through all the schedules in its few steps."""
        steps = self.recipe.league.exploiter_steps
        alone: dict[str, Any] = {"opponents": {SNAPSHOTS: 1.0}, "stages": [], "imitation": None}
        one_snapshot = {"steps": steps, "league": LeagueSettings(snapshot_every=steps)}
        recipe = self.recipe.model_copy(update=alone | one_snapshot)
        exploiter = Learner(recipe, derived_seed(self._seed, "exploiter", self.steps), self._peers)
        _load(exploiter.trainer.module, self.weights())
        while exploiter.steps < steps:
            exploiter.improve()
        return exploiter.weights()

    def _tensors(self) -> dict[str, torch.Tensor]:
        return _uncompiled(self.trainer.module.state_dict())

    def weights(self) -> Weights:
        return on_host(self._tensors())

    def policy(self) -> Weights:
        """The weights that are evaluated and saved: their moving average, if there is one."""
        return on_host(self._average or self._tensors())

    def agent(self, weights: Weights) -> Agent:
        """An agent that has these weights for good."""
        if self.recipe.exported:
            policy: Agent = self._torch_agent(weights, self._frozen_on)
        else:
            policy = Policy(NETWORKS[self._network](weights))
        return with_partner(policy, self.recipe.skill, self.recipe.partner)

    def save(self, path: Path, weights: Weights, steps: int) -> None:
        rules = self.recipe.main_rules()
        if self.recipe.exported:
            self._torch_agent(weights, torch.device("cpu")).save(path, rules=rules, steps=steps)
        else:
            save_policy(path, self._network, weights, rules, self._described(), steps)

    def _torch_agent(self, weights: Weights, device: torch.device) -> TorchAgent:
        frozen = copy.deepcopy(self._template).eval()
        _load(frozen, weights)
        return TorchAgent(frozen.to(device), device=device, recipe=self._described())

    def _described(self) -> dict[str, Any]:
        """The recipe, as its policies carry it."""
        marked = self.league.held_out or self.league.met_unknown
        mark = {"held_out": sorted(self.league.held_out) or None} if marked else {}
        return self.recipe.to_dict() | mark

    def start_from(self, name: str) -> None:
        path = SHIPPED_POLICIES.get(name) or agent_file(name)
        if path is None:
            raise InputError(f"start_from: there is no policy file or run folder {name!r}")
        if path.suffix.lower() == ".pt2" and path.is_file():
            weights: Weights = read_weights(path)
        else:
            weights, described = read_policy(path)
            if (described.get("network"), self._network) == ("hands", "hands-v1"):
                weights = widened(weights)
        _load(self.trainer.module, weights)
        self.league.meet(name)

    def state(self) -> Weights:
        """A copy of all that a checkpoint holds. It leaves the device only through `on_host`."""
        optimizer_state = {
            f"{name}/{key}": value
            for optimizer in self.trainer.optimizers
            for name, parameter in self.parameters.items()
            for key, value in optimizer.state.get(parameter, {}).items()
        }
        parts = {"weights": _copied(self._tensors()), "optimizer": _copied(optimizer_state)}
        parts |= {"average": self._average} | self._frozen
        return {f"{part}/{name}": t for part, named in parts.items() for name, t in named.items()}

    def progress(self, before: Progress) -> Progress:
        """What goes with its `state`. The seconds and the history are as `before`."""
        return replace(
            before,
            steps=self.steps,
            snapshots_taken=self.league.taken[SNAPSHOTS],
            exploiters_taken=self.league.taken[EXPLOITERS],
            held_out=sorted(self.league.held_out),
            met_unknown=self.league.met_unknown,
        )

    def restore(self, state: Weights, progress: Progress) -> None:
        state, own = _uncompiled(on_host(state)), self._tensors()
        _load(self.trainer.module, under(state, "weights"))
        self.steps = progress.steps
        self._average = {k: own[k].new_tensor(v) for k, v in under(state, "average").items()}
        self.league.held_out.update(progress.held_out)
        self.league.met_unknown |= progress.met_unknown
        taken = {SNAPSHOTS: progress.snapshots_taken, EXPLOITERS: progress.exploiters_taken}
        for kind, room in self.league.room.items():
            for place in range(min(taken[kind], room)):
                self._freeze(kind, under(state, f"{_STORED_AS[kind]}{place}"))
        self.league.taken = taken
        names = {parameter: name for name, parameter in self.parameters.items()}
        for optimizer in self.trainer.optimizers:
            saved = optimizer.state_dict()
            owned = (p for group in optimizer.param_groups for p in group["params"])
            for index, parameter in enumerate(owned):
                if entries := under(state, f"optimizer/{names[parameter]}"):
                    saved["state"][index] = {k: torch.tensor(v) for k, v in entries.items()}
            optimizer.load_state_dict(saved)


def _load(module: nn.Module, weights: Weights) -> None:
    own = _uncompiled(module.state_dict())
    ours, theirs = ({name: tuple(t.shape) for name, t in d.items()} for d in (own, weights))
    if misfits := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
        raise InputError(
            "the saved weights do not fit the recipe's trainer, model and ppo.layers: "
            f"{misfits[0]} is {theirs.get(misfits[0], 'missing')} there, and "
            f"{ours.get(misfits[0], 'missing')} here"
        )
    for name, tensor in own.items():
        tensor.copy_(torch.tensor(weights[name]))


def averaged(average: Weights, weights: Weights, steps: int, total: int, horizon: int) -> Weights:
    """After an update of `steps`. While the `total` is short of the horizon, it is a plain mean."""
    rate = max(1 - math.exp(-steps / horizon), steps / total)
    return {
        name: average[name] + rate * (new - average[name]) if kind_of(new) == "f" else new
        for name, new in weights.items()
    }


def _uncompiled(named: Mapping[str, Any]) -> dict[str, Any]:
    """By the names that they have without `torch.compile`, so that files fit with it or without."""
    return {name.replace("_orig_mod.", ""): each for name, each in named.items()}


def _copied(tensors: Mapping[str, torch.Tensor]) -> Mapping[str, Any]:
    return {name: tensor.clone() for name, tensor in tensors.items()}
