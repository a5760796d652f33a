"""The trainers credit the right decisions, export what they trained, and learn."""

from threading import Event
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from dicetown_agents import evaluate, load_agent
from dicetown_agents.envs.self_play import Decisions, Rollout
from dicetown_agents.integrations.sb3 import ModelAgent
from dicetown_agents.policies.interface import tensors
from dicetown_agents.policies.scoring import EARNING, WINNING
from dicetown_agents.skills import SKILLS, skill_of
from dicetown_env import OBSERVATION, Batch, InputError, Rules
from dicetown_env.core.agenda import Decision
from dicetown_train.algorithms import devices, optimizers
from dicetown_train.algorithms.checkpoints import Progress
from dicetown_train.algorithms.imitation import UNTAUGHT
from dicetown_train.algorithms.learner import new_learner
from dicetown_train.algorithms.optimizers import Float32Muon
from dicetown_train.algorithms.ppo import Samples, clipped_loss, estimate_advantages
from dicetown_train.models.hands import Hands
from dicetown_train.recipes.recipe import Ppo
from dicetown_train.runs.training import train
from tiny_runs import SHORT_LESSON, collected, tiny

CPU = torch.device("cpu")


def mid_game():
    batch, bot = Batch(Rules(cowboys=True), 256), load_agent("random")
    for _ in range(150):
        batch.step(bot.act(batch.observations, batch.masks))
    return batch.observations, batch.masks


def sampled(learner):
    rollouts = collected(learner.recipe, learner)
    return [Samples(rollout, learner.recipe, learner.trainer.model, CPU) for rollout in rollouts]


def two_seats(values, baselines, pending_values):
    """Seat A decides in rows 0, 2 and 3 and wins; seat B in row 1, and again in the pending row."""
    extras = {"values": values, "baselines": baselines}
    pending = Decisions(*[None] * 3, np.array([1]), None, None, {"values": pending_values})
    won, next_rows = np.arange(4) == 3, np.array([2, 4, 3, -1])
    decisions = *[None] * 3, np.array([0, 1, 0, 0]), None, None, extras
    return Rollout(*decisions, np.float32([0, 5, 1, 8]), won, won, next_rows, pending, None)


def test_returns_follow_each_seats_own_decisions():
    before, after, pending = (np.zeros((rows, 2), np.float32) for rows in (4, 4, 1))
    before[:, EARNING], after[:, EARNING], pending[:, EARNING] = [1, 10, 2, 4], [1, 10, 3, 6], 20
    rollout = two_seats(before, after, pending)
    middle = 1 + 0.5 * (4 + 0.5 * (8 - 6))
    returns = np.array([0 + 0.5 * (2 + 0.5 * (middle - 3)), 5 + 0.5 * 20, middle, 8])
    wins, settings = np.array([1 / 4, 0, 1 / 2, 1]), Ppo(discount=0.5, gae_lambda=0.5)
    for win_share, gains in ((0, returns - before[:, EARNING]), (1, wins)):
        advantages, targets = estimate_advantages(rollout, settings, win_share)
        assert targets[:, EARNING].tolist() == returns.tolist()
        assert targets[:, WINNING].tolist() == wins.tolist()
        assert advantages.numpy() == pytest.approx((gains - gains.mean()) / gains.std())

    same, targets = estimate_advantages(
        rollout, settings.model_copy(update={"critic_lambda": 0.0}), 1
    )
    assert targets[:, EARNING].tolist() == [1, 15, 3, 8]
    assert (same == advantages).all()


def test_a_lone_critic_learns_the_mixture_of_reward_and_winning():
    values = np.float32([[1], [10], [2], [4]])
    rollout = two_seats(values, values, np.float32([[20]]))
    _, targets = estimate_advantages(rollout, Ppo(discount=0.5, gae_lambda=1.0), 0.25)
    last = 0.75 * 8 + 0.25
    middle = 0.75 * 1 + 0.5 * last
    assert targets[:, 0].tolist() == [0.5 * middle, 0.75 * 5 + 0.5 * 20, middle, last]


