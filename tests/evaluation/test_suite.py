import json
from pathlib import Path

import pytest

from dicetown_agents import evaluate
from dicetown_agents.evaluation.suite import TASKS, Scorecard, score
from dicetown_train.cli import main

SAMPLE = Path(__file__).parents[1] / "data" / "evaluation" / "suite-1.json"


def test_published_tasks_never_change(capsys):
    """The sample has each task's rules, seed and opponents, and the results of its first games."""
    assert main(["suite", "random", "--games", "40", "--json"]) == 0
    (now,), (then,) = (
        json.loads(text)["scorecards"] for text in (capsys.readouterr().out, SAMPLE.read_text())
    )
    assert now.keys() == then.keys() | {"interval", "sha256"}
    for name, task in then["tasks"].items():
        kept = {key: now["tasks"][name][key] for key in task}
        assert kept == task | {"interval": pytest.approx(task["interval"])}
        assert TASKS[name].games == 2000


def test_a_task_is_an_ordinary_evaluation():
    task, card = TASKS["small-v0"], score("expert", "small-v0")
    alone = evaluate("expert", task.opponents, task.games, task.rules, task.seed, habit_games=0)
    assert card.results["small-v0"].to_dict() == alone.to_dict()
    assert card.mean_win_rate == alone.win_rate > 0.5
    assert card.interval == pytest.approx(alone.interval)
    assert not card.is_complete
    assert Scorecard("expert", dict.fromkeys(TASKS, alone)).is_complete


def test_a_part_of_the_suite_is_not_passed_off_as_its_score(capsys):
    assert main(["suite", "greedy", "--games", "8"]) == 0
    assert "not the suite's score" in capsys.readouterr().out


def test_markdown_has_a_row_for_each_agent(capsys):
    flags = "--tasks small-v0 four-v0 --games 8 --markdown"
    assert main(f"suite greedy guests:FirstLegal {flags}".split()) == 0
    header, _, greedy, guest = capsys.readouterr().out.splitlines()
    assert header == "| agent | small-v0 | four-v0 | mean |"
    assert greedy.startswith("| `greedy` (16 games only) | 50.0 (")
    assert greedy.endswith("| 37.5 (22.3-63.5) |")
    assert guest.startswith("| `guests:FirstLegal` (16 games only) |")


@pytest.mark.parametrize(
    ("tasks", "message"),
    [("small", "did you mean 'small-v0'"), ([], "at least one task"), (5, "not 5")],
)
def test_unknown_tasks_are_refused(tasks, message):
    with pytest.raises(ValueError, match=message):
        score("random", tasks)


def test_a_cluster_takes_no_count_of_workers(capsys):
    assert main(["suite", "random", "--ray", "auto", "--workers", "2"]) == 1
    assert "not both" in capsys.readouterr().err


def test_the_team_tier_never_changes():
    card = score("random", tier="team", games=10)
    found = {
        name: (each.team, each.opponents[0], each.seed, each.played.scores.sum())
        for name, each in card.results.items()
    }
    assert found == {
        "team-small-v0": ((0, 2), "greedy", 184931, 470),
        "team-four-v0": ((0, 2), "greedy", 184932, 1160),
        "team-expert-v0": ((0, 2), "expert", 184933, 1079),
        "team-three-v0": ((0, 1), "expert", 184934, 1076),
        "team-five-open-v0": ((0, 1), "expert", 184935, 1140),
    }


def test_a_part_of_the_team_tier_is_marked_in_a_row_for_a_paper(capsys):
    command = ["suite", "greedy", "--tasks", "team-small-v0", "--games", "4"]
    assert main([*command, "--markdown"]) == 0
    assert "| `greedy` (4 games only) | 50.0 (" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["scorecards"][0]["tier"] == "team"
