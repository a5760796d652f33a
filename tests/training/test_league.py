"""The league's stages, exploiters and focus, and the average of the weights."""

from types import SimpleNamespace

import numpy as np
import pytest

from dicetown_agents import evaluate
from dicetown_agents.policies.files import read_policy
from dicetown_train.algorithms.checkpoints import under
from dicetown_train.algorithms.learner import averaged, new_learner
from dicetown_train.runs.folder import RunFolder
from dicetown_train.runs.training import train
from tiny_runs import SHORT_LESSON, same, tiny


def weights_of(learner):
    opponents = learner.league.opponents(learner.recipe.at(learner.steps))
    return {name: weight for name, (_, weight) in opponents.items()}


def test_the_league_follows_its_stages_and_weights():
    stages = [{"after": 0.5, "opponents": {"self": 3, "greedy": 1, "snapshots": 4}}]
    learner = new_learner(tiny(opponents="random", stages=stages))
    learner.improve()
    assert weights_of(learner) == {"random": 1}
    learner.steps = 1500
    learner.improve()
    assert weights_of(learner) == {"self": 3, "greedy": 1, "snapshots/0": 2, "snapshots/1": 2}
    assert weights_of(new_learner(tiny(opponents="snapshots"))) == {"self": 1}


def test_opponents_that_the_learner_loses_to_are_met_more_often():
    opponents = {"self": 2, "random": 1, "greedy": 1}
    learner = new_learner(tiny(opponents=opponents | {"expert": 0}, league__focus=2))
    assert weights_of(learner) == opponents
    games = np.arange(1998)
    met = {"random": games < 999, "greedy": games >= 999, "self": games >= 0}
    lost = (games < 199) | (games >= 1399)  # A fifth against one, three fifths against the other.
    ended = SimpleNamespace(met=met, won=~lost, lengths=games, returns=games)
    learner.league.note([ended], learner.recipe)
    assert weights_of(learner) == pytest.approx(opponents | {"random": 0.2, "greedy": 1.8})


def test_an_exploiter_beats_the_learner_that_it_was_copied_from():
    recipe = tiny(**SHORT_LESSON, league__exploiter_steps=20_000)
    learner = new_learner(recipe)
    agents = map(learner.agent, (learner.exploiter(), learner.weights()))
    assert evaluate(*agents, 300, recipe.main_rules(), habit_games=0).interval[0] > 0.55


def test_a_run_too_short_for_its_exploiters_is_refused():
    with pytest.raises(ValueError, match="no exploiter would be met"):
        tiny(league__exploiter_share=0.2)


def test_exploiters_and_the_average_are_kept_in_the_checkpoint(tmp_path):
    league = {
        "exploiter_share": 0.25,
        "exploiter_every": 800,
        "exploiter_steps": 1,
        "exploiters": 2,
    }
    recipe = tiny(opponents="random", league=league | {"focus": 0}, ppo__average_over=2000)
    history = train(recipe, tmp_path)
    assert "win_rate_against/exploiters" in history[-1]

    tensors, progress = checkpoint = RunFolder(tmp_path).load_checkpoint()
    restored = new_learner(recipe, checkpoint)
    assert restored.league.taken["exploiters"] == progress.exploiters_taken == 3
    assert same(restored.state(), tensors)
    assert under(tensors, "exploiter1").keys() == restored.weights().keys()
    shares = {"random": 0.75, "exploiters/0": 0.125, "exploiters/1": 0.125}
    assert weights_of(restored) == shares

    saved = read_policy(tmp_path / "latest.safetensors")[0]
    assert same(saved, under(tensors, "average"))
    assert same(saved, restored.policy())
    assert not same(saved, under(tensors, "weights"))


def test_the_average_is_a_mean_at_first_and_then_forgets():
    average = {"weight": np.float32([100]), "count": np.array(0)}
    for update in range(1, 5):
        weights = {"weight": np.float32([update]), "count": np.array(update)}
        average = averaged(average, weights, 10, 10 * update, 1000)
    assert (average["weight"], average["count"]) == (2.5, 4)
    later = averaged(average, weights, 1000, 10**6, 1000)["weight"]
    assert later == pytest.approx(4 - 1.5 / np.e)
    assert later.dtype == np.float32
