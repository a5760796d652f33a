"""The trainers credit the right decisions, export what they trained, and learn."""

import numpy as np
import pytest
import torch

from dicetown_agents import evaluate, load_agent
from dicetown_agents.policies.features import describe
from dicetown_agents.sb3 import ModelAgent
from dicetown_agents.skills import SKILLS, skill_of
from dicetown_env import OBSERVATION, Batch, Rules
from dicetown_env.core.agenda import Decision
from dicetown_train.fast.ppo import FastLearner
from dicetown_train.fast.rollouts import GAME_OVER, UNFINISHED, Rollout, advantages
from dicetown_train.league import LEARNER, League
from dicetown_train.maskable import MaskableLearner
from dicetown_train.training import train
from tiny_runs import tiny


def learner_for(recipe):
    torch.manual_seed(0)
    league = League(recipe, 0)
    kind = FastLearner if recipe.trainer == "fast" else MaskableLearner
    return league, kind(recipe, league, 0)


def mid_game():
    batch, bot = Batch(Rules(cowboys=True), 256), load_agent("random")
    for _ in range(150):
        batch.step(bot.act(batch.observations, batch.masks))
    return batch.observations, batch.masks


def test_advantages_follow_each_seats_own_decisions():
    # Seat A decides in rows 0, 2 and 4 and its game ends; seat B in rows 1 and 3, unfinished.
    rollout = Rollout.empty(5, torch.float32, torch.device("cpu"))
    rollout.following[:] = [2, 3, 4, UNFINISHED, GAME_OVER]
    rollout.values[:] = [1, 10, 2, 20, 4]
    rollout.rewards[:] = [0, 5, 1, 99, 8]
    last = 8 - 4
    middle = 1 + 0.5 * 4 - 2 + 0.5 * 0.5 * last
    first = 0 + 0.5 * 2 - 1 + 0.5 * 0.5 * middle
    assert advantages(rollout, [0, 2, 4, 5], 0.5, 0.5).tolist() == [
        first,
        5 + 10 - 10,
        middle,
        0,
        last,
    ]


def test_each_seat_is_credited_with_its_own_result():
    _, learner = learner_for(tiny(opponents="self", reward="win", ppo__rollout=4096))
    rollout = learner._rollout
    steps = learner._collector.collect(learner._model, rollout, 0)[-1]
    ended, rewards = rollout.following[:steps] == GAME_OVER, rollout.rewards[:steps]
    assert not rewards[~ended].any()
    assert (rewards[ended] == 1).sum() > 50
    assert abs(rewards[ended].sum()) <= 2
    assert set(rewards[ended]) == {-1, 1}


@pytest.mark.parametrize("skill", SKILLS)
def test_a_single_skill_learns_from_that_skill_alone(skill, tmp_path):
    recipe = tiny(skill=skill, partner="greedy", opponents="self", steps=500, rules__nuggets=20)
    _, learner = learner_for(recipe)
    steps = learner._collector.collect(learner._model, learner._rollout, 0)[-1]
    features = learner._rollout.features[:steps, : OBSERVATION.size].float().numpy()
    assert (skill_of(features) == SKILLS.index(skill)).all()

    train(recipe, tmp_path / "run")
    observations, masks = mid_game()
    others = skill_of(observations) != SKILLS.index(skill)
    played, greedy = (load_agent(a).act(observations, masks) for a in (tmp_path / "run", "greedy"))
    assert (played[others] == greedy[others]).all()
    assert (played[~others] != greedy[~others]).any()


def test_the_league_follows_its_stages_and_weights():
    stages = [{"after": 0.5, "opponents": {"self": 3, "greedy": 1}}]
    league = League(tiny(opponents="random", stages=stages, league__alike=0.0), 0)
    assert (league.draw(100) == 0).all()
    league.keep_up(1500, "hands", None)
    seats = league.draw(2000)
    assert set(seats.ravel()) == {LEARNER, 1}
    assert (seats == LEARNER).mean() == pytest.approx(0.75, abs=0.02)


def test_numpy_plays_what_pytorch_trained():
    observations, masks = mid_game()
    league, learner = learner_for(tiny("sb3", opponents="random", ppo__learning_rate=0.05))
    learner.improve(0)
    saved, live = league.agent_from("plain", learner.weights()), ModelAgent(learner._model)
    expected = live.probabilities(observations, masks)
    assert saved.probabilities(observations, masks) == pytest.approx(expected, abs=1e-5)
    assert saved.values(observations) == pytest.approx(live.values(observations), abs=1e-4)

    league, learner = learner_for(tiny(opponents="random", ppo__learning_rate=0.05))
    learner.improve(0)
    saved = league.agent_from("hands", learner.weights())
    features, legal, outputs, hands = describe(observations, masks)
    with torch.no_grad():
        logits, values = learner._model(*map(torch.from_numpy, (features, outputs, hands)))
    assert saved.network.scores(observations, masks)[1] == pytest.approx(logits.numpy(), abs=1e-4)
    assert saved.values(observations) == pytest.approx(values.numpy(), abs=1e-4)
    assert logits[legal >= 0].std() > 0.1


@pytest.mark.parametrize(("trainer", "steps"), [("fast", 30_000), ("sb3", 80_000)])
def test_training_beats_random(trainer, steps, tmp_path):
    sizes = {
        "ppo__layers": [64],
        "ppo__games": 64,
        "ppo__rollout": 2048,
        "ppo__epochs": 2,
        "ppo__learning_rate": 0.004,
    }
    recipe = tiny(trainer, opponents="random", steps=steps, evaluation__every=steps, **sizes)
    train(recipe, tmp_path / "run")
    assert (
        evaluate(tmp_path / "run", "random", 600, recipe.main_rules(), workers=1).interval[0] > 0.6
    )


def test_imitation_draws_the_policy_to_its_teacher():
    imitation = {"teacher": "greedy", "weight": 10.0, "steps": 10**6}
    recipe = tiny(
        opponents="greedy", imitation=imitation, ppo__learning_rate=0.02, ppo__layers=[64]
    )
    league, learner = learner_for(recipe)
    batch = Batch(recipe.main_rules(), 500)
    assert OBSERVATION.decode(batch.observations)["decision"][:, Decision.KEEP].all()
    lessons = load_agent("greedy").act(batch.observations, batch.masks)

    def agreement():
        policy = league.agent_from("hands", learner.weights())
        return policy.probabilities(batch.observations, batch.masks)[np.arange(500), lessons].mean()

    assert agreement() < 0.15
    for _ in range(25):
        learner.improve(0)
    assert agreement() > 0.5
