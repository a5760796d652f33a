"""Playing and replaying in plain text."""

import math
import textwrap
from collections.abc import Iterator, Sequence

from dicetown_agents.browser.pages import guide_for
from dicetown_agents.browser.sitting import Sitting, prompt_for, result
from dicetown_agents.text.options import Json, is_bidding, left_in_words, parse_move
from dicetown_env import InputError
from dicetown_env.render.reading import View, board, elixirs_on_offer
from dicetown_env.render.text import WIDTH, describe
from dicetown_env.render.words import card_effect, card_title, seat_name

_COMMANDS = "Type an option's number or action, or: hint, cards, rules, quit."
_BIDDING = "Type your whole bid on one line, such as `offer $3, 1 nugget and Deed 4 x2`."


def play_in_text(sitting: Sitting) -> None:
    """Until the game ends, the person quits or their input does."""
    print(_seating(sitting.names), _COMMANDS, sep="\n")
    told = 0
    while True:
        print("", *(line["text"] for line in sitting.story[told:]), sep="\n")
        told = len(sitting.story)
        if ending := result(sitting.game):
            print("", *_score_table(ending), sep="\n")
            return
        asked = prompt_for(sitting.view)
        print("", describe(board(sitting.view) | {"decision": None}), "", *_menu(asked), sep="\n")
        if is_bidding(sitting.view):
            print(_how_to_bid(sitting.view))
        if not _take_turn(sitting, asked):
            return


def _seating(names: Sequence[str]) -> str:
    seats = (f"{seat_name(seat)}: {name}" for seat, name in enumerate(names))
    return f"At the table: {', '.join(seats)}."


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=indent)


def _menu(asked: Json) -> Iterator[str]:
    yield _wrapped(f"Decide {asked['question']}. {asked['explanation']}")
    items = []
    for number, option in enumerate(asked["options"], 1):
        detail = f" ({option['detail'].removesuffix('.')})" if option["detail"] else ""
        items.append(f"{number:>4}. {option['label']}{detail}")
    width = max(map(len, items))
    rows = math.ceil(len(items) / max(WIDTH // width, 1)) if len(items) > 8 else len(items)
    for row in range(rows):
        yield "".join(item.ljust(width) for item in items[row::rows]).rstrip()


def _how_to_bid(view: View) -> str:
    return _wrapped(f"{_BIDDING} A number bids that option alone. You have {left_in_words(view)}.")


def _move(sitting: Sitting, typed: str, options: Sequence[Json]) -> bool:
    """False if what was typed is not a move that can be made."""
    numbered = {str(number): option["action"] for number, option in enumerate(options, 1)}
    try:
        actions = parse_move(numbered.get(typed, typed), sitting.view)
    except InputError:
        return False
    sitting.play(*actions)
    return True


def _take_turn(sitting: Sitting, asked: Json) -> bool:
    """False if the person leaves."""
    while True:
        try:
            typed = " ".join(input("> ").lower().split())
        except EOFError:
            return False
        if _move(sitting, typed, asked["options"]):
            return True
        if typed == "quit":
            return False
        print(*_answer(sitting, typed, len(asked["options"])), sep="\n")


def _cards_in_sight(view: View) -> list[str]:
    held = (card for player in view["players"] for card in player["cards"] + player["cowboys"])
    cards = sorted({*held, *elixirs_on_offer(view), *view["cowboy_row"]})
    return [f"{card_title(card)}: {card_effect(card, view['rules']['edition'])}" for card in cards]


def _answer(sitting: Sitting, typed: str, options: int) -> Iterator[str]:
    if typed == "hint":
        hint = sitting.hint()
        yield f"{hint['adviser']} says: {hint['label']}"
    elif typed == "cards":
        yield from _cards_in_sight(sitting.view) or ["No card with an effect is in sight."]
    elif typed == "rules":
        for heading, points in guide_for(sitting.game.rules):
            yield from (heading, *(_wrapped(point, "   ") for point in points))
    elif is_bidding(sitting.view):
        yield f"That is not a bid that you can make.\n{_how_to_bid(sitting.view)}"
    else:
        yield f"The options are numbered 1 to {options}. {_COMMANDS}"


def _score_table(ending: Json) -> Iterator[str]:
    breakdown = ending["breakdown"]
    sources = [source for source in breakdown[0] if any(row[source] for row in breakdown)]
    yield " " * 10 + "".join(f"{heading:>10}" for heading in (*sources, "total"))
    for seat in sorted(range(len(breakdown)), key=ending["ranks"].__getitem__):
        points = (*(breakdown[seat][source] for source in sources), ending["scores"][seat])
        place = f"{ending['ranks'][seat]}. {seat_name(seat, capital=True)}"
        yield f"{place:<10}" + "".join(f"{number:>10}" for number in points)


def replay_in_text(review: Json, seat: int | None, start: int = 0) -> Iterator[str]:
    """The story as `seat` saw it from action `start`, with an opinion of each of its decisions."""
    lines, told = review["stories"][-1 if seat is None else seat], 0
    verdicts = {each["index"]: each for one in review["reviews"] for each in one["decisions"]}
    if review["names"]:
        yield _seating(review["names"])
    stops = [
        (index, decision, decision["truth" if seat is None else "own"])
        for index, decision in enumerate(review["decisions"])
        if index >= start and seat in (None, decision["seat"])
    ]
    if start:  # The table as it stood takes the place of the story so far.
        first = stops[0][2] if stops else review["ends"][-1 if seat is None else seat]
        yield from (describe(first["board"] | {"decision": None}), "")
        told = first["told"]
    for index, decision, sight in stops:
        yield from (line["text"] for line in lines[told : sight["told"]])
        yield from _opinion(decision, review["policy"])
        if (verdict := verdicts.get(index)) and verdict["mistake"]:
            gain = f"{verdict['cost']:.1%} to win and {verdict['points']:.1f} points"
            yield f"    A mistake: {verdict['best_label']} gains {gain}"
        told = sight["told"]
    yield from (line["text"] for line in lines[told:])
    if review["result"]:
        yield from ("", *_score_table(review["result"]))


def _opinion(decision: Json, policy: str) -> Iterator[str]:
    labels = {option["action"]: option["label"] for option in decision["prompt"]["options"]}
    opinion = labels[decision["choice"]]
    if odds := decision["probabilities"]:
        likeliest = sorted(odds, key=odds.__getitem__, reverse=True)[:3]
        opinion = ", ".join(f"{labels[action]} {odds[action]:.0%}" for action in likeliest)
    value = "" if decision["value"] is None else f"; value {decision['value']:+.2f}"
    decider = seat_name(decision["seat"], capital=True)
    yield f"    {decider} decides {decision['prompt']['question']}: {labels[decision['played']]}"
    yield f"    {policy}: {opinion}{value}"
