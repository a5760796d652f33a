"""Payments. Whoever owes more than they have pays what they have."""

from dicetown_env.compiler import compiled
from dicetown_env.core.news import Event, report
from dicetown_env.core.state import Table


@compiled
def pay(game: Table, payer: int, payee: int, owed: int) -> None:
    dollars = min(owed, game.players[payer].dollars)
    if dollars:
        game.players[payer].dollars -= dollars
        game.players[payee].dollars += dollars
        report(game, Event.PAY, payer, amount=dollars, other=payee)


@compiled
def collect_from_opponents(game: Table, payee: int, owed: int) -> None:
    for payer in range(game.rules.players):
        if payer != payee:
            pay(game, payer, payee, owed)