def test_a_teacher_can_leave_the_keeps_alone():
    [rollout] = collected(tiny(opponents="self", imitation={"teacher": "greedy", "keeps": False}))
    keeping, choices = skill_of(rollout.observations) == 0, rollout.extras["teacher_choices"]
    assert 0 < keeping.mean() < 1
    assert ((choices == UNTAUGHT) == keeping).all()
    legal = rollout.extras["legal_actions"]
    taught = legal.flat[legal.starts + choices]
    assert (taught == load_agent("greedy").act(rollout.observations, rollout.masks))[~keeping].all()


def test_a_teacher_with_a_memory_misses_nothing_until_it_retires():
    recipe = tiny(imitation={"teacher": "guests:Counts", "keeps": False, "steps": 600})
    learner = new_learner(recipe)
    [rollout] = collected(recipe, learner)
    keeping = skill_of(rollout.observations) == 0
    assert ((rollout.extras["teacher_choices"] == UNTAUGHT) == keeping).all()
    while learner.steps < 3000:
        learner.improve()


def test_an_opponent_that_has_left_is_no_longer_in_the_logs():
    learner = new_learner(tiny(opponents="random", stages=[{"after": 0.5, "opponents": "greedy"}]))
    logs = [[name for name in learner.improve() if "/" in name] for _ in range(7)]
    assert (logs[1], logs[-1]) == (["win_rate_against/random"], ["win_rate_against/greedy"])


def test_each_seat_is_credited_with_its_own_result():
    [rollout] = collected(tiny(opponents="self", reward="win", ppo__rollout=4096))
    ended, rewards = rollout.terminated, rollout.rewards
    assert not rewards[~ended].any()
    assert (rewards[ended] == 1).sum() > 50
    assert abs(rewards[ended].sum()) <= 2
    assert set(rewards[ended]) == {-1, 1}
    assert (rollout.won == (rewards == 1)).all()


def test_the_first_games_follow_the_stage_that_a_run_resumes_in():
    recipe = tiny(stages=[{"after": 0.5, "opponents": "self"}])
    learner = new_learner(recipe, (new_learner(recipe).state(), Progress(steps=2000)))
    assert [name for name in learner.improve() if "/" in name] == ["win_rate_against/self"]


def test_threads_with_uneven_shares_all_have_rows_to_learn_from():
    sizes = {"ppo__games": 9, "ppo__rollout": 72, "ppo__minibatch": 16}
    assert all(map(len, collected(tiny(threads=8, opponents="self", rules__players=5, **sizes))))


def test_threads_play_different_games_and_repeat_themselves(tmp_path):
    first, second = collected(tiny(threads=2, opponents="random"))
    assert min(len(first), len(second)) >= 256
    assert (first.observations[:16] != second.observations[:16]).any()
    for name in "ab":
        train(tiny(threads=2), tmp_path / name)
    assert len({(tmp_path / name / "latest.safetensors").read_bytes() for name in "ab"}) == 1


def test_a_failing_thread_stops_the_others(monkeypatch):
    learner = new_learner(tiny(threads=2, opponents="random"))
    first, second = learner.trainer.games
    told = []

    def interrupted(actor, steps, stop):
        started.wait(60)
        raise KeyboardInterrupt

    def endless(actor, steps, stop):
        started.set()
        told.append(stop.wait(60))

    started = Event()
    monkeypatch.setattr(first, "collect", interrupted)
    monkeypatch.setattr(second, "collect", endless)
    with pytest.raises(KeyboardInterrupt):
        learner.improve()
    assert told == [True]

    monkeypatch.undo()
    assert len(learner.trainer.collect(learner.recipe, 0, started)) == 0
    learner.improve()
    assert learner.steps >= 512


@pytest.mark.parametrize(
    ("threads", "rollout", "minibatch", "parts"),
    [(4, 512, 64, [16] * 4), (1, 8192, 4096, [2048] * 2)],
)
def test_minibatches_cover_the_rollouts_in_parts(threads, rollout, minibatch, parts):
    sizes = {"ppo__rollout": rollout, "ppo__minibatch": minibatch}
    learner = new_learner(tiny(threads=threads, opponents="self", **sizes))
    minibatches = list(learner.trainer.minibatches(every := sampled(learner), learner.recipe.ppo))
    assert [[len(rows) for _, rows in each] for each in minibatches] == [parts] * (
        rollout // minibatch
    )
    for samples in every:
        used = torch.cat([rows for each in minibatches for of, rows in each if of is samples])
        assert len(used.unique()) == rollout // threads <= len(samples.sequences)


