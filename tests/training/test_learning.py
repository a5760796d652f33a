"""The trainers credit the right decisions, export what they trained, and learn."""

from threading import Event

import numpy as np
import pytest
import torch

from dicetown_agents import evaluate, load_agent
from dicetown_agents.integrations.sb3 import ModelAgent
from dicetown_agents.policies.features import describe
from dicetown_agents.policies.scoring import EARNING, WINNING
from dicetown_agents.skills import SKILLS, skill_of
from dicetown_env import OBSERVATION, Batch, Rules
from dicetown_env.core.agenda import Decision
from dicetown_train.algorithms.league import LEARNER, League
from dicetown_train.algorithms.rollouts import GAME_OVER, UNFINISHED, UNTAUGHT, Rollout
from dicetown_train.models.hands import logits
from dicetown_train.recipes.recipe import Ppo
from dicetown_train.runs.training import new_learner, train
from tiny_runs import SHORT_LESSON, tiny


def learner_for(recipe):
    league = League(recipe, 0)
    return league, new_learner(recipe, league, 0)


def mid_game():
    batch, bot = Batch(Rules(cowboys=True), 256), load_agent("random")
    for _ in range(150):
        batch.step(bot.act(batch.observations, batch.masks))
    return batch.observations, batch.masks


def collected(recipe):
    _, learner = learner_for(recipe)
    return [collector.collect(learner._model, Event()) for collector in learner._collectors]


def test_returns_follow_each_seats_own_decisions():
    # Seat A decides in rows 0, 2 and 4 and its game ends; seat B in rows 1 and 3, unfinished.
    rollout = Rollout(5, torch.float32, torch.device("cpu"))
    rollout.starts, rollout.following[:] = [0, 2, 4, 5], [2, 3, 4, UNFINISHED, GAME_OVER]
    rollout.before[:, EARNING] = before = np.array([1, 10, 2, 20, 4])
    rollout.after[:, EARNING] = [1, 10, 3, 99, 6]
    rollout.rewards[:, EARNING] = [0, 5, 1, 99, 8]
    rollout.rewards[4, WINNING] = 1
    middle = 1 + 0.5 * (4 + 0.5 * (8 - 6))
    returns = np.array([0 + 0.5 * (2 + 0.5 * (middle - 3)), 5 + 0.5 * 20, middle, 8])
    wins, finished = np.array([1 / 4, 0, 1 / 2, 1]), [0, 1, 2, 4]
    for win_share, gains in ((0, returns - before[finished]), (1, wins)):
        rollout.look_back(Ppo(discount=0.5, gae_lambda=0.5), win_share)
        assert rollout.finished().tolist() == finished
        assert rollout.returns[finished, EARNING].tolist() == returns.tolist()
        assert rollout.returns[finished, WINNING].tolist() == wins.tolist()
        assert rollout.advantages[finished] == pytest.approx((gains - gains.mean()) / gains.std())

    advantages = rollout.advantages.copy()
    rollout.look_back(Ppo(discount=0.5, gae_lambda=0.5, critic_lambda=0.0), 1)
    assert rollout.returns[finished, EARNING].tolist() == [1, 15, 3, 8]
    assert (rollout.advantages == advantages).all()


def test_a_teacher_can_leave_the_keeps_alone():
    [rollout] = collected(tiny(opponents="self", imitation={"teacher": "greedy", "keeps": False}))
    features = rollout.features[: len(rollout), : OBSERVATION.size].float().numpy()
    keeping = skill_of(features) == SKILLS.index("keep")
    assert 0 < keeping.mean() < 1
    assert ((rollout.taught[: len(rollout)] == UNTAUGHT) == keeping).all()


def test_each_seat_is_credited_with_its_own_result():
    [rollout] = collected(tiny(opponents="self", reward="win", ppo__rollout=4096))
    ended = rollout.following[: len(rollout)] == GAME_OVER
    rewards, wins = (rollout.rewards[: len(rollout), critic] for critic in (EARNING, WINNING))
    assert not rewards[~ended].any()
    assert (rewards[ended] == 1).sum() > 50
    assert abs(rewards[ended].sum()) <= 2
    assert set(rewards[ended]) == {-1, 1}
    assert (wins == (rewards == 1)).all()


def test_the_first_games_follow_the_stage_that_a_run_resumes_in():
    league, learner = learner_for(tiny(stages=[{"after": 0.5, "opponents": "self"}]))
    league.keep_up(2000, "hands", learner.weights)
    [collector] = learner._collectors
    collector._quota = 1
    collector.collect(learner._model, Event())
    assert (collector._seats == LEARNER).all()


