"""Stock sb3-contrib on our environments, with any illegal action an error."""

import pickle
import sys
from functools import partial
from types import ModuleType

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.distributions import MaskableCategorical
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from dicetown_agents import evaluate, load_agent
from dicetown_agents.integrations.sb3 import DiceTownVecEnv, ModelAgent
from dicetown_agents.runner import TurnCounter
from dicetown_env import ACTION_NAMES, Batch, Game, Rules

ID = "dicetown_env:DiceTown-v0"
SMALL = {"players": 2, "nuggets": 3, "on_illegal": "raise"}


def trained(env, **arguments):
    model = MaskablePPO("MlpPolicy", env, n_steps=64, batch_size=64, n_epochs=1, seed=0)
    model.learn(128, **arguments)
    assert len(model.ep_info_buffer) > 2, "training must cross game boundaries"
    return model


@pytest.mark.processes
def test_two_subprocess_workers():
    env = make_vec_env(
        ID, 2, env_kwargs=SMALL, vec_env_cls=partial(SubprocVecEnv, start_method="spawn")
    )
    trained(env)
    env.close()


@pytest.mark.parametrize(
    "make", [partial(make_vec_env, ID, 2, env_kwargs=SMALL), partial(DiceTownVecEnv, 2, **SMALL)]
)
def test_evaluation_callback_and_normalisation(make):
    callback = MaskableEvalCallback(
        VecNormalize(make()), n_eval_episodes=4, eval_freq=32, verbose=0
    )
    trained(VecNormalize(make()), callback=callback)
    assert -1 <= callback.last_mean_reward <= 1


def test_a_saved_model_is_an_agent(tmp_path):
    model = trained(gymnasium.make(ID, **SMALL))
    model.save(tmp_path / "model.zip")
    agent, batch = load_agent(tmp_path / "model.zip", deterministic=True), Batch(size=16)
    expected, _ = model.predict(batch.observations, deterministic=True, action_masks=batch.masks)
    assert (agent.act(batch.observations, batch.masks) == expected).all()
    assert evaluate(tmp_path / "model.zip", "random", 100, Rules(nuggets=2)).games == 100


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_a_model_that_learned_without_masks_plays_its_best_legal_action(algorithm, tmp_path):
    model, batch = algorithm("MlpPolicy", gymnasium.make(ID), seed=0), Batch(size=16)
    model.save(tmp_path / "model.zip")
    chances = model.policy.get_distribution(torch.tensor(batch.observations)).distribution.probs
    expected = (chances.detach().numpy() * batch.masks).argmax(axis=1)
    agent = load_agent(tmp_path / "model.zip", deterministic=True)
    assert (agent.act(batch.observations, batch.masks) == expected).all()


def test_a_saved_model_is_read_once_and_its_nans_are_an_error(tmp_path):
    model, batch = MaskablePPO("MlpPolicy", DiceTownVecEnv(2), n_steps=32), Batch(size=4)
    model.save(tmp_path / "model.zip")
    agent, arrays = load_agent(tmp_path / "model.zip"), (batch.observations, batch.masks)
    torch.nn.init.constant_(model.policy.action_net.bias, torch.nan)
    model.save(tmp_path / "model.zip")
    sent = pickle.loads(pickle.dumps(agent))
    assert (sent.probabilities(*arrays) == agent.probabilities(*arrays)).all()
    with pytest.raises(ValueError, match="logits are NaN or infinite"):
        load_agent(tmp_path / "model.zip").act(*arrays)


