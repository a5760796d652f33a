"""Playing games against the league, and working out what each of the learner's decisions earned."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dicetown_agents import load_agent
from dicetown_agents.policies.features import FEATURES, describe
from dicetown_agents.policies.sampling import sample
from dicetown_agents.seating import Seated, TurnCounter
from dicetown_agents.skills import SKILLS, skill_of
from dicetown_env import Batch
from dicetown_env.compiler import Array
from dicetown_env.core.actions import WAIT
from dicetown_env.core.state import MAX_LEGAL, MAX_PLAYERS
from dicetown_train.fast.network import HandsNetwork
from dicetown_train.league import LEARNER, League
from dicetown_train.recipe import Recipe

# What follows a decision, if not another of the same seat's.
UNFINISHED, GAME_OVER = -1, -2
_PARTNER = -2
# The network runs once this share of the games waits for it, as few large calls are quicker.
_QUORUM = 0.5


@dataclass
class Rollout:
    """A row for each of the learner's decisions. Rows of many games and seats are interleaved."""

    features: Tensor
    outputs: Tensor
    hands: Tensor
    allowed: Tensor
    chosen: Array  # A column of the three above.
    taught: Array  # The column that the teacher would choose, while there is one.
    log_chances: Array
    values: Array
    rewards: Array  # All that the seat earned until it next decided.
    following: Array  # The row of its next decision.

    @classmethod
    def empty(cls, rows: int, dtype: torch.dtype, device: torch.device) -> "Rollout":
        def choices(kind: torch.dtype) -> Tensor:
            return torch.empty(rows, MAX_LEGAL, dtype=kind, device=device)

        return cls(
            torch.empty(rows, FEATURES, dtype=dtype, device=device),
            *(choices(torch.int64), choices(torch.int64), choices(torch.bool)),
            *(np.zeros(rows, np.int64), np.zeros(rows, np.int64)),
            *(np.zeros(rows, np.float32), np.zeros(rows, np.float32), np.zeros(rows, np.float32)),
            np.zeros(rows, np.int64),
        )


def advantages(rollout: Rollout, starts: list[int], discount: float, gae_lambda: float) -> Array:
    """GAE along each seat's own decisions. The rows of step i start at `starts[i]`.

    An unfinished row gets 0: it only lends its value to the row before it.
    """
    result = np.zeros(starts[-1], np.float32)
    for start, end in zip(starts[-2::-1], starts[:0:-1], strict=True):
        following = rollout.following[start:end]
        ahead = np.maximum(following, 0)
        future = np.where(following >= 0, rollout.values[ahead] + gae_lambda * result[ahead], 0)
        gain = rollout.rewards[start:end] + discount * future - rollout.values[start:end]
        result[start:end] = np.where(following == UNFINISHED, 0, gain)
    return result


class Collector:
    """Games that go on from one rollout to the next. The learner has at least one seat in each."""

    def __init__(self, recipe: Recipe, league: League, seed: int) -> None:
        self._recipe, self._league = recipe, league
        self._batch = batch = Batch(recipe.rules_by_game(), seed=seed, reward=recipe.reward)
        self._players = np.array([rules.players for rules in batch.rules])
        self._counter = TurnCounter(batch.size, seed)
        self._partner = Seated(load_agent(recipe.partner, seed))
        self.teacher = Seated(load_agent(recipe.imitation.teacher)) if recipe.imitation else None
        self._stream = np.random.default_rng([seed, 1])
        self._seats = np.empty((batch.size, MAX_PLAYERS), np.int64)  # Who plays each.
        self._last_rows = np.full((batch.size, batch.players), UNFINISHED)
        self._games = 0
        self._seat_players(np.arange(batch.size))

    def _seat_players(self, slots: Array) -> None:
        self._seats[slots] = self._league.draw(len(slots))
        self._seats[slots, self._stream.integers(self._players[slots])] = LEARNER
        self._counter.start(slots, self._games + np.arange(len(slots)))
        self._games += len(slots)

    @torch.no_grad()
    def collect(self, network: HandsNetwork, rollout: Rollout, win_share: float) -> list[int]:
        """Fill at least `ppo.rollout` rows, and return where each step's rows start and end."""
        batch, starts = self._batch, [0]
        self._last_rows[:] = UNFINISHED
        while starts[-1] < self._recipe.ppo.rollout:
            actions, deciders = np.full(batch.size, WAIT), self._deciders()
            for decider in (np.flatnonzero(np.bincount(deciders - _PARTNER)) + _PARTNER).tolist():
                slots = np.flatnonzero(deciders == decider)
                if decider != LEARNER:
                    agent = self._partner if decider == _PARTNER else self._league.member(decider)
                    actions[slots] = agent.in_batch(batch, slots, self._counter)
                elif len(slots) >= _QUORUM * batch.size:
                    actions[slots] = self._decide(network, rollout, slots, starts[-1])
                    starts.append(starts[-1] + len(slots))
            self._credit(rollout, *batch.step(actions), win_share)
        return starts

    def _deciders(self) -> Array:
        batch, skill = self._batch, self._recipe.skill
        deciders = self._seats[np.arange(batch.size), batch.actors]
        if skill is not None:
            other_skill = skill_of(batch.observations) != SKILLS.index(skill)
            deciders[(deciders == LEARNER) & other_skill] = _PARTNER
        return deciders

    def _decide(self, network: HandsNetwork, rollout: Rollout, slots: Array, start: int) -> Array:
        batch, rows = self._batch, slice(start, start + len(slots))
        decisions = describe(batch.observations[slots], batch.masks[slots])
        rollout.features[rows] = torch.from_numpy(decisions.features)
        rollout.outputs[rows] = torch.from_numpy(decisions.outputs)
        rollout.hands[rows] = torch.from_numpy(decisions.hands)
        rollout.allowed[rows] = torch.from_numpy(decisions.legal >= 0)
        logits, values = network(rollout.features[rows], rollout.outputs[rows], rollout.hands[rows])
        keys = self._stream.bit_generator.random_raw(len(slots))
        chosen, rollout.log_chances[rows] = sample(decisions.legal, logits.cpu().numpy(), keys)
        rollout.chosen[rows], rollout.values[rows] = chosen, values.cpu().numpy()
        if self.teacher is not None:
            lesson = self.teacher.in_batch(batch, slots, self._counter)
            rollout.taught[rows] = (decisions.legal == lesson[:, None]).argmax(axis=1)
        rollout.rewards[rows], rollout.following[rows] = 0, UNFINISHED

        numbers, seats = np.arange(rows.start, rows.stop), batch.actors[slots]
        before = self._last_rows[slots, seats]
        rollout.following[before[before >= 0]] = numbers[before >= 0]
        self._last_rows[slots, seats] = numbers
        return decisions.legal[np.arange(len(slots)), chosen]

    def _credit(self, rollout: Rollout, rewards: Array, done: Array, win_share: float) -> None:
        """Rewards earned while others act belong to the seat's last decision."""
        ended = np.flatnonzero(done)
        rewards *= 1 - win_share
        won = self._batch.winners[ended, None] == np.arange(self._batch.players)
        rewards[ended] += win_share * np.where(won, 1, -1 / (self._players[ended, None] - 1))
        earned = (self._last_rows >= 0) & (rewards != 0)
        rollout.rewards[self._last_rows[earned]] += rewards[earned]
        if len(ended):
            last = self._last_rows[ended]
            rollout.following[last[last >= 0]] = GAME_OVER
            self._last_rows[ended] = UNFINISHED
            self._seat_players(ended)
