"""The Town Hall, for the best poker hand: deeds."""

from dicetown_env.compiler import compiled
from dicetown_env.core.actions import ACTION_OF, Verb, allow
from dicetown_env.core.agenda import Decision, Step, ask_seat, then
from dicetown_env.core.cards import Card, Deck
from dicetown_env.core.decks import can_draw, draw, take_front_deed
from dicetown_env.core.dice import Face
from dicetown_env.core.hands import discard_the_rest, draw_to_choose, gain_openly, gain_secretly
from dicetown_env.core.news import Event, report
from dicetown_env.core.seats import opponents
from dicetown_env.core.state import Table
from dicetown_env.core.ties import contest
from dicetown_env.core.windows import took_effect, window


@compiled
def enter_town_hall(game: Table, seat: int) -> None:
    if game.rules.second_actions:
        ask_seat(game, Decision.TOWN_HALL_ACTION, seat)
    else:
        then(game, Step.CLAIM_FACEUP, seat)
    then(game, Step.REFILL_ROW, seat, Deck.DEED)


@compiled
def _possible(game: Table, verb: int) -> bool:
    return can_draw(game, Deck.DEED) if verb == Verb.DRAW_DEED else game.deed_row_size > 0


@compiled
def town_hall_options(game: Table, seat: int) -> None:
    for verb in (Verb.TAKE_FACEUP, Verb.DRAW_DEED):
        if _possible(game, verb):
            allow(game.players[seat], verb)


@compiled
def _first_step(verb: int) -> int:
    return Step.DRAW_DEED if verb == Verb.DRAW_DEED else Step.CLAIM_FACEUP


@compiled
def answer_town_hall(game: Table, seat: int, verb: int) -> None:
    report(game, Event.ACTION, seat, ACTION_OF[verb, 0])
    then(game, _first_step(verb), seat)
    if game.rules.players >= 3:
        other = Verb.TAKE_FACEUP if verb == Verb.DRAW_DEED else Verb.DRAW_DEED
        then(game, Step.SECOND_DEED, seat, other)


@compiled
def second_deed(game: Table, winner: int, verb: int) -> None:
    if _possible(game, verb):
        contest(game, opponents(game, winner), _first_step(verb))


@compiled
def claim_faceup(game: Table, seat: int) -> None:
    if game.rules.cowboys and can_draw(game, Deck.DEED):
        window(game, seat, Card.BRIBE)
    then(game, Step.TAKE_FACEUP, seat)


@compiled
def take_faceup(game: Table, seat: int) -> None:
    if took_effect(game):
        _take_from_deck(game, seat, 2)
    else:
        due = 1 if game.rules.cowboys else 1 + game.players[seat].dice[Face.ACE]
        for _ in range(min(due, game.deed_row_size)):
            deed = take_front_deed(game)
            gain_openly(game, seat, deed)
            report(game, Event.TAKE_FACEUP, seat, deed)
    _after_taking(game, seat)


@compiled
def draw_deed(game: Table, seat: int) -> None:
    _take_from_deck(game, seat, 1)
    _after_taking(game, seat)


@compiled
def _take_from_deck(game: Table, seat: int, deeds: int) -> None:
    for _ in range(min(deeds, game.decks[Deck.DEED].size)):
        gain_secretly(game, seat, draw(game, Deck.DEED))


@compiled
def _after_taking(game: Table, seat: int) -> None:
    if can_draw(game, Deck.DEED):
        window(game, seat, Card.CORRUPTION)
        then(game, Step.CORRUPT, seat)


@compiled
def corrupt(game: Table, seat: int) -> None:
    if took_effect(game):
        _take_from_deck(game, seat, 1)
    if game.players[seat].dice[Face.ACE] and can_draw(game, Deck.DEED):
        window(game, seat, Card.PERSUASION)
        then(game, Step.PERSUADE, seat)


@compiled
def persuade(game: Table, seat: int) -> None:
    if took_effect(game):
        draw_to_choose(game, seat, Deck.DEED, game.players[seat].dice[Face.ACE])
        ask_seat(game, Decision.PERSUASION_DEED, seat)


@compiled
def answer_persuasion(game: Table, seat: int, deed: int) -> None:
    discard_the_rest(game, seat, deed)
    gain_secretly(game, seat, deed)