def test_a_model_plays_with_the_statistics_that_it_learned_with(tmp_path):
    envs, batch = VecNormalize(DiceTownVecEnv(2, **SMALL)), Batch(size=8)
    model, arrays = trained(envs), (batch.observations, batch.masks)
    scaled = torch.tensor(envs.normalize_obs(batch.observations))
    expected = model.policy.get_distribution(scaled, batch.masks).distribution.probs.detach()
    model.save(path := tmp_path / "model_128_steps.zip")
    for without in (lambda: load_agent(path), lambda: ModelAgent(MaskablePPO.load(path))):
        with pytest.raises(ValueError, match="trained on scaled observations"):
            without()
    envs.save(tmp_path / "model_vecnormalize_128_steps.pkl")
    for agent in (ModelAgent(model), pickle.loads(pickle.dumps(load_agent(path)))):
        assert agent.probabilities(*arrays) == pytest.approx(expected.numpy(), abs=1e-6)
    trained(VecNormalize(DiceTownVecEnv(2, **SMALL), norm_obs=False)).save(tmp_path / "raw.zip")
    assert load_agent(tmp_path / "raw.zip").held_out is None


def test_a_model_plays_without_the_module_of_its_schedules(tmp_path):
    sys.modules["schedules"] = module = ModuleType("schedules")
    exec("def fall(left): return 0.1 * left", vars(module))
    schedules = dict.fromkeys(("learning_rate", "clip_range", "clip_range_vf"), module.fall)
    MaskablePPO("MlpPolicy", DiceTownVecEnv(2), n_steps=32, **schedules).save(tmp_path / "m.zip")
    del sys.modules["schedules"]
    luck, batch = torch.get_rng_state(), Batch(size=4)
    batch.step(load_agent(tmp_path / "m.zip").act(batch.observations, batch.masks))
    assert (torch.get_rng_state() == luck).all()


def test_a_model_of_another_kind_is_named(tmp_path):
    DQN("MlpPolicy", gymnasium.make(ID), buffer_size=1).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="its policy is a DQNPolicy"):
        load_agent(tmp_path / "model.zip")


def test_a_zip_that_is_no_model_is_named(tmp_path):
    (tmp_path / "notes.zip").write_bytes(b"notes")
    with pytest.raises(ValueError, match=r"notes\.zip is not a MaskablePPO, PPO or A2C model"):
        load_agent(tmp_path / "notes.zip")


def test_masking_peaked_logits_again_stays_a_distribution():
    batch, noise = Batch(size=500), torch.Generator().manual_seed(0)
    for _ in range(20):
        logits = torch.randn(500, len(ACTION_NAMES), generator=noise) * 20
        chances = MaskableCategorical(logits=logits)
        chances.apply_masking(batch.masks)
        assert np.allclose((chances.probs.numpy() * batch.masks).sum(axis=1), 1, atol=1e-4)
        batch.step(chances.probs.argmax(dim=1).numpy())


@pytest.mark.parametrize("scaled", [False, True])
def test_a_model_that_learned_with_history_is_given_it_in_play(tmp_path, scaled):
    envs = DiceTownVecEnv(2, players=2, seed=0, history=8)
    envs = VecNormalize(envs) if scaled else envs
    model = MaskablePPO("MultiInputPolicy", envs, n_steps=32, n_epochs=1, seed=0).learn(64)
    model.save(tmp_path / "model.zip")
    if scaled:
        envs.save(tmp_path / "vecnormalize.pkl")
    game = Game(Rules(players=2), seed=0)
    while not game.history(game.actor, 8)[0].any():
        game.step(game.legal_actions()[-1])
    observations, masks, turns = TurnCounter(1, 0).in_game(game, game.actor)
    seen = {"observation": observations, "history": game.history(game.actor, 8)[None]}
    inputs = model.policy.obs_to_tensor(envs.normalize_obs(seen) if scaled else seen)[0]
    expected = model.policy.predict_values(inputs).item()
    agent = pickle.loads(pickle.dumps(load_agent(tmp_path / "model.zip")))
    assert agent.values(observations, masks, turns)[0] == pytest.approx(expected)
    assert evaluate(agent, "random", rules=game.rules, games=2, workers=1).games == 2
    assert ModelAgent(model).values(observations, masks, turns)[0] == pytest.approx(expected)
