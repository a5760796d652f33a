"""Cases made by an independent engine. No luck is involved in any of their steps."""

import gzip
import json
from pathlib import Path

import pytest

from dicetown_agents import load_agent
from dicetown_env import ACTION_NAMES, Game

LINES = gzip.decompress((Path(__file__).parents[1] / "data/scenarios.jsonl.gz").read_bytes())
CASES = [json.loads(line) for line in LINES.splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[c.get("name", str(n)) for n, c in enumerate(CASES)])
def test_scenario(case):
    game, greedy = Game.from_position(case["position"]), load_agent("greedy")
    for actor, legal, action, greedy_action in case["steps"]:
        assert game.actor == actor
        assert sorted(ACTION_NAMES[index] for index in game.legal_actions()) == legal
        [choice] = greedy.act(game.observe(actor)[None], game.action_mask()[None])
        assert ACTION_NAMES[choice] == greedy_action
        game.step(action)

    position, after = game.position(), dict(case["after"])
    for player, expected in zip(position["players"], after.pop("players"), strict=True):
        assert {key: player[key] for key in expected} == expected
    assert {key: position[key] for key in after} == after
    assert game.winner == case.get("winner")
    if game.is_over:
        assert game.scores() == case["scores"]