class InTensors(Hands):
    def __init__(self, *sizes):
        super().__init__(*sizes, layers=[16])
        self.mixed_precision = False


@pytest.mark.parametrize("model", ["hands", InTensors])
def test_actions_are_drawn_with_the_policys_probabilities(model):
    sizes = {"ppo__learning_rate": 0.05, "ppo__rollout": 4096}
    learner = new_learner(tiny(model=model, opponents="self", **sizes))
    learner.improve()
    collected(learner.recipe, learner)  # This hands out the decisions that older weights took.
    [rollout] = collected(learner.recipe, learner)
    agent = learner.agent(learner.weights())
    wins = agent.values(rollout.observations, rollout.masks)
    assert 2 * rollout.extras["values"][:, WINNING] - 1 == pytest.approx(wins, abs=1e-4)
    chances = agent.probabilities(rollout.observations, rollout.masks)
    drawn = chances[np.arange(len(rollout)), rollout.actions]
    assert drawn == pytest.approx(np.exp(rollout.extras["log_probs"]), abs=1e-4)
    expected = (chances**2).sum(1).mean()
    assert expected - (1 / rollout.masks.sum(1)).mean() > 0.05
    assert drawn.mean() == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("skill", SKILLS)
def test_a_single_skill_learns_from_that_skill_alone(skill, tmp_path):
    recipe = tiny(skill=skill, partner="greedy", opponents="self", steps=500, rules__nuggets=20)
    [rollout] = collected(recipe)
    assert (skill_of(rollout.observations) == SKILLS.index(skill)).all()

    train(recipe, tmp_path / "run")
    observations, masks = mid_game()
    others = skill_of(observations) != SKILLS.index(skill)
    played, greedy = (load_agent(a).act(observations, masks) for a in (tmp_path / "run", "greedy"))
    assert (played[others] == greedy[others]).all()
    assert (played[~others] != greedy[~others]).any()


def test_numpy_plays_what_pytorch_trained():
    observations, masks = mid_game()
    learner = new_learner(tiny("sb3", opponents="random", ppo__learning_rate=0.05))
    learner.improve()
    saved, live = learner.agent(learner.weights()), ModelAgent(learner.trainer.model)
    expected = live.probabilities(observations, masks)
    assert saved.probabilities(observations, masks) == pytest.approx(expected, abs=1e-5)
    assert saved.values(observations) == pytest.approx(live.values(observations), abs=1e-4)


@pytest.mark.parametrize("model", ["hands", "hands-v1"])
def test_numpy_plays_the_hands_that_pytorch_trained(model):
    observations, masks = mid_game()
    learner = new_learner(tiny(model=model, opponents="random", ppo__learning_rate=0.05))
    learner.improve()
    saved = learner.agent(learner.weights())
    arrays, legal = learner.trainer.model.arrays(observations, masks)
    logits, q_values, _ = learner.trainer.model(tensors(arrays, "cpu"), len(masks))
    logits, q_values = logits.detach(), q_values.detach()
    played = saved.network.logits(observations, masks)[0]
    assert played == pytest.approx(logits.numpy(), abs=1e-3, rel=1e-3)
    assert min(logits.std(), (q_values - q_values[legal.starts[legal.rows]]).std()) > 0.01

    chances = saved.probabilities(observations, masks)[legal.rows, legal.actions]
    wins = np.bincount(legal.rows, chances * q_values[:, WINNING].sigmoid().numpy())
    assert saved.values(observations, masks) == pytest.approx((4 * wins - 1) / 3, abs=1e-4)

    # Only the later network's critics tell apart the options of a bid.
    bids = OBSERVATION.decode(observations)["decision"][legal.rows, Decision.BID] > 0
    gaps = (q_values - q_values[legal.starts[legal.rows]])[bids].abs()
    assert (gaps.max() > 0.01) == (model == "hands-v1")


