"""Results in words and tables of plain text, which the terminal and the report both show.

Everything here reads the dictionaries of `to_dict`.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from dicetown_env import Rules

Data = Mapping[str, Any]
NOTHING = "-"


class Sheet(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]  # Each starts with its label.


def percent(rate: float | None, decimals: int = 1) -> str:
    return NOTHING if rate is None else f"{rate:.{decimals}%}"


def number(value: float | None, decimals: int = 2) -> str:
    return NOTHING if value is None else f"{value:.{decimals}f}"


def change(rate: float) -> str:
    """A difference of win rates, in percentage points."""
    return f"{100 * rate:+z.1f}"


def span(interval: list[float], as_change: bool = False) -> str:
    return " to ".join(map(change if as_change else percent, interval))


def spoken(name: str) -> str:
    return name.replace("_", " ").title()


def rule_flags(options: Data) -> str:
    """The flags that give these rules."""
    default = Rules().to_dict() | {"deeds": list(Rules(edition=options["edition"]).deeds)}
    words = []
    for option, value in options.items():
        if value != default[option]:
            values = value if isinstance(value, list) else [] if value is True else [value]
            words += [f"--{option.replace('_', '-')}", *map(str, values)]
    return " ".join(words)


def setting(data: Data) -> str:
    flags = rule_flags(data["rules"])
    return f"{f'with {flags}' if flags else 'default rules'}, seed {data['seed']}"


def opposition(data: Data) -> str:
    opponents = data["opponents"]
    alike = len(opponents) > 1 and len(set(opponents)) == 1
    return f"{len(opponents)} x {opponents[0]}" if alike else ", ".join(opponents)


def profiles(data: Data, key: str) -> list[tuple[str, Any]]:
    """Each side's name with its "points" or "habits"; none if they were not counted."""
    if "standings" in data:
        return [(name, each[key]) for name, each in data["standings"].items() if key in each]
    if key not in data:
        return []
    return [(data["agent"], data[key]), ("each opponent", data[f"opponent_{key}"])]


def versus(data: Data) -> Sheet:
    other, lead = data["versus"], data["versus"]["difference"]
    rows = [
        [each["agent"], percent(each["win_rate"]), span(each["interval"])] for each in (data, other)
    ]
    rows.append(["Difference", f"{change(lead['value'])} pp", span(lead["interval"], True)])
    return Sheet("On the same games", ["Win rate", "95% interval"], rows)


def ablation(data: Data) -> Sheet:
    rows = [
        [
            spoken(skill),
            percent(max(0, data["win_rate"] - each["lost"])),
            f"{change(each['lost'])} pp",
            span(each["interval"], as_change=True),
        ]
        for skill, each in data["ablation"].items()
    ]
    return Sheet("If greedy takes over", ["Win rate", "Lost", "95% interval"], rows)


def ladder(data: Data) -> Sheet:
    rows = [
        [
            name,
            number(data["ratings"][name]["mu"], 1),
            number(data["ratings"][name]["sigma"], 1),
            percent(standing["win_rate"]),
            span(standing["interval"]),
            f"{standing['games']:,}",
        ]
        for name, standing in data["standings"].items()
    ]
    return Sheet("Mixed tables", ["Rating", "Sigma", "Win rate", "95% interval", "Games"], rows)


def cross_play(data: Data) -> Sheet:
    def cell(result: Data | None) -> str:
        return f"{percent(result['win_rate'])}\n{span(result['interval'])}" if result else NOTHING

    agents = data["agents"]
    rows = [[name, *map(cell, map(data["cross_play"][name].get, agents))] for name in agents]
    return Sheet("Alone at a table of", agents, rows)


def points(data: Data) -> Sheet:
    names, sides = zip(*profiles(data, "points"), strict=True)
    rows = [[spoken(source), *(number(side[source], 1) for side in sides)] for source in sides[0]]
    rows.append(["Total", *(number(sum(side.values()), 1) for side in sides)])
    return Sheet("Points a game", list(names), rows)


_RATE = partial(percent, decimals=0)
_HABITS = {
    "keep": (
        ("Rolls a game", "keeps_per_game", number),
        ("Dice a keep", "dice_per_keep", number),
        ("Dollars spent a game", "dollars_per_game", number),
    ),
    "bribe": (
        ("Chances to bid a game", "chances_per_game", number),
        ("Makes an offer", "offer_rate", _RATE),
        ("An offer's worth in points", "points_per_offer", number),
        ("  dollars offered", "dollars_per_offer", number),
        ("  nuggets offered", "nuggets_per_offer", number),
        ("  cards offered", "cards_per_offer", number),
        ("Wins the tie with an offer", "success_with_offer", _RATE),
        ("Wins it without", "success_without_offer", _RATE),
        ("Points paid a game", "points_per_game", number),
    ),
    "sheriff": (
        ("Ties settled a game", "ties_per_game", number),
        ("Picks itself when tied", "chose_itself", _RATE),
        ("Takes a bribe when offered", "took_an_offer", _RATE),
        ("Takes the best on offer", "took_the_best_offer", _RATE),
        ("Points taken a game", "points_per_game", number),
        ("  dollars taken", "dollars_per_game", number),
        ("  nuggets taken", "nuggets_per_game", number),
        ("  cards taken", "cards_per_game", number),
    ),
}


def habit(data: Data, topic: str) -> Sheet:
    """`topic` is "keep", "bribe" or "sheriff"."""
    names, sides = zip(*profiles(data, "habits"), strict=True)
    rows = [
        [label, *(written(side[topic][key]) for side in sides)]
        for label, key, written in _HABITS[topic]
    ]
    return Sheet("As Sheriff" if topic == "sheriff" else spoken(topic), list(names), rows)


def common_rounds(habits: Data) -> list[Data]:
    """The faces kept in each round, without the last rounds, which few games reach."""
    rounds = habits["keep"]["faces_by_round"]
    return [each for each in rounds if 10 * each["dice"] >= rounds[0]["dice"]]


def faces(habits: Data) -> Sheet:
    rounds = common_rounds(habits)
    rows = [
        [f"Round {each['round']}", *(percent(share, 0) for share in each["shares"].values())]
        for each in rounds
    ]
    return Sheet("Faces kept", list(rounds[0]["shares"]) if rounds else [], rows)


def cards(habits: Data) -> Sheet:
    rows = [
        [
            spoken(card),
            f"{use['gained']:,}",
            percent(use["play_rate"], 0),
            number(use["plays_per_game"]),
            number(use["rounds_held"], 1),
        ]
        for card, use in habits["cards"].items()
    ]
    return Sheet("Cards", ["Gained", "Played", "Plays a game", "Rounds held"], rows)


def cards_compared(data: Data) -> Sheet:
    def cell(use: Data) -> str:
        rate = percent(use["play_rate"], 0)
        return f"{rate} after {number(use['rounds_held'], 1)}" if use["played"] else rate

    names, sides = zip(*profiles(data, "habits"), strict=True)
    rows = [
        [spoken(card), *(cell(side["cards"][card]) for side in sides)] for card in sides[0]["cards"]
    ]
    return Sheet("Cards played, after rounds", list(names), rows)
