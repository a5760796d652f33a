"""One seat in each game of a Batch. The vector forms for Gymnasium and SB3 are layers on this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dicetown_agents.bots.baselines import Greedy
from dicetown_agents.bots.in_place import play_greedily
from dicetown_agents.play.line_up import LineUp, Opponents, game_number
from dicetown_agents.runner.seating import TurnCounter
from dicetown_env import Batch, IllegalAction, Rules
from dicetown_env.actions import illegal_action
from dicetown_env.checks import valid_seed
from dicetown_env.compiler import Array
from dicetown_env.core.actions import ACTIONS, WAIT
from dicetown_env.core.state import NOBODY
from dicetown_env.envs.base import no_game
from dicetown_env.envs.illegal import IllegalPolicy, forfeit_reward, stand_in
from dicetown_env.envs.seeds import SeedSequence, derived_seed
from dicetown_env.rules import valid_rules

Ending = tuple[Array, dict[str, Any]]  # The last observation, and the info.
Seeds = int | Sequence[int | None] | None


class Seats:
    """Slot i plays the very games of a OneSeatEnv that is reset with the slot's seed."""

    def __init__(
        self,
        size: int,
        opponents: Opponents = "greedy",
        rules: Rules | None = None,
        *,
        seat: int | None = None,
        reward: str = "win",
        on_illegal: str = "lose",
        **options: Any,
    ) -> None:
        self.rules = Rules(**options) if rules is None else valid_rules(rules).replace(**options)
        self._on_illegal = IllegalPolicy(on_illegal)
        self._line_up = LineUp(opponents, self.rules.players, seat)
        self._all_greedy = all(type(each.agent) is Greedy for each in self._line_up.opponents)
        self.batch = Batch(self.rules, size, reward=reward, restart=False)
        self.seats = np.zeros(size, np.int64)
        self._slots = np.arange(size)
        self._sequences = [SeedSequence() for _ in range(size)]
        self._counter = TurnCounter(size, 0)
        self._offences = np.zeros(size, np.int64)
        self._earned = np.zeros(size, np.float32)
        self._started = False

    def slot_seeds(self, seed: Seeds) -> list[int | None]:
        """One seed gives unrelated ones: with seed + slot, neighbouring runs would share games."""
        size = self.batch.size
        if seed is None:
            return [None] * size
        if not isinstance(seed, list | tuple | np.ndarray):
            return [derived_seed(valid_seed(seed), "slot", slot) for slot in range(size)]
        if len(seed) != size:
            raise ValueError(f"seed must be one number or a list of {size}, not {len(seed)}")
        return [None if each is None else valid_seed(each) for each in seed]

    def reset(self, seed: Seeds, options: Any = None) -> None:
        if options and options.keys() & {"position", "reset_mask"}:
            raise ValueError("a vector environment takes neither a position nor a reset_mask")
        seeds = self.slot_seeds(seed)
        if seeds[0] is not None:
            self._line_up.reseed(seeds[0])
        self._start(dict(enumerate(seeds)))
        self._started = True

    def _start(self, seeds: dict[int, int | None]) -> None:
        batch = self.batch
        while seeds:
            game_seeds, where = np.zeros(batch.size, np.uint64), np.zeros(batch.size, bool)
            for slot, seed in seeds.items():
                game_seeds[slot] = game_seed = self._sequences[slot].next(seed)
                self.seats[slot], where[slot] = self._line_up.seat_in(game_seed), True
                self._counter.start(slot, game_number(game_seed))
                self._earned[slot] = self._offences[slot] = 0
            batch.reset(game_seeds, where)
            self._play(np.full(batch.size, WAIT), where & (batch.actors != self.seats))
            # Under the smallest options, a game can end before the learner has a decision.
            seeds = {slot: None for slot in seeds if batch.actors[slot] == NOBODY}

    def step(self, actions: ArrayLike) -> tuple[Array, dict[int, Ending]]:
        """Return the rewards, and how games ended, by slot. New games have begun in those slots."""
        if not self._started:
            raise no_game()
        batch = self.batch
        chosen, forfeits = self._legal_actions(actions)
        self._play(chosen, chosen != WAIT)
        rewards, self._earned = self._earned, np.zeros_like(self._earned)
        rewards[forfeits] += forfeit_reward(batch.reward)
        ended = [*np.flatnonzero(batch.actors == NOBODY).tolist(), *forfeits]
        endings = {slot: self._ending(slot) for slot in ended}
        self._start(dict.fromkeys(ended))
        return rewards, endings

    def _legal_actions(self, actions: ArrayLike) -> tuple[Array, list[int]]:
        """Apply `on_illegal`. A slot that forfeits gets WAIT."""
        batch = self.batch
        given = batch.one_per_slot("actions", actions, "iu")
        chosen, forfeits = given.astype(np.int64), []
        known = (chosen > WAIT) & (chosen < ACTIONS)
        allowed = known & (batch.legal == chosen.astype(np.int16)[:, None]).any(axis=1)
        for slot in np.flatnonzero(~allowed).tolist():
            seat, legal = (
                int(self.seats[slot]),
                batch.legal[slot, : batch.legal_counts[slot]].tolist(),
            )
            who = f"seat {seat} in slot {slot}"
            self._on_illegal.object_to(illegal_action(given[slot].item(), who, legal))
            if self._on_illegal.mode == "lose":
                chosen[slot] = WAIT
                forfeits.append(slot)
            else:
                chosen[slot] = stand_in(
                    legal, int(batch.seeds[slot]), seat, int(self._offences[slot])
                )
                self._offences[slot] += 1
        return chosen, forfeits

    def _play(self, actions: Array, where: Array) -> None:
        """Take the learner's actions, and play those games on until it must decide again."""
        batch = self.batch
        if self._all_greedy:
            rewards, _ = batch.step_by(play_greedily, where, actions, self.seats)
            self._earned += rewards[self._slots, self.seats]
            return
        self._earned += batch.step(actions)[0][self._slots, self.seats]
        while len(slots := np.flatnonzero((batch.actors != self.seats) & (batch.actors != NOBODY))):
            places = (batch.actors[slots] - self.seats[slots]) % self.rules.players
            kinds, actions = np.take(self._line_up.clockwise, places - 1), np.full(batch.size, WAIT)
            for kind, opponent in enumerate(self._line_up.opponents):
                if len(theirs := slots[kinds == kind]):
                    try:
                        actions[theirs] = opponent.in_batch(batch, theirs, self._counter)
                    except IllegalAction as error:
                        raise IllegalAction(f"an opponent moved illegally: {error}") from None
            self._earned += batch.step(actions)[0][self._slots, self.seats]

    def _ending(self, slot: int) -> Ending:
        seat = int(self.seats[slot])
        observation, ranks = self.batch.last_look(slot, seat)
        if self.batch.actors[slot] != NOBODY:
            return observation, {"score": 0, "rank": 0, "illegal_action": 1}
        score = int(self.batch.final_scores[slot, seat])
        return observation, {"score": score, "rank": ranks[seat], "illegal_action": 0}