def test_threads_with_uneven_shares_all_have_rows_to_learn_from():
    sizes = {"ppo__games": 9, "ppo__rollout": 72, "ppo__minibatch": 16}
    rollouts = collected(tiny(threads=8, opponents="self", rules__players=5, **sizes))
    assert all(len(rollout.finished()) for rollout in rollouts)


def test_threads_play_different_games_and_repeat_themselves(tmp_path):
    first, second = collected(tiny(threads=2, opponents="random"))
    assert min(len(first), len(second)) >= 256
    assert not torch.equal(first.traits[:16], second.traits[:16])
    for name in "ab":
        train(tiny(threads=2), tmp_path / name)
    assert len({(tmp_path / name / "latest.safetensors").read_bytes() for name in "ab"}) == 1


def test_a_failing_thread_stops_the_others(monkeypatch):
    _, learner = learner_for(tiny(threads=2, opponents="random"))
    first, second = learner._collectors
    told = []

    def interrupted(network, stop):
        started.wait(60)
        raise KeyboardInterrupt

    def endless(network, stop):
        started.set()
        told.append(stop.wait(60))

    started = Event()
    monkeypatch.setattr(first, "collect", interrupted)
    monkeypatch.setattr(second, "collect", endless)
    with pytest.raises(KeyboardInterrupt):
        learner.improve(0)
    assert told == [True]

    monkeypatch.undo()
    assert len(first.collect(learner._model, started)) == 0
    assert learner.improve(0)[0] >= 512


@pytest.mark.parametrize("parts", [4, 2, 1], ids="{} parts".format)
def test_minibatches_cover_every_rollout_however_they_are_split(parts):
    _, learner = learner_for(tiny(threads=4, opponents="self", ppo__minibatch=64))
    learner._parts = parts  # A GPU takes fewer than there are threads.
    rollouts = [learner._gather(collector, Event()) for collector in learner._collectors]
    minibatches = learner._minibatches(rollouts)
    assert [sum(len(rows) for _, rows in each) for each in minibatches] == [64] * 8
    for rollout in rollouts:
        used = {row for each in minibatches for of, rows in each if of is rollout for row in rows}
        assert used <= set(rollout.finished())
        assert len(used) == min(128, len(rollout.finished()))


@pytest.mark.parametrize("skill", SKILLS)
def test_a_single_skill_learns_from_that_skill_alone(skill, tmp_path):
    recipe = tiny(skill=skill, partner="greedy", opponents="self", steps=500, rules__nuggets=20)
    [rollout] = collected(recipe)
    features = rollout.features[: len(rollout), : OBSERVATION.size].float().numpy()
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
    assert (league.draw(100, np.random.default_rng(0)) == 0).all()
    league.keep_up(1500, "hands", None)
    seats = league.draw(2000, np.random.default_rng(0))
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
    *arrays, legal = describe(observations, masks)
    features, traits, outputs, rows = map(torch.from_numpy, (*arrays, legal.rows))
    with torch.no_grad():
        judged = learner._model.judge(features)
        verdicts = learner._model.verdicts({k: v[rows] for k, v in judged.items()}, traits)
        gains = verdicts - verdicts[legal.starts[legal.rows]]
        of_moves = logits(judged, rows, traits, outputs, gains)
    played = saved.network.logits(observations, masks)[0]
    assert played == pytest.approx(of_moves.numpy(), abs=1e-3, rel=1e-3)
    assert min(of_moves.std(), gains.std()) > 0.01

    # Where it keeps, a value is that of the keeps that it may make.
    chances = saved.probabilities(observations, masks)[rows, legal.actions]
    wins = np.bincount(rows, chances * verdicts[:, WINNING].sigmoid().numpy())
    seen = OBSERVATION.decode(observations)
    keeping = (skill_of(observations) == SKILLS.index("keep")) & (seen["dollars"][:, 0] > 3)
    assert keeping.sum() > 20
    assert saved.values(observations)[keeping] == pytest.approx(
        (4 * wins[keeping] - 1) / 3, abs=1e-4
    )


def test_a_minibatch_gives_back_the_chances_that_moves_were_drawn_with():
    _, learner = learner_for(tiny(opponents="self", ppo__learning_rate=0.01))
    learner.improve(0)
    rollout = learner._gather(learner._collectors[0], Event())
    _, (_, _, approx_kl, _) = learner._loss(rollout.minibatch(rollout.finished()[::-3].copy()))
    assert approx_kl < 1e-3
    assert rollout.log_chances[: len(rollout)].std() > 0.3


@pytest.mark.parametrize(("trainer", "steps"), [("fast", 30_000), ("sb3", 80_000)])
def test_training_beats_random(trainer, steps, tmp_path):
    recipe = tiny(trainer, steps=steps, evaluation__every=steps, **SHORT_LESSON)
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
