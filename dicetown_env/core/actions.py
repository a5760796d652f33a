"""The one list of actions. An action is a verb and, for most verbs, a noun."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np

from dicetown_env.compiler import Array, compiled, inlined
from dicetown_env.core.cards import (
    ALL_CARDS,
    CARD_NAMES,
    DRAWN_CARDS,
    HAND_CARDS,
    SCORING_CARDS,
    Card,
    Deck,
    cards_of,
)
from dicetown_env.core.dice import DICE_SETS, FACE_NAMES, FACES, dice_names
from dicetown_env.core.state import MAX_PLAYERS, Player


class Verb(IntEnum):
    WAIT = 0
    PASS = 1
    KEEP = 2  # a numbered set of dice
    PLACE = 3  # a face
    TURN = 4  # old face * FACES + new face
    PLAY = 5  # a card, as for each verb below that says nothing else
    CHOOSE = 6  # how many seats clockwise
    OFFER = 7  # a card, DOLLAR or NUGGET
    TAKE = 8
    GIVE = 9
    PROTECT = 10
    BRAND = 11
    DRINK = 12  # an elixir, or TOP_OF_DECK
    TAKE_FACEUP = 13  # these four take no noun
    DRAW_DEED = 14
    STEAL_COWS = 15
    RECRUIT_COWBOY = 16


DOLLAR = ALL_CARDS
NUGGET = ALL_CARDS + 1
TOP_OF_DECK = ALL_CARDS + 2
_NOUN_NAMES = (*CARD_NAMES, "dollar", "nugget", "deck")


def _actions() -> Iterator[tuple[Verb, int, str]]:
    def bare(*verbs: Verb) -> list[tuple[Verb, int, str]]:
        return [(verb, 0, verb.name.lower().replace("_", " ")) for verb in verbs]

    def each(verb: Verb, nouns: Iterable[int]) -> list[tuple[Verb, int, str]]:
        return [(verb, noun, f"{verb.name.lower()} {_NOUN_NAMES[noun]}") for noun in nouns]

    yield from bare(Verb.WAIT, Verb.PASS)
    for number, faces in enumerate(DICE_SETS):
        yield Verb.KEEP, number, f"keep {dice_names(faces) or 'none'}"
    for face in range(FACES):
        yield Verb.PLACE, face, f"place {FACE_NAMES[face]}"
    for old, new in np.ndindex(FACES, FACES):
        if old != new:
            yield Verb.TURN, old * FACES + new, f"turn {dice_names((old, new))}"
    yield from each(Verb.PLAY, (c for c in range(SCORING_CARDS, HAND_CARDS) if c != Card.CHEATER))
    for seats in range(MAX_PLAYERS):
        yield Verb.CHOOSE, seats, f"choose +{seats}"
    yield from each(Verb.OFFER, (DOLLAR, NUGGET, *range(HAND_CARDS)))
    yield from each(Verb.TAKE, (*range(DRAWN_CARDS), *cards_of(Deck.COWBOY)))
    yield from each(Verb.GIVE, range(HAND_CARDS))
    yield from each(Verb.PROTECT, cards_of(Deck.DEED))
    yield from each(Verb.BRAND, cards_of(Deck.DEED))
    yield from each(Verb.DRINK, (*cards_of(Deck.ELIXIR), TOP_OF_DECK))
    yield from bare(Verb.TAKE_FACEUP, Verb.DRAW_DEED, Verb.STEAL_COWS, Verb.RECRUIT_COWBOY)


_verbs, _nouns, _names = zip(*_actions(), strict=True)
ACTION_NAMES: tuple[str, ...] = _names
ACTIONS = len(ACTION_NAMES)
VERB_OF = np.array(_verbs, np.int16)
NOUN_OF = np.array(_nouns, np.int16)

WAIT = ACTION_NAMES.index("wait")
PASS = ACTION_NAMES.index("pass")
FIRST_KEEP = ACTION_NAMES.index("keep none")

# Indexed by [verb, noun]. Keeps are left out for their number: use FIRST_KEEP + the set.
ACTION_OF = np.full((len(Verb), len(_NOUN_NAMES)), -1, np.int16)
_tabled = np.flatnonzero(VERB_OF != Verb.KEEP)
ACTION_OF[VERB_OF[_tabled], NOUN_OF[_tabled]] = _tabled


@inlined
def allow(player: Player, verb: int, noun: int = 0) -> None:
    """Add a legal action. Decisions add theirs in the order of the list above."""
    player.legal[player.legal_count] = ACTION_OF[verb, noun]
    player.legal_count += 1


@inlined
def allow_cards(player: Player, verb: int, cards: Array, without: Array) -> None:
    """`allow` each card that is left in `cards`, with no branch for the CPU to guess wrong."""
    count = np.uint64(player.legal_count)
    for card in range(len(cards)):
        player.legal[count] = ACTION_OF[verb, card]
        count += np.uint64(cards[card] > without[card])
    player.legal_count = int(count)


@compiled
def is_legal(player: Player, action: int) -> bool:
    found = False
    for index in range(len(player.legal)):  # Without an early exit this is one vector comparison.
        found |= (player.legal[index] == action) & (index < player.legal_count)
    return found
