"""Whole bids. The game takes a bid piece by piece, but one more dollar seldom wins a tie."""

import numpy as np

from dicetown_env import OBSERVATION
from dicetown_env.compiler import Array
from dicetown_env.core.actions import ACTION_OF, DOLLAR, NOUN_OF, NUGGET, PASS, VERB_OF, Verb
from dicetown_env.core.cards import HAND_CARDS, WORTH

_DOLLARS, _NUGGETS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 13), (1, 2, 3, 4, 6, 8)
_SCORING_CARDS = 3  # So many of the cheapest are tried.


def _piles(item: int, sizes: tuple[int, ...], spare: int) -> list[tuple[int, ...]]:
    offer = int(ACTION_OF[Verb.OFFER, item])
    return [(offer,) * size for size in sorted({min(size, spare) for size in sizes} - {0})]


def whole_bids(seen: dict[str, Array], legal: Array) -> list[tuple[int, ...]]:
    """Ways to finish the bid of a decoded observation."""
    dollars = _piles(DOLLAR, _DOLLARS, seen["dollars"][0] - seen["bid_dollars"][0])
    nuggets = _piles(NUGGET, _NUGGETS, seen["nuggets"][0] - seen["bid_nuggets"][0])
    cards = [offer for offer in legal.tolist() if offer != PASS and NOUN_OF[offer] < HAND_CARDS]
    cards.sort(key=lambda offer: WORTH[NOUN_OF[offer]])
    tricks = [(offer,) for offer in cards if not WORTH[NOUN_OF[offer]]]
    scoring = [(offer,) for offer in cards[len(tricks) :][:_SCORING_CARDS]]
    bids = [*dollars, *nuggets, *tricks[:1], *scoring]
    for firsts, seconds in (
        (nuggets[:2] + scoring[:1], dollars[:1]),  # A dollar more beats a like bid.
        (scoring[:1], scoring[1:2]),
        (nuggets[-1:], dollars[-1:]),
    ):
        bids += [first + second for first in firsts for second in seconds]
    return [(*bid, PASS) for bid in dict.fromkeys(bids)]


class Bid:
    """One that was chosen, and is now being made."""

    def __init__(self, observation: Array, actions: tuple[int, ...]) -> None:
        self._tie, pieces = _tie_and_pieces(observation)
        self._actions = dict(enumerate(actions, pieces))

    @staticmethod
    def begins_with(action: int) -> bool:
        return bool(VERB_OF[action] == Verb.OFFER)

    def goes_on(self, observation: Array) -> bool:
        return _tie_and_pieces(observation)[0] == self._tie

    def next_action(self, observation: Array, mask: Array) -> int | None:
        """None if the rest is left to the policy."""
        action = self._actions.get(_tie_and_pieces(observation)[1])
        return action if action and mask[action] else None


def _columns(*names: str, own: bool = False) -> Array:
    fields = map(OBSERVATION.fields.__getitem__, names)
    return np.concatenate([np.arange(f.start, f.start + 1 if own else f.stop) for f in fields])


_PIECES = _columns("bid_dollars", "bid_nuggets", "bid_cards", own=True)
_CHANGING = np.r_[
    _PIECES,
    _columns("bid_card_points", own=True),
    _columns("about_amount", "about_deeds", "about_cards"),
]


def _tie_and_pieces(observation: Array) -> tuple[bytes, int]:
    """All that the seat's own offers leave as it is, and how many those are."""
    numbers = OBSERVATION.numbers(observation)
    pieces = int(numbers[_PIECES].sum())
    numbers[_CHANGING] = 0
    return numbers.tobytes(), pieces
