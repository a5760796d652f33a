"""What it is worth to a bot that a seat, its own or a rival's, gets a location or an elixir."""

import math

from dicetown_agents.bots.outlook import ME, Outlook, held, income
from dicetown_agents.bots.styles import Style
from dicetown_env.compiler import compiled
from dicetown_env.core.cards import DEED_CARDS, ELIXIRS, FIRST_ELIXIR, FIRST_SUIT, SUITS, Card
from dicetown_env.core.scoring import HERD_POINTS, RODEO_POINTS
from dicetown_env.core.state import DEED_ROW, NOBODY, Location
from dicetown_env.core.town.doc import WEALTH_DOLLARS
from dicetown_env.encoding.sight import Sight


@compiled
def cowboys(sight: Sight, seat: int, suit: int) -> int:
    return int(sight.cowboys[seat, suit - FIRST_SUIT])


@compiled
def payment(sight: Sight, outlook: Outlook, payer: int, payee: int, dollars: int) -> float:
    paid = float(min(dollars, sight.dollars[payer]))
    return income(sight, outlook, payer, -paid) + income(sight, outlook, payee, paid)


@compiled
def _levy(sight: Sight, outlook: Outlook, seat: int, dollars: int) -> float:
    total = worth = 0.0
    for other in range(outlook.players if dollars else 0):
        if other != seat:
            paid = float(min(dollars, sight.dollars[other]))
            worth += income(sight, outlook, other, -paid)
            total += paid
    return worth + income(sight, outlook, seat, total)


@compiled
def nuggets_dug(sight: Sight, seat: int, due: int) -> int:
    return min(due + cowboys(sight, seat, Card.SPADES), int(sight.mine))


@compiled
def theft_from(sight: Sight, outlook: Outlook, thief: int, victim: int, queens: int) -> float:
    loot = outlook.loot[victim, max(queens - cowboys(sight, victim, Card.HEARTS), 0)]
    return loot * (outlook.stake[thief] - outlook.stake[victim])


@compiled
def theft(sight: Sight, outlook: Outlook, thief: int, queens: int) -> float:
    """The bot picks its best victim. A rival leans to good hands and to leaders."""
    best = total = weights = 0.0
    for victim in range(outlook.players):
        if victim != thief:
            worth = theft_from(sight, outlook, thief, victim, queens)
            weight = outlook.loot[victim, queens] * (1 + outlook.menace[victim])
            weight *= weight * weight
            best, total, weights = max(best, worth), total + weight * worth, weights + weight
    return best if thief == ME else total / (weights + 1e-9)


@compiled
def badge(outlook: Outlook, seat: int) -> float:
    return outlook.badge * (outlook.stake[seat] - outlook.stake[outlook.sheriff])


@compiled
def faceup_deeds(sight: Sight, outlook: Outlook, aces: int) -> float:
    worth = 0.0
    for place in range(min(1 + aces, DEED_ROW)):
        if sight.deed_row[place]:
            worth += outlook.card[sight.deed_row[place] - 1]
    return worth


@compiled
def _deeds(sight: Sight, outlook: Outlook, seat: int, aces: int) -> float:
    worth = faceup_deeds(sight, outlook, aces)
    if sight.deck_sizes[0]:
        if sight.second_actions:
            worth = max(worth, outlook.mean_deed)
        worth += _bonus(sight, outlook, seat, Card.CORRUPTION, outlook.mean_deed)
    return worth


@compiled
def herds(
    sight: Sight, style: Style, outlook: Outlook, seat: int, cows: int, victim: int, taken: int
) -> float:
    """The worth of all herds, once a seat has gained `cows` and a victim has lost `taken`."""
    sharpness = 1.6 / (0.5 + outlook.future)
    worth = total = 0.0
    for other in range(outlook.players):
        herd = sight.herd[other] + cows * (other == seat) - taken * (other == victim)
        weight = math.exp(sharpness * herd)
        worth, total = worth + weight * outlook.stake[other], total + weight
    spare = cows * outlook.stake[seat] - taken * outlook.stake[max(victim, 0)]
    return HERD_POINTS * worth / total + style.cow * spare


@compiled
def cattle(sight: Sight, style: Style, outlook: Outlook, seat: int, due: int) -> float:
    victim = 1 if seat == ME else ME
    for other in range(outlook.players):
        if other != seat and sight.herd[other] > sight.herd[victim]:
            victim = other
    due += cowboys(sight, seat, Card.CLUBS) if sight.prairie else 0
    strays = min(due, sight.prairie)
    taken = min(due - strays, sight.herd[victim])
    after = herds(sight, style, outlook, seat, strays + taken, victim, taken)
    return after - herds(sight, style, outlook, seat, 0, NOBODY, 0)


@compiled
def cowboy(sight: Sight, style: Style, outlook: Outlook, seat: int, suit: int) -> float:
    """What a recruit is worth to the seat: his work, and a step towards a Rodeo."""
    worth = style.cowboy * outlook.future * (1.5 if suit == Card.DIAMONDS else 1.0)
    if sight.rodeos_left and not cowboys(sight, seat, suit):
        missing = -1
        for other in range(SUITS):
            missing += sight.cowboys[seat, other] == 0
        in_time = min(1.0, outlook.future / (4 * missing)) if missing else 1.0
        worth += RODEO_POINTS * in_time / (1 + missing)
    return worth


