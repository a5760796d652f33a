"""Proximal policy optimisation (Schulman et al., 2017) for any model, in the order that it runs.

1. The `Actor` plays the policy in `SelfPlay`, and notes the probabilities and values.
2. `estimate_advantages` is generalised advantage estimation (Schulman et al., 2016).
3. `Samples` cuts a rollout into minibatches, and runs the model on them again.
4. `clipped_loss` is the clipped surrogate objective, with the critic's loss and an entropy bonus.
5. `PpoTrainer` repeats those. Each thread of each process has games of its own, and gives its
   part of every minibatch's gradient.

Wherever the games are, their rollouts stay: in tensors on a device, or else in NumPy's arrays.
A batch has n decisions, which have m legal actions between them.
"""

import math
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dicetown_agents import Ragged, Rollout, SelfPlay, Turns
from dicetown_agents.policies.features import LegalActions
from dicetown_agents.policies.interface import BY_ACTION, ModelInterface, tensors
from dicetown_agents.policies.networks import NETWORKS
from dicetown_agents.policies.scoring import EARNING, WINNING, NotFinite, sample
from dicetown_agents.policies.torch_agent import Memories
from dicetown_agents.protocol import Actions, Masks, Observations
from dicetown_env.compiler import Array
from dicetown_env.core.state import MAX_LEGAL
from dicetown_env.device import device_of
from dicetown_env.envs.starts import derived_seed, seeded
from dicetown_train.algorithms import Diverged, Update
from dicetown_train.algorithms.checkpoints import on_host
from dicetown_train.algorithms.imitation import UNTAUGHT, Teacher
from dicetown_train.algorithms.league import League
from dicetown_train.algorithms.optimizers import make_optimizers, precision
from dicetown_train.algorithms.peers import Peers
from dicetown_train.recipes.recipe import Ppo, Recipe

_FIGURES = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
_IN_ROLLOUTS = ("observations", "masks", "history", "states")  # The actor notes the other inputs.
_BY_ACTION = (*BY_ACTION, "old_q_values")
_TARGETS = ("choices", "teacher_choices", "log_probs", "values", "advantages", "returns")
_CACHED_ROWS = 2048  # A CPU takes more rows in pieces, whose activations stay in its cache.
_NEVER = -1e9  # The logit of padding. A true -inf would make the entropy NaN.


class Actor:
    """The model as `SelfPlay`'s learner: it samples actions, and notes what the update needs."""

    network: Any = None  # The same model in kernels, which are quicker on a CPU.
    takes_tensors = True

    def __init__(
        self, model: ModelInterface, device: torch.device, teacher: Teacher | None
    ) -> None:
        self._model, self._device, self.teacher = model, device, teacher
        self._memories = Memories(model.memory_size)

    def decide(
        self, observations: Observations, masks: Masks, turns: Turns, states: Array | None = None
    ) -> tuple[Actions, dict[str, Any]]:
        model, games = self._model, device_of(observations)
        length = model.history_length
        history = turns.history(length) if length and turns.history else None
        inputs, legal = model.arrays(observations, masks, history)
        if model.memory_size:
            inputs["memory"] = self._memories.recall(turns)
        noted = {k: v for k, v in inputs.items() if k not in (*_IN_ROLLOUTS, "legal_rows")}
        if states is not None:
            inputs["states"] = states

        if self.network is not None:
            logits, values = self.network.forward(inputs, legal)
        else:
            with torch.no_grad(), precision(model.model, self._device):
                outputs = model(tensors(inputs, self._device), len(masks))
            logits, values = games.put(outputs.logits), games.put(outputs.values)
            if model.memory_size:
                self._memories.store(turns.ids, games.put(outputs.memory))
        try:
            chosen, log_probs = sample(logits, legal, turns.keys)
        except NotFinite:
            raise Diverged from None

        noted |= {"choices": chosen - legal.starts, "log_probs": log_probs}
        if values.ndim == 1:
            noted["values"] = noted["baselines"] = values[:, None]
        else:
            normalisers = logits[chosen] - log_probs
            probs = games.xp.exp(logits - normalisers[legal.rows])
            noted |= _from_q_values(values, probs, chosen, legal)
        if self.teacher is not None:
            noted["teacher_choices"] = self.teacher.choices(observations, masks, turns, legal)
        counts = games.xp.bincount(legal.rows)
        ragged = {k: Ragged(v, counts) for k, v in noted.items() if k in _BY_ACTION}
        return legal.actions[chosen], noted | ragged

    def forget(self, ids: Array) -> None:
        self._memories.forget(ids)
        if self.teacher is not None:
            self.teacher.forget(ids)


