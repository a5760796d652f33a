"""The General Store, for Jacks: draw a card each, and take one."""

from dicetown_env.compiler import compiled
from dicetown_env.core.agenda import Decision, Step, ask_seat, then
from dicetown_env.core.cards import Card, Deck
from dicetown_env.core.decks import discard
from dicetown_env.core.dice import Face
from dicetown_env.core.hands import discard_the_rest, draw_to_choose, gain_secretly
from dicetown_env.core.money import pay
from dicetown_env.core.news import Event, report
from dicetown_env.core.seats import only
from dicetown_env.core.state import PUBLIC, Table
from dicetown_env.core.windows import Outcome, announce, outcome, took_effect, window

JOE_DOLLARS = 4


@compiled
def enter_store(game: Table, seat: int, visits_made: int) -> None:
    """The count of visits goes back by one when Unlimited Credits grants another."""
    if visits_made < (2 if game.round == 1 else 1):
        if not game.credit_used:
            window(game, seat, Card.UNLIMITED_CREDITS)
        then(game, Step.SHOP, seat, visits_made)


@compiled
def shop(game: Table, seat: int, visits_made: int) -> None:
    credit = outcome(game)
    if credit != Outcome.NOT_PLAYED:
        game.credit_used = True
    draw_to_choose(game, seat, Deck.STORE, game.players[seat].dice[Face.JACK])
    ask_seat(game, Decision.STORE_CARD, seat)
    then(game, Step.ENTER_STORE, seat, visits_made + (0 if credit == Outcome.IN_EFFECT else 1))


@compiled
def answer_store_card(game: Table, seat: int, card: int) -> None:
    discard_the_rest(game, seat, card)
    receive_store_card(game, seat, card)


@compiled
def receive_store_card(game: Table, seat: int, card: int) -> None:
    if card == Card.NERVOUS_JOE:
        discard(game, card, PUBLIC)
        report(game, Event.PLAY, seat, card)
        ask_seat(game, Decision.JOE_VICTIM, seat)
    else:
        gain_secretly(game, seat, card)


@compiled
def joe_victims(game: Table, seat: int) -> int:
    victims = 0
    for other in range(game.rules.players):
        if other != seat and game.players[other].dollars:
            victims |= only(other)
    return victims


@compiled
def answer_joe_victim(game: Table, seat: int, victim: int) -> None:
    announce(game, seat, Card.NERVOUS_JOE, victim)
    then(game, Step.JOE_COLLECTS, seat, other=victim)


@compiled
def joe_collects(game: Table, seat: int, victim: int) -> None:
    if took_effect(game):
        pay(game, victim, seat, JOE_DOLLARS)
