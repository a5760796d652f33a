"""The learner's seats in many games, against opponents. Each environment is a layer on this."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from dicetown_agents.envs.pool import Opponents, Pool
from dicetown_agents.loading import agent_seed
from dicetown_agents.runner import OVER, Lineup, Runner
from dicetown_env import Batch, IllegalAction, InputError, Rules
from dicetown_env.actions import illegal_action
from dicetown_env.checks import brief, valid_seed, whole_number
from dicetown_env.compiler import Array
from dicetown_env.envs.base import (
    WAIT_MASK,
    WAITING,
    IllegalPolicy,
    OnIllegal,
    OutOfOrder,
    no_game,
    rules_help,
    stand_in,
)
from dicetown_env.envs.starts import SeedSequence, derived_seed, start_game
from dicetown_env.render import render
from dicetown_env.rewards import Reward, forfeit_reward
from dicetown_env.rules import RuleOptions, valid_rules

__all__ = ["Opponents", "SeatOptions", "Seats", "Seeds", "listing_options", "shown"]

Seeds = int | Sequence[int | None] | None
Parts = dict[str, Array]  # Of an observation, by their names in its space.
T = TypeVar("T")

_HELP = """
Keywords, defaults first:
    opponents: "greedy", any other agent, a list with one for each other seat, clockwise, or a
        mapping from agents to weights, by which each of those seats is drawn for each game.
    alike: 0, or the share of games whose opponents are all one draw from that mapping.
    allow_held_out: none, or the names of held-out opponents that training may meet.
    seat: None, which draws the learner's seat for each game, or a seat.
    reward: "win", "rank", "score" or "dense"; weighted terms, as in {"dense": 1, "deeds": 0.1};
        or a function of the final scores and winners.
    history: 0, or how many dealings between players to give. An observation is then a dict, with
        "observation" and "history".
    on_illegal: "lose", "raise" or "random".
    render_mode: None, "ansi" or "rgb_array"; for one game, "human" too.
