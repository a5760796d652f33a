"""A style is data: what a player likes, and how it judges."""

from dataclasses import astuple, dataclass, replace
from typing import Annotated

import numpy as np

from dicetown_env.compiler import Array, Record, dtype_of, records

Number = Annotated[float, np.float32]


@dataclass(frozen=True)
class Style(Record):
    """Amounts are in points. The defaults are a sensible amateur's."""

    # How much it likes to roll for each location, where 1 is what the location is worth.
    gold_mine: Number = 1.0
    bank: Number = 1.0
    general_store: Number = 1.0
    saloon: Number = 1.0
    badge: Number = 1.0
    town_hall: Number = 1.0
    prairie: Number = 1.0

    plans: Number = 0  # With 1 it plans all its rolls; with 0, as if the next were the last.
    thrift: Number = 1.0  # The weight of money spent on keeps.
    haste: Number = 0.0  # The worth of cutting rivals short, for each die that they lack.
    tie_share: Number = 0.35  # What it expects of a tie that another Sheriff settles.

    spite: Number = 0.5  # What it would give to take a point from every rival.
    envy: Number = 0.0  # How far it aims that at whoever leads.

    # As a bidder: the part of a tie's worth that it offers.
    opening_bid: Number = 0.3  # Until it has seen a rival pay a bribe.
    bid: Number = 0.3  # After that.
    leaders_bid: Number = 0.0  # More when it is ahead of the other tied players, less when behind.
    top_bid: Number = 0.6  # At most, and when the Sheriff is tied too.

    # As Sheriff: the weight of a bribe, and of who gets the prize. Lots settle the rest.
    greed: Number = 1.0
    partiality: Number = 1.0

    patience: Number = 0.5  # It plays a card for this part of the worth of holding it.
    cheating: Number = 0.9  # The same for a Cheater.
    theft_risk: Number = 0.2  # The part of a card's points that thieves take in a long game.
    decoy: Number = 0.0  # What any card is worth for drawing thieves off the others.
    doc: Number = 0.8  # What a visit to the Doc brings, against the best elixir now on offer.
    liquidity: Number = 3.0  # What a full purse is worth beyond its points, with rounds to play.
    badge_perks: Number = 1.2  # Ties and bribes, for each round as Sheriff.
    badge_kept: Number = 0.35  # How much of the badge's worth lasts from one round to the next.
    cow: Number = 0.3  # The worth of a cow, apart from the biggest herd.
    cowboy: Number = 0.2  # The worth of a cowboy, for each round to come.


_LAWMAN = Style(badge=2.5)

STYLES = {
    "miner": Style(gold_mine=2.5),
    "land_baron": Style(town_hall=2.5),
    "thief": Style(saloon=2.5, bank=2),
    "rancher": Style(prairie=3, general_store=1.8),  # Without Cowboys, only equipment is left.
    "briber": Style(bank=2, tie_share=0.8, opening_bid=0.8, bid=0.8, top_bid=1.1),
    "honest_sheriff": replace(_LAWMAN, greed=0, partiality=0, top_bid=0),
    "corrupt_sheriff": replace(_LAWMAN, greed=4),
    "leader_hunter": replace(_LAWMAN, saloon=1.5, spite=2, envy=4),
}

# Tuned by play against itself and the styles above. At a full table it pays to lean to the Town
# Hall, well beyond what the deeds are worth on paper; with fewer rivals it does not.
_CROWD = Style(
    gold_mine=0.55,
    bank=0.85,
    general_store=0.7,
    saloon=0.93,
    badge=0.9,
    town_hall=1.5,
    prairie=0.75,
    plans=1,
    thrift=0.92,
    haste=0.26,
    tie_share=0.22,
    spite=1.3,
    envy=1.1,
    opening_bid=0.19,
    bid=0.28,
    leaders_bid=0.3,
    top_bid=0.55,
    greed=0.9,
    cheating=1.0,
    theft_risk=0.12,
    decoy=0.8,
    doc=1.05,
    liquidity=5.0,
    badge_perks=1.4,
    badge_kept=0.18,
    cow=0.2,
    cowboy=0.45,
)
_TRIO = replace(_CROWD, gold_mine=0.7, general_store=0.85, saloon=1, town_hall=1.15, spite=1.1)
_DUEL = replace(_TRIO, bank=1, saloon=1.1, town_hall=0.9, thrift=1.1, spite=1, badge_perks=2.5)

Repertoire = tuple[Style, Style, Style, Style]  # For two, three, four and five players.
EXPERT: Repertoire = (_DUEL, _TRIO, _CROWD, _CROWD)

_STYLE = dtype_of(Style)


def as_records(styles: Repertoire) -> Array:
    return records(np.array([astuple(style) for style in styles], _STYLE), _STYLE)
