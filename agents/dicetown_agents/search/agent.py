"""Search on top of any policy."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dicetown_agents.bots.bot import Bot
from dicetown_agents.bots.search import MAX_BUDGET, Search, deciding_seat
from dicetown_agents.policies.policy import BasePolicy, Likeliest
from dicetown_agents.protocol import Actions, Masks, Observations, Player, Turns, checked_batch
from dicetown_agents.search.critic import Critic
from dicetown_agents.search.playouts import Playouts, Question
from dicetown_agents.search.race import Bid, Race, prior_of, utility
from dicetown_env import InputError
from dicetown_env.checks import brief, whole_number
from dicetown_env.compiler import Array
from dicetown_env.core.actions import VERB_OF, Verb

DEFAULT_BUDGET = 500
NOT_SEARCHABLE = "+search cannot go on top of another +search, nor of a language model"

_OTHER_MOVES = 0.01  # Their odds, for a policy that gives only its move.


class SearchAgent:
    """Makes an agent stronger at play time, as "AGENT+search" does.

    It plays the agent's likeliest move, unless a critic or playouts show a better one.

    Args:
        policy: The agent, as `load_agent` gives it. It cannot be a language model.
        budget: The most playouts for a decision. A long one counts as several.
        rivals: Who plays the other seats in playouts: `expert`, or an agent with no memory.
        critic: What judges a playout at the end of the round; by default, the champion's.
    """

    def __init__(
        self,
        policy: Any,
        budget: int = DEFAULT_BUDGET,
        *,
        rivals: Any = None,
        critic: Critic | None = None,
    ) -> None:
        self.budget = whole_number("the budget of search", budget, 1, MAX_BUDGET)
        self._player = Player.of(policy)
        self.policy = policy = self._player.agent
        _check_playable("policy", policy)
        if rivals is not None:
            _check_playable("rivals", rivals)
            if not fits_playouts(Player(rivals)):
                raise InputError(
                    "the rivals in playouts have no past, so they must be a bot other than search, "
                    f"or an agent with no memory that takes no turns, not {brief(rivals)}"
                )
        if not isinstance(critic, Critic | None):
            raise InputError(f"the critic of search must be a Critic(policy), not {brief(critic)}")
        self.rules, self.recipe = getattr(policy, "rules", None), getattr(policy, "recipe", None)
        self.held_out, self.sha256 = self._player.held_out, self._player.sha256
        self.history_length = self._player.history_length
        self._rivals, self._critic = rivals, critic
        self._bids: dict[int, Bid] = {}

    def __repr__(self) -> str:
        return f"SearchAgent({self.policy!r}, budget={self.budget})"

    def act(self, observations: ArrayLike, masks: ArrayLike, turns: Turns | None = None) -> Actions:
        """A legal action for each row. It needs `turns`, to sample worlds from."""
        if turns is None:
            raise InputError(
                "search needs turns to sample worlds from: call act(observations, masks, turns), "
                "as evaluate, arena and the one-seat environments do, or leave +search off"
            )
        observations, masks = checked_batch(observations, masks)
        # Made here, so that the champion's weights do not travel to workers with each agent.
        playouts = Playouts(in_playouts(self._player), self._rivals, self._critic)
        wins, margins, legal = playouts.critic.action_values(observations, masks)
        odds, values = self._odds(observations, masks, turns), utility(wins, margins)
        actions, ids, races = odds.argmax(axis=1), turns.ids.tolist(), {}
        spans = map(slice, legal.starts, [*legal.starts[1:], None])
        for row, (observation, span) in enumerate(zip(observations, spans, strict=False)):
            if (bid := self._bids.get(ids[row])) and bid.goes_on(observation):
                actions[row] = bid.next_action(observation, masks[row]) or actions[row]
            else:
                options = legal.actions[span]
                prior = prior_of(observation, options, odds[row, options], values[span])
                races[row] = Race(prior, self.budget)
        questions = {}
        for row in (row for row in races if not races[row].over):
            world, key = turns.sample_world(row, 0), int(turns.keys[row])
            seat = deciding_seat(world, observations[row], masks[row])
            questions[row] = Question(world, seat, [races[row].best], key)
        while rows := [row for row in questions if not races[row].over]:
            heats = [races[row].heat(questions[row]) for row in rows]
            for row, counted in zip(rows, playouts.run_and_count(heats), strict=True):
                races[row].record(*counted)
        for row, race in races.items():
            actions[row] = race.best[0]
            if VERB_OF[race.best[0]] == Verb.OFFER:
                self._bids[ids[row]] = Bid(observations[row], race.best)
        return actions

    def _odds(self, observations: Observations, masks: Masks, turns: Turns) -> Array:
        """How likely the policy finds each action, at any scale."""
        player, samples = self._player, hasattr(self.policy, "probabilities")
        odds = player.probabilities(observations, masks, turns) if samples else None
        chosen = np.arange(masks.shape[1]) == player.advise(observations, masks, turns)[:, None]
        return (np.maximum(chosen, _OTHER_MOVES) if odds is None else odds) * masks

    def forget(self, ids: Array) -> None:
        """Drop what it and its policy remember of these seats, whose games are over."""
        for id in np.asarray(ids).tolist():
            self._bids.pop(id, None)
        self._player.forget(ids)


def _check_playable(role: str, agent: Any) -> None:
    if not callable(getattr(agent, "act", None)):
        raise InputError(
            f"search needs an agent, as load_agent gives, for its {role}, not {brief(agent)}"
        )
    if isinstance(agent, SearchAgent) or Player(agent).metered:
        raise InputError(NOT_SEARCHABLE)


def fits_playouts(player: Player) -> bool:
    """False if it might ask about a game's past, or get imagined games into its memory."""
    agent = player.agent
    if isinstance(agent, BasePolicy):
        return not agent.recurrent
    if isinstance(agent, Likeliest):
        return fits_playouts(agent.player) and not agent.player.takes("probabilities", "turns")
    if isinstance(agent, Bot):
        return not isinstance(agent, Search)
    untold = player.takes("act", "history") and not player.history_length
    return not (player.metered or player.forgets or player.takes("act", "turns") or untold)


def in_playouts(player: Player) -> Any:
    """The policy, playing its likeliest moves, or None for the champion."""
    policy = player.agent if fits_playouts(player) else None
    if isinstance(policy, BasePolicy):
        policy = copy.copy(policy)
        policy.deterministic = True
    return policy