def test_hands_v1_goes_on_from_a_policy_of_hands():
    observations, masks = mid_game()
    learner = new_learner(tiny(model="hands-v1", ppo__layers=[192, 192, 128]))
    learner.start_from("champion")
    expected = load_agent("champion").probabilities(observations, masks)
    found = learner.agent(learner.weights()).probabilities(observations, masks)
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("model", "bfloat16"), [("hands", 0), ("hands", 1), ("lstm", 0)])
def test_a_minibatch_gives_back_the_chances_that_moves_were_drawn_with(
    model, bfloat16, monkeypatch
):
    monkeypatch.setattr(optimizers, "has_bfloat16", lambda _: bool(bfloat16))
    recipe = tiny(opponents="self", ppo__learning_rate=0.01, model=model, ppo__sequence_length=3)
    learner = new_learner(recipe)
    learner.improve()
    collected(recipe, learner)  # This hands out the decisions that older weights took.
    [samples] = sampled(learner)
    with optimizers.precision(learner.trainer.model.model, CPU):
        batch = samples.run(samples.sequences[::3].flip(0))
    *_, approx_kl, _ = clipped_loss(batch, recipe)[1]
    assert approx_kl < (1e-3 if bfloat16 else 1e-6)
    assert batch.targets["log_probs"].std() > 0.3


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_in_float32_takes_pytorchs_steps(shape):
    torch.manual_seed(0)
    start, gradients, found = torch.randn(shape), torch.randn(3, *shape), []
    for kind in (torch.optim.Muon, Float32Muon):
        weight = torch.nn.Parameter(start.clone())
        optimizer = kind([weight], lr=0.1, momentum=0.9, adjust_lr_fn="match_rms_adamw")
        for weight.grad in gradients.clone():
            optimizer.step()
        found.append({"moved": weight.detach() - start, **optimizer.state[weight]})
    torch.testing.assert_close(*found, atol=3e-3, rtol=0)
    assert found[0]["moved"].std() > 0.03


def test_the_momentum_of_an_idle_input_does_not_linger_as_a_denormal():
    learner = new_learner(tiny(opponents="random"))
    learner.improve()
    _, muon = learner.trainer.optimizers
    momentum = muon.state[learner.parameters["trunk.0.weight"]]["momentum_buffer"]
    idle = momentum == 0
    momentum[idle] = 1e-40
    assert momentum.all()  # Outside an update, the thread's arithmetic is as it was.
    learner.improve()
    assert (momentum[idle] == 0).float().mean() > 0.5


def test_auto_takes_the_cpu_if_the_gpu_cannot_run_a_kernel(monkeypatch, capsys):
    def no_kernels(*_, device):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "zeros", no_kernels)
    assert devices.resolve_device("auto").type == "cpu"
    assert "on the CPU" in capsys.readouterr().err
    with pytest.raises(ValueError, match=r"cuda is not available.*no kernel image"):
        devices.resolve_device("cuda")


def test_training_beats_random(tmp_path):
    recipe = tiny(steps=30_000, evaluation__every=30_000, **SHORT_LESSON)
    train(recipe, tmp_path)
    assert evaluate(tmp_path, "random", 600, recipe.main_rules(), workers=1).interval[0] > 0.6


def test_a_gpu_that_is_too_small_is_a_mistake_in_the_recipe(tmp_path, monkeypatch):
    monkeypatch.setattr(Samples, "run", Mock(side_effect=torch.OutOfMemoryError("CUDA is out")))
    with pytest.raises(InputError, match=r"too little memory: lower ppo\.games.*CUDA is out"):
        train(tiny(), tmp_path)


def test_imitation_draws_the_policy_to_its_teacher():
    imitation = {"teacher": "greedy", "weight": 10.0, "steps": 10**6}
    recipe = tiny(
        opponents="greedy",
        imitation=imitation,
        ppo__learning_rate=0.02,
        ppo__layers=[64],
        steps=10**6,
    )
    learner = new_learner(recipe)
    batch = Batch(recipe.main_rules(), 500)
    assert OBSERVATION.decode(batch.observations)["decision"][:, Decision.KEEP].all()
    lessons = load_agent("greedy").act(batch.observations, batch.masks)

    def agreement():
        policy = learner.agent(learner.weights())
        return policy.probabilities(batch.observations, batch.masks)[np.arange(500), lessons].mean()

    assert agreement() < 0.15
    for _ in range(25):
        learner.improve()
    assert agreement() > 0.5
