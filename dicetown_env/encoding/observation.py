"""Writes what a seat knows into a `Sight`, and from there into an observation."""

from dicetown_env.compiler import Array, compiled
from dicetown_env.core.actions import ACTIONS, WAIT
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import (
    DECKS,
    DEED_CARDS,
    DRAWN_CARDS,
    ELIXIRS,
    FIRST_ELIXIR,
    FIRST_SUIT,
    NO_CARD,
    SUITS,
    WORTH,
    Card,
)
from dicetown_env.core.dice import DICE, FACES, how_many
from dicetown_env.core.scoring import points_on_show, worth
from dicetown_env.core.seats import among, clockwise
from dicetown_env.core.state import NO_TURN, NOWHERE, Bid, Bribery, Player, Table
from dicetown_env.core.worlds import sees_bid_cards, sees_bid_size
from dicetown_env.encoding.layout import scale, unscale
from dicetown_env.encoding.sight import DOLLAR_STEPS, OBSERVATION, STORE_KINDS, Sight

OBSERVATION_SIZE = OBSERVATION.size
_UNITS, _HIGHS, _ROOTS = OBSERVATION.units, OBSERVATION.highs, int(OBSERVATION.roots.sum())


@compiled
def _see_options(game: Table, sight: Sight) -> None:
    rules = game.rules
    sight.classic, sight.cowboys_rule = rules.classic, rules.cowboys
    sight.second_actions, sight.straights = rules.second_actions, rules.straights
    sight.sealed_bribery = rules.bribery == Bribery.SEALED
    sight.open_bribery = rules.bribery == Bribery.OPEN
    sight.starting_nuggets, sight.starting_dollars = rules.nuggets, rules.dollars
    for deed in range(DEED_CARDS):
        sight.starting_deeds[deed] = rules.copies[deed]


@compiled
def _see_town(game: Table, sight: Sight) -> None:
    sight.round, sight.mine, sight.bank = game.round, game.mine, game.bank
    sight.stagecoach, sight.prairie, sight.rodeos_left = game.stagecoach, game.prairie, game.rodeos
    sight.badge_held, sight.credit_used = game.badge_held, game.credit_used
    if game.location != NOWHERE:
        sight.location[game.location] = 1
    for place in range(game.deed_row_size):
        sight.deed_row[place] = WORTH[game.deed_row[place]]
    for elixir in range(ELIXIRS):
        sight.elixir_row[elixir] = game.face_up[FIRST_ELIXIR + elixir]
    for suit in range(SUITS):
        sight.cowboy_row[suit] = game.face_up[FIRST_SUIT + suit]
    for deck in range(DECKS):
        sight.deck_sizes[deck] = game.decks[deck].size
        sight.discard_sizes[deck] = game.decks[deck].discarded


@compiled
def _see_player(player: Player, place: int, sight: Sight) -> None:
    sight.seated[place] = 1
    sight.dollars[place], sight.nuggets[place] = player.dollars, player.nuggets
    sight.deed_count[place], sight.store_count[place] = player.deed_count, player.store_count
    sight.protected_count[place] = how_many(player.protected)
    sight.branded_count[place] = how_many(player.branded)
    sight.herd[place], sight.herd_guarded[place] = player.herd, player.herd_guarded
    sight.rodeos[place], sight.placed[place] = player.rodeos, player.placed
    sight.controlled[place] = player.controlled != 0
    for face in range(FACES):
        sight.dice[place, face] = player.dice[face]
    for suit in range(SUITS):
        sight.cowboys[place, suit] = player.cowboys[suit]
    for deed in range(DEED_CARDS):
        sight.deeds_gone[deed] += player.protected[deed] + player.branded[deed]
    for total, row in (
        (player.bribes_paid, sight.bribes_paid),
        (player.bribes_taken, sight.bribes_taken),
    ):
        row[place, 0], row[place, 1], row[place, 2] = total.dollars, total.nuggets, total.cards


@compiled
def _see_hand(hand: Array, place: int, sight: Sight) -> None:
    for deed in range(DEED_CARDS):
        sight.deeds[place, deed] = hand[deed]
    for card in range(STORE_KINDS):
        sight.cards[place, card] = hand[DEED_CARDS + card]
    sight.points[place] += worth(hand)


