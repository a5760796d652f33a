"""What a prize, a card or a payment may be expected to move between the seats.

These are rough figures from what a seat sees. Saved weights depend on every detail of them.
"""

from typing import Annotated

import numpy as np

from dicetown_env.compiler import Array, Record, compiled, dtype_of
from dicetown_env.core.cards import DEED_CARDS, FIRST_SUIT, HAND_CARDS, WORTH, Card
from dicetown_env.core.dice import Face
from dicetown_env.core.state import DEED_ROW, MAX_PLAYERS, Location
from dicetown_env.core.town.doc import WEALTH_DOLLARS
from dicetown_env.core.town.general_store import JOE_DOLLARS
from dicetown_env.encoding.sight import Sight

ME = 0
DEED_POINTS, STORE_POINTS, GIFT_POINTS = 3.0, 2.0, 1.5  # Of a card that is not known.
_BEST_CARD = int(WORTH.max())

BySeat = Annotated[Array, np.float32, MAX_PLAYERS]


class Ledger(Record):
    """What each seat gains, or with a minus, loses."""

    nuggets: BySeat
    dollars: BySeat
    cards: BySeat  # In points.
    badge: BySeat
    cows: BySeat


LEDGER = dtype_of(Ledger)


@compiled
def first_seat(flags: Array) -> int:
    for seat in range(MAX_PLAYERS):
        if flags[seat]:
            return seat
    return ME


@compiled
def move(column: Array, giver: int, taker: int, amount: float) -> None:
    column[giver] -= amount
    column[taker] += amount


@compiled
def pay(sight: Sight, payer: int, payee: int, dollars: int, out: Ledger) -> None:
    move(out.dollars, payer, payee, float(min(dollars, sight.dollars[payer])))


@compiled
def _cowboys(sight: Sight, seat: int, suit: int) -> int:
    return int(sight.cowboys[seat, suit - FIRST_SUIT])


@compiled
def loot(sight: Sight, victim: int, queens: int) -> float:
    """The mean points of the best card that a thief draws from a hand."""
    cards = sight.deed_count[victim] + sight.store_count[victim]
    draws = min(queens - _cowboys(sight, victim, Card.HEARTS), cards)
    hidden_deeds, hidden_wares = float(sight.deed_count[victim]), float(sight.store_count[victim])
    for card in range(HAND_CARDS):
        if card < DEED_CARDS:
            hidden_deeds -= sight.deeds[victim, card]
        else:
            hidden_wares -= sight.cards[victim, card - DEED_CARDS]
    points = as_good = 0.0
    for worth in range(_BEST_CARD, 0, -1):
        if worth <= DEED_CARDS:
            as_good += sight.deeds[victim, worth - 1] + sight.cards[victim, worth - 1]
            as_good += hidden_deeds / DEED_CARDS + hidden_wares / 10
        elif worth == _BEST_CARD:
            as_good += sight.cards[victim, Card.EQUIPMENT_8.value - DEED_CARDS] + hidden_wares / 10
        all_worse = 1.0
        for drawn in range(draws):
            all_worse *= max(cards - as_good - drawn, 0.0) / (cards - drawn)
        points += 1 - all_worse
    return points


@compiled
def _steal(sight: Sight, thief: int, out: Ledger) -> None:
    """A thief leans to the best hands."""
    queens, total = sight.dice[thief, Face.QUEEN.value], 1e-6
    for victim in range(MAX_PLAYERS):
        total += loot(sight, victim, queens) ** 4 if victim != thief else 0.0
    for victim in range(MAX_PLAYERS):
        if victim != thief:
            move(out.cards, victim, thief, loot(sight, victim, queens) ** 5 / total)


@compiled
def _shopping(sight: Sight, seat: int) -> float:
    return 1 + 0.8 * sight.dice[seat, Face.JACK.value]