def _from_q_values(
    q_values: Array, probs: Array, chosen: Array, legal: LegalActions
) -> dict[str, Array]:
    """V(s) is their mean under the policy, and the baseline is that of the chosen action."""
    games = device_of(q_values)
    expected = games.copy(q_values)
    expected[:, WINNING] = (1 + games.xp.tanh(q_values[:, WINNING] / 2)) / 2  # From log-odds.
    means = [games.xp.bincount(legal.rows, probs * critic) for critic in expected.T]
    return {
        "values": games.put(games.xp.stack(means, 1), np.float32),
        "baselines": expected[chosen],
        "old_q_values": q_values - games.take(q_values, legal.starts[legal.rows]),
    }


def estimate_advantages(rollout: Rollout, ppo: Ppo, win_share: float) -> tuple[Tensor, Tensor]:
    """Normalised advantages, (n,), and the critics' targets, (n, critics).

    A TD residual is counted from its row's baseline: V(s), or Q(s, a) where the model has
    Q-values. With those, the luck of which action was drawn later is not laid on an earlier one.
    """
    values, baselines = (torch.as_tensor(rollout.extras[k]) for k in ("values", "baselines"))
    next_values = rollout.next_values(rollout.extras["values"], rollout.pending.extras["values"])
    rewards = torch.stack([torch.as_tensor(rollout.won), torch.as_tensor(rollout.rewards)], 1)
    shares = values.new_tensor([win_share, 1 - win_share])
    discounts = values.new_tensor([1, ppo.discount])  # A chance of winning is not discounted.
    if values.shape[1] == 1:  # A lone critic learns the mixture.
        rewards, shares, discounts = rewards @ shares[:, None], shares.new_ones(1), discounts[1:]
    td_residuals = rewards + discounts * torch.as_tensor(next_values) - baselines

    def lambda_returns(gae_lambda: float) -> Tensor:
        sums = rollout.discounted_sums(td_residuals, discounts * gae_lambda)
        return baselines + torch.as_tensor(sums)

    advantages = (lambda_returns(ppo.gae_lambda) - values) @ shares
    targets = lambda_returns(ppo.gae_lambda if ppo.critic_lambda is None else ppo.critic_lambda)
    return (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8), targets


class Minibatch(NamedTuple):
    log_probs: Tensor  # (n, MAX_LEGAL): each decision's legal actions in order, and then padding.
    values: Tensor  # (n, critics): of the decision, or of its chosen action.
    targets: dict[str, Tensor]


