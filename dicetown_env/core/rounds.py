"""The shape of a game: the deal, a round, the tour of the town and the end."""

import numpy as np

from dicetown_env.compiler import compiled
from dicetown_env.core.agenda import Decision, Step, ask_seat, then
from dicetown_env.core.cards import DECKS, Deck
from dicetown_env.core.decks import can_draw, refill_row, shuffle
from dicetown_env.core.dice import how_many
from dicetown_env.core.hands import clear, show
from dicetown_env.core.luck import SALOON_STREAM, chance, reseed_dice, seed_streams
from dicetown_env.core.news import Event, attach_cards, report
from dicetown_env.core.rolling import ask_keeps
from dicetown_env.core.scoring import leaders
from dicetown_env.core.seats import everyone, first_of, head_count
from dicetown_env.core.state import NOBODY, NOWHERE, PUBLIC, Location, Table
from dicetown_env.core.ties import contest
from dicetown_env.core.town.doc import open_surgery

# The step that each Location's controller takes.
_PRIZES = np.array(
    [
        Step.ENTER_MINE,
        Step.ROB_BANK,
        Step.ENTER_STORE,
        Step.ENTER_SALOON,
        Step.CLAIM_BADGE,
        Step.ENTER_TOWN_HALL,
        Step.ENTER_PRAIRIE,
    ]
)


@compiled
def deal(game: Table, seed: np.uint64, rows_given: int = 0) -> None:
    """Bring luck to a table that has been laid: the first Sheriff, the decks and the rows.

    `rows_given` has a bit for each Deck whose row a position supplies.
    """
    seed_streams(game, seed)
    game.sheriff = chance(game, SALOON_STREAM, game.rules.players)
    for deck in range(DECKS):
        shuffle(game, deck)
        if deck != Deck.STORE and not rows_given >> deck & 1:
            refill_row(game, deck)
    then(game, Step.START_ROUND)


@compiled
def start_round(game: Table) -> None:
    report(game, Event.ROUND, NOBODY, amount=game.round)
    reseed_dice(game)
    if how_many(game.players[0].cup):  # A position may start after a roll.
        ask_keeps(game)
    else:
        then(game, Step.NEXT_ROLL)


@compiled
def visit(game: Table, location: int) -> None:
    game.location = location
    if location == Location.DOC:
        open_surgery(game)
        then(game, Step.END_ROUND)
        return
    if location != Location.PRAIRIE or game.rules.cowboys:
        contest(game, everyone(game), _PRIZES[location])
    if location == Location.BANK:
        then(game, Step.UNLOAD_STAGECOACH)
    then(game, Step.VISIT, amount=location + 1)


@compiled
def end_round(game: Table) -> None:
    game.location = NOWHERE
    game.badge_held = game.credit_used = False
    for seat in range(game.rules.players):
        player = game.players[seat]
        player.controlled = player.herd_guarded = 0
        clear(player.dice)
    if game.mine and (game.deed_row_size or can_draw(game, Deck.DEED)):
        game.round += 1
        then(game, Step.START_ROUND)
    else:
        _end_game(game)


@compiled
def _end_game(game: Table) -> None:
    game.over = True
    for seat in range(game.rules.players):
        for observer in range(PUBLIC + 1):
            show(game, seat, game.players[seat].hand, observer)
        report(game, Event.SHOW_HAND, seat)
        attach_cards(game, game.players[seat].hand)
    game.candidates = leaders(game)
    if head_count(game.candidates) == 1:
        answer_winner(game, first_of(game.candidates, 0))
    else:
        ask_seat(game, Decision.WINNER, game.sheriff)


@compiled
def answer_winner(game: Table, winner: int) -> None:
    game.winner = winner
    game.candidates = 0
    report(game, Event.WIN, winner)
