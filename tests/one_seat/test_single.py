import pickle
import pydoc

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from dicetown_agents import load_agent
from dicetown_env import ACTION_INDEX, OBSERVATION, Game, IllegalAction, dicetown_v0
from dicetown_env.rules import OPTIONS as OPTION_NAMES

OPTIONS = [
    {},
    {"players": 2, "edition": "classic", "reward": "dense"},
    {"players": 3, "bribery": "open", "opponents": ["random", "greedy"]},
    {"players": 5, "cowboys": True, "second_actions": True, "reward": "rank"},
]


def make(**options):
    return gymnasium.make("dicetown_env:DiceTown-v0", **options)


def play(env, seed):
    choices = np.random.default_rng(seed)
    _, info = env.reset(seed=seed)
    rewards, ended = [], False
    while not ended:
        assert (env.action_masks() == info["action_mask"]).all()
        action = choices.choice(np.flatnonzero(info["action_mask"]))
        _, reward, ended, truncated, info = env.step(action)
        assert not truncated
        rewards.append(reward)
    return rewards, info


@pytest.mark.filterwarnings("ignore:.*forfeited")
@pytest.mark.parametrize("on_illegal", [{}, {"on_illegal": "random"}])
@pytest.mark.parametrize("options", OPTIONS)
def test_checkers(options, on_illegal, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(make(**options, **on_illegal), skip_render_check=bool(options or on_illegal))
    sb3_check_env(make(**options, **on_illegal))


@pytest.mark.parametrize("options", OPTIONS)
def test_unmasked_play_finishes_whole_games_under_random(options):
    env = make(**options, on_illegal="random")
    env.reset(seed=1)
    env.action_space.seed(1)
    steps = 1
    while not env.step(env.action_space.sample())[2]:
        steps += 1
    assert env.game.is_over
    assert steps > 10


@pytest.mark.parametrize("seat", range(4))
def test_the_learner_is_paid_its_own_result(seat):
    for reward in ("win", "dense"):
        env = make(seat=seat, reward=reward, opponents="random", on_illegal="raise")
        rewards, info = play(env, seed=seat)
        scores = env.game.scores()
        margin = (scores[seat] - (sum(scores) - scores[seat]) / 3) / 20
        win = 1 if env.game.winner == seat else -1 / 3
        assert sum(rewards) == pytest.approx(win if reward == "win" else margin)
        assert (info["score"], info["rank"]) == (scores[seat], env.game.ranks()[seat])


def test_a_seed_fixes_the_game_the_seat_and_the_opponents():
    first, second = make(opponents="random"), make(opponents="random")
    play(second, seed=99)
    assert play(first, seed=5)[0] == play(second, seed=5)[0]
    assert first.game.record() == second.game.record()
    assert first.game.seed == 5


def test_every_seat_is_drawn():
    env = make()
    env.reset(seed=0)
    assert {(env.reset(), env.seat)[1] for _ in range(40)} == {0, 1, 2, 3}


def test_listed_opponents_sit_clockwise():
    class Lowest:
        def __init__(self):
            self.seen = []

        def act(self, observations, masks, turns):
            self.seen += (turns.ids % 5).tolist()
            return masks.argmax(axis=1)

    left, right = Lowest(), Lowest()
    play(make(players=3, seat=2, opponents=[left, right]), seed=0)
    assert (set(left.seen), set(right.seen)) == ({0}, {1})


def test_an_illegal_action_forfeits_or_raises():
    env = make()
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="forfeited"):
        _, reward, ended, _, info = env.step(ACTION_INDEX["steal cows"])
    assert (reward, ended, info["illegal_action"]) == (-1, True, 1)
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)

    env = make(on_illegal="raise")
    before, _ = env.reset(seed=0)
    with pytest.raises(IllegalAction, match="legal: 'keep none'"):
        env.step(ACTION_INDEX["steal cows"])
    assert (env.game.observe(env.seat) == before).all()


def test_an_opponents_illegal_action_is_never_the_learners_win():
    class Waits:
        def act(self, observations, masks):
            return np.zeros(len(masks), int)

    with pytest.raises(IllegalAction, match="opponent"):
        play(make(opponents=Waits()), seed=0)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"seat": 4}, "seat must be"),
        ({"opponents": ["greedy"] * 2}, "one for each other seat"),
        ({"opponents": "gredy"}, "did you mean 'greedy'"),
        ({"player": 3}, "did you mean 'players'"),
    ],
)
def test_bad_options_are_named(options, named):
    with pytest.raises((ValueError, TypeError), match=named):
        make(**options)


def test_use_before_reset_is_refused():
    for use in (lambda env: env.step(1), lambda env: env.action_masks()):
        with pytest.raises(RuntimeError, match="reset"):
            use(make())


def test_a_position_starts_the_game():
    position = {"players": [{"dollars": 1}, {"nuggets": 7}]}
    env = make(players=2, seat=0)
    observation, _ = env.reset(seed=3, options={"position": position})
    assert OBSERVATION.decode(observation)["nuggets"][:2].tolist() == [0, 7]
    assert (
        env.game.view(0)["players"][0]["cup"]
        == Game.from_position(position, 3).view(0)["players"][0]["cup"]
    )


def test_a_pickled_env_goes_on_alike():
    env = make(opponents="random")
    _, info = env.reset(seed=2)
    twin = pickle.loads(pickle.dumps(env))
    action = info["action_mask"].argmax()
    assert (env.step(action)[0] == twin.step(action)[0]).all()


@pytest.mark.parametrize("start", [None, {"position": {"players": [{"nuggets": 3}] * 3}}])
def test_it_gives_what_the_turn_based_form_gives_that_seat(start):
    options = {"players": 3, "nuggets": 12, "reward": {"dense": 1, "dollars": 0.5}}
    env, table = make(opponents="briber", **options), dicetown_v0.raw_env(mask="info", **options)
    for seed in range(4):
        observation, info = env.reset(seed=seed, options=start)
        seen, rewards, ended = [observation], [], False
        while not ended:
            observation, reward, ended, _, info = env.step(info["action_mask"].argmax())
            seen.append(observation), rewards.append(reward)
        table.reset(seed=seed, options=start)
        actions, told = iter(env.game.record()["actions"]), []
        for name in table.agent_iter():
            observation, reward, over, _, last_info = table.last()
            if name == f"player_{env.seat}":
                told.append((observation, reward, last_info["rank"]))
            table.step(None if over else next(actions)[1])
        observations, paid, ranks = zip(*told, strict=True)
        assert np.array_equal(seen, observations)
        assert rewards == pytest.approx([paid[0] + paid[1], *paid[2:]], abs=1e-5)
        assert info["rank"] == ranks[-1]


def test_a_notebook_shows_what_it_is_and_help_lists_the_options():
    env = make(players=3, opponents=["expert", "random"])
    assert repr(env) == "<OneSeatEnv: 3 players, against expert, random>"
    assert repr(load_agent("miner")) == "<miner, a bot>"
    assert all(
        f"    {option}: " in pydoc.getdoc(type(env))
        for option in ("opponents", "seat", *OPTION_NAMES)
    )


def test_a_game_that_is_held_follows_the_steps():
    env = make(opponents="random")
    _, info = env.reset(seed=0)
    game = env.game
    observation, *_ = env.step(info["action_mask"].argmax())
    assert (game.observe(env.seat) == observation).all()
