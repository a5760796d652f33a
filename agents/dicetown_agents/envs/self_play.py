"""Whole transitions from many games, for any learner."""

from collections.abc import Mapping, Sequence
from threading import Event
from typing import Any

import numpy as np

from dicetown_agents.envs.pool import LEARNER, SELF, Opponents, Pool
from dicetown_agents.envs.rollouts import Decisions, Episodes, Ragged, Rollout
from dicetown_agents.envs.transitions import Transitions
from dicetown_agents.loading import AgentSpec, agent_seed, load_player, refuse_held_out
from dicetown_agents.protocol import Player
from dicetown_agents.runner import OVER, Lineup, Runner, TurnCounter
from dicetown_agents.skills import SKILLS, skill_of
from dicetown_env import Batch, InputError, Rules
from dicetown_env.checks import flag, one_of, valid_seed, whole_number
from dicetown_env.compiler import Array
from dicetown_env.device import Device, device_of, kind_of, to_host
from dicetown_env.envs.starts import derived_seed
from dicetown_env.rewards import Reward

__all__ = ["SELF", "Decisions", "Episodes", "Rollout", "SelfPlay"]

MAX_STEPS = 2**22  # A rollout takes 2.7 KB a row.
DEFAULT_GAMES = 256
# Few large calls are quicker. So the learner is asked once this share of the games waits for it,
_QUORUM = 0.5
_IDLE = 0.1  # and new games start once this share is over.


