"""The Bank, for 10s, and the stagecoach that fills it again."""

from dicetown_env.compiler import compiled
from dicetown_env.core.agenda import Step, then
from dicetown_env.core.cards import Card
from dicetown_env.core.money import collect_from_opponents, pay
from dicetown_env.core.news import Event, report
from dicetown_env.core.seats import opponents
from dicetown_env.core.state import NOBODY, Table
from dicetown_env.core.town.prairie import cowboys
from dicetown_env.core.windows import took_effect, window_among


@compiled
def rob_bank(game: Table, robber: int) -> None:
    loot = game.bank
    game.bank = 0
    game.players[robber].dollars += loot
    report(game, Event.ROB, robber, amount=loot)
    if loot >= 2:
        window_among(game, opponents(game, robber), Card.EVEN_SPLIT, robber, loot)
    then(game, Step.SPLIT_LOOT, robber, loot)


@compiled
def split_loot(game: Table, robber: int, loot: int) -> None:
    if took_effect(game):
        pay(game, robber, game.play.seat, loot // 2)
    collect_from_opponents(game, robber, cowboys(game.players[robber], Card.DIAMONDS))


@compiled
def unload_stagecoach(game: Table) -> None:
    if game.stagecoach:
        report(game, Event.STAGECOACH, NOBODY, amount=game.stagecoach)
    game.bank += game.stagecoach
    game.stagecoach = 0
