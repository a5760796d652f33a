"""Every way that a card enters or leaves a hand, and so all that anyone learns about hands."""

from dicetown_env.compiler import Array, compiled, inlined
from dicetown_env.core.actions import Verb, allow
from dicetown_env.core.cards import DEED_CARDS, DRAWN_CARDS, HAND_CARDS, NO_CARD
from dicetown_env.core.decks import discard, draw
from dicetown_env.core.dice import how_many
from dicetown_env.core.news import Event, attach_cards, report
from dicetown_env.core.state import PUBLIC, Player, Table


@compiled
def hand_size(player: Player) -> int:
    return player.deed_count + player.store_count


@compiled
def nth_card(cards: Array, without: Array, n: int) -> int:
    """Count through `cards`, less those in `without`, from 0."""
    card = -1
    while n >= 0:
        card += 1
        n -= int(cards[card] - without[card])
    return card


@compiled
def add_to_hand(player: Player, card: int, copies: int) -> None:
    """Change a hand in secret: others see only its sizes change."""
    player.hand[card] += copies
    if card < DEED_CARDS:
        player.deed_count += copies
    else:
        player.store_count += copies


@compiled
def gain_openly(game: Table, seat: int, card: int) -> None:
    add_to_hand(game.players[seat], card, 1)
    for observer in range(PUBLIC + 1):
        game.memory[observer].hands[seat, card] += 1


@compiled
def lose_openly(game: Table, seat: int, card: int) -> None:
    add_to_hand(game.players[seat], card, -1)
    for observer in range(PUBLIC + 1):
        known = game.memory[observer].hands
        known[seat, card] = max(known[seat, card] - 1, 0)


@compiled
def show(game: Table, holder: int, cards: Array, observer: int) -> None:
    """Let an observer see some cards that stay in the holder's hand."""
    known = game.memory[observer].hands
    for card in range(HAND_CARDS):
        known[holder, card] = max(known[holder, card], cards[card])


@compiled
def prove_held(game: Table, holder: int, card: int) -> None:
    for observer in range(PUBLIC + 1):
        known = game.memory[observer].hands
        known[holder, card] = max(known[holder, card], 1)


@inlined
def _watch_unseen(
    known: Array, giver: int, taker: int, kinds: range, moved: int, held: int
) -> None:
    """`moved` of the giver's `held` cards of these kinds went to the taker, face down."""
    if moved:
        for card in kinds:
            known[taker, card] += max(moved - (held - known[giver, card]), 0)
            known[giver, card] = max(known[giver, card] - moved, 0)


@compiled
def hand_over(game: Table, giver: int, taker: int, cards: Array) -> None:
    """Move cards that only the two players see. Others count the deeds and the store cards."""
    source = game.players[giver]
    deeds, store_cards = how_many(cards[:DEED_CARDS]), how_many(cards[DEED_CARDS:])
    for observer in range(PUBLIC + 1):
        if observer != giver and observer != taker:
            known = game.memory[observer].hands
            _watch_unseen(known, giver, taker, range(DEED_CARDS), deeds, source.deed_count)
            store = range(DEED_CARDS, HAND_CARDS)
            _watch_unseen(known, giver, taker, store, store_cards, source.store_count)
    for card in range(HAND_CARDS):
        if cards[card]:
            for observer in (giver, taker):
                known = game.memory[observer].hands
                known[giver, card] = max(known[giver, card] - cards[card], 0)
                known[taker, card] += cards[card]
            add_to_hand(source, card, -cards[card])
            add_to_hand(game.players[taker], card, cards[card])


@compiled
def hand_over_one(game: Table, giver: int, taker: int, card: int) -> None:
    clear(game.drawn)
    game.drawn[card] = 1
    hand_over(game, giver, taker, game.drawn)
    game.drawn[card] = 0


@inlined
def clear(counts: Array) -> None:
    for index in range(len(counts)):
        counts[index] = 0


@compiled
def draw_to_choose(game: Table, seat: int, deck: int, wanted: int) -> None:
    """Draw cards that only `seat` sees, for them to take one."""
    for _ in range(wanted):
        card = draw(game, deck)
        if card != NO_CARD:
            game.drawn[card] += 1
    report(game, Event.DRAW, seat, deck)
    attach_cards(game, game.drawn)


@compiled
def allow_taking_drawn(game: Table, seat: int) -> None:
    for card in range(DRAWN_CARDS):
        if game.drawn[card]:
            allow(game.players[seat], Verb.TAKE, card)


@compiled
def discard_the_rest(game: Table, seat: int, taken: int) -> None:
    game.drawn[taken] -= 1
    for card in range(DRAWN_CARDS):
        for _ in range(game.drawn[card]):
            discard(game, card, seat)
    clear(game.drawn)


@compiled
def gain_secretly(game: Table, seat: int, card: int) -> None:
    add_to_hand(game.players[seat], card, 1)
    report(game, Event.TAKE, seat, card)
