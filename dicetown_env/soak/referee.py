"""The soak's kernel: it checks each game of a batch, and picks its next action.

Nothing here calls the rules that it checks.
"""

from enum import IntEnum, auto

import numpy as np

from dicetown_env.compiler import Array, compiled, kernel
from dicetown_env.core.actions import ACTIONS, FIRST_KEEP, PASS, VERB_OF, WAIT, Verb
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import (
    ALL_CARDS,
    DECK_STARTS,
    DECKS,
    DEED_CARDS,
    DRAWN_CARDS,
    FIRST_SUIT,
    HAND_CARDS,
    SUITS,
)
from dicetown_env.core.dice import DICE, FACES
from dicetown_env.core.luck import below, derive
from dicetown_env.core.state import COWS, NOBODY, NOWHERE, PUBLIC, RODEOS, Table, table_in


class Fault(IntEnum):
    """What was found to be wrong."""

    NONE = 0
    MONEY = auto()
    NUGGETS = auto()
    COWS = auto()
    RODEOS = auto()
    CARDS = auto()
    HAND_SIZES = auto()
    DICE = auto()
    BIDS = auto()
    MEMORY = auto()
    LEGAL_ACTIONS = auto()
    OBSERVATION = auto()
    WINNER = auto()
    LENGTH = auto()


@compiled
def _supplies_fault(game: Table) -> Fault:
    dollars, nuggets = int(game.bank + game.stagecoach), int(game.mine)
    cows, rodeos = int(game.prairie), int(game.rodeos)
    least_dollars, least_nuggets, least_cows = min(game.bank, game.stagecoach), nuggets, cows
    for seat in range(game.rules.players):
        player = game.players[seat]
        dollars, least_dollars = dollars + player.dollars, min(least_dollars, player.dollars)
        nuggets, least_nuggets = nuggets + player.nuggets, min(least_nuggets, player.nuggets)
        cows, least_cows = cows + player.herd, min(least_cows, player.herd)
        for deed in range(DEED_CARDS):
            cows += (deed + 1) * player.branded[deed]
        rodeos += player.rodeos
    if least_dollars < 0 or dollars != 3 + game.rules.players * game.rules.dollars:
        return Fault.MONEY
    if least_nuggets < 0 or nuggets != game.rules.nuggets:
        return Fault.NUGGETS
    if least_cows < 0 or cows != COWS * game.rules.cowboys:
        return Fault.COWS
    return Fault.RODEOS if game.rodeos < 0 or rodeos != RODEOS * game.rules.cowboys else Fault.NONE


@compiled
def _cards_add_up(game: Table, missing: Array) -> bool:
    for card in range(ALL_CARDS):
        missing[card] = game.rules.copies[card] - game.discards[card] - game.face_up[card]
    if game.question.decision != Decision.SALOON_CARD:  # Those are still in the victim's hand.
        for card in range(DRAWN_CARDS):
            missing[card] -= game.drawn[card]
    for place in range(game.deed_row_size):
        missing[game.deed_row[place]] -= 1
    for seat in range(game.rules.players):
        player = game.players[seat]
        for card in range(HAND_CARDS):
            missing[card] -= player.hand[card]
        for deed in range(DEED_CARDS):
            missing[deed] -= player.protected[deed] + player.branded[deed]
        for suit in range(SUITS):
            missing[FIRST_SUIT + suit] -= player.cowboys[suit]
    sound = True
    for deck in range(DECKS):
        pile, discarded = game.decks[deck], 0
        for place in range(pile.size):
            missing[pile.cards[place]] -= 1
        for card in range(DECK_STARTS[deck], DECK_STARTS[deck + 1]):
            discarded += game.discards[card]
        sound &= discarded == pile.discarded
    for card in range(ALL_CARDS):
        sound &= (missing[card] == 0) & (game.face_up[card] >= 0)
    return sound


@compiled
def _player_fault(game: Table, seat: int) -> Fault:
    player = game.players[seat]
    deeds = store_cards = laid_out = offered = set_aside = in_cup = 0
    covered = (player.bid.dollars <= player.dollars) & (player.bid.nuggets <= player.nuggets)
    for card in range(HAND_CARDS):
        deeds += player.hand[card] if card < DEED_CARDS else 0
        store_cards += player.hand[card] if card >= DEED_CARDS else 0
        offered += player.bid.cards[card]
        covered &= player.bid.cards[card] <= player.hand[card]
    for face in range(FACES):
        set_aside, in_cup = set_aside + player.dice[face], in_cup + player.cup[face]
    for deed in range(DEED_CARDS):
        laid_out += player.protected[deed] + player.branded[deed]
    if (deeds, store_cards, laid_out) != (player.deed_count, player.store_count, player.laid_out):
        return Fault.HAND_SIZES
    if set_aside + in_cup > DICE or (game.location != NOWHERE and set_aside != DICE):
        return Fault.DICE
    return Fault.NONE if covered and offered == player.bid.card_count else Fault.BIDS


