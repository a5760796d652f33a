"""What cards, places and seats are called, and what each card does."""

from collections import Counter
from collections.abc import Iterable, Sequence

Names = Sequence[str] | None  # A display name for each seat; by default "seat 0" and so on.

LOCATION_TITLES = {
    "gold_mine": "the Gold Mine",
    "bank": "the Bank",
    "general_store": "the General Store",
    "saloon": "the Saloon",
    "sheriff": "the Sheriff's office",
    "town_hall": "the Town Hall",
    "prairie": "the Prairie",
    "doc": "Doc Badluck",
}

GIFTS = {"domination": "deed", "friendship": "store card"}  # What each elixir asks for.

_EFFECTS = {
    "brute": "Makes one keep of two or more dice free.",
    "cheater": "After a keep, turns one of your set-aside dice to any other face.",
    "unlimited_credits": "Gives one more visit to the General Store, once a round.",
    "girls": "Gives one more theft at the Saloon.",
    "corruption": "At the Town Hall, also takes the top deed of the deck.",
    "dynamite": "At the Gold Mine, digs two nuggets for each 9.",
    "marshall": "Stops the badge from changing hands for the rest of the round.",
    "even_split": "Takes half of what an opponent has just robbed from the Bank.",
    "wanted": "Cancels a card that an opponent has just played.",
    "elixir": "Lets you visit the Doc although you controlled a location.",
    "cattle_herder": "Keeps your herd safe from thieves for the rest of the round.",
    "lasso": "On the Prairie, steals two cows for each Ace.",
    "recruitment": "On the Prairie, recruits both face-up cowboys.",
    "persuasion": "At the Town Hall, also draws a deed for each Ace and keeps one.",
    "bribe": "At the Town Hall, takes the deck's top two deeds instead of the face-up one.",
    "nervous_joe": "Played as soon as he is taken: an opponent of your choice pays you $4.",
    "wealth": "Each opponent pays you $2.",
    "charm": "Each opponent gives you a nugget.",
    "fortune": "You draw the top store card.",
    "power": "You take the badge.",
    "protection": "You lay two deeds face up, where nothing can steal them.",
    "friendship": "An opponent of your choice gives you a store card of theirs.",
    "domination": "An opponent of your choice gives you a deed of theirs.",
    "spades": "Digs one more nugget when you control the Gold Mine.",
    "hearts": "A thief at the Saloon draws one card fewer from your hand.",
    "diamonds": "Each opponent pays you $1 when you rob the Bank.",
    "clubs": "Steals one more cow, while the prairie has any.",
}
_CLASSIC_EFFECTS = _EFFECTS | {
    "cheater": "Before a roll, puts one die under your cup on the face of your choice.",
    "charm": "Each opponent gives you a nugget. You need an Ace to drink it.",
}


def card_title(card: str) -> str:
    """'Nervous Joe' for `nervous_joe`, 'Deed 4' for `deed_4`."""
    return card.replace("_", " ").title()


def card_titles(cards: Iterable[str]) -> list[str]:
    """Equal cards are named once, as in 'Deed 4 x3'."""
    return [card_title(card) + f" x{n}" * (n > 1) for card, n in Counter(cards).items()]


def card_effect(card: str, edition: str = "revised") -> str:
    """One sentence on what a deed, store card, elixir or cowboy does."""
    if card[-1].isdigit():
        return f"Worth {counted(int(card[-1]), 'point')}."
    return (_CLASSIC_EFFECTS if edition == "classic" else _EFFECTS)[card]


def prize_title(location: str, already_won: bool) -> str:
    """What a tie is for. Only with second actions is a location contested once it has been won."""
    return "second place at " * already_won + LOCATION_TITLES[location]


def seat_name(seat: int, names: Names = None, *, capital: bool = False) -> str:
    """Given names are left exactly as they are."""
    if names is not None:
        return names[seat]
    return f"{'Seat' if capital else 'seat'} {seat}"


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    """'a, b and c', or 'nothing'."""
    *others, last = list(items) or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last


def goods(dollars: int, nuggets: int, count: int, cards: Sequence[str] = ()) -> str:
    """A bid of `count` cards and more. `cards` names them, if they were seen."""
    items = [f"${dollars}"] if dollars else []
    if nuggets:
        items.append(counted(nuggets, "nugget"))
    items += card_titles(cards)
    if count > len(cards):
        items.append(counted(count - len(cards), "card"))
    return listed(items)