@compiled
def _see_cards_in_question(cards: Array, sight: Sight) -> None:
    for deed in range(DEED_CARDS):
        sight.about_deeds[deed] += cards[deed]
    for card in range(DEED_CARDS, min(len(cards), DRAWN_CARDS)):
        sight.about_cards[card - DEED_CARDS] += cards[card]


@compiled
def _see_bid(bid: Bid, place: int, with_cards: bool, sight: Sight) -> None:
    sight.bid_dollars[place], sight.bid_nuggets[place] = bid.dollars, bid.nuggets
    sight.bid_cards[place] = bid.card_count
    if with_cards and bid.card_count:
        sight.bid_card_points[place] = worth(bid.cards)
        _see_cards_in_question(bid.cards, sight)


@compiled
def _see_own_dice_and_money(game: Table, seat: int, sight: Sight) -> None:
    player = game.players[seat]
    for face in range(FACES):
        sight.cup[face] = player.cup[face]
        for fewer in range(DICE - 1):
            sight.dice_at_least[face, fewer] = player.dice[face] > fewer
        rivals = sight.dice
        sight.best_rival_dice[face] = max(
            rivals[1, face], rivals[2, face], rivals[3, face], rivals[4, face]
        )
    for fewer in range(DOLLAR_STEPS):
        sight.dollars_at_least[fewer] = player.dollars > fewer


@compiled
def see_question(game: Table, first_seat: int, sight: Sight) -> None:
    question = game.question
    sight.decision[question.decision] = 1
    sight.about_amount = question.amount
    for place in range(game.rules.players):
        sight.about_seat[place] = clockwise(game, first_seat, place) == question.seat
        sight.about_victim[place] = clockwise(game, first_seat, place) == question.other
    card = game.play.card if question.decision == Decision.WANTED else question.card
    if card == NO_CARD:
        _see_cards_in_question(game.drawn, sight)
    elif card < DRAWN_CARDS:
        sight.about_cards[card - DEED_CARDS] = 1
    sight.about_domination = card == Card.DOMINATION
    if question.decision == Decision.WANTED and game.play.turn != NO_TURN:
        sight.about_turn[0] = 1 + game.play.turn // FACES
        sight.about_turn[1] = 1 + game.play.turn % FACES


@compiled
def look(game: Table, seat: int, sight: Sight) -> None:
    """Fill in a `sight` that is all zeros."""
    memory = game.memory[seat]
    _see_options(game, sight)
    _see_town(game, sight)
    for place in range(game.rules.players):
        other = clockwise(game, seat, place)
        player = game.players[other]
        _see_player(player, place, sight)
        sight.sheriff[place] = other == game.sheriff
        sight.points[place] = points_on_show(game, other)
        if other == seat:
            _see_hand(player.hand, place, sight)
        else:
            _see_hand(memory.hands[other], place, sight)
        if among(game.candidates, other):
            sight.candidates[place] = 1
            if sees_bid_size(game, seat, other):
                _see_bid(player.bid, place, sees_bid_cards(game, seat, other), sight)
    for deed in range(DEED_CARDS):
        sight.deeds_gone[deed] += memory.discards[deed]
    for card in range(FIRST_SUIT - DEED_CARDS):
        sight.cards_gone[card] = memory.discards[DEED_CARDS + card]
    _see_own_dice_and_money(game, seat, sight)
    if game.players[seat].legal_count:
        see_question(game, seat, sight)
    else:
        sight.waiting = 1


@compiled
def write_observation(numbers: Array, out: Array) -> None:
    """`numbers` is a filled-in Sight, viewed as int16. It is left all zeros."""
    scale(numbers, _UNITS, _ROOTS, out)


@compiled
def read_observation(observation: Array, numbers: Array) -> bool:
    """Recover the Sight that an observation was written from. False if it is out of bounds."""
    return unscale(observation, _HIGHS, _ROOTS, numbers)


@compiled
def write_mask(player: Player, out: Array) -> None:
    for action in range(ACTIONS):
        out[action] = 0
    for index in range(player.legal_count):
        out[player.legal[index]] = 1
    out[WAIT] = player.legal_count == 0
