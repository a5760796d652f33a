"""A PyTorch model as an agent."""

import copy
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import nn

from dicetown_agents.policies import files
from dicetown_agents.policies.exported import CPU, ExportedModel, export, read_metadata
from dicetown_agents.policies.features import LegalActions
from dicetown_agents.policies.interface import Model, ModelInterface, tensors
from dicetown_agents.policies.policy import BasePolicy
from dicetown_agents.policies.shipped import by_weight
from dicetown_agents.policies.values import unless_over, win_reward, with_masks
from dicetown_agents.protocol import Actions, Agent, Turns, checked_batch
from dicetown_agents.skills import SKILLS, skill_of
from dicetown_env import STATE, InputError, Rules
from dicetown_env.checks import whole_number
from dicetown_env.compiler import Array
from dicetown_env.device import HOST, Device, device_of
from dicetown_env.files import user_path, write_atomically

_FREE = -(2**63)  # In place of an id.


class Memories:
    """A recurrent state for each seat in play, which starts as zeros. It is where the ids are."""

    _lock = threading.RLock()  # One agent may play in several threads.

    def __init__(self, size: int) -> None:
        self._ids, self._states = HOST.full(1, _FREE), HOST.zeros((1, size), np.float32)

    def __len__(self) -> int:
        return int((self._ids != _FREE).sum())

    def _find(self, ids: ArrayLike) -> tuple[Array, Array]:
        """A place for each id, and whether it is there."""
        device = device_of(ids)
        ids, self._ids, self._states = map(device.put, (ids, self._ids, self._states))
        order = self._ids.argsort()
        places = order[device.xp.searchsorted(self._ids[order], ids) % len(order)]
        return places, self._ids[places] == ids

    def recall(self, turns: Turns | None) -> Array:
        if turns is None:
            raise InputError("a recurrent model needs `turns`, to know whose memory each row has")
        with self._lock:
            places, known = self._find(turns.ids)
            remembers = (known & ~turns.first)[:, None]
            return device_of(places).xp.where(remembers, self._states[places], 0)

    def store(self, ids: Array, memory: Array) -> None:
        device = device_of(ids)
        with self._lock:
            self.forget(ids)
            if len(free := device.indices(self._ids == _FREE)) < len(ids):
                places = len(self._ids) + len(ids)
                more = device.zeros((places, *self._states.shape[1:]), np.float32)
                self._states = device.xp.concatenate([self._states, more])
                self._ids = device.xp.concatenate([self._ids, device.full(places, _FREE)])
                free = device.indices(self._ids == _FREE)
            self._ids[free[: len(ids)]], self._states[free[: len(ids)]] = ids, device.put(memory)

    def forget(self, ids: ArrayLike) -> None:
        if self._states.shape[1]:
            with self._lock:
                places, known = self._find(ids)
                self._ids[places[known]] = _FREE