class SelfPlay:
    """Many games, in each of which a learner has at least one seat. It needs only NumPy.

    Args:
        rules: One `Rules`, or a list with one for each game.
        games: How many are played at once; 256 by default.
        opponents: One agent, a list with one for each other seat, or a mapping from agents to
            weights, where a value `(agent, weight)` names an object. "self" is the learner.
        reward: Any that the environments take.
        seed: Fixes the games, the seats and the opponents' luck.
        states: Whether to keep the whole truth too, for a critic.
        alike: The share of games whose opponents are all one draw from the mapping.
        skill: The learner takes only the decisions of this skill.
        partner: With a `skill`, it takes the other decisions.
        team: The learner's places, counted from its own, as in `(0, 2)`. They win together, and
            get the mean of their rewards when the game ends. So do the other seats, as one side.
        history: How many dealings between players to keep in `rollout.history`. `act` and `decide`
            get them if they name `history`.
        allow_held_out: The names of held-out opponents that it may meet. Any other is refused.
        device: `"cuda"` or `"cpu"`, to keep the games and the rollouts there, as PyTorch's tensors.
            The learner is given tensors, unless it has `takes_tensors = False`.
    """

    def __init__(
        self,
        rules: Rules | Sequence[Rules] | None = None,
        games: int | None = None,
        opponents: Opponents | None = SELF,
        reward: Reward = "win",
        seed: int = 0,
        *,
        states: bool = False,
        alike: float = 0.0,
        skill: str | None = None,
        partner: AgentSpec = "expert",
        team: Sequence[int] | None = None,
        history: int = 0,
        allow_held_out: str | Sequence[str] = (),
        device: Any = None,
    ) -> None:
        if games is not None:
            games = whole_number("games", games, 1, MAX_STEPS // 64)
        elif not isinstance(rules, list | tuple):
            games = DEFAULT_GAMES
        self._states, seed = flag("states", states), valid_seed(seed)
        self._skill = None if skill is None else SKILLS.index(one_of("skill", skill, SKILLS))
        batch = Batch(rules, games, reward=reward, restart=False, device=device, history=history)
        self.games, self.device, self._runner = batch.size, batch.device, Runner(batch, seed)
        self._pool = Pool(self._runner, seed, team, alike, allow_held_out, self_play=True)
        if skill is not None:  # The runner asks it wherever the learner has not taken the decision.
            player = load_player(partner, agent_seed(seed, "partner"))
            refuse_held_out(player, allow_held_out)
            self._runner.enter(LEARNER, player, in_place=False)
            self._pool.keep_ids_apart(player)
        self.opponents = SELF if opponents is None else opponents
        self._stream, self._games_started = np.random.default_rng(seed), 0
        self._transitions = Transitions(self._runner, self._pool, self._states)
        # The learner's turns are counted apart from those of a partner in the same seats.
        self._counter = TurnCounter(self.games, derived_seed(seed, "learner"), self._runner.device)
        self._interrupted: Player | None = None  # The learner of a `collect` that did not return.

    @property
    def opponents(self) -> Any:
        """Set it, or change it in place. Games that have begun keep their opponents."""
        return self._pool.opponents

    @opponents.setter
    def opponents(self, opponents: Any) -> None:
        self._pool.change(opponents)

    def collect(self, agent: Any, steps: int = 8192, stop: Event | None = None) -> Rollout:
        """Play on, and return the learner's decisions whose rewards are whole.

        After Ctrl-C or an error, the next call drops the games that were in play, and goes on.

        Args:
            agent: The learner. If it has `decide(observations, masks, turns)`, that is called
                instead of `act`. It returns the actions and a dict of arrays with a row each,
                which become `rollout.extras`.
            steps: The rollout has this many rows, or a few more.
            stop: Once it is set, the rollout is returned as it stands.
        """
        steps = whole_number("steps", steps, 1, MAX_STEPS)
        learner = load_player(agent).as_learner()
        refuse_held_out(learner, self._pool.allow_held_out)
        self._pool.follow_edits()
        self._pool.keep_ids_apart(learner)
        if self._interrupted:
            self._drop_games(self._interrupted)
        runner, transitions, self._interrupted = self._runner, self._transitions, learner
        runner.keep_history(learner.history_length)
        transitions.make_room(steps)
        count = runner.device.xp.count_nonzero
        while transitions.finished < steps and not (stop and stop.is_set()):
            if count(runner.deciders == OVER) >= _IDLE * self.games:
                self._start_games(to_host(self._end_games(learner)))
            waiting = runner.deciders == LEARNER
            if self._skill is not None:
                waiting &= skill_of(runner.batch.observations) == self._skill
            if runner.players:
                runner.ask_players(but=waiting)
            if count(waiting) >= _QUORUM * self.games:
                self._ask(learner, runner.device.indices(waiting))
            runner.step()
        self._end_games(learner)
        rollout, self._interrupted = transitions.hand_out(), None
        return rollout

    def _drop_games(self, learner: Player) -> None:
        """A step may be half done, in the games, the rows or an agent's memory."""
        self._runner.leave(slice(None))
        ids, asked = self._counter.end(slice(None))
        learner.forget(ids[asked])
        self._transitions = Transitions(self._runner, self._pool, self._states)

    def _end_games(self, learner: Player) -> Array:
        slots = self._runner.device.indices(self._runner.deciders == OVER)
        self._transitions.end_games(slots)
        ids, asked = self._counter.end(slots)
        learner.forget(ids[asked])
        return slots

    def _start_games(self, slots: Array) -> None:
        stream, pool = self._stream, self._pool
        luck = stream.random((len(slots), Lineup.DRAWS))
        seating = pool.seating(slots, stream.integers(pool.players[slots]), luck)
        seeds = stream.integers(2**53, size=len(slots), dtype=np.uint64)
        numbers = self._games_started + np.arange(len(slots))
        self._games_started += len(slots)
        self._runner.start(slots, seeds, seating, pool.first_game + numbers, numbers)
        self._counter.start(self._runner.device.put(slots), pool.first_game + numbers, numbers)

    def _ask(self, learner: Player, slots: Array) -> None:
        runner = self._runner
        observations, masks, turns = runner.counted_by(self._counter, slots)
        ids, extras = runner.device.copy(turns.ids), dict[str, Any]()
        if learner.decides:
            wants_states = self._states and learner.takes("decide", "states")
            offered = {"states": runner.batch.states()[slots]} if wants_states else {}
            actions, given = learner.decide(observations, masks, turns, **offered)
            extras = _as_arrays(given, learner.name, len(slots), runner.device)
        else:
            actions = learner.act(observations, masks, turns)
        runner.choose(slots, actions, learner.name)
        self._transitions.add(slots, ids, actions, extras)

    def __repr__(self) -> str:
        return f"<SelfPlay of {self.games} games against {self._pool}>"


def _as_arrays(given: Mapping[str, Any], learner: str, rows: int, device: Device) -> dict[str, Any]:
    extras = {}
    for name, values in given.items():
        array = values.counts if isinstance(values, Ragged) else device_of(values).put(values)
        if array.shape[:1] != (rows,) or kind_of(array) not in "biuf":
            raise InputError(
                f"the extra {name!r} of {learner}.decide must have {rows} rows of numbers, "
                f"one for each decision, not {array.dtype} of shape {tuple(array.shape)}"
            )
        if not isinstance(values, Ragged):
            values = device.put(array)
        elif device_of(array) is not device:
            values = Ragged(device.put(values.flat), array)
        extras[name] = values
    return extras
