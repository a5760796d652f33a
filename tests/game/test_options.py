import dataclasses
import json
import pickle

import numpy as np
import pytest

from dicetown_env import ACTION_INDEX, ACTION_NAMES, Rules


def test_the_defaults():
    assert Rules().to_dict() == {
        "players": 4,
        "edition": "revised",
        "cowboys": False,
        "second_actions": False,
        "bribery": "sealed",
        "straights": False,
        "nuggets": 30,
        "dollars": 8,
        "deeds": [4] * 5,
    }


def test_rules_are_frozen_values():
    rules = Rules(players=np.int64(3), deeds=[1, 2, 3, 4, 5])
    assert {rules} == {Rules(players=3, deeds=(1, 2, 3, 4, 5)), pickle.loads(pickle.dumps(rules))}
    assert Rules.from_dict(json.loads(json.dumps(rules.to_dict()))) == rules
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 2


def test_default_deeds_follow_the_edition_and_chosen_ones_do_not():
    assert Rules().replace(edition="classic").deeds == (5,) * 5
    assert Rules(deeds=[1] * 5).replace(edition="classic").deeds == (1,) * 5


@pytest.mark.parametrize(
    ("option", "values", "valid"),
    [
        ("players", [1, 6, 3.5, "4", True, None, 10**5000], "from 2 to 5"),
        ("nuggets", [0, 61, float("nan")], "from 1 to 60"),
        ("dollars", [-1, 21], "from 0 to 20"),
        ("edition", ["clasic", 2009, None], "revised, classic"),
        ("bribery", ["none", False], "sealed, open, off"),
        ("cowboys", [1, "false", None], "true or false"),
        ("straights", ["yes"], "true or false"),
        ("second_actions", [True], "needs cowboys"),
        ("deeds", [[0] * 5, [4] * 4], "five counts"),
        ("deeds", [[9, 1, 1, 1, 1], [-1, 1, 1, 1, 1]], "from 0 to 8"),
        ("deeds", [4, "44444", [1] * 6], "list of at most 5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_value_is_refused_with_what_would_be_valid(option, values, valid):
    for value in values:
        with pytest.raises(ValueError, match=f"{option}.*{valid}"):
            Rules(**{option: value})


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(ValueError, match=r"'cowboy'.*did you mean 'cowboys'"):
        Rules(cowboy=True)


def test_every_action_has_one_name():
    assert [ACTION_INDEX[name] for name in ACTION_NAMES] == list(range(len(ACTION_NAMES)))
    assert sum(name.startswith("keep ") for name in ACTION_NAMES) == 462
    assert {"wait", "keep none", "keep 9 K K", "turn 10 A", "choose +4"} <= set(ACTION_NAMES)
