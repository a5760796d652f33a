"""What a seat's observation is worth: its critic's opinion, or the result once the game is over.

The core is asked for legal actions and winners, about as much of a table as it needs for them.
"""

import numpy as np
from numpy.typing import ArrayLike

from dicetown_agents.policies.features import LegalActions
from dicetown_agents.policies.scoring import WINNING, action_and_state_values
from dicetown_agents.protocol import Masks, Observations, checked_batch, not_a_decision
from dicetown_env import ACTION_NAMES, OBSERVATION
from dicetown_env.compiler import Array, kernel
from dicetown_env.core import engine
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import DEED_CARDS, FIRST_ELIXIR, HAND_CARDS, Card
from dicetown_env.core.dice import DICE
from dicetown_env.core.scoring import leaders
from dicetown_env.core.seats import among, head_count
from dicetown_env.core.state import MAX_PLAYERS, NOBODY, TABLE
from dicetown_env.device import HOST
from dicetown_env.encoding.observation import write_mask

# Of every player, by the same names in an observation and in a table.
_PUBLIC = (
    *("dice", "placed", "dollars", "nuggets", "deed_count", "store_count"),
    *("herd", "herd_guarded", "cowboys"),
)


def is_over(seen: dict[str, Array]) -> Array:
    """Of decoded observations. Mine and deeds can run out in town alone, where the round ends."""
    run_out = (seen["mine"] == 0) | (seen["deeds_at_least"][:, 0] == 0)
    return run_out & ~seen["location"].any(axis=1) & ~seen["dice"].any(axis=(1, 2))


def unless_over(observations: Observations, values: Array) -> Array:
    """No critic learns from finished games, where no reward is to come."""
    return np.where(is_over(OBSERVATION.decode(observations)), np.float32(0), values)


def win_reward(
    observations: Observations, logits: Array, q_values: Array, legal: LegalActions
) -> Array:
    """The `win` reward that each seat expects, or has got if its game is over."""
    seen = OBSERVATION.decode(observations)
    games = HOST.zeros((len(observations),), TABLE, aligned=True)
    games["rules"]["players"], games["sheriff"] = seen["seated"].sum(axis=1), NOBODY
    games["over"], players = is_over(seen), games["players"]
    players["nuggets"], players["deed_count"] = seen["points"], seen["deed_count"]
    players["laid_out"] = seen["protected_count"] + seen["branded_count"]
    chances = action_and_state_values(logits, q_values, legal)[1][:, WINNING].astype(np.float64)
    _settle(games, chances)
    rivals = seen["seated"][:, 2:].sum(axis=1) + 1
    return (chances - (1 - chances) / rivals).astype(np.float32)


@kernel()
def _settle(games: Array, chances: Array) -> None:
    """All hands are shown at the end, but not whom the Sheriff picks from a perfect tie."""
    for row in range(len(games)):
        if games[row].over:
            best = leaders(games[row])
            chances[row] = among(best, 0) / head_count(best)


def with_masks(observations: ArrayLike, masks: ArrayLike | None) -> tuple[Observations, Masks]:
    """A checked batch. Missing masks are worked out from the observations."""
    if masks is not None:
        return checked_batch(observations, masks)
    blank = np.empty((*np.shape(observations)[:1], len(ACTION_NAMES)), np.int8)
    observations, masks = checked_batch(observations, blank)
    in_range = ((observations >= 0) & (observations <= 1)).all(axis=1)
    if not in_range.all():
        raise not_a_decision(int(in_range.argmin()))
    seen = OBSERVATION.decode(observations)
    most_dice = np.maximum(seen["cup"].sum(axis=1), seen["dice"][:, 0].sum(axis=1))
    if (most_dice > DICE).any():  # Compiled code checks no bounds.
        raise not_a_decision(int(most_dice.argmax()))
    _list_options(_asking(seen), seen["decision"].any(axis=1), masks)
    return observations, masks


def _asking(seen: dict[str, Array]) -> Array:
    """Tables with all that the legal actions depend on. The observer is in seat 0."""
    games = HOST.zeros((len(seen["mine"]),), TABLE, aligned=True)
    players, own, question = games["players"], games["players"][:, 0], games["question"]
    for name in _PUBLIC:
        players[name] = seen[name]
    own["cup"], own["hand"] = seen["cup"], np.hstack([seen["deeds"][:, 0], seen["cards"][:, 0]])
    games["drawn"] = np.hstack([seen["about_deeds"], seen["about_cards"]])
    own["bid"]["cards"] = games["drawn"][:, :HAND_CARDS]  # One field shows either.
    own["bid"]["dollars"] = seen["bid_dollars"][:, 0]
    own["bid"]["nuggets"] = seen["bid_nuggets"][:, 0]
    games["rules"]["players"] = seen["seated"].sum(axis=1)
    games["rules"]["classic"] = seen["classic"]
    games["candidates"] = seen["candidates"] @ 2 ** np.arange(MAX_PLAYERS)
    games["deed_row_size"] = np.count_nonzero(seen["deed_row"], axis=1)
    games["face_up"][:, FIRST_ELIXIR:] = np.hstack([seen["elixir_row"], seen["cowboy_row"]])
    games["decks"]["size"], games["decks"]["discarded"] = seen["deck_sizes"], seen["discard_sizes"]
    question["decision"], question["amount"] = seen["decision"].argmax(axis=1), seen["about_amount"]
    question["card"] = DEED_CARDS + seen["about_cards"].argmax(axis=1)
    question["card"][question["decision"] == Decision.WANTED] = Card.WANTED
    question["card"][seen["about_domination"] == 1] = Card.DOMINATION
    return games


@kernel()
def _list_options(games: Array, deciding: Array, masks: Array) -> None:
    for row in range(len(games)):
        if deciding[row]:
            engine.list_options(games[row], 0)
        write_mask(games[row].players[0], masks[row])
