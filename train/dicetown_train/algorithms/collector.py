"""Playing games against the league, to fill a rollout."""

from threading import Event

import numpy as np
import torch

from dicetown_agents import load_agent
from dicetown_agents.policies.features import Features, describe
from dicetown_agents.policies.sampling import sample
from dicetown_agents.policies.scoring import EARNING, WINNING, score
from dicetown_agents.policies.values import action_and_state_values
from dicetown_agents.protocol import Player
from dicetown_agents.runner import TurnCounter
from dicetown_agents.skills import SKILLS, skill_of
from dicetown_env import Batch
from dicetown_env.actions import illegal_action
from dicetown_env.compiler import Array
from dicetown_env.core.actions import VERB_OF, WAIT, Verb
from dicetown_env.core.state import MAX_PLAYERS
from dicetown_env.envs.seeds import derived_seed
from dicetown_train.algorithms.league import LEARNER, League
from dicetown_train.algorithms.rollouts import GAME_OVER, UNFINISHED, UNTAUGHT, Rollout
from dicetown_train.models.hands import HandsNetwork
from dicetown_train.recipes.recipe import Recipe

_PARTNER = -2
# The network runs once this share of the games waits for it, as few large calls are quicker.
_QUORUM = 0.5
# PyTorch compiles a product anew for each shape, so rows go in multiples of this.
_BLOCK = 32


