"""Writes what a seat knows into a `Sight`, and from there into an observation."""

import numpy as np

from dicetown_env.compiler import Array, compiled, copy_counts, inlined, scaler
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
    Card,
    Deck,
)
from dicetown_env.core.dice import DICE, FACES, how_many
from dicetown_env.core.scoring import points_on_show, worth
from dicetown_env.core.seats import among, clockwise
from dicetown_env.core.state import (
    DEED_ROW,
    MAX_LEGAL,
    MAX_PLAYERS,
    NO_TURN,
    NOWHERE,
    Bid,
    Bribery,
    Bribes,
    Player,
    Table,
)
from dicetown_env.core.worlds import sees_bid_cards, sees_bid_size
from dicetown_env.encoding.layout import unscale
from dicetown_env.encoding.sight import (
    DICE_STEPS,
    DISCARD_KINDS,
    DOLLAR_STEPS,
    END_STEPS,
    OBSERVATION,
    STORE_KINDS,
    Sight,
)

OBSERVATION_SIZE = OBSERVATION.size
_AT_LEAST = np.tri(END_STEPS + 1, k=-1, dtype=np.int16)  # Row n starts with n ones.
_scale = scaler(OBSERVATION.units, OBSERVATION.roots)
_STRIDE = 32
_FIRST_DIE = OBSERVATION.fields["dice"].start
_HIGHS, _ROOTS = OBSERVATION.highs, int(OBSERVATION.roots.sum())


@inlined
def _see_options(game: Table, sight: Sight) -> None:
    rules = game.rules
    sight.classic, sight.cowboys_rule = rules.classic, rules.cowboys
    sight.second_actions, sight.straights = rules.second_actions, rules.straights
    sight.sealed_bribery = rules.bribery == Bribery.SEALED
    sight.open_bribery = rules.bribery == Bribery.OPEN
    sight.starting_nuggets, sight.starting_dollars = rules.nuggets, rules.dollars
    copy_counts(rules.copies, sight.starting_deeds, DEED_CARDS)


@inlined
def _see_town(game: Table, sight: Sight) -> None:
    sight.round, sight.mine, sight.bank = game.round, game.mine, game.bank
    sight.stagecoach, sight.prairie, sight.rodeos_left = game.stagecoach, game.prairie, game.rodeos
    sight.badge_held, sight.credit_used = game.badge_held, game.credit_used
    if game.location != NOWHERE:
        sight.location[game.location] = 1
    for place in range(DEED_ROW):
        sight.deed_row[place] = (game.deed_row[place] + 1) * (place < game.deed_row_size)
    deeds_left = game.deed_row_size + game.decks[Deck.DEED].size
    copy_counts(_AT_LEAST[min(deeds_left, END_STEPS)], sight.deeds_at_least, END_STEPS)
    copy_counts(_AT_LEAST[min(game.mine, END_STEPS)], sight.mine_at_least, END_STEPS)
    copy_counts(game.face_up[FIRST_ELIXIR:], sight.elixir_row, ELIXIRS)
    copy_counts(game.face_up[FIRST_SUIT:], sight.cowboy_row, SUITS)
    for deck in range(DECKS):
        sight.deck_sizes[deck] = game.decks[deck].size
        sight.discard_sizes[deck] = game.decks[deck].discarded


@inlined
def _see_player(player: Player, place: int, sight: Sight) -> None:
    sight.seated[place] = 1
    sight.dollars[place], sight.nuggets[place] = player.dollars, player.nuggets
    sight.deed_count[place], sight.store_count[place] = player.deed_count, player.store_count
    sight.herd[place], sight.herd_guarded[place] = player.herd, player.herd_guarded
    sight.rodeos[place], sight.placed[place] = player.rodeos, player.placed
    sight.controlled[place] = player.controlled != 0
    copy_counts(player.dice, sight.dice[place], FACES)
    copy_counts(player.cowboys, sight.cowboys[place], SUITS)
    if player.laid_out:
        sight.protected_count[place] = how_many(player.protected)
        sight.branded_count[place] = how_many(player.branded)
        for deed in range(DEED_CARDS):
            sight.deeds_gone[deed] += player.protected[deed] + player.branded[deed]
    _see_bribes(player.bribes_paid, sight.bribes_paid[place])
    _see_bribes(player.bribes_taken, sight.bribes_taken[place])


