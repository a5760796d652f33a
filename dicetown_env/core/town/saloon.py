"""The Saloon, for Queens: draw a card each from an opponent's hand, and steal one."""

from dicetown_env.compiler import compiled
from dicetown_env.core.agenda import Decision, Step, ask, ask_seat, then
from dicetown_env.core.cards import Card
from dicetown_env.core.dice import Face
from dicetown_env.core.hands import hand_over_one, hand_size, nth_card, show
from dicetown_env.core.luck import SALOON_STREAM, chance
from dicetown_env.core.news import Event, attach_cards, report
from dicetown_env.core.seats import only
from dicetown_env.core.state import Table
from dicetown_env.core.town.prairie import cowboys
from dicetown_env.core.windows import took_effect, window


@compiled
def _cards_exposed(game: Table, thief: int, victim: int) -> int:
    queens = game.players[thief].dice[Face.QUEEN]
    target = game.players[victim]
    return min(queens - cowboys(target, Card.HEARTS), hand_size(target))


@compiled
def saloon_victims(game: Table, thief: int) -> int:
    victims = 0
    for other in range(game.rules.players):
        if other != thief and _cards_exposed(game, thief, other) > 0:
            victims |= only(other)
    return victims


@compiled
def enter_saloon(game: Table, thief: int) -> None:
    if saloon_victims(game, thief):
        window(game, thief, Card.GIRLS)
        then(game, Step.FIND_VICTIM, thief)


@compiled
def find_victim(game: Table, thief: int) -> None:
    ask_seat(game, Decision.SALOON_VICTIM, thief)
    if took_effect(game):
        then(game, Step.ENTER_SALOON, thief)


@compiled
def answer_saloon_victim(game: Table, thief: int, victim: int) -> None:
    target = game.players[victim]
    for already_drawn in range(_cards_exposed(game, thief, victim)):
        pick = chance(game, SALOON_STREAM, hand_size(target) - already_drawn)
        game.drawn[nth_card(target.hand, game.drawn, pick)] += 1
    show(game, victim, game.drawn, thief)
    report(game, Event.RIFLE, thief, other=victim)
    attach_cards(game, game.drawn)
    ask(game, Decision.SALOON_CARD, only(thief), thief, other=victim)


@compiled
def answer_saloon_card(game: Table, thief: int, card: int) -> None:
    victim = game.question.other
    hand_over_one(game, victim, thief, card)
    report(game, Event.STEAL, thief, card, other=victim)