class Collector:
    """One thread's games, which go on from one rollout to the next. The learner plays in each."""

    def __init__(
        self,
        recipe: Recipe,
        league: League,
        seed: int,
        thread: int,
        dtype: torch.dtype,
        device: torch.device,
    ) -> None:
        self._recipe, self._league, self._thread = recipe, league, thread
        seed = derived_seed(seed, "thread", thread)
        rules = recipe.rules_by_game()[thread :: recipe.threads]
        self._batch = batch = Batch(rules, seed=seed, reward=recipe.reward)
        self._players = np.array([rules.players for rules in batch.rules])
        self._counter = TurnCounter(batch.size, seed)
        self._partner = Player(load_agent(recipe.partner, seed))
        self.teacher = Player(load_agent(recipe.imitation.teacher)) if recipe.imitation else None
        self._stream = np.random.default_rng(seed)
        self._seats = np.empty((batch.size, MAX_PLAYERS), np.int64)  # Who plays each.
        self._last_rows = np.full((batch.size, batch.players), UNFINISHED)
        self._games = 0
        self._quota = recipe.ppo.rollout * batch.size // recipe.ppo.games
        self.rollout = Rollout(self._quota + batch.size + _BLOCK, dtype, device)

    def _seat_players(self, slots: Array) -> None:
        self._seats[slots] = self._league.draw(len(slots), self._stream)
        self._seats[slots, self._stream.integers(self._players[slots])] = LEARNER
        self._counter.start(slots, self._games + np.arange(len(slots)))
        self._games += len(slots)

    @torch.no_grad()
    def collect(self, network: HandsNetwork, stop: Event) -> Rollout:
        """Fill the rollout afresh with this thread's share of `ppo.rollout` rows, or a few more."""
        batch, rollout = self._batch, self.rollout
        rollout.starts, self._last_rows[:] = [0], UNFINISHED
        if not self._games:  # No sooner, as a resumed run's league is restored after this is made.
            self._seat_players(np.arange(batch.size))
        while len(rollout) < self._quota and not stop.is_set():
            actions, deciders = np.full(batch.size, WAIT), self._deciders()
            for decider in (np.flatnonzero(np.bincount(deciders - _PARTNER)) + _PARTNER).tolist():
                slots = np.flatnonzero(deciders == decider)
                if decider != LEARNER:
                    actions[slots] = self._ask(self._agent(decider), slots)
                elif len(slots) >= _QUORUM * batch.size:
                    actions[slots] = self._decide(network, slots)
            self._credit(*batch.step(actions))
        return rollout

    def _ask(self, player: Player, slots: Array) -> Array:
        batch, seats = self._batch, self._batch.actors[slots]
        turns = self._counter.next(slots, batch.actors, lambda r: (batch.game(slots[r]), seats[r]))
        actions = player.act(batch.observations[slots], batch.masks[slots], turns)
        for row in np.flatnonzero((batch.legal[slots] != actions[:, None]).all(axis=1)):
            legal = np.flatnonzero(batch.masks[slots[row]])
            raise illegal_action(actions[row].item(), f"{player.name} in seat {seats[row]}", legal)
        return actions

    def _agent(self, decider: int) -> Player:
        return self._partner if decider == _PARTNER else self._league.member(decider, self._thread)

    def _deciders(self) -> Array:
        batch, skill = self._batch, self._recipe.skill
        deciders = self._seats[np.arange(batch.size), batch.actors]
        if skill is not None:
            other_skill = skill_of(batch.observations) != SKILLS.index(skill)
            deciders[(deciders == LEARNER) & other_skill] = _PARTNER
        return deciders

    def _decide(self, network: HandsNetwork, slots: Array) -> Array:
        batch, rollout = self._batch, self.rollout
        rows = slice(len(rollout), len(rollout) + len(slots))
        decisions = describe(batch.observations[slots], batch.masks[slots])
        rollout.features[rows] = torch.from_numpy(decisions.table_features)
        blocks = rollout.features[rows.start : rows.stop + -len(slots) % _BLOCK]
        outputs = network(blocks)[: len(slots)].float().cpu().numpy()
        blending, legal = network.blending.cpu().detach().numpy(), decisions.legal
        scores = score(outputs, blending, *decisions[1:3], legal.rows)
        keys = self._stream.bit_generator.random_raw(len(slots))
        chosen, rollout.log_chances[rows] = sample(scores[0], legal, keys)
        self._note(rows, decisions, scores, chosen)
        if self.teacher is not None:
            rollout.taught[rows] = self._lessons(self.teacher, slots, batch.legal[slots])

        numbers, seats = np.arange(rows.start, rows.stop), batch.actors[slots]
        before = self._last_rows[slots, seats]
        rollout.following[before[before >= 0]] = numbers[before >= 0]
        self._last_rows[slots, seats] = numbers
        return legal.actions[chosen]

    def _lessons(self, teacher: Player, slots: Array, legal: Array) -> Array:
        lessons, imitation = np.full(len(slots), UNTAUGHT), self._recipe.imitation
        asked = (VERB_OF[legal[:, 0]] != Verb.KEEP) | bool(imitation and imitation.keeps)
        if asked.any():
            actions = self._ask(teacher, slots[asked])
            lessons[asked] = (legal[asked] == actions[:, None]).argmax(axis=1)
        return lessons

    def _note(
        self, rows: slice, decisions: Features, scores: tuple[Array, Array], chosen: Array
    ) -> None:
        rollout, firsts = self.rollout, decisions.legal.starts
        moves = slice(
            rollout.firsts[rows.start], rollout.firsts[rows.start] + len(decisions.legal.rows)
        )
        rollout.traits[moves] = torch.from_numpy(decisions.action_features)
        rollout.outputs[moves], rollout.verdicts[moves] = decisions.action_kinds, scores[1]
        rollout.firsts[rows], rollout.firsts[rows.stop] = moves.start + firsts, moves.stop
        of_moves, rollout.before[rows] = action_and_state_values(*scores, decisions.legal)
        rollout.chosen[rows], rollout.after[rows] = chosen - firsts, of_moves[chosen]
        rollout.rewards[rows], rollout.following[rows] = 0, UNFINISHED
        rollout.starts.append(rows.stop)

    def _credit(self, rewards: Array, done: Array) -> None:
        """Rewards earned while others act belong to the seat's last decision."""
        rollout, ended = self.rollout, np.flatnonzero(done)
        earned = (self._last_rows >= 0) & (rewards != 0)
        rollout.rewards[self._last_rows[earned], EARNING] += rewards[earned]
        if len(ended):
            last, won = self._last_rows[ended], self._last_rows[ended, self._batch.winners[ended]]
            rollout.rewards[won[won >= 0], WINNING] = 1
            rollout.following[last[last >= 0]] = GAME_OVER
            self._last_rows[ended] = UNFINISHED
            self._seat_players(ended)