@inlined
def _see_bribes(total: Bribes, out: Array) -> None:
    out[0], out[1], out[2] = total.dollars, total.nuggets, total.cards


@inlined
def _see_hand(hand: Array, place: int, sight: Sight) -> None:
    copy_counts(hand, sight.deeds[place], DEED_CARDS)
    copy_counts(hand[DEED_CARDS:], sight.cards[place], STORE_KINDS)
    sight.points[place] += worth(hand)


@inlined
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


@inlined
def _see_own_dice_and_money(game: Table, seat: int, sight: Sight) -> None:
    player = game.players[seat]
    copy_counts(player.cup, sight.cup, FACES)
    for face in range(FACES):
        copy_counts(_AT_LEAST[player.dice[face]], sight.dice_at_least[face], DICE_STEPS)
        rivals = sight.dice
        sight.best_rival_dice[face] = max(
            rivals[1, face], rivals[2, face], rivals[3, face], rivals[4, face]
        )
    copy_counts(_AT_LEAST[min(player.dollars, DOLLAR_STEPS)], sight.dollars_at_least, DOLLAR_STEPS)


@compiled
def see_question(game: Table, first_seat: int, sight: Sight) -> None:
    question = game.question
    sight.decision[question.decision] = 1
    sight.about_amount = question.amount
    if question.decision == Decision.KEEP:  # The commonest by far, and about nothing.
        return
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
    copy_counts(memory.discards, sight.deeds_gone, DEED_CARDS)
    copy_counts(memory.discards[DEED_CARDS:], sight.cards_gone, DISCARD_KINDS)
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
    _see_own_dice_and_money(game, seat, sight)
    if game.players[seat].legal_count:
        see_question(game, seat, sight)
    else:
        sight.waiting = 1


@inlined
def write_observation(numbers: Array, out: Array) -> None:
    """`numbers` is a filled-in Sight, viewed as int16. It is left all zeros."""
    _scale(numbers, out)


@compiled
def read_observation(observation: Array, numbers: Array) -> bool:
    """Recover the Sight that an observation was written from. False if it is out of bounds."""
    if not unscale(observation, _HIGHS, _ROOTS, numbers):
        return False
    most = 0  # Sets of dice index tables, so a made-up observation must not have more than five.
    for start in range(_FIRST_DIE, _FIRST_DIE + MAX_PLAYERS * FACES, FACES):
        most = max(most, how_many(numbers[start : start + FACES]))
    return most <= DICE


@inlined
def write_mask(player: Player, out: Array) -> None:
    for action in range(ACTIONS):
        out[action] = 0
    for index in range(player.legal_count):
        out[player.legal[index]] = 1
    out[WAIT] = player.legal_count == 0


@compiled
def read_mask(mask: Array, legal: Array) -> int:
    """Write the actions that a mask allows, and return how many; 0 if it cannot be a real mask."""
    count = 0
    for start in range(0, ACTIONS, _STRIDE):
        # Most stretches are empty, and one of constant length is tested in one instruction.
        stretch, found = mask[min(start, ACTIONS - _STRIDE) :], False
        for index in range(_STRIDE):
            found |= stretch[index] != 0
        for action in range(start, min(start + _STRIDE, ACTIONS) if found else 0):
            if count < MAX_LEGAL:
                legal[count] = action  # Overwritten next, unless it is legal.
            count += mask[action] != 0
    return count if count <= MAX_LEGAL else 0
