"""Who controls a location: the best dice, or the Sheriff's pick among the tied, bribes and all."""

import numpy as np

from dicetown_env.compiler import compiled
from dicetown_env.core.actions import DOLLAR, NUGGET, Verb, allow, allow_cards
from dicetown_env.core.agenda import Decision, Step, ask, ask_seat, then
from dicetown_env.core.cards import NO_CARD
from dicetown_env.core.dice import POKER_RANK, Face, set_number
from dicetown_env.core.hands import clear, hand_over, show
from dicetown_env.core.news import Event, attach_cards, report
from dicetown_env.core.seats import among, clockwise, first_of, head_count, only
from dicetown_env.core.state import MAX_BRIBE_TOTAL, NOBODY, Bid, Bribery, Bribes, Location, Table

# Indexed by Location. The Town Hall goes by the whole hand instead.
FACE_OF = np.array([Face.NINE, Face.TEN, Face.JACK, Face.QUEEN, Face.KING, -1, Face.ACE])


@compiled
def _strength(game: Table, seat: int, location: int) -> int:
    dice = game.players[seat].dice
    if location == Location.TOWN_HALL:
        return int(POKER_RANK[game.rules.straights, set_number(dice)])
    return int(dice[FACE_OF[location]])


@compiled
def strongest(game: Table, seats: int, location: int) -> int:
    """Those of `seats` with the best dice for a location, if anyone has any."""
    best, tied = 1, 0
    for seat in range(game.rules.players):
        strength = _strength(game, seat, location) if among(seats, seat) else 0
        tied = (0 if strength > best else tied) | (only(seat) if strength >= best else 0)
        best = max(best, strength)
    return tied


@compiled
def contest(game: Table, seats: int, prize: int) -> None:
    """Give the present location to the strongest of `seats`, who then takes the step `prize`."""
    tied = strongest(game, seats, game.location)
    game.prize = prize
    if head_count(tied) == 1:
        _control(game, first_of(tied, 0))
    elif tied:
        game.candidates = tied
        report(game, Event.TIE, NOBODY, game.location, tied)
        if game.rules.bribery != Bribery.OFF:
            _open_bidding(game)
        ask_seat(game, Decision.TIE, game.sheriff)


@compiled
def _control(game: Table, seat: int) -> None:
    game.players[seat].controlled |= 1 << game.location
    report(game, Event.CONTROL, seat, game.location)
    then(game, game.prize, seat)


@compiled
def bidders(game: Table) -> int:
    return game.candidates & ~only(game.sheriff)


@compiled
def _open_bidding(game: Table) -> None:
    if game.rules.bribery == Bribery.SEALED:
        ask(game, Decision.BID, bidders(game))
    else:
        _next_open_turn(game, game.sheriff, head_count(bidders(game)))
    then(game, Step.SHOW_BIDS)


@compiled
def _next_open_turn(game: Table, last: int, turns_left: int) -> None:
    """The question's amount is how many turns follow this one if it adds nothing."""
    if turns_left:
        bidder = first_of(bidders(game), clockwise(game, last, 1))
        ask(game, Decision.BID, only(bidder), NOBODY, NO_CARD, turns_left - 1)


@compiled
def bid_options(game: Table, seat: int) -> None:
    player = game.players[seat]
    allow(player, Verb.PASS)
    if player.bid.dollars < player.dollars:
        allow(player, Verb.OFFER, DOLLAR)
    if player.bid.nuggets < player.nuggets:
        allow(player, Verb.OFFER, NUGGET)
    allow_cards(player, Verb.OFFER, player.hand, player.bid.cards)


@compiled
def answer_bid(game: Table, seat: int, verb: int, item: int) -> None:
    bid = game.players[seat].bid
    is_open = game.rules.bribery == Bribery.OPEN
    if verb == Verb.PASS:
        if is_open:
            _report_bid(game, Event.BID, seat, NOBODY)
            _next_open_turn(game, seat, game.question.amount)
        return
    if item == DOLLAR:
        bid.dollars += 1
    elif item == NUGGET:
        bid.nuggets += 1
    else:
        bid.cards[item] += 1
        bid.card_count += 1
    if is_open:
        game.question.amount = head_count(bidders(game)) - 1


@compiled
def _report_bid(game: Table, event: int, seat: int, shown_to: int) -> None:
    bid = game.players[seat].bid
    report(game, event, seat, bid.nuggets, bid.dollars, shown_to)
    attach_cards(game, bid.cards)


@compiled
def show_bids(game: Table) -> None:
    for seat in range(game.rules.players):
        if among(bidders(game), seat):
            show(game, seat, game.players[seat].bid.cards, game.sheriff)
            _report_bid(game, Event.SHOW_BID, seat, game.sheriff)


@compiled
def _add_up(total: Bribes, bid: Bid) -> None:
    total.dollars = min(total.dollars + bid.dollars, MAX_BRIBE_TOTAL)
    total.nuggets = min(total.nuggets + bid.nuggets, MAX_BRIBE_TOTAL)
    total.cards = min(total.cards + bid.card_count, MAX_BRIBE_TOTAL)


@compiled
def _pay_bid(game: Table, seat: int) -> None:
    briber, sheriff = game.players[seat], game.players[game.sheriff]
    bid = briber.bid
    briber.dollars -= bid.dollars
    sheriff.dollars += bid.dollars
    briber.nuggets -= bid.nuggets
    sheriff.nuggets += bid.nuggets
    if bid.card_count:
        hand_over(game, seat, game.sheriff, bid.cards)
    _add_up(briber.bribes_paid, bid)
    _add_up(sheriff.bribes_taken, bid)
    _report_bid(game, Event.BRIBE, seat, game.sheriff)


@compiled
def withdraw(bid: Bid) -> None:
    bid.dollars = bid.nuggets = bid.card_count = 0
    clear(bid.cards)


@compiled
def answer_tie(game: Table, chosen: int) -> None:
    bid = game.players[chosen].bid
    if bid.dollars or bid.nuggets or bid.card_count:
        _pay_bid(game, chosen)
    for seat in range(game.rules.players):
        withdraw(game.players[seat].bid)
    game.candidates = 0
    _control(game, chosen)
