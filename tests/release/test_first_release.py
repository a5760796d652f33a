"""Programs and files from the first release keep working. Never write these samples again."""

import json
import pkgutil
import tomllib
from pathlib import Path

import pytest

import released
from dicetown_agents.policies.shipped import STRONGEST
from dicetown_env import OBSERVATION
from dicetown_train.recipes.files import load_recipe, shipped_recipes

SAMPLES = Path(__file__).parents[1] / "data" / "release-1"
NAMES, FLAGS, LAYOUT, PLAY = (
    json.loads((SAMPLES / f"{name}.json").read_text())
    for name in ("names", "flags", "layout", "play")
)


@pytest.mark.parametrize("module", released.NAMES)
def test_names_can_be_called_as_they_were(module):
    for path, before in NAMES.items():
        if path.startswith(f"{module}:"):
            found = pkgutil.resolve_name(path)
            if before is not None:
                check_call(path, before, released.parameters(getattr(found, "__func__", found)))


def check_call(path, before, now):
    """Parameters keep their places and defaults. New ones come last, and have defaults."""
    in_place = [each for each in before if each[1].startswith("POSITIONAL")]
    assert now[: len(in_place)] == in_place, path
    kinds = {kind for _, kind, _ in now}
    defaults = {name: default for name, kind, default in now if not kind.startswith("VAR")}
    for name, kind, default in before:
        assert kind in kinds if kind.startswith("VAR") else defaults.pop(name) == default, (
            path,
            name,
        )
    assert None not in defaults.values(), path


@pytest.mark.parametrize("command", FLAGS)
def test_flags_keep_their_values_and_defaults(command):
    now = released.flags()[command]
    # A person's advice and opponents come from the strongest policy, whichever that is.
    moved = {
        "play": {"--hint": [None, STRONGEST], "--opponents": ["+", [STRONGEST]]},
        "replay": {"--policy": [None, STRONGEST]},
    }
    expected = FLAGS[command] | moved.get(command, {})
    assert {flag: now.get(flag) for flag in expected} == expected


def test_layout_0_and_the_actions_never_change():
    assert (OBSERVATION.version, OBSERVATION.size) == (0, 512)
    assert released.layout() == LAYOUT


@pytest.mark.parametrize("agent", PLAY)
def test_agents_play_as_they_did(agent):
    assert released.play(agent) == PLAY[agent]


@pytest.mark.parametrize("path", sorted((SAMPLES / "recipes").glob("*")), ids=lambda p: p.stem)
def test_recipes_open_whole_and_are_still_shipped(path):
    assert path.stem in shipped_recipes()
    written, read = tomllib.loads(path.read_text()), load_recipe(path).to_dict()
    for key, value in written.items():
        if key == "opponents" and not isinstance(value, dict):
            value = dict.fromkeys([value] if isinstance(value, str) else value, 1)
        if key == "stages":
            assert [stage["after"] for stage in read[key]] == [stage["after"] for stage in value]
        else:
            assert read[key] == (read[key] | value if isinstance(value, dict) else value), key
