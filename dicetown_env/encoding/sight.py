"""The layout of an observation. Changing it makes a new environment version."""

from typing import Annotated

from dicetown_env.compiler import Array
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import (
    DECKS,
    DEED_CARDS,
    DRAWN_CARDS,
    ELIXIRS,
    FIRST_SUIT,
    HAND_CARDS,
    SUITS,
)
from dicetown_env.core.dice import DICE, FACES
from dicetown_env.core.state import (
    COWS,
    DEED_ROW,
    MAX_BRIBE_TOTAL,
    MAX_DEED_COPIES,
    MAX_DEEDS,
    MAX_DOLLARS,
    MAX_NUGGETS,
    MAX_PLAYERS,
    RODEOS,
    Location,
)
from dicetown_env.encoding.layout import Layout, Upto

MAX_ROUND = 240  # A position may start at round 200, and every round removes a deed.
MAX_STORE_CARDS = 24
MAX_CARD_POINTS = 143  # Every deed and all the equipment.
MAX_POINTS = 330
STORE_KINDS = HAND_CARDS - DEED_CARDS
DISCARD_KINDS = FIRST_SUIT - DEED_CARDS
DICE_STEPS = 4
DOLLAR_STEPS = 6
END_STEPS = 7

ONE = ()
SEATS = (MAX_PLAYERS,)


