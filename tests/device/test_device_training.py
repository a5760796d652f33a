"""Training with the games, the rollouts and the updates all in tensors."""

import pytest
import torch
from sb3_contrib import MaskablePPO

from dicetown_agents import evaluate, load_agent
from dicetown_agents.integrations.sb3 import DiceTownVecEnv, ModelAgent
from dicetown_env import Batch
from dicetown_train.algorithms.learner import new_learner
from dicetown_train.recipes.files import load_recipe
from dicetown_train.runs import sweeps
from dicetown_train.runs.exploits import exploit
from dicetown_train.runs.training import train
from tiny_runs import SHORT_LESSON, TINY, same, tiny

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module")
def wholly(device):
    """The recipe's word for it."""
    return "cpu-tensors" if device.type == "cpu" else str(device)


def lower_bound_against_random(folder, **settings):
    recipe = tiny(**settings, evaluation__every=settings["steps"], **SHORT_LESSON)
    train(recipe, folder)
    return evaluate(folder, "random", 600, recipe.main_rules(), workers=1).interval[0]


@pytest.mark.learning
def test_training_beats_random(wholly, tmp_path):
    assert lower_bound_against_random(tmp_path, device=wholly, steps=30_000) > 0.6


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "hands-v1", "imitation": {"teacher": "champion", "keeps": False}, "threads": 2},
        {"model": "lstm", "skill": "keep", "partner": "greedy"},
        {"model": "lstm", "opponents": {"self": 1, "snapshots": 1}},
        {"model": "attention", "rules__players": 3, "team": [0, 2]},
    ],
    ids=["teacher", "skill", "memory", "history"],
)
def test_an_update_runs_the_model_that_played(device, wholly, settings):
    learner = new_learner(tiny(device=wholly, ppo__learning_rate=1e-7, **settings))
    for _ in range(2):
        assert learner.improve()["approx_kl"] < 1e-4
    rollout = learner.trainer.collect(learner.recipe)
    assert rollout.observations.device == rollout.extras["values"].device == device


def test_a_run_with_a_league_resumes_on_another_device(wholly, tmp_path):
    league = {"exploiter_share": 0.3, "exploiter_every": 1000, "exploiter_steps": 500, "focus": 1}
    settings = {f"league__{key}": value for key, value in league.items()}
    for steps, device in ((1500, wholly), (3000, "cpu"), (4500, wholly)):
        recipe = tiny(steps=steps, device=device, ppo__average_over=2000, **settings)
        history = train(recipe, tmp_path, resume=True)
    assert [row["steps"] // 1500 for row in history] == [1, 2, 3]
    assert {"win_rate_against/snapshots", "win_rate_against/exploiters"} <= history[-1].keys()


def test_a_state_stays_as_it_was_while_training_goes_on(wholly):
    learner = new_learner(tiny(device=wholly, ppo__average_over=2000))
    learner.improve()
    state, twin = learner.state(), learner.state()
    twin = {name: torch.as_tensor(each).clone() for name, each in twin.items()}
    learner.improve()
    assert same(state, twin)
    assert not same(state, learner.state())


@pytest.mark.learning
def test_exploit_trains_there(wholly, tmp_path):
    sizes = {key: value for key, value in TINY.items() if key.startswith(("ppo", "rules"))}
    exploit(
        "greedy", tmp_path, steps=600, games=20, overrides=sizes | {"device": wholly}, workers=1
    )
    recipes = [load_recipe(file) for file in tmp_path.rglob("recipe.toml")]
    assert {recipe.device for recipe in recipes} == {wholly}


def test_a_sweep_trains_and_is_judged_there(device, wholly, tmp_path, monkeypatch):
    devices = []
    monkeypatch.setattr(
        sweeps, "evaluate", lambda *a, **k: devices.append(k["device"]) or evaluate(*a, **k)
    )
    overrides = TINY | {"device": wholly, "steps": 1}
    [row] = sweeps.sweep("quick", tmp_path, [0], overrides=overrides, games=20)
    assert (row["failed"], row["runs"][0]["games"]) == (0, 20)
    assert [torch.device(each).type for each in devices] == [device.type]


def test_only_a_named_gpu_takes_the_games_of_our_trainer():
    names = ("auto", "cpu", "mps", "cuda", "cuda:1", "cpu-tensors")
    assert [tiny(device=name).games_device for name in names] == [None] * 3 + [*names[3:5], "cpu"]
    assert tiny("sb3", device="cuda").games_device is None


def test_the_recipe_for_a_gpu_gives_a_policy_under_15_megabytes(wholly, tmp_path):
    small = {"ppo.games": 16, "ppo.rollout": 128, "ppo.minibatch": 128}
    learner = new_learner(load_recipe("gpu", small | {"device": wholly}))
    learner.save(file := tmp_path / "policy.safetensors", learner.weights(), 0)
    assert 10e6 < file.stat().st_size < 15e6


@needs_gpu
@pytest.mark.parametrize(("trainer", "steps"), [("fast", 30_000), ("sb3", 80_000)])
def test_auto_learns_on_the_gpu_from_games_on_the_host(trainer, steps, tmp_path):
    learner = new_learner(tiny(trainer, device="auto"))
    assert all(parameter.is_cuda for parameter in learner.parameters.values())
    assert lower_bound_against_random(tmp_path, trainer=trainer, device="auto", steps=steps) > 0.6


@needs_gpu
def test_stable_baselines_moves_between_devices(tmp_path):
    for steps, device in ((1500, "cuda"), (3000, "cpu"), (4500, "cuda")):
        history = train(tiny("sb3", steps=steps, device=device), tmp_path / "run", resume=True)
    assert [row["steps"] // 1500 for row in history] == [1, 2, 3]

    model = MaskablePPO("MlpPolicy", DiceTownVecEnv(4), n_steps=16, device="cuda").learn(64)
    model.save(tmp_path / "model.zip")
    batch, agents = Batch(size=16), (load_agent(tmp_path / "model.zip"), ModelAgent(model))
    on_cpu, on_gpu = (each.probabilities(batch.observations, batch.masks) for each in agents)
    assert on_gpu == pytest.approx(on_cpu, abs=1e-4)
