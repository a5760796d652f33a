"""Phase I: roll, keep and pay, until someone has five dice set aside."""

import numpy as np

from dicetown_env.compiler import compiled, copy_counts
from dicetown_env.core.actions import FIRST_KEEP, Verb, allow
from dicetown_env.core.agenda import Decision, Step, ask, then
from dicetown_env.core.cards import Card
from dicetown_env.core.dice import (
    DICE,
    FACES,
    KEEP_PRICE,
    NO_DICE,
    SET_COUNTS,
    SET_SIZE,
    SUBSETS,
    SUBSETS_UP_TO,
    how_many,
    set_number,
)
from dicetown_env.core.hands import prove_held
from dicetown_env.core.luck import chance
from dicetown_env.core.news import Event, report
from dicetown_env.core.seats import among, everyone, in_order, only
from dicetown_env.core.state import MAX_LEGAL, Location, Player, Table
from dicetown_env.core.windows import Outcome, outcome, play_card

_KEEPS = FIRST_KEEP + np.pad(SUBSETS, ((0, 0), (0, 1)))


@compiled
def still_rolling(game: Table) -> int:
    seats = 0
    for seat in range(game.rules.players):
        if how_many(game.players[seat].dice) < DICE:
            seats |= only(seat)
    return seats


@compiled
def _ask_cheaters(game: Table, decision: int, seats: int) -> None:
    for place in range(game.rules.players):
        seat = in_order(game, place)
        if among(seats, seat):
            ask(game, decision, only(seat), seat, Card.CHEATER)


@compiled
def next_roll(game: Table) -> None:
    rolling = still_rolling(game)
    if game.rules.classic:
        _ask_cheaters(game, Decision.PLACE, rolling)
    then(game, Step.ROLL if rolling == everyone(game) else Step.LAST_ROLL)


@compiled
def fill_cup(game: Table, seat: int) -> None:
    player = game.players[seat]
    # All five dice come from one draw, so rolling fewer does not shift the next roll.
    throw = chance(game, seat, FACES**DICE)
    to_roll = DICE - how_many(player.dice) - how_many(player.cup)
    for die in range(DICE):
        player.cup[throw % FACES] += die < to_roll
        throw //= FACES


@compiled
def roll(game: Table) -> None:
    for place in range(game.rules.players):
        seat = in_order(game, place)
        fill_cup(game, seat)
        report(game, Event.ROLL, seat, set_number(game.players[seat].cup))
    ask_keeps(game)


@compiled
def ask_keeps(game: Table) -> None:
    ask(game, Decision.KEEP, everyone(game))
    then(game, Step.REVEAL)


@compiled
def keep_options(game: Table, seat: int) -> None:
    player = game.players[seat]
    cup = set_number(player.cup)
    most_dice = DICE if player.hand[Card.BRUTE] else min(player.dollars + 1, DICE)
    # A cup's keeps are listed by size, so the legal ones are a stretch of the list.
    first = 0 if player.dollars >= KEEP_PRICE[NO_DICE] else 1
    copy_counts(_KEEPS[cup, first:], player.legal, MAX_LEGAL)
    player.legal_count = SUBSETS_UP_TO[cup, most_dice] - first


@compiled
def _set_aside(player: Player, dice: int) -> None:
    for face in range(FACES):
        player.dice[face] += SET_COUNTS[dice, face]
        player.cup[face] = 0
    player.placed = 0


@compiled
def reveal(game: Table) -> None:
    for place in range(game.rules.players):
        seat = in_order(game, place)
        player = game.players[seat]
        price = KEEP_PRICE[player.keep]
        _set_aside(player, player.keep)
        report(game, Event.KEEP, seat, player.keep, price)
        if price > player.dollars:
            prove_held(game, seat, Card.BRUTE)
        if SET_SIZE[player.keep] >= 2:
            ask(game, Decision.BRUTE, only(seat), seat, Card.BRUTE, price)
        then(game, Step.PAY_FOR_KEEP, seat, player.keep)
        player.keep = NO_DICE
    then(game, Step.NEXT_ROLL)


@compiled
def brute_options(game: Table, seat: int) -> None:
    player = game.players[seat]
    if player.dollars >= game.question.amount:
        allow(player, Verb.PASS)
    allow(player, Verb.PLAY, Card.BRUTE)


@compiled
def pay_for_keep(game: Table, seat: int, keep: int) -> None:
    player = game.players[seat]
    brute = outcome(game)
    if brute == Outcome.CANCELLED:
        ask(game, Decision.BRUTE, only(seat), seat, Card.BRUTE, KEEP_PRICE[keep])
        then(game, Step.PAY_FOR_KEEP, seat, keep)
        return
    dollars = 0 if brute == Outcome.IN_EFFECT else min(KEEP_PRICE[keep], player.dollars)
    if dollars:
        player.dollars -= dollars
        game.stagecoach += dollars
        report(game, Event.PAY, seat, amount=dollars)
    if keep != NO_DICE and not game.rules.classic:
        ask(game, Decision.TURN, only(seat), seat, Card.CHEATER)


@compiled
def last_roll(game: Table) -> None:
    rolling = still_rolling(game)
    for place in range(game.rules.players):
        seat = in_order(game, place)
        if among(rolling, seat):
            fill_cup(game, seat)
            cup = set_number(game.players[seat].cup)
            _set_aside(game.players[seat], cup)
            report(game, Event.LAST_ROLL, seat, cup)
    if not game.rules.classic:
        _ask_cheaters(game, Decision.TURN, rolling)
    then(game, Step.VISIT, amount=Location.GOLD_MINE)


# The classic Cheater places a die under the cup before a roll.


@compiled
def place_options(game: Table, seat: int) -> None:
    player = game.players[seat]
    if how_many(player.dice) + player.placed < DICE:
        allow(player, Verb.PASS)
        for face in range(FACES):
            allow(player, Verb.PLACE, face)


@compiled
def answer_place(game: Table, seat: int, face: int) -> None:
    game.players[seat].placing = face
    play_card(game, seat, Card.CHEATER)
    report(game, Event.PLACE, seat, face)
    then(game, Step.PUT_DIE, seat)


@compiled
def put_die(game: Table, seat: int) -> None:
    player = game.players[seat]
    if outcome(game) == Outcome.IN_EFFECT:
        player.cup[player.placing] += 1
        player.placed += 1
    ask(game, Decision.PLACE, only(seat), seat, Card.CHEATER)


# The revised Cheater turns a die that is already set aside.


@compiled
def turn_options(game: Table, seat: int) -> None:
    player = game.players[seat]
    allow(player, Verb.PASS)
    for old in range(FACES):
        for new in range(FACES):
            if player.dice[old] and new != old:
                allow(player, Verb.TURN, old * FACES + new)


@compiled
def answer_turn(game: Table, seat: int, turn: int) -> None:
    play_card(game, seat, Card.CHEATER, turn)
    report(game, Event.TURN, seat, turn // FACES, turn % FACES)
    then(game, Step.TURN_DIE, seat, turn)


@compiled
def turn_die(game: Table, seat: int, turn: int) -> None:
    if outcome(game) == Outcome.IN_EFFECT:
        game.players[seat].dice[turn // FACES] -= 1
        game.players[seat].dice[turn % FACES] += 1
    ask(game, Decision.TURN, only(seat), seat, Card.CHEATER)