@compiled
def best_cowboy(sight: Sight, style: Style, outlook: Outlook, seat: int) -> float:
    best = 0.0
    for suit in range(SUITS):
        if sight.cowboy_row[suit]:
            best = max(best, cowboy(sight, style, outlook, seat, FIRST_SUIT + suit))
    return best


@compiled
def _bonus(sight: Sight, outlook: Outlook, seat: int, card: int, gain: float) -> float:
    """What playing a card adds, if the seat is known to hold it."""
    return max(gain - 0.5 * outlook.card[card], 0.0) if held(sight, seat, card) else 0.0


@compiled
def prize(
    sight: Sight, style: Style, outlook: Outlook, location: int, seat: int, dice: int
) -> float:
    """For a seat with so many dice of the location's face; at the Town Hall, so many Aces."""
    stake = outlook.stake[seat]
    match location:
        case Location.GOLD_MINE:
            dug = nuggets_dug(sight, seat, dice)
            blasted = float(nuggets_dug(sight, seat, 2 * dice) - dug)
            worth = dug + _bonus(sight, outlook, seat, Card.DYNAMITE, blasted)
            return stake * worth
        case Location.BANK:
            worth = income(sight, outlook, seat, float(sight.bank))
            if sight.cowboys_rule:
                worth += _levy(sight, outlook, seat, cowboys(sight, seat, Card.DIAMONDS))
            return worth
        case Location.GENERAL_STORE:
            visit = float(outlook.shopping[dice])
            worth = visit * (2 if sight.round == 1 else 1)
            worth += _bonus(sight, outlook, seat, Card.UNLIMITED_CREDITS, visit)
            return stake * worth
        case Location.SALOON:
            worth = theft(sight, outlook, seat, dice)
            return worth * (1.6 if held(sight, seat, Card.GIRLS) else 1.0)
        case Location.SHERIFF:
            return badge(outlook, seat)
        case Location.TOWN_HALL:
            return stake * _deeds(sight, outlook, seat, dice)
    cows = cattle(sight, style, outlook, seat, dice)
    recruit = stake * best_cowboy(sight, style, outlook, seat)
    return max(cows, recruit) if seat == ME else min(cows, recruit)


@compiled
def deed_at_risk(style: Style, outlook: Outlook, deed: int) -> float:
    """What laying a deed face up saves, from the hands of a rival."""
    return 1.5 * style.theft_risk * outlook.lasting * (deed + 1)


@compiled
def gift(sight: Sight, outlook: Outlook, giver: int, deed: bool) -> float:
    """The worth to the bot of being given the worst deed, or store card, of a hand."""
    cards = sight.deed_count[giver] if deed else sight.store_count[giver]
    if not cards:
        return 0.0
    mean = outlook.mean_deed if deed else outlook.shopping[2]
    worst, known = 8.0, 0
    for card in range(DEED_CARDS) if deed else range(DEED_CARDS, Card.NERVOUS_JOE.value):
        if held(sight, giver, card):
            worst, known = min(worst, outlook.card[card]), known + held(sight, giver, card)
    if cards > known:
        worst = min(worst, mean * (0.3 + 0.7 / (cards - known)))
    return worst * (1 - outlook.stake[giver])


@compiled
def elixir(sight: Sight, style: Style, outlook: Outlook, drunk: int) -> float:
    """The worth of an elixir that the bot drinks."""
    worth = 0.0
    match drunk:
        case Card.WEALTH:
            worth = _levy(sight, outlook, ME, WEALTH_DOLLARS)
        case Card.CHARM:
            for other in range(1, outlook.players):
                worth += (1 - outlook.stake[other]) * (sight.nuggets[other] > 0)
        case Card.FORTUNE:
            worth = outlook.shopping[1]
        case Card.POWER:
            worth = 0.0 if sight.badge_held else badge(outlook, ME)
        case Card.PROTECTION:
            room = 2
            for deed in range(DEED_CARDS - 1, -1, -1):
                laid = min(room, sight.deeds[ME, deed])
                worth, room = worth + laid * deed_at_risk(style, outlook, deed), room - laid
        case _:
            for other in range(1, outlook.players):
                worth = max(worth, gift(sight, outlook, other, drunk == Card.DOMINATION))
    return worth


@compiled
def elixir_from_deck(sight: Sight, style: Style, outlook: Outlook) -> float:
    total = count = 0.0
    for index in range(ELIXIRS):
        discarded = sight.cards_gone[FIRST_ELIXIR - DEED_CARDS + index] and sight.deck_sizes[2]
        if not (sight.elixir_row[index] or discarded):
            total, count = total + elixir(sight, style, outlook, FIRST_ELIXIR + index), count + 1
    return total / max(count, 1.0)


@compiled
def doc_visit(sight: Sight, style: Style, outlook: Outlook) -> float:
    """The best that is on offer, or a typical draw from the deck."""
    if sight.classic:
        return max(elixir(sight, style, outlook, Card.WEALTH), outlook.shopping[1])
    best = float(outlook.shopping[1])
    for index in range(ELIXIRS):
        if sight.elixir_row[index]:
            best = max(best, elixir(sight, style, outlook, FIRST_ELIXIR + index))
    return best
