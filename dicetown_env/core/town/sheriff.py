"""The Sheriff's badge, for Kings or the elixir of power."""

from dicetown_env.compiler import compiled
from dicetown_env.core.agenda import Step, then
from dicetown_env.core.cards import Card
from dicetown_env.core.news import Event, report
from dicetown_env.core.seats import opponents
from dicetown_env.core.state import Table
from dicetown_env.core.windows import took_effect, window_among


@compiled
def claim_badge(game: Table, seat: int) -> None:
    if seat != game.sheriff and not game.badge_held:
        window_among(game, opponents(game, seat), Card.MARSHALL, seat)
        then(game, Step.PIN_BADGE, seat)


@compiled
def pin_badge(game: Table, seat: int) -> None:
    if took_effect(game):
        game.badge_held = True
    else:
        game.sheriff = seat
        report(game, Event.BADGE, seat)
