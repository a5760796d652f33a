import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from dicetown_agents.integrations.sb3 import DiceTownVecEnv
from dicetown_env import ACTION_INDEX, IllegalAction

ID = "dicetown_env:DiceTown-v0"
TINY = {"nuggets": 1, "dollars": 0, "players": 2}


@pytest.mark.filterwarnings("ignore:.*forfeited")
@pytest.mark.parametrize(
    "options",
    [
        {"reward": "dense", "nuggets": 8},
        {"players": 3, "cowboys": True, "opponents": ["random", "greedy"], "nuggets": 5},
        {"opponents": "random", "reward": "dense", "on_illegal": "random", "nuggets": 5},
        {"on_illegal": "lose", "reward": "dense", "seat": 1},
        {"reward": {"win": 1, "nuggets": 0.1}, "on_illegal": "lose", "nuggets": 5},
        TINY,
    ],
)
def test_each_slot_plays_the_games_of_a_single_env(options):
    seeds, choices = [3, 4, 2**64 - 1], np.random.default_rng(0)
    vector, singles = (
        gymnasium.make_vec(ID, 3, **options),
        [gymnasium.make(ID, **options) for _ in seeds],
    )
    assert vector.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    observations, infos = vector.reset(seed=seeds)
    assert (
        observations == [env.reset(seed=s)[0] for env, s in zip(singles, seeds, strict=True)]
    ).all()
    games = 0
    for _ in range(120):
        actions = np.array([choices.choice(np.flatnonzero(mask)) for mask in infos["action_mask"]])
        if "on_illegal" in options:
            actions[choices.random(3) < 0.1] = choices.choice([0, -1, 625, 65538])
        observations, rewards, ended, truncated, infos = vector.step(actions)
        for slot, env in enumerate(singles):
            observation, reward, over, _, info = env.step(actions[slot])
            assert (over, reward) == (ended[slot], pytest.approx(rewards[slot], abs=1e-5))
            if over:
                games += 1
                for key in ("score", "rank", "illegal_action"):
                    assert infos["final_info"][key][slot] == info[key]
                if not info["illegal_action"]:
                    assert (infos["final_obs"][slot] == observation).all()
                observation, info = env.reset()
            assert (observations[slot] == observation).all()
            assert (vector.action_masks()[slot] == info["action_mask"]).all()
        assert not truncated.any()
    assert games >= 6


def test_neighbouring_seeds_share_no_games():
    for start in (
        lambda seed: gymnasium.make_vec(ID, 8).reset(seed=seed)[0],
        lambda seed: DiceTownVecEnv(8, seed=seed).reset(),
    ):
        assert (start(0) == start(0)).all()
        assert len(np.unique(np.vstack([start(0), start(1)]), axis=0)) == 16


def test_an_illegal_action_raises_before_any_game_moves():
    env = DiceTownVecEnv(4, seed=0, on_illegal="raise")
    env.reset()
    masks = env.action_masks()
    actions = masks.argmax(axis=1)
    actions[2] = ACTION_INDEX["steal cows"]
    with pytest.raises(IllegalAction, match="slot 2"):
        env.step(actions)
    with pytest.raises(ValueError, match="4 integers"):
        env.step(actions[:2])
    assert (env.action_masks() == masks).all()


def test_sb3_infos_describe_the_episode():
    env = DiceTownVecEnv(4, seed=0, reward="dense", nuggets=4, on_illegal="raise")
    observations, totals, lengths, games = env.reset(), np.zeros(4), np.zeros(4), 0
    while games < 8:
        before = observations.copy()
        later, rewards, done, infos = env.step(env.action_masks().argmax(axis=1))
        assert (observations == before).all(), "SB3 stores the old array after the step"
        observations, totals, lengths = later, totals + rewards, lengths + 1
        for slot in np.flatnonzero(done):
            assert infos[slot]["episode"] == {"r": pytest.approx(totals[slot]), "l": lengths[slot]}
            assert infos[slot]["terminal_observation"] in env.observation_space
            totals[slot], lengths[slot], games = 0, 0, games + 1
