"""Writes two pages from the code. Run `make docs` after changing what they list."""

import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from pydantic import BaseModel

from dicetown_env import ACTION_NAMES, OBSERVATION, STATE
from dicetown_env.core.actions import NOUN_OF, VERB_OF, Verb
from dicetown_env.core.cards import CARD_NAMES, DECK_OF
from dicetown_env.core.dice import FACE_NAMES, SET_SIZE
from dicetown_env.core.state import MAX_LEGAL
from dicetown_env.encoding.layout import LINEAR_LIMIT, Field
from dicetown_env.events import DECISION_NAMES, DECK_NAMES, KINDS, LOCATION_NAMES
from dicetown_env.render.words import card_effect
from dicetown_train.recipes import recipe


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first} to {last}"


def action_table() -> str:
    def family(action: int) -> tuple[int, int]:
        verb = VERB_OF[action]
        return verb, SET_SIZE[NOUN_OF[action]] if verb == Verb.KEEP else 0

    rows = []
    for (_, dice_kept), members in groupby(range(len(ACTION_NAMES)), family):
        actions = list(members)
        names = [ACTION_NAMES[action] for action in actions]
        spelt = f"{code(names[:3])}, ..., {code(names[-2:])}" if dice_kept > 1 else code(names)
        rows.append((span(actions[0], actions[-1]), spelt))
    return table(("index", "names, in order"), rows)


def field_table(fields: Iterable[Field]) -> str:
    rows = [
        (
            span(field.start, field.stop - 1),
            code([field.name]),
            " x ".join(map(str, field.shape)),
            f"{field.high}{' (root)' if field.root else ''}",
            field.doc,
        )
        for field in fields
    ]
    return table(("index", "field", "shape", "high", "meaning"), rows)


def order_table() -> str:
    orders = {
        "faces": FACE_NAMES,
        "decks": DECK_NAMES,
        "locations": LOCATION_NAMES,
        "decisions": DECISION_NAMES,
    }
    return table(("axis", "order"), ((axis, code(names)) for axis, names in orders.items()))


def card_table() -> str:
    def effect(card: str) -> str:
        revised, classic = card_effect(card), card_effect(card, "classic")
        return revised if revised == classic else f"{revised} Classic: {classic}"

    rows = [
        (number, DECK_NAMES[DECK_OF[number]], code([card]), effect(card))
        for number, card in enumerate(CARD_NAMES)
    ]
    return table(("number", "deck", "card", "effect"), rows)


def event_table() -> str:
    rows = [
        (
            code([event.name.lower()]),
            kind.doc,
            "(private)" if kind.private else code(kind.public),
            code(kind.public | kind.secret if kind.private else kind.secret),
        )
        for event, kind in KINDS.items()
    ]
    rows.append(("`say`", "A line of [table talk](text.md#table-talk) is heard.", "`text`", ""))
    return table(("type", "meaning", "public fields", "secret fields"), rows)


def page() -> str:
    secrets = [field for field in STATE.fields.values() if field.start >= OBSERVATION.size]
    return f"""\
# Reference

`make docs` generates this page from the code. Every table holds for all player counts and options.

## Actions

`ACTION_NAMES` has {len(ACTION_NAMES)} actions, of which at most {MAX_LEGAL} are legal at once.
`ACTION_INDEX` maps a name to its index. `choose +k` names the player k seats clockwise from the
one who decides.

{action_table()}

## Observation

An observation is {OBSERVATION.size} float32 values in [0, 1], in layout version \
{OBSERVATION.version}.
Each stands for a whole number from 0 to `high`, stored as number / `high`. Where `high` is over
{LINEAR_LIMIT}, the square root of that is stored (marked "root"), which keeps small amounts apart.
`OBSERVATION.decode(observation)` gives back the numbers by field.

An axis of seats counts clockwise from the observer, who is 0; seats that nobody has are all zeros.
"It" is the observer. The other axes are under [Orders](#orders) and [Cards](#cards).

{field_table(OBSERVATION.fields.values())}

## State

A state is {STATE.size} float32 values, stored in the same way and read by `STATE.decode`.
The first {OBSERVATION.size} are seat 0's observation, with the open decision filled in whoever \
faces it.
The rest follow, with seats counted from seat 0.

{field_table(secrets)}

## Orders

{order_table()}

## Cards

An axis of cards follows this order, from the first card of the kind that the field holds.

{card_table()}

## Events

An event has a `type` and, if it is a player's doing, a `seat`. Secret fields are present only for
that seat, for the other seat that the event names, and in `events(None)`. Other seats are not told
of a private event at all.

{event_table()}
"""


def setting_table(section: type[BaseModel]) -> str:
    rows = [
        (
            code([key]),
            "" if field.is_required() else code([spelt(field.default)]),
            field.description,
        )
        for key, field in section.model_fields.items()
        if field.description
    ]
    return table(("key", "default", "meaning"), rows)


def spelt(value: object) -> str:
    return "unset" if value is None else json.dumps(value).replace(":", " =")


def recipe_page() -> str:
    sections = {
        "[ppo]": recipe.Ppo,
        "[league]": recipe.LeagueSettings,
        "[imitation]": recipe.Imitation,
        "[evaluation]": recipe.EvaluationSettings,
        "[[variants]]": recipe.Variant,
        "[[stages]]": recipe.Stage,
    }
    tables = "".join(f"\n## `{name}`\n\n{setting_table(each)}\n" for name, each in sections.items())
    return f"""\
# Recipe keys

Generated from the code by `make docs`. See [training.md](training.md) for how to use recipes.
`processes`, `skill`, `variants`, `win_share`, `ppo.critic_lambda`, `[imitation]` and the opponent
`self` need `trainer = "fast"`. Without an `[imitation]` table there is no imitation.

{setting_table(recipe.Recipe)}
{tables}"""


PAGES = {"reference.md": page, "recipes.md": recipe_page}

if __name__ == "__main__":
    for name, write in PAGES.items():
        Path(__file__).with_name(name).write_text(write(), encoding="utf-8")