@compiled
def win(sight: Sight, location: int, seat: int, out: Ledger) -> None:
    dice = sight.dice[seat]
    match location:
        case Location.GOLD_MINE:
            due = dice[Face.NINE.value] + _cowboys(sight, seat, Card.SPADES)
            out.nuggets[seat] += min(due, sight.mine)
        case Location.BANK:
            out.dollars[seat] += sight.bank
            for payer in range(MAX_PLAYERS):
                pay(sight, payer, seat, _cowboys(sight, seat, Card.DIAMONDS), out)
        case Location.GENERAL_STORE:
            out.cards[seat] += _shopping(sight, seat) * (1 + (sight.round == 1))
        case Location.SALOON:
            _steal(sight, seat, out)
        case Location.SHERIFF:
            move(out.badge, first_seat(sight.sheriff), seat, 1.0 - sight.badge_held)
        case Location.TOWN_HALL:
            for place in range(min(1 + dice[Face.ACE.value], DEED_ROW)):
                out.cards[seat] += sight.deed_row[place]
        case Location.PRAIRIE:
            out.cows[seat] += dice[Face.ACE.value] + _cowboys(sight, seat, Card.CLUBS)


@compiled
def _dice_leader(sight: Sight, face: int) -> int:
    leader = ME
    for seat in range(1, MAX_PLAYERS):
        leader = seat if sight.dice[seat, face] > sight.dice[leader, face] else leader
    return leader


@compiled
def play(sight: Sight, card: int, seat: int, out: Ledger) -> None:
    """A rival's card is seen from Wanted's window, which does not say all that it is about."""
    actor, mine = first_seat(sight.about_seat), seat == ME
    match card:
        case Card.BRUTE:
            out.dollars[seat] += sight.about_amount if mine else 2
        case Card.DYNAMITE:
            nines = sight.dice[seat, Face.NINE.value]
            out.nuggets[seat] += max(min(nines, sight.mine - nines), 0)
        case Card.EVEN_SPLIT:
            robber = actor if mine else _dice_leader(sight, Face.TEN.value)
            pay(sight, robber, seat, sight.about_amount // 2 if mine else 4, out)
        case Card.UNLIMITED_CREDITS:
            out.cards[seat] += _shopping(sight, seat)
        case Card.NERVOUS_JOE:
            pay(sight, first_seat(sight.about_victim), seat, JOE_DOLLARS, out)
        case Card.GIRLS:
            _steal(sight, seat, out)
        case Card.MARSHALL:
            claimant = actor if mine else _dice_leader(sight, Face.KING.value)
            move(out.badge, claimant, first_seat(sight.sheriff), 1.0)
        case Card.CORRUPTION | Card.PERSUASION:
            out.cards[seat] += DEED_POINTS
        case Card.BRIBE:
            out.cards[seat] += min(2, sight.deck_sizes[0]) * DEED_POINTS - sight.deed_row[0]
        case Card.LASSO:
            out.cows[seat] += sight.dice[seat, Face.ACE.value]
        case Card.CATTLE_HERDER if mine:
            out.cows[seat] += min(sight.about_amount, sight.herd[seat])
        case _:
            out.cards[seat] += STORE_POINTS


@compiled
def drink(sight: Sight, elixir: int, out: Ledger) -> None:
    match elixir:
        case Card.WEALTH:
            for payer in range(1, MAX_PLAYERS):
                pay(sight, payer, ME, WEALTH_DOLLARS, out)
        case Card.CHARM:
            for payer in range(1, MAX_PLAYERS):
                move(out.nuggets, payer, ME, float(min(sight.nuggets[payer], 1)))
        case Card.POWER:
            win(sight, Location.SHERIFF, ME, out)
        case Card.FRIENDSHIP | Card.DOMINATION:
            counts, most = sight.store_count, 0
            if elixir == Card.DOMINATION:
                counts = sight.deed_count
            for giver in range(1, MAX_PLAYERS):
                most = max(most, counts[giver])
            out.cards[ME] += GIFT_POINTS * (most > 0)
        case Card.PROTECTION:
            pass
        case _:
            out.cards[ME] += GIFT_POINTS
