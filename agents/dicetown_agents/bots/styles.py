"""A style is data: what a player likes, and how it judges."""

from dataclasses import astuple, dataclass, replace
from typing import Annotated

import numpy as np

from dicetown_env.compiler import Array, Record, dtype_of, records

Number = Annotated[float, np.float32]


@dataclass(frozen=True)
class Style(Record):
    """Amounts are in points."""

    # How much it likes each location, where 1 is what the location is worth.
    gold_mine: Number = 1.0
    bank: Number = 1.0
    general_store: Number = 1.0
    saloon: Number = 1.0
    badge: Number = 1.0
    town_hall: Number = 1.0
    prairie: Number = 1.0
    doc: Number = 0.8

    plans: Number = 1  # It plans all its rolls. With 0 it keeps as if the next were the last.
    spite: Number = 1.0  # What it would give to take a point from every rival.
    envy: Number = 1.0  # How far it aims that at whoever leads.

    # As a bidder: the part of a tie's worth that it offers...
    opening_bid: Number = 0.15  # against rivals who have never paid a bribe,
    bid: Number = 0.45  # against those who have,
    top_bid: Number = 0.8  # and at most.

    # As Sheriff: the weight of a bribe, of who gets the prize, and of a lottery.
    greed: Number = 1.0
    partiality: Number = 1.0
    whim: Number = 0.01

    # Judgement.
    thrift: Number = 1.0  # The weight of money spent on a keep.
    later_thrift: Number = 1.0  # The same for the keeps that it plans.
    liquidity: Number = 3.0  # What a full purse is worth beyond its points, with rounds to play.
    badge_perks: Number = 1.2  # Ties and bribes, for each round as Sheriff.
    badge_kept: Number = 0.35  # The chance that the badge stays for a round.
    theft_risk: Number = 0.2  # The part of a card's points that thieves take in a long game.
    tricks: Number = 1.0  # The worth of cards that are played.
    patience: Number = 0.9  # It plays one for this part of its worth.
    tie_share: Number = 0.35  # What it gets of a tie that another Sheriff settles.
    haste: Number = 0.0  # The worth of cutting rivals short, for each die that they lack.
    reserve: Number = 4.0  # The dollars that hold half of a purse's liquidity.
    denial: Number = 1.0  # In keeps, the weight of what rivals would win.
    hurry: Number = 1.0  # Scales the odds that a rival finishes first.
    closing: Number = 0.3  # How much it hastens the end when ahead, and delays it when behind.
    horizon: Number = 0.6  # The part of the present round's take that it counts as gone.
    cheating: Number = 0.9  # Its patience with a Cheater.
    tied_bid: Number = 0.8
    decoy: Number = 0.0  # What any card is worth for drawing thieves off the others.
    cow: Number = 0.3  # The worth of a cow, apart from the biggest herd.
    cowboy: Number = 0.2  # The worth of a cowboy, for each round to come.

    def record(self) -> Array:
        return records(np.array([astuple(self)], STYLE), STYLE)


STYLE = dtype_of(Style)

# Tuned by play against itself and the other styles. It leans to the Town Hall because rivals who
# see a strong hand give that up.
EXPERT = Style(
    gold_mine=0.5,
    bank=0.8,
    general_store=0.72,
    saloon=0.92,
    town_hall=1.5,
    doc=1.15,
    spite=1.35,
    envy=1.2,
    bid=0.27,
    tied_bid=0.5,
    greed=0.65,
    thrift=0.88,
    later_thrift=1.08,
    liquidity=4.5,
    badge_perks=1.05,
    badge_kept=0.17,
    theft_risk=0.1,
    patience=0.65,
    tie_share=0.22,
    haste=0.27,
    hurry=1.5,
    closing=0.05,
)

# The others look one roll ahead, mind their own score, and play a card at the first fair chance.
_AMATEUR = Style(plans=0, spite=0.5, envy=0, patience=0.5, opening_bid=0.3, bid=0.3, top_bid=0.6)
_LAWMAN = replace(_AMATEUR, badge=2.5)

STYLES = {
    "miner": replace(_AMATEUR, gold_mine=2.5),
    "land_baron": replace(_AMATEUR, town_hall=2.5),
    "thief": replace(_AMATEUR, saloon=2.5, bank=2),
    # Without Cowboys there is no Prairie, and it stocks up on equipment.
    "rancher": replace(_AMATEUR, prairie=3, general_store=1.8),
    "briber": replace(_AMATEUR, bank=2, tie_share=0.8, opening_bid=0.8, bid=0.8, top_bid=1.1),
    "honest_sheriff": replace(_LAWMAN, greed=0, partiality=0, opening_bid=0, bid=0, top_bid=0),
    "corrupt_sheriff": replace(_LAWMAN, greed=4),
    "leader_hunter": replace(_LAWMAN, saloon=1.5, spite=2, envy=4),
}