class Sight:
    """What one seat knows. Seats are counted clockwise from the observer, who is 0."""

    classic: Annotated[int, Upto(1, ONE, "The edition is classic.")]
    cowboys_rule: Annotated[int, Upto(1, ONE, "Cowboys is in play.")]
    second_actions: Annotated[int, Upto(1, ONE, "Second actions are in play.")]
    straights: Annotated[int, Upto(1, ONE, "Straights rank.")]
    sealed_bribery: Annotated[int, Upto(1, ONE, "Bids are sealed.")]
    open_bribery: Annotated[int, Upto(1, ONE, "Bids are open. With neither, bribery is off.")]
    starting_nuggets: Annotated[int, Upto(MAX_NUGGETS, ONE, "The `nuggets` option.")]
    starting_dollars: Annotated[int, Upto(20, ONE, "The `dollars` option.")]
    starting_deeds: Annotated[Array, Upto(MAX_DEED_COPIES, (DEED_CARDS,), "The `deeds` option.")]

    round: Annotated[int, Upto(MAX_ROUND, ONE, "The round, from 1.")]
    mine: Annotated[int, Upto(MAX_NUGGETS, ONE, "Nuggets in the mine.")]
    bank: Annotated[int, Upto(MAX_DOLLARS, ONE, "Dollars in the bank.")]
    stagecoach: Annotated[int, Upto(MAX_DOLLARS, ONE, "Dollars on the stagecoach.")]
    prairie: Annotated[int, Upto(COWS, ONE, "Cows on the prairie.")]
    rodeos_left: Annotated[int, Upto(RODEOS, ONE, "Rodeo cards not yet won.")]
    deed_row: Annotated[Array, Upto(5, (DEED_ROW,), "Values of the face-up deeds, front first.")]
    elixir_row: Annotated[Array, Upto(1, (ELIXIRS,), "The face-up elixirs.")]
    cowboy_row: Annotated[Array, Upto(2, (SUITS,), "The face-up cowboys, by suit.")]
    deck_sizes: Annotated[Array, Upto(MAX_DEEDS, (DECKS,), "Deed, store, elixir and cowboy decks.")]
    discard_sizes: Annotated[Array, Upto(MAX_DEEDS, (DECKS,), "Their discards, or removed deeds.")]
    mine_at_least: Annotated[Array, Upto(1, (END_STEPS,), "The mine has 1, 2, ... 7 or more.")]
    deeds_at_least: Annotated[Array, Upto(1, (END_STEPS,), "Likewise for deeds left to take.")]
    badge_held: Annotated[int, Upto(1, ONE, "A Marshall is in force.")]
    credit_used: Annotated[int, Upto(1, ONE, "Unlimited Credits was played this round.")]
    location: Annotated[Array, Upto(1, (len(Location),), "The location being resolved, if any.")]

    seated: Annotated[Array, Upto(1, SEATS, "Someone sits here.")]
    sheriff: Annotated[Array, Upto(1, SEATS, "Who has the badge.")]
    dollars: Annotated[Array, Upto(MAX_DOLLARS, SEATS, "Money.")]
    nuggets: Annotated[Array, Upto(MAX_NUGGETS, SEATS, "Nuggets.")]
    points: Annotated[Array, Upto(MAX_POINTS, SEATS, "Points, counting only known cards.")]
    dice: Annotated[Array, Upto(DICE, (MAX_PLAYERS, FACES), "Dice set aside, by face.")]
    placed: Annotated[Array, Upto(2, SEATS, "Dice that a classic Cheater put under the cup.")]
    deed_count: Annotated[Array, Upto(MAX_DEEDS, SEATS, "Deeds in hand.")]
    store_count: Annotated[Array, Upto(MAX_STORE_CARDS, SEATS, "Store cards in hand.")]
    protected_count: Annotated[Array, Upto(MAX_DEEDS, SEATS, "Protected deeds.")]
    branded_count: Annotated[Array, Upto(COWS, SEATS, "Branded deeds.")]
    herd: Annotated[Array, Upto(COWS, SEATS, "Cows.")]
    herd_guarded: Annotated[Array, Upto(1, SEATS, "A Cattle Herder is in force.")]
    cowboys: Annotated[Array, Upto(3, (MAX_PLAYERS, SUITS), "Cowboys, by suit.")]
    rodeos: Annotated[Array, Upto(RODEOS, SEATS, "Rodeo cards.")]
    controlled: Annotated[Array, Upto(1, SEATS, "They controlled a location this round.")]
    candidates: Annotated[Array, Upto(1, SEATS, "They are tied, or waiting for the Doc.")]
    bid_dollars: Annotated[Array, Upto(MAX_DOLLARS, SEATS, "Dollars in the bids that it may see.")]
    bid_nuggets: Annotated[Array, Upto(MAX_NUGGETS, SEATS, "Nuggets in them.")]
    bid_cards: Annotated[Array, Upto(MAX_DEEDS + MAX_STORE_CARDS, SEATS, "Cards in them.")]
    bid_card_points: Annotated[Array, Upto(MAX_CARD_POINTS, SEATS, "What those it sees are worth.")]
    bribes_paid: Annotated[
        Array, Upto(MAX_BRIBE_TOTAL, (MAX_PLAYERS, 3), "Dollars, nuggets and cards, up to 255.")
    ]
    bribes_taken: Annotated[
        Array, Upto(MAX_BRIBE_TOTAL, (MAX_PLAYERS, 3), "The same, accepted as Sheriff.")
    ]

    deeds: Annotated[
        Array,
        Upto(MAX_DEED_COPIES, (MAX_PLAYERS, DEED_CARDS), "Its deeds in hand; others' if sure."),
    ]
    cards: Annotated[
        Array,
        Upto(2, (MAX_PLAYERS, STORE_KINDS), "Its store cards; others' if it is sure of them."),
    ]
    deeds_gone: Annotated[
        Array, Upto(MAX_DEED_COPIES, (DEED_CARDS,), "Deeds laid face up, or seen to be removed.")
    ]
    cards_gone: Annotated[
        Array,
        Upto(2, (DISCARD_KINDS,), "Store cards and elixirs seen to be in the discards."),
    ]

    cup: Annotated[Array, Upto(DICE, (FACES,), "Its cup, by face.")]
    dice_at_least: Annotated[
        Array, Upto(1, (FACES, DICE_STEPS), "It has set aside 1, 2, 3, 4 or more of a face.")
    ]
    best_rival_dice: Annotated[Array, Upto(DICE, (FACES,), "The most that any opponent has.")]
    dollars_at_least: Annotated[Array, Upto(1, (DOLLAR_STEPS,), "It has $1, $2, ... $6 or more.")]

    waiting: Annotated[int, Upto(1, ONE, "It has nothing to decide.")]
    decision: Annotated[Array, Upto(1, (len(Decision),), "Which decision is open.")]
    about_seat: Annotated[Array, Upto(1, SEATS, "Whose action the decision is part of.")]
    about_victim: Annotated[Array, Upto(1, SEATS, "Whom that action is aimed at.")]
    about_amount: Annotated[
        int, Upto(MAX_DOLLARS, ONE, "The price, loot, cows due, deeds to protect or turns to come.")
    ]
    about_deeds: Annotated[
        Array, Upto(MAX_DEED_COPIES, (DEED_CARDS,), "Deeds drawn, or in the bids that it may see.")
    ]
    about_cards: Annotated[
        Array,
        Upto(2, (DRAWN_CARDS - DEED_CARDS,), "The same for store cards; or the card in question."),
    ]
    about_turn: Annotated[
        Array, Upto(FACES, (2,), "A `turn` that Wanted may cancel: faces, from 1.")
    ]
    about_domination: Annotated[int, Upto(1, ONE, "The card asked for is a deed.")]


OBSERVATION = Layout(Sight, version=0)
SIGHT = OBSERVATION.dtype