"""


class SeatOptions(RuleOptions, total=False):
    """The keywords that every environment passes on to `Seats`."""

    seat: int | None
    reward: Reward
    on_illegal: OnIllegal
    max_episode_steps: int | None
    alike: float
    history: int
    allow_held_out: str | Sequence[str]


def listing_options(env: T) -> T:
    """Add the keywords to the docstring of an environment."""
    env.__doc__ = f"{inspect.cleandoc(env.__doc__ or '')}\n{_HELP}\n{rules_help()}"
    return env


def shown(parts: Parts) -> Any:
    """An observation is a dict only if there is more to it than the vector."""
    return parts if len(parts) > 1 else parts["observation"]


class Ending(NamedTuple):
    parts: Parts
    info: dict[str, Any]
    truncated: bool
    length: int  # In the learner's steps.


class Seats:
    """A slot's seed fixes its games, its seat and opponents in each, and their luck."""

    def __init__(
        self,
        size: int,
        opponents: Opponents = "greedy",
        rules: Rules | None = None,
        autoreset: AutoresetMode = AutoresetMode.DISABLED,
        team: Sequence[int] | None = None,
        /,
        *,
        seat: int | None = None,
        reward: Reward = "win",
        on_illegal: str = "lose",
        max_episode_steps: int | None = None,
        alike: float = 0.0,
        history: int = 0,
        allow_held_out: str | Sequence[str] = (),
        **options: Any,
    ) -> None:
        self.rules = Rules(**options) if rules is None else valid_rules(rules).replace(**options)
        self._seat = None if seat is None else whole_number("seat", seat, 0, self.rules.players - 1)
        self._on_illegal, self._autoreset = IllegalPolicy(on_illegal), autoreset
        self._step_limit = None
        if max_episode_steps not in (None, -1):  # As `gymnasium.make` takes it.
            self._step_limit = whole_number("max_episode_steps", max_episode_steps, 1, 2**62)
        batch = Batch(self.rules, size, reward=reward, restart=False, history=history)
        self.runner, size = Runner(batch, 0), batch.size
        self.history_length = self.runner.history_length
        self.pool = Pool(self.runner, 0, team, alike, allow_held_out)
        self.pool.change(opponents)
        self.seats, self._lengths, self._offences = (np.zeros(size, np.int64) for _ in range(3))
        self.ended: dict[int, Ending] = {}  # The games that wait for a reset.
        self._sequences = [SeedSequence() for _ in range(size)]
        self._games_started = 0
        self._ready: bool | None = None  # False while games are moving.

    def __repr__(self) -> str:
        return f"{self.rules.players} players, against {self.pool}"

    @property
    def batch(self) -> Batch:
        return self.runner.batch

    def check_ready(self) -> None:
        if self._ready is None:
            raise no_game()
        if not self._ready:
            raise OutOfOrder("an error or Ctrl-C left the games half moved: call reset()")

    def observations(self) -> Parts:
        """What the learner sees in each game."""
        parts: Parts = {"observation": self.batch.observations.copy()}
        if self.history_length:
            parts["history"] = self.batch.history[:, -self.history_length :].copy()
        for slot, ending in self.ended.items():
            for name, rows in parts.items():
                rows[slot] = ending.parts[name]
        return parts

    def look(self, slot: int, seat: int) -> tuple[Parts, list[int]]:
        """What any seat of a game sees, and everyone's place if it is over."""
        observation, ranks = self.batch.last_look(slot, seat)
        parts: Parts = {"observation": observation}
        if self.history_length:
            parts["history"] = self.batch.game(slot).history(seat, self.history_length)
        return parts, ranks

    def masks(self) -> Array:
        """What the learner may do in each game."""
        self.check_ready()
        masks = self.batch.masks.copy()
        for slot, ending in self.ended.items():
            if not ending.truncated:
                masks[slot] = WAIT_MASK
        return masks

    def render(self, slot: int, mode: str) -> Any:
        """A game as the learner's seat knows it."""
        return render(self.runner.game(slot), mode, int(self.seats[slot]))

    def slot_seeds(self, seed: Any) -> list[int | None]:
        """One seed gives unrelated ones: with seed + slot, neighbouring runs would share games."""
        size = self.batch.size
        if seed is None:
            return [None] * size
        if not isinstance(seed, list | tuple) and np.ndim(seed) == 0:
            return [derived_seed(valid_seed(seed), "slot", slot) for slot in range(size)]
        if len(seed) != size:
            raise InputError(f"seed must be one number or a list of {size}, not {len(seed)}")
        return [None if each is None else valid_seed(each) for each in seed]

    def reset(self, seed: Seeds, where: ArrayLike | None = None) -> None:
        """Start new games in every slot, or in those where `where` is true."""
        seeds = dict(enumerate(self.slot_seeds(seed)))
        if where is not None:
            self.check_ready()
            chosen = self.batch.one_per_slot("reset_mask", where, "b")
            seeds = {slot: seeds[slot] for slot in np.flatnonzero(chosen).tolist()}
        self._ready = False
        if where is None and seeds[0] is not None:
            self._reseed_opponents(seeds[0])
        self._start(seeds)
        self._ready = True

    def reset_one(self, seed: int | None, options: Any) -> None:
        """Start the only slot. A position that is refused changes nothing."""
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must be a mapping or None, not {brief(options)}")
        if not options or options.get("position") is None:
            self.reset([seed])
            return
        sequence = copy.copy(self._sequences[0])
        game = start_game(self.rules, sequence, seed, options)
        self._sequences[0], self._ready = sequence, False
        if seed is not None:
            self._reseed_opponents(valid_seed(seed))
        self._seat_at(np.array([0]), [game], [game.seed or 0])
        if self.runner.deciders[0] == OVER:
            self._ready = None
            raise InputError(
                f"the position's game ended before seat {self.seats[0]} had a decision"
            )
        self._ready = True

    def _reseed_opponents(self, seed: int) -> None:
        """Agents that take `turns` get their luck from the game's seed; others are made anew."""
        self.runner.leave(slice(None))  # So that no new one is told to forget an old game.
        for index, (number, player) in enumerate(self.runner.players.items()):
            if player.make and (player.decides or not player.takes("act", "turns")):
                self.runner.enter(number, player.remade(agent_seed(seed, index)))

    def _start(self, seeds: dict[int, int | None]) -> None:
        """By slot, start the game of a seed, or with None, the next of that slot's sequence."""
        while seeds:
            slots = np.array([*seeds])
            drawn = [self._sequences[slot].next(seed) for slot, seed in seeds.items()]
            self._seat_at(slots, np.array(drawn, np.uint64), drawn)
            # Under the smallest options, a game can end before the learner has a decision.
            seeds = dict.fromkeys(slots[self.runner.deciders[slots] == OVER].tolist())

    def _seat_at(self, slots: Array, games: Any, seeds: list[int]) -> None:
        players, fixed, pool = self.rules.players, self._seat, self.pool
        pool.follow_edits()
        seats = [derived_seed(seed, "seat") % players if fixed is None else fixed for seed in seeds]
        self.seats[slots], self._lengths[slots], self._offences[slots] = seats, 0, 0
        luck = np.empty((len(slots), Lineup.DRAWS))
        for row, seed in enumerate(seeds if pool.lineup.weights is not None else ()):
            np.random.default_rng(derived_seed(seed, "opponents")).random(out=luck[row])
        numbers = pool.first_game + self._games_started + np.arange(len(slots))
        self._games_started += len(slots)
        keyed = [seed % 2**59 for seed in seeds]  # A seat's number must fit in 63 bits.
        seating = pool.seating(slots, self.seats[slots], luck)
        self.runner.start(slots, games, seating, numbers, keyed)
        for slot in self.ended.keys() & slots.tolist():
            del self.ended[slot]
        self._let_opponents_play()

    def _let_opponents_play(self) -> None:
        try:
            self.runner.play()
        except IllegalAction as error:
            raise IllegalAction(f"an opponent moved illegally: {error}") from None

    def step(self, actions: ArrayLike, typed: Any = None) -> tuple[Array, dict[int, Ending]]:
        """Return the rewards, and how games ended, by slot.

        `typed` is what a user gave, if the actions were read from it.
        """
        self.check_ready()
        if self.ended and self._autoreset == AutoresetMode.DISABLED:
            many = f"the games in slots {[*self.ended]} have ended: reset them first"
            raise OutOfOrder(many if self.batch.size > 1 else "the game has ended: call reset()")
        runner, given = self.runner, self.batch.one_per_slot("actions", actions, "iu")
        slots = (runner.deciders != OVER).nonzero()[0] if self.ended else runner.slots
        forfeits = []
        if runner.try_to_choose(slots, given.take(slots)) >= 0:
            forfeits = self._choose_lawfully(slots, given, typed or given.tolist())
        self._ready = False
        if forfeits:
            runner.leave(forfeits)
        runner.step()
        self._let_opponents_play()
        self._lengths += 1
        over = runner.deciders.take(slots) == OVER
        if self._step_limit:
            over |= self._lengths[slots] >= self._step_limit
        ended = slots[over]
        rewards = self._pay(ended)
        if forfeits:
            rewards[forfeits] += forfeit_reward(self.batch.reward, self.rules.players)
        endings = {slot: self._end(slot, slot in forfeits) for slot in ended.tolist()}
        if self._autoreset == AutoresetMode.SAME_STEP:
            self._start(dict.fromkeys(endings))
        elif self.ended or endings:
            self._start(dict.fromkeys(self.ended))
            self.ended = endings
        self._ready = True
        return rewards, endings

    def _pay(self, ended: Array) -> Array:
        earned = self.runner.earned
        if not self.pool.shares:
            rewards = earned[self.runner.slots, self.seats]
            earned.fill(0)
            return rewards
        self.pool.share_out(ended)
        rewards = np.zeros(len(earned), np.float32)
        rewards[ended] = earned[ended, self.seats[ended]]
        return rewards

    def _choose_lawfully(self, slots: Array, given: Array, typed: Any) -> list[int]:
        """Apply `on_illegal`, and return the slots that forfeit."""
        batch, actions, forfeits = self.batch, given.astype(np.int64), []
        allowed = (actions >= 0) & (batch.legal == actions[:, None]).any(axis=1)
        for slot in slots[~allowed[slots]].tolist():
            seat = int(batch.actors[slot])
            legal = batch.legal[slot, : batch.legal_counts[slot]].tolist()
            who = f"seat {seat} in slot {slot}" if batch.size > 1 else f"player_{seat}"
            self._on_illegal.object_to(illegal_action(typed[slot], who, legal))
            seed = self.runner.game(slot).seed or 0
            actions[slot] = stand_in(legal, seed, seat, int(self._offences[slot]))
            self._offences[slot] += 1
            if self._on_illegal.mode == "lose":
                forfeits.append(slot)
        self.runner.choose(slots, actions[slots], "the learner")
        return forfeits

    def _end(self, slot: int, forfeited: bool) -> Ending:
        seat, truncated = int(self.seats[slot]), bool(self.runner.deciders[slot] != OVER)
        parts, ranks = self.look(slot, seat)
        info = {"score": 0, "rank": 0, "illegal_action": int(forfeited)}
        if truncated:
            self.runner.leave([slot])
        elif forfeited:
            parts["observation"][WAITING] = 1
        else:
            info |= {"score": int(self.batch.final_scores[slot, seat]), "rank": ranks[seat]}
        return Ending(parts, info, truncated, int(self._lengths[slot]))

    def close(self) -> None:
        """Agents forget their games. As with Gymnasium's own environments, `reset` still works."""
        self.runner.leave(slice(None))
        self._ready = None
