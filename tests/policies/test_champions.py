import hashlib
import json
from pathlib import Path

import pytest

import released
from dicetown_agents import evaluate, load_agent
from dicetown_agents.policies.shipped import POLICIES

V1 = json.loads((Path(__file__).parents[1] / "data" / "champion-v1.json").read_text())


@pytest.mark.parametrize("name", ["champion", "champion-v1"])
@pytest.mark.learning
def test_a_champion_is_small_and_strong(name):
    assert POLICIES[name].stat().st_size < 5_000_000
    assert evaluate(name, "greedy", 200, seed=77, workers=1).interval[0] > 0.68
    assert evaluate(name, "expert", 1000, seed=77, workers=1).interval[0] > 0.25


def test_champion_v1_never_changes():
    assert hashlib.sha256(POLICIES["champion-v1"].read_bytes()).hexdigest() == V1["sha256"]
    assert released.play("champion-v1") == V1["play"]


@pytest.mark.learning
def test_champion_v1_beats_champion_and_never_met_a_held_out_opponent():
    assert evaluate("champion-v1", "champion", 1000, seed=77, workers=1).interval[0] > 0.25
    assert load_agent("champion-v1").held_out == ()