class TorchAgent(BasePolicy):
    """A PyTorch model as an agent. It plays in evaluation mode, and need not apply the mask.

    Args:
        actor: A module or function from observations to logits, or a model for our trainer.
        seed: For its luck where it is given no `turns`.
        deterministic: Whether it plays its likeliest action, rather than a sampled one.
        device: Where the model's inputs go: by default, beside a module's weights, or to the CPU.
        rules: Those that it was trained under.
        recipe: How it was trained.
    """

    def __init__(
        self,
        actor: Model,
        seed: int = 0,
        deterministic: bool = False,
        device: str | torch.device | None = None,
        *,
        rules: Rules | None = None,
        recipe: Mapping[str, Any] | None = None,
    ) -> None:
        self._model = ModelInterface(actor)
        self._device = None if device is None else torch.device(device)
        self.takes_tensors = type(self).act is TorchAgent.act  # A user's own expects NumPy.
        self.memories = Memories(self._model.memory_size)
        self.steps: int | None = None  # For how long it was trained.
        self.history_length = self._model.history_length
        self.recurrent = self._model.memory_size > 0
        super().__init__(self._model.name, seed, deterministic, rules, recipe)

    def _place(self, games: Device) -> torch.device:
        """Where the model runs. A file's can run wherever the games are."""
        model = self._model.plain
        if isinstance(model, ExportedModel):
            return games.name or CPU
        weights = model.parameters() if isinstance(model, nn.Module) else ()
        return self._device or next((each.device for each in weights), CPU)

    def _run(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        turns: Turns | None,
        history: ArrayLike | None,
        device: Device = HOST,
    ) -> tuple[list[Any], LegalActions]:
        """The logits, values and next memory, as arrays on `device` or None."""
        model = self._model
        if history is None and model.history_length and turns and turns.history:
            history = turns.history(model.history_length)
        arrays, legal = model.arrays(*checked_batch(observations, masks, device), history)
        rows = len(legal.starts)
        if model.memory_size:
            arrays["memory"] = self.memories.recall(turns)
        if model.requires_states:  # No seat may see them.
            arrays["states"] = device.zeros((rows, STATE.size), np.float32)
        with model.evaluating():
            outputs = model(tensors(arrays, self._place(device)), rows)
        return [each if each is None else device.put(each) for each in outputs], legal

    def act(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        turns: Turns | None = None,
        history: ArrayLike | None = None,
    ) -> Actions:
        """One legal action index for each row. Given tensors, it gives a tensor beside them."""
        device = self._playing_on(observations)
        (logits, _, memory), legal = self._run(observations, masks, turns, history, device)
        actions = self._choose(logits, legal, turns)
        if memory is not None and turns is not None:
            if skill := (self.recipe or {}).get("skill"):  # It was trained on no other decisions.
                others = skill_of(device.put(observations)) != SKILLS.index(skill)
                memory[others] = device.put(self.memories.recall(turns))[others]
            self.memories.store(turns.ids, memory)
        return actions

    def probabilities(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        turns: Turns | None = None,
        history: ArrayLike | None = None,
    ) -> NDArray[np.float32]:
        """The chance of each action when sampling. Only `act` moves a memory on."""
        (logits, _, _), legal = self._run(observations, masks, turns, history)
        return self._probabilities(logits, legal)

    @property
    def values(self) -> Callable[..., NDArray[np.float32]]:
        """`values(observations, masks=None, turns=None)`, if its critic needs no secrets."""
        if not self._has_critic:
            raise AttributeError(f"{self._model.name} gives no values in play")
        return self._values

    @cached_property
    def _has_critic(self) -> bool:
        model = self._model
        if "states" in model.inputs:
            return False
        with model.evaluating():
            return model(tensors(model.example(2), self._place(HOST)), 2).values is not None

    def _values(
        self,
        observations: ArrayLike,
        masks: ArrayLike | None = None,
        turns: Turns | None = None,
        history: ArrayLike | None = None,
    ) -> NDArray[np.float32]:
        observations, masks = with_masks(observations, masks)
        (logits, values, _), legal = self._run(observations, masks, turns, history)
        if values.ndim == 1:
            return unless_over(observations, values)
        return win_reward(observations, logits, values, legal)

    def forget(self, ids: ArrayLike) -> None:
        self.memories.forget(ids)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        rules: Rules | None = None,
        opponents: Iterable[str] = (),
        steps: int | None = None,
    ) -> None:
        """Write a file that plays as this agent does, without the model's source.

        Args:
            path: It must end in `.pt2`.
            rules: Those that it was trained under.
            opponents: The names of those that it was trained against.
            steps: For how long it was trained.
        """
        path, model, rules = user_path(path), self._model.plain, rules or self.rules
        if path.suffix.lower() != ".pt2":
            raise InputError(f"an exported policy's name must end in .pt2, unlike {path}")
        if type(self).act is not TorchAgent.act:
            raise InputError(f"a file holds only the model, and not {type(self).__name__}.act")
        if self._place(HOST).type != "cpu":
            if not isinstance(model, nn.Module):
                raise InputError("a function can be saved only if it runs on the CPU")
            model = copy.deepcopy(model).cpu()
        recipe = dict(self.recipe or {})
        if met := dict.fromkeys(by_weight(opponents), 1):
            recipe["opponents"] = by_weight(recipe.get("opponents")) | met
        if any(map(os.path.exists, met)):  # A file's name does not say whom that has met.
            recipe["held_out"] = recipe.get("held_out") or None
        described = {
            "rules": rules and rules.to_dict(),
            "recipe": recipe,
            "steps": self.steps if steps is None else whole_number("steps", steps, 0, 2**63),
            "deterministic": bool(self.deterministic),
        }
        data = export(ModelInterface(model), described)
        files.within_limit(path, len(data))
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)


def load_exported(path: Path, seed: int = 0, deterministic: bool = False) -> Agent:
    """A `.pt2` is code. Trust it as you would a script."""
    data = files.read_whole(path)
    described = read_metadata(path, data)
    try:
        rules, recipe = files.trained_under(described)
        model = ExportedModel(data, described)
        deterministic = deterministic or described.get("deterministic") is True
        agent = TorchAgent(model, seed, deterministic, rules=rules, recipe=recipe)
        agent.steps = described.get("steps")
        return files.with_partner(agent, recipe.get("skill"), recipe.get("partner"), seed)
    except Exception as error:
        raise InputError(f"{path} is not a valid policy: {error}") from error
