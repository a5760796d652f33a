"""Playing cards. This is the only place that knows about Wanted.

A rule opens a window, schedules its next step, and there asks what came of the window.
"""

from enum import IntEnum

from dicetown_env.compiler import compiled
from dicetown_env.core.actions import Verb, allow
from dicetown_env.core.agenda import Decision, ask
from dicetown_env.core.cards import Card
from dicetown_env.core.decks import discard
from dicetown_env.core.hands import lose_openly
from dicetown_env.core.news import Event, report
from dicetown_env.core.seats import only, opponents
from dicetown_env.core.state import NO_TURN, NOBODY, PUBLIC, Table


class Outcome(IntEnum):
    NOT_PLAYED = 0
    CANCELLED = 1
    IN_EFFECT = 2


@compiled
def window(game: Table, seat: int, card: int, amount: int = 0) -> None:
    """Let `seat` play `card`, if they hold it."""
    ask(game, Decision.WINDOW, only(seat), seat, card, amount)


@compiled
def window_among(game: Table, seats: int, card: int, actor: int, amount: int = 0) -> None:
    """Let whoever of `seats` holds the only `card` play it, during the action of `actor`."""
    ask(game, Decision.WINDOW, seats, actor, card, amount)


@compiled
def outcome(game: Table) -> int:
    """What came of the last window. Reading it resets it, for windows that are never opened."""
    result = game.play.outcome
    game.play.outcome = Outcome.NOT_PLAYED
    return result


@compiled
def took_effect(game: Table) -> bool:
    return outcome(game) == Outcome.IN_EFFECT


@compiled
def announce(game: Table, seat: int, card: int, victim: int = NOBODY, turn: int = NO_TURN) -> None:
    """Put a card that has been shown into effect, unless Wanted answers."""
    play = game.play
    play.outcome, play.seat, play.card, play.turn = Outcome.IN_EFFECT, seat, card, turn
    ask(game, Decision.WANTED, opponents(game, seat), seat, Card.WANTED, other=victim)


@compiled
def _lay_down(game: Table, seat: int, card: int) -> None:
    lose_openly(game, seat, card)
    discard(game, card, PUBLIC)
    report(game, Event.PLAY, seat, card)


@compiled
def play_card(game: Table, seat: int, card: int, turn: int = NO_TURN) -> None:
    _lay_down(game, seat, card)
    announce(game, seat, card, NOBODY, turn)


@compiled
def window_options(game: Table, seat: int) -> None:
    allow(game.players[seat], Verb.PASS)
    allow(game.players[seat], Verb.PLAY, game.question.card)


@compiled
def answer_window(game: Table, seat: int, verb: int) -> None:
    card = game.question.card
    if verb == Verb.PASS:
        report(game, Event.PASS, seat, card)
    elif card == Card.WANTED:
        _lay_down(game, seat, card)
        game.play.outcome = Outcome.CANCELLED
    else:
        play_card(game, seat, card)
