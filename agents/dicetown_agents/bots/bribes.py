"""Ties: what to bid for one, and whom to pick as Sheriff."""

from dicetown_agents.bots.outlook import ME, Outlook, income
from dicetown_agents.bots.prizes import doc_visit, payment, prize
from dicetown_agents.bots.styles import Style
from dicetown_env.compiler import compiled
from dicetown_env.core.actions import DOLLAR, NUGGET
from dicetown_env.core.cards import DEED_CARDS, HAND_CARDS, SCORING_CARDS, WORTH
from dicetown_env.core.dice import POKER_RANK, Face, set_number
from dicetown_env.core.state import Location
from dicetown_env.core.ties import FACE_OF
from dicetown_env.encoding.sight import Sight


@compiled
def _strength(sight: Sight, seat: int, location: int) -> int:
    if location == Location.TOWN_HALL:
        return int(POKER_RANK[sight.straights, set_number(sight.dice[seat])])
    return int(sight.dice[seat, FACE_OF[location]])


@compiled
def _bound_for_doc(sight: Sight, outlook: Outlook, seat: int) -> bool:
    """They have controlled nothing, and have the best dice for no location still to come."""
    if sight.controlled[seat]:
        return False
    for location in range(outlook.location + 1, Location.PRAIRIE + sight.cowboys_rule):
        best = 0
        for other in range(outlook.players):
            if other != seat:
                best = max(best, _strength(sight, other, location))
        if _strength(sight, seat, location) > best:
            return False
    return True


@compiled
def tie_worth(sight: Sight, style: Style, outlook: Outlook, seat: int) -> float:
    """The worth of the tie's going to a seat, which then misses any visit to the Doc."""
    location = min(max(outlook.location, 0), Location.PRAIRIE.value)
    face = Face.ACE.value if location == Location.TOWN_HALL else FACE_OF[location]
    worth = prize(sight, style, outlook, location, seat, sight.dice[seat, face])
    if _bound_for_doc(sight, outlook, seat):
        worth -= outlook.stake[seat] * style.doc * doc_visit(sight, style, outlook)
    return worth


@compiled
def verdict(sight: Sight, style: Style, outlook: Outlook, seat: int) -> float:
    """As Sheriff, the worth of choosing a seat and taking its bid."""
    safe = 1 - style.theft_risk * outlook.lasting
    goods = sight.bid_nuggets[seat] + safe * sight.bid_card_points[seat]
    if sight.bid_cards[seat] and not sight.bid_card_points[seat]:
        goods += _cheapest_trick_on_offer(sight, outlook) * sight.bid_cards[seat]
    bribe = goods * (1 - outlook.stake[seat])
    bribe += payment(sight, outlook, seat, ME, sight.bid_dollars[seat])
    return style.greed * bribe + style.partiality * tie_worth(sight, style, outlook, seat)


@compiled
def _cheapest_trick_on_offer(sight: Sight, outlook: Outlook) -> float:
    """The Sheriff's observation lists the cards of all bids together."""
    cheapest = 0.0
    for card in range(SCORING_CARDS, HAND_CARDS):
        if sight.about_cards[card - DEED_CARDS] and not 0 < cheapest < outlook.card[card]:
            cheapest = outlook.card[card]
    return cheapest


@compiled
def _bid_points(sight: Sight, seat: int) -> float:
    """A rival's cards are hidden, and taken for a point each."""
    cards = sight.bid_card_points[ME] if seat == ME else sight.bid_cards[seat]
    return sight.bid_dollars[seat] / 2 + sight.bid_nuggets[seat] + cards


@compiled
def bid_target(sight: Sight, style: Style, outlook: Outlook) -> float:
    """How many points to put in the bid."""
    sheriff = outlook.sheriff
    rivals = theirs = top = menace = field = 0.0
    bribers = False
    for seat in range(1, outlook.players):
        paid = sight.bribes_paid[seat]
        bribers |= paid[0] + paid[1] + paid[2] > 0
        field += outlook.menace[seat] if seat != sheriff else 0.0
        if sight.candidates[seat] and (seat == sheriff or not sight.candidates[sheriff]):
            rivals, theirs = rivals + 1, theirs + tie_worth(sight, style, outlook, seat)
            top, menace = max(top, _bid_points(sight, seat)), menace + outlook.menace[seat]
    worth = tie_worth(sight, style, outlook, ME) - theirs / max(rivals, 1.0)
    worth /= 1 - outlook.stake[sheriff]  # A bribe also enriches the Sheriff.
    limit = style.top_bid * worth
    if sight.candidates[sheriff]:
        return limit
    # A Sheriff would rather help whoever is behind, so a leader must pay more.
    lead = (outlook.menace[ME] - menace / max(rivals, 1.0)) / (outlook.menace[ME] + field)
    premium = worth * style.leaders_bid * lead if bribers else 0.0
    if sight.open_bribery:
        needed = top + 0.5 + max(premium, 0.0)
        return min(needed, limit) if top + 0.5 <= limit else 0.0
    usual = worth * (style.bid if bribers else style.opening_bid) + premium
    return min(max(usual, 0.5), limit)


@compiled
def offer_appeal(sight: Sight, outlook: Outlook, target: float, item: int) -> float:
    """Above 0 for what fits in the bid, and highest for what it misses least, point for point."""
    if item == DOLLAR:
        offered = float(sight.bid_dollars[ME])
        points = 0.5
        cost = income(sight, outlook, ME, -offered) - income(sight, outlook, ME, -offered - 1)
    elif item == NUGGET:
        points = cost = 1.0
    else:
        points, cost = float(WORTH[item]), 1.3 * WORTH[item]  # A small card also draws off thieves.
    room = target - _bid_points(sight, ME)
    # Half a point too much is better than an empty bid, or than being outbid.
    slack = 0.5 if room >= 0.5 and (sight.open_bribery or room == target) else 0.2
    return points / max(cost, 0.1) if 0 < points <= room + slack and room > 0 else -1.0
