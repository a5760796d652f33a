"""What a player works out at a glance from a view: who leads where, and the points on show."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dicetown_env.core.cards import CARD_NAMES, WORTH
from dicetown_env.core.dice import (
    DICE_SETS,
    FACE_NAMES,
    POKER_CLASS,
    POKER_RANK,
    Poker,
    dice_names,
)
from dicetown_env.core.scoring import BADGE_POINTS, HERD_POINTS, NUGGET_POINTS, RODEO_POINTS

View = Mapping[str, Any]


class Place(NamedTuple):
    key: str
    name: str
    face: str | None  # The face that wins it, if one does.
    prize: str


_PLACES = (
    Place("gold_mine", "Gold Mine", "9", "A nugget per 9"),
    Place("bank", "Bank", "10", "Rob all its money"),
    Place("general_store", "Store", "J", "Pick a store card"),
    Place("saloon", "Saloon", "Q", "Steal a rival's card"),
    Place("sheriff", "Sheriff", "K", "Settles every tie"),
    Place("town_hall", "Town Hall", None, "Best poker hand"),
    Place("prairie", "Prairie", "A", "Cows or a cowboy"),
    Place("doc", "Doc", None, "If you won nothing"),
)
_SET_NUMBERS = {dice_names(faces): number for number, faces in enumerate(DICE_SETS)}


def places(view: View) -> list[Place]:
    """The town, in the order in which it is resolved."""
    return [place for place in _PLACES if place.key != "prairie" or view["rules"]["cowboys"]]


def elixirs_on_offer(view: View) -> list[str]:
    """The classic Doc has no row, but always the same four."""
    classic = view["rules"]["edition"] == "classic"
    return ["wealth", "fortune", "protection", "charm"] if classic else view["elixir_row"]


def in_order(faces: list[str]) -> str:
    """Dice as views spell them: low to high."""
    return " ".join(sorted(faces, key=FACE_NAMES.index))


def set_number(dice: str) -> int:
    return _SET_NUMBERS[dice]


def poker_hand(view: View, seat: int) -> str:
    """What a seat's set-aside dice make, such as 'two pair'; empty if they are too few."""
    dice = view["players"][seat]["dice"]
    hand = Poker(POKER_CLASS[int(view["rules"]["straights"]), set_number(dice)])
    return hand.name.lower().replace("_", " ") if len(dice.split()) > 1 else ""


def claimants(view: View, place: Place) -> list[int]:
    """The seats that have controlled a place this round, or else would tie for it as things are."""
    players = view["players"]
    if place.key == "doc":
        return view["candidates"] if view["location"] == "doc" else []
    if holders := [n for n, player in enumerate(players) if place.key in player["controlled"]]:
        return holders
    ranks = POKER_RANK[int(view["rules"]["straights"])]
    strengths = [
        dice.split().count(place.face) if place.face else ranks[set_number(dice)] * bool(dice)
        for dice in (player["dice"] for player in players)
    ]
    return [seat for seat, strength in enumerate(strengths) if strength == max(strengths) > 0]


def unseen_cards(player: View) -> tuple[int, int]:
    """How many deeds, and how many store cards, of a hand the view does not name."""
    return player["deed_count"] - len(player["deeds"]), player["store_count"] - len(player["cards"])


def points_seen(view: View, seat: int) -> int:
    """A seat's score, with nothing for the cards that the view does not name."""
    player = view["players"][seat]
    herds = [other["herd"] for other in view["players"]]
    herd_points = HERD_POINTS if herds.count(max(herds)) == 1 else HERD_POINTS // 2
    return (
        NUGGET_POINTS * player["nuggets"]
        + player["dollars"] // 2
        + BADGE_POINTS * (seat == view["sheriff"])
        + sum(int(WORTH[CARD_NAMES.index(card)]) for card in player["cards"])
        + sum(player["deeds"] + player["protected"] + player["branded"])
        + len(player["branded"])
        + RODEO_POINTS * player["rodeos"]
        + herd_points * (player["herd"] == max(herds) > 0)
    )


def score_seen(view: View, seat: int) -> str:
    """With a `+` if it leaves cards out."""
    return f"{points_seen(view, seat)}{'+' * any(unseen_cards(view['players'][seat]))}"
