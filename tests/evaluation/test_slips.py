"""What users mean is done, and what would cost them work is refused before any game."""

import json

import pytest

from dicetown_agents import evaluate, load_agent
from dicetown_env import Rules
from dicetown_train.cli import main

SHORT = ["--players", "2", "--nuggets", "4", "--games", "2", "--habit-games", "0"]


def test_a_loaded_policy_plays_deterministically_when_asked():
    def moves(agent, deterministic):
        rules = Rules(players=2, nuggets=4)
        found = evaluate(agent, "random", 8, rules, workers=1, deterministic=deterministic)
        return found.played.results.actions.tolist()

    policy = load_agent("champion")
    assert moves(policy, True) == moves("champion", True) != moves(policy, False)


@pytest.mark.parametrize("name", ["best.safetensors", "net.PT2", "model.zip"])
def test_no_output_replaces_a_policy(name, tmp_path, capsys):
    (policy := tmp_path / name).write_bytes(b"weights")
    assert main(["eval", "greedy", *SHORT, "--csv", str(policy), "--overwrite"]) == 1
    assert policy.read_bytes() == b"weights"
    assert "trained policy" in capsys.readouterr().err


def test_a_file_that_is_another_outputs_folder_is_refused_before_play(tmp_path, capsys):
    outputs = ["--report", str(tmp_path / "out"), "--csv", str(tmp_path / "out" / "games.csv")]
    assert main(["eval", "greedy", *SHORT, *outputs]) == 1
    printed = capsys.readouterr()
    assert "different paths" in printed.err
    assert not printed.out


def test_too_many_agents_are_refused_before_any_is_loaded(capsys):
    assert main(["arena", *["missing"] * 65, *SHORT]) == 1
    assert "at most 64 agents, not 65" in capsys.readouterr().err


def test_agents_and_tasks_may_be_parted_by_commas(capsys):
    assert main(["arena", "greedy,random", *SHORT, "--json"]) == 0
    assert set(json.loads(capsys.readouterr().out)["agents"]) == {"greedy", "random"}
    assert main(["suite", "greedy", "--tasks", "Small_v0,duel-v0", "--games", "2", "--json"]) == 0
    [card] = json.loads(capsys.readouterr().out)["scorecards"]
    assert list(card["tasks"]) == ["small-v0", "duel-v0"]