class Samples:
    """A rollout on the device. A model with no memory learns from sequences of one decision."""

    def __init__(
        self, rollout: Rollout, recipe: Recipe, model: ModelInterface, device: torch.device
    ) -> None:
        def on_device(column: Any) -> Tensor:
            flat = column.flat if isinstance(column, Ragged) else column
            return torch.as_tensor(flat, device=device)

        seen = {name: getattr(rollout, name) for name in _IN_ROLLOUTS if name in model.inputs}
        columns = seen | rollout.extras
        columns["advantages"], columns["returns"] = estimate_advantages(
            rollout, recipe.ppo, recipe.win_share
        )
        wanted = (*model.inputs, "legal_actions")
        inputs = {name: on_device(columns[name]) for name in wanted if name in columns}
        if "masks" in inputs:
            inputs["masks"] = inputs["masks"].bool()
        self._model, self._memory = model, inputs.pop("memory", None)
        self._by_action = {name: inputs.pop(name) for name in _BY_ACTION if name in inputs}
        self._by_decision = inputs
        self._targets = {name: on_device(columns[name]) for name in _TARGETS if name in columns}
        self._counts = on_device(columns["legal_actions"].counts)
        self._starts = self._counts.cumsum(0) - self._counts
        self.sequences = torch.arange(len(rollout), device=device)[:, None]
        if model.memory_size:
            self.sequences = on_device(rollout.sequences(recipe.ppo.sequence_length))

    def explained_variance(self) -> Tensor:
        """Of the critics together: 1 if they foresee every return, 0 if no better than a mean."""
        returns, values = self._targets["returns"], self._targets["values"]
        missed, whole = (each.var(0, correction=0).sum() for each in (returns - values, returns))
        return 1 - missed / (whole + 1e-8)

    def shuffled(self, count: int, rows: int, luck: torch.Generator) -> Tensor:
        """`count` sets of sequences, of about `rows` rows. A few come twice or not at all."""
        total = len(self.sequences)
        each = max(round(rows * total / len(self._counts)), 1)
        order = torch.randperm(total, generator=luck, device=luck.device)
        picked = order.repeat(math.ceil(count * each / total))[: count * each]
        return self.sequences[picked.view(count, each)]

    def run(self, sequences: Tensor) -> Minibatch:
        """Unroll the model along these sequences, from the memory that it had at their starts."""
        if self._memory is None:
            steps, memory = [sequences[:, 0]], None
        else:  # With the longest first, those that go on are always the first so many.
            sequences = sequences[(sequences < 0).sum(1).argsort(stable=True)]
            steps = [rows[rows >= 0] for rows in sequences.T if rows[0] >= 0]
            memory = self._memory[steps[0]]
        log_probs, values = [], []
        for rows in steps:
            step_log_probs, step_values, memory = self._step(rows, memory)
            log_probs.append(step_log_probs)
            values.append(step_values)
        targets = _picked(self._targets, torch.cat(steps))
        return Minibatch(torch.cat(log_probs), torch.cat(values), targets)

    def _step(self, rows: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        counts = self._counts[rows]
        starts, legal_rows = counts.cumsum(0) - counts, torch.repeat_interleave(counts)
        shifts = (self._starts[rows] - starts).index_select(0, legal_rows)
        inputs = _picked(self._by_decision, rows)
        inputs |= _picked(self._by_action, shifts + torch.arange(len(shifts), device=rows.device))
        inputs |= {"legal_rows": legal_rows, "chosen": starts + self._targets["choices"][rows]}
        if "history" in inputs:  # It is kept as bytes, and longer if an opponent reads more.
            inputs["history"] = inputs["history"][:, -self._model.history_length :].long()
        if memory is not None:
            inputs["memory"] = memory[: len(rows)]
        logits, values, memory = self._model(inputs, len(rows))
        assert values is not None
        if values.ndim == 2 and "chosen" not in self._model.inputs:
            values = values[inputs["chosen"]]
        return _log_policy(logits, legal_rows, starts), values.reshape(len(rows), -1), memory


def _picked(columns: dict[str, Tensor], rows: Tensor) -> dict[str, Tensor]:
    return {name: column.index_select(0, rows) for name, column in columns.items()}


def _log_policy(logits: Tensor, rows: Tensor, starts: Tensor) -> Tensor:
    """From m logits to log-probabilities, as (n, MAX_LEGAL)."""
    places = torch.arange(len(rows), device=rows.device) - starts.index_select(0, rows)
    padded = logits.new_full((len(starts) * MAX_LEGAL,), _NEVER)
    padded = padded.scatter(0, rows * MAX_LEGAL + places, logits.clamp(min=_NEVER))
    return padded.view(-1, MAX_LEGAL).log_softmax(1)


def clipped_loss(batch: Minibatch, recipe: Recipe) -> tuple[Tensor, Tensor]:
    """The loss to descend on, and the figures for the logs."""
    ppo, (log_probs, values, targets) = recipe.ppo, batch
    advantages, returns = targets["advantages"], targets["returns"]
    log_ratio = log_probs.gather(1, targets["choices"][:, None])[:, 0] - targets["log_probs"]
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
    policy_loss = -torch.minimum(advantages * ratio, advantages * clipped).mean()
    entropy = -(log_probs.softmax(1) * log_probs).sum(1).mean()

    if values.shape[1] == 1:
        value_loss = functional.mse_loss(values, returns)
    else:
        value_loss = functional.binary_cross_entropy_with_logits(
            values[:, WINNING], returns[:, WINNING]
        ) + functional.mse_loss(values[:, EARNING], returns[:, EARNING])

    loss = policy_loss + ppo.value_weight * value_loss - ppo.entropy * entropy
    if recipe.imitation and recipe.imitation.weight:
        imitation_losses = functional.nll_loss(
            log_probs, targets["teacher_choices"], ignore_index=UNTAUGHT, reduction="none"
        )
        loss += recipe.imitation.weight * imitation_losses.mean()
    approx_kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clipped).float().mean()
    return loss, torch.stack([policy_loss, value_loss, entropy, approx_kl, clip_fraction]).detach()


def as_in_play(model: nn.Module) -> nn.Module:
    """PPO's ratios need updates to run the very function that played: so, evaluation mode."""
    for module in model.eval().modules():
        if isinstance(module, nn.RNNBase):  # cuDNN has their gradients only in training mode.
            module.train().dropout = 0.0
    return model


@contextmanager
def _without_denormals() -> Iterator[None]:
    """In this thread. Idle units' momenta decay into them, which makes a CPU ten times slower."""
    before = sys.float_info.min / 2 == 0  # PyTorch has no way to ask.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)


Part = tuple[Samples, Tensor]  # The sequences that one thread's rollout gives to a minibatch.


