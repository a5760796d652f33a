"""A game is one fixed-size record. Copying it copies the game, future luck included."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Annotated

import numpy as np

from dicetown_env.compiler import Array, Int, Record, as_record, dtype_of, inlined
from dicetown_env.core.cards import ALL_CARDS, DECKS, DEED_CARDS, DRAWN_CARDS, HAND_CARDS, SUITS
from dicetown_env.core.dice import FACES

MAX_PLAYERS = 5
MAX_LEGAL = 32
MAX_DOLLARS = 103
MAX_NUGGETS = 60
MAX_DEED_COPIES = 8
MAX_DEEDS = MAX_DEED_COPIES * DEED_CARDS
MAX_BRIBE_TOTAL = 255  # Running totals of bribes stop here.
COWS = 20
RODEOS = 4
DEED_ROW = 3
AGENDA_DEPTH = 24
NEWS_SPACE = 10
MAX_HISTORY = 128
EVENT_SIZE = 8  # A row of a history has a number for each `news.Column`.

NOBODY = -1
PUBLIC = MAX_PLAYERS  # Indexes the memory of an onlooker, who sees no secrets.
STREAMS = MAX_PLAYERS + DECKS + 1  # Each seat's dice, each deck, and the Saloon.

Dice = Annotated[Array, np.int8, FACES]  # How many of each face.
Hand = Annotated[Array, np.int8, HAND_CARDS]  # How many of each card.
Deeds = Annotated[Array, np.int8, DEED_CARDS]
Drawn = Annotated[Array, np.int8, DRAWN_CARDS]
Cards = Annotated[Array, np.int8, ALL_CARDS]


class Bribery(IntEnum):
    SEALED = 0
    OPEN = 1
    OFF = 2


class Location(IntEnum):
    GOLD_MINE = 0
    BANK = 1
    GENERAL_STORE = 2
    SALOON = 3
    SHERIFF = 4
    TOWN_HALL = 5
    PRAIRIE = 6
    DOC = 7


NOWHERE = -1
NO_TURN = -1


class Options(Record):
    players: Int
    classic: Int
    cowboys: Int
    second_actions: Int
    bribery: Int
    straights: Int
    nuggets: Int
    dollars: Int
    copies: Cards  # The make-up of the decks.


class Bid(Record):
    """What a player offers the Sheriff. It stays theirs until it is paid."""

    dollars: Int
    nuggets: Int
    card_count: Int
    cards: Hand


class Bribes(Record):
    dollars: Int
    nuggets: Int
    cards: Int


class Player(Record):
    legal_count: Int  # 0 unless they are deciding.
    legal: Annotated[Array, np.int16, MAX_LEGAL]
    dollars: Int
    nuggets: Int
    dice: Dice  # Set aside.
    cup: Dice
    keep: Int  # The numbered set of dice that they chose from the cup.
    placed: Int  # How many dice in the cup a classic Cheater put there.
    placing: Int  # The face of one that Wanted may yet cancel.
    hand: Hand
    deed_count: Int  # These two sizes of the hand are public.
    store_count: Int
    protected: Deeds
    branded: Deeds
    laid_out: Int  # How many deeds are protected or branded.
    herd: Int
    cowboys: Annotated[Array, np.int8, SUITS]
    rodeos: Int
    herd_guarded: Int  # By a Cattle Herder, for this round.
    controlled: Int  # A bit for each Location, this round.
    bid: Bid
    bribes_paid: Bribes
    bribes_taken: Bribes
    dealings_seen: Annotated[int, np.int32]  # The last of them are in their history.


class Pile(Record):
    cards: Annotated[Array, np.int8, MAX_DEEDS]  # The top card is the last.
    size: Int
    discarded: Int


class Memory(Record):
    """What one observer is sure of. The true counts are at least these."""

    hands: Annotated[Array, np.int8, MAX_PLAYERS, HAND_CARDS]
    discards: Cards


class Task(Record):
    """An entry of the agenda: a step to run or a decision to ask. It holds public facts only."""

    step: Int
    decision: Int
    asked: Int  # The set of seats that a decision is put to.
    seat: Int  # Whose action this is part of.
    other: Int  # Whom the action is aimed at.
    card: Int
    amount: Int


class Play(Record):
    """The card played last, which Wanted may still cancel."""

    outcome: Int
    seat: Int
    card: Int
    turn: Int  # The noun of a Cheater's `turn`, or NO_TURN.


class News(Record):
    event: Int
    seat: Int
    other: Int
    what: Int
    amount: Int
    cards: Drawn


class Table(Record):
    actor: Int  # The first seat in order that must decide, or NOBODY.
    winner: Int
    over: Int  # The last round has ended, though the Sheriff may have a tie to break.
    round: Int
    sheriff: Int
    mine: Int
    bank: Int
    stagecoach: Int
    prairie: Int
    rodeos: Int
    location: Int
    candidates: Int  # The set of seats that the Sheriff chooses from.
    prize: Int  # The step that the winner of the present contest takes.
    badge_held: Int  # By a Marshall, for this round.
    credit_used: Int  # Unlimited Credits was played this round.
    logging: Int
    keeps_history: Int
    news_count: Int
    depth: Int
    deciding: Int  # The seats that have legal actions listed.
    to_ask: Int  # The seats whose legal actions for the question are yet to be listed.
    have_moved: Int  # The seats that have made a decision.
    question: Task
    play: Play
    deed_row: Annotated[Array, np.int8, DEED_ROW]
    deed_row_size: Int
    face_up: Cards  # The rows of elixirs and cowboys.
    drawn: Drawn  # The cards that a player is taking one of.
    discards: Cards  # Deeds here have left the game.
    rules: Options
    seed: Annotated[np.uint64, np.uint64]
    luck: Annotated[Array, np.uint64, STREAMS]
    agenda: Annotated[Sequence[Task], Task, AGENDA_DEPTH]
    players: Annotated[Sequence[Player], Player, MAX_PLAYERS]
    decks: Annotated[Sequence[Pile], Pile, DECKS]
    memory: Annotated[Sequence[Memory], Memory, MAX_PLAYERS + 1]
    news: Annotated[Sequence[News], News, NEWS_SPACE]
    # A ring for each seat. It comes last, so that games that keep none can be stored without it.
    history: Annotated[Array, np.int8, MAX_PLAYERS, MAX_HISTORY, EVENT_SIZE]


TABLE = dtype_of(Table)
SHORT_TABLE = np.dtype([(name, TABLE[name]) for name in (TABLE.names or ())[:-1]], align=True)
_TABLE_BYTES = TABLE.itemsize


@inlined
def table_in(games: Array, index: int) -> Table:
    """One of many games that are rows of bytes. In the row of a SHORT_TABLE, it keeps no history.

    Games that lie closer together step some 5% faster.
    """
    game = as_record(games[index], TABLE)
    if games.shape[1] < _TABLE_BYTES:
        game.keeps_history = False
    return game
