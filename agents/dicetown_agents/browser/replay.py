"""A recorded game laid out for stepping through, with what a policy makes of each decision."""

from collections.abc import Sequence

import numpy as np

from dicetown_agents.browser.scenes import story
from dicetown_agents.browser.sitting import advice, blaming, dismiss, result
from dicetown_agents.protocol import Player
from dicetown_agents.reviews import JUDGE, GameReview
from dicetown_agents.runner import TurnCounter
from dicetown_agents.text.options import Json, prompt
from dicetown_env import ACTION_NAMES, Game
from dicetown_env.device import to_host
from dicetown_env.render.narration import Narrator
from dicetown_env.render.reading import board


class _Stories:
    """The story as each seat saw it and, last, as a spectator did."""

    def __init__(self, players: int) -> None:
        self.lines: list[list[Json]] = [[] for _ in range(players + 1)]
        self._events_seen = [0] * len(self.lines)
        self._narrators = [Narrator() for _ in self.lines]

    def sight(self, game: Game, seat: int | None) -> Json:
        """Bring one story up to date, and return its length with the board."""
        index = -1 if seat is None else seat
        events = game.events(seat, self._events_seen[index])
        self._events_seen[index] += len(events)
        self.lines[index] += story(events, self._narrators[index])
        return {"board": board(game.view(seat)), "told": len(self.lines[index])}


def _opinion(player: Player, game: Game, seat: int, counter: TurnCounter) -> Json:
    """Its choice, and if it has any to give, each legal action's probability and a value."""
    observations, masks, turns = counter.in_game(game, seat)
    odds = value = None
    with blaming(player):
        if hasattr(player.agent, "probabilities"):
            chances = player.probabilities(observations, masks, turns)[0] * masks[0]
            chances = (chances / chances.sum()).round(4).tolist()
            odds = {ACTION_NAMES[action]: chances[action] for action in game.legal_actions(seat)}
        if hasattr(player.agent, "values"):
            answer = player.call("values", observations.copy(), masks=masks.copy(), turns=turns)
            value = np.asarray_chkfinite(to_host(answer), float).round(4).item()
    choice = advice(player, observations, masks, turns)
    return {"choice": choice, "probabilities": odds, "value": value}


def review(recorded: Game, policy: Player, reviews: Sequence[GameReview] = ()) -> Json:
    """Each decision as its seat saw it and as it truly was, and then the end for everyone."""
    players = recorded.rules.players
    stories, counter, decisions = _Stories(players), TurnCounter(1, 0), []
    for game, seat, action in recorded.replay():
        own = stories.sight(game, seat)
        decisions.append(
            {
                "seat": seat,
                "own": own,
                "truth": stories.sight(game, None),
                "prompt": prompt(own["board"]),
                "played": ACTION_NAMES[action],
                **_opinion(policy, game, seat, counter),
            }
        )
    dismiss(policy, counter)
    return {
        "policy": policy.name,
        "names": recorded.names or [],
        "focus": recorded.focus,
        "judge": JUDGE,
        "reviews": [each.to_dict() for each in reviews],
        "decisions": decisions,
        "ends": [stories.sight(recorded, seat) for seat in (*range(players), None)],
        "stories": stories.lines,
        "result": result(recorded),
    }
