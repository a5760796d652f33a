"""What one seat knows now, as plain data. It is read from a table with all else erased."""

from typing import Any

from dicetown_env.compiler import Array
from dicetown_env.core.actions import ACTION_NAMES
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import CARD_NAMES, NO_CARD
from dicetown_env.core.dice import DICE_SETS, FACE_NAMES, FACES, dice_names
from dicetown_env.core.state import NO_TURN, NOBODY, NOWHERE, Bribes, Player, Table
from dicetown_env.events import DECISION_NAMES, DECK_NAMES, LOCATION_NAMES, seats_in
from dicetown_env.kernels import game as kernels
from dicetown_env.positions import COUNTERS, PILES, holdings, pile_of
from dicetown_env.rules import Rules
from dicetown_env.tables import card_names, copy_of, deed_values, fields_of


def view_of(table: Array, rules: Rules, seat: int | None) -> dict[str, Any]:
    if seat is not None:
        table = copy_of(table)
        kernels.conceal(table, seat)
    game = fields_of(table)
    decider = game.actor if seat is None else seat
    deciding = decider != NOBODY and game.players[decider].legal_count > 0
    return {
        "seat": seat,
        "rules": rules.to_dict(),
        **{key: int(getattr(game, key)) for key in COUNTERS},
        **{key: pile_of(game, key) for key in PILES if not key.endswith("_deck")},
        "deeds_removed": deed_values(game.discards),
        "deck_sizes": dict(zip(DECK_NAMES, (int(pile.size) for pile in game.decks), strict=True)),
        "discard_sizes": dict(
            zip(DECK_NAMES, (int(pile.discarded) for pile in game.decks), strict=True)
        ),
        "location": None if game.location == NOWHERE else LOCATION_NAMES[game.location],
        "candidates": seats_in(int(game.candidates)),
        "badge_held": bool(game.badge_held),
        "credit_used": bool(game.credit_used),
        "players": [_player(game.players[other]) for other in range(rules.players)],
        "decision": _decision(game, int(decider)) if deciding else None,
        "winner": _seat(game.winner),
    }


def _seat(seat: int) -> int | None:
    return None if seat == NOBODY else int(seat)


def _bribes(total: Bribes) -> dict[str, int]:
    return {"dollars": int(total.dollars), "nuggets": int(total.nuggets), "count": int(total.cards)}


def _player(player: Player) -> dict[str, Any]:
    bid = player.bid
    return holdings(player) | {
        "deed_count": int(player.deed_count),
        "store_count": int(player.store_count),
        "keep": dice_names(DICE_SETS[player.keep]),
        "placed": int(player.placed),
        "herd_guarded": bool(player.herd_guarded),
        "controlled": [
            name for bit, name in enumerate(LOCATION_NAMES) if player.controlled >> bit & 1
        ],
        "bid": {
            "dollars": int(bid.dollars),
            "nuggets": int(bid.nuggets),
            "count": int(bid.card_count),
            "cards": card_names(bid.cards),
        },
        "bribes_paid": _bribes(player.bribes_paid),
        "bribes_taken": _bribes(player.bribes_taken),
    }


def _decision(game: Table, seat: int) -> dict[str, Any]:
    question, player = game.question, game.players[seat]
    answering = question.decision == Decision.WANTED
    card = game.play.card if answering else question.card
    turning = answering and game.play.turn != NO_TURN
    return {
        "type": DECISION_NAMES[question.decision],
        "seat": seat,
        "legal": [ACTION_NAMES[action] for action in player.legal[: player.legal_count]],
        "about_seat": _seat(question.seat),
        "victim": _seat(question.other),
        "card": None if card == NO_CARD else CARD_NAMES[card],
        "amount": int(question.amount),
        "drawn": card_names(game.drawn),
        "turn": [FACE_NAMES[face] for face in divmod(game.play.turn, FACES)] if turning else None,
    }