class PpoTrainer:
    """The `fast` trainer."""

    def __init__(
        self,
        recipe: Recipe,
        module: nn.Module,
        device: torch.device,
        league: League,
        seed: int,
        peers: Peers,
    ) -> None:
        self._device, self._peers = device, peers
        self.module = as_in_play(module).to(device)
        self.model = ModelInterface(self.module)
        self._parameters = [each for each in self.module.parameters() if each.requires_grad]
        self._luck = torch.Generator(device).manual_seed(derived_seed(seed, "minibatches"))
        self._actors, self.games = list[Actor](), list[SelfPlay]()  # One of each for a thread.
        own_games = recipe.rules_by_game()[peers.rank :: peers.size]
        for thread in range(recipe.threads):
            history = max(self.model.history_length, league.history_length)
            teacher = None
            if recipe.imitation:
                teacher = Teacher(league.meet(recipe.imitation.teacher), recipe.imitation.keeps)
                history = max(history, teacher.player.history_length)
            self._actors.append(Actor(self.model, device, teacher))
            play = SelfPlay(
                own_games[thread :: recipe.threads],
                reward=recipe.loaded_reward(),
                seed=derived_seed(seed, "thread", thread),
                states="states" in self.model.inputs,
                alike=recipe.league.alike,
                skill=recipe.skill,
                partner=recipe.partner,
                team=recipe.team,
                history=history,
                allow_held_out=recipe.allow_held_out,
                device=recipe.games_device,
            )
            self.games.append(play)
        self.optimizers = make_optimizers(self.module, device)

    def update(self, now: Recipe) -> Update:
        """One iteration of PPO. `now` has the schedules' present values."""
        stop, losses = Event(), list[Tensor]()
        with ThreadPoolExecutor(now.threads) as pool:
            each = pool.map if now.threads > 1 else map
            try:
                rollouts = list(each(self.collect, repeat(now), range(now.threads), repeat(stop)))
            finally:  # Or Ctrl-C would wait for the threads to fill their rollouts.
                stop.set()
            samples = list(each(lambda one: Samples(one, now, self.model, self._device), rollouts))
            for parts in self.minibatches(samples, now.ppo):
                gradients, found = zip(*each(self._gradients, parts, repeat(now)), strict=True)
                self._descend(gradients, now.ppo)
                losses += found
        self._track_statistics(samples[0], now.ppo.minibatch)
        figures = dict(zip(_FIGURES, torch.stack(losses).mean(0).tolist(), strict=True))
        explained = torch.stack([one.explained_variance() for one in samples])
        figures["explained_variance"] = explained.mean().item()
        return self._peers.total(sum(map(len, rollouts))), figures, [r.episodes for r in rollouts]

    def collect(self, now: Recipe, thread: int = 0, stop: Event | None = None) -> Rollout:
        """One thread's share of a rollout, by the present weights."""
        play, actor = self.games[thread], self._actors[thread]
        if self._device.type == "cpu" and not (now.games_device or now.exported):
            actor.network = NETWORKS[str(now.model)](on_host(self.module.state_dict()))
        if actor.teacher and now.imitation:
            actor.teacher.retired = not now.imitation.weight
        return play.collect(actor, math.ceil(now.ppo.rollout * play.games / now.ppo.games), stop)

    def minibatches(self, samples: list[Samples], ppo: Ppo) -> Iterator[list[Part]]:
        """Those of all epochs. Each takes as many rows from every thread of every process."""
        count = math.ceil(ppo.rollout / ppo.minibatch)
        rows = ppo.minibatch // (len(samples) * self._peers.size)
        pieces = math.ceil(rows / _CACHED_ROWS) if self._device.type == "cpu" else 1
        for _ in range(ppo.epochs):
            drawn = {of: of.shuffled(count * pieces, rows // pieces, self._luck) for of in samples}
            for first in range(0, count * pieces, pieces):
                yield [(of, piece) for of in samples for piece in drawn[of][first : first + pieces]]

    @_without_denormals()
    def _gradients(self, part: Part, now: Recipe) -> tuple[tuple[Tensor, ...], Tensor]:
        samples, sequences = part
        with precision(self.module, self._device):
            batch = samples.run(sequences)
        loss, figures = clipped_loss(batch, now)
        return torch.autograd.grad(loss, self._parameters, materialize_grads=True), figures

    @_without_denormals()
    def _descend(self, gradients: tuple[tuple[Tensor, ...], ...], ppo: Ppo) -> None:
        means = [sum(rest, first) / len(gradients) for first, *rest in zip(*gradients, strict=True)]
        self._peers.average(means)
        for parameter, mean in zip(self._parameters, means, strict=True):
            parameter.grad = mean
        nn.utils.clip_grad_norm_(self._parameters, ppo.max_grad_norm)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = ppo.learning_rate
            optimizer.step()

    def _track_statistics(self, samples: Samples, rows: int) -> None:
        """Layers such as batch norm move their running statistics between updates, not in them."""
        if tracking := [each for each in self.module.modules() if [*each.buffers(recurse=False)]]:
            for module in tracking:
                module.training = True
            with torch.no_grad(), seeded(0, self._device):  # Such a layer may have dropout too.
                samples.run(samples.shuffled(rows, 1, self._luck)[:, 0, :1])
            as_in_play(self.module)
            self._peers.average([b for b in self.module.buffers() if b.is_floating_point()])