@compiled
def _memory_is_true(game: Table) -> bool:
    true = True
    for observer in range(PUBLIC + 1):
        memory = game.memory[observer]
        for seat in range(game.rules.players):
            hand = game.players[seat].hand
            for card in range(HAND_CARDS):
                true &= memory.hands[seat, card] <= hand[card]
        for card in range(ALL_CARDS):
            true &= memory.discards[card] <= game.discards[card]
    return true


@compiled
def table_fault(game: Table, scratch: Array) -> Fault:
    """For a game that began at the set-up. `scratch` has room for a count of each card."""
    fault = _supplies_fault(game)
    if fault == Fault.NONE and not _cards_add_up(game, scratch):
        fault = Fault.CARDS
    for seat in range(game.rules.players):
        if fault == Fault.NONE:
            fault = _player_fault(game, seat)
    return Fault.MEMORY if fault == Fault.NONE and not _memory_is_true(game) else fault


@compiled
def is_in_space(observation: Array) -> bool:
    inside = True
    for index in range(len(observation)):
        inside &= (observation[index] >= 0) & (observation[index] <= 1)
    return inside


@compiled
def offers_a_choice(mask: Array, legal: Array, count: int) -> bool:
    """Two or more actions, none of them `wait`, rising, and the same in the mask and the list."""
    marked = 0
    for action in range(ACTIONS):
        marked += int(mask[action])
    sound, last = 2 <= count <= len(legal) and marked == count, WAIT
    for index in range(min(count, len(legal))):
        sound = sound and last < legal[index] < ACTIONS and mask[legal[index]] == 1
        last = legal[index]
    return sound


@compiled
def has_one_winner(game: Table, scores: Array) -> bool:
    """The game ended when it should, and nobody has more points than the winner."""
    due = game.mine == 0 or game.deed_row_size + game.decks[0].size == 0
    sound = due and game.actor == NOBODY and 0 <= game.winner < game.rules.players
    for seat in range(game.rules.players):
        sound = sound and scores[seat] <= scores[game.winner]
    return sound


class Style(IntEnum):
    RANDOM = 0
    STALLER = 1  # Keeps as few dice as it may, and never passes.
    HOARDER = 2  # Passes whenever it may, so cards and money pile up.


STYLES = len(Style)
_STYLE_STREAM, _CHOICE_STREAM = 2**32, 2**32 + 1  # Far from any that a game uses.


@compiled
def pick(style: int, legal: Array, count: int, bits: np.uint64) -> int:
    if style == Style.HOARDER and legal[0] == PASS:
        return PASS
    if style == Style.HOARDER and VERB_OF[legal[0]] == Verb.KEEP:
        return int(legal[1] if legal[0] == FIRST_KEEP else legal[0])
    if style == Style.STALLER and VERB_OF[legal[0]] == Verb.KEEP:
        return int(legal[0])
    first = 1 if style == Style.STALLER and legal[0] == PASS else 0
    return int(legal[first + below(bits, count - first)])


@compiled
def _style(game: Table) -> int:
    """In half of the games everyone plays at random; in the rest each seat has a style."""
    key = derive(game.seed, _STYLE_STREAM)
    return below(derive(key, game.actor), STYLES) if below(key, 2) else Style.RANDOM


@kernel()
def referee(
    games: Array,
    observations: Array,
    masks: Array,
    legal: Array,
    legal_counts: Array,
    final_scores: Array,
    ended: Array,
    lengths: Array,
    actions: Array,
) -> tuple[int, int]:
    """Return the first slot at fault and its Fault. `ended` marks the games that just ended."""
    scratch = np.zeros(ALL_CARDS, np.int8)
    for slot in range(len(games)):
        game, actions[slot] = table_in(games, slot), WAIT
        if game.winner != NOBODY and not ended[slot]:
            continue
        fault = table_fault(game, scratch)
        if fault != Fault.NONE:
            return slot, fault.value
        if not is_in_space(observations[slot]):
            return slot, Fault.OBSERVATION.value
        if ended[slot]:
            if not has_one_winner(game, final_scores[slot]):
                return slot, Fault.WINNER.value
            continue
        if not offers_a_choice(masks[slot], legal[slot], legal_counts[slot]):
            return slot, Fault.LEGAL_ACTIONS.value
        lengths[slot] += 1
        bits = derive(derive(game.seed, _CHOICE_STREAM), lengths[slot])
        actions[slot] = pick(_style(game), legal[slot], legal_counts[slot], bits)
    return 0, Fault.NONE.value
