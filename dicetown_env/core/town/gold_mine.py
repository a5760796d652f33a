"""The Gold Mine, for 9s: a nugget each."""

from dicetown_env.compiler import compiled
from dicetown_env.core.agenda import Step, then
from dicetown_env.core.cards import Card
from dicetown_env.core.dice import Face
from dicetown_env.core.news import Event, report
from dicetown_env.core.state import Player, Table
from dicetown_env.core.town.prairie import cowboys
from dicetown_env.core.windows import took_effect, window


@compiled
def _nuggets_due(miner: Player, per_nine: int) -> int:
    return per_nine * miner.dice[Face.NINE] + cowboys(miner, Card.SPADES)


@compiled
def enter_mine(game: Table, seat: int) -> None:
    if game.mine > _nuggets_due(game.players[seat], 1):
        window(game, seat, Card.DYNAMITE)
    then(game, Step.DIG, seat)


@compiled
def dig(game: Table, seat: int) -> None:
    miner = game.players[seat]
    nuggets = min(_nuggets_due(miner, 2 if took_effect(game) else 1), game.mine)
    game.mine -= nuggets
    miner.nuggets += nuggets
    report(game, Event.DIG, seat, amount=nuggets)
