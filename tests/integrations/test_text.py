"""TextArena and OpenEnv. The examples run under the guard that keeps a process on loopback."""

import random
import re
import subprocess
import sys

import pytest
import textarena as ta

import dicetown_agents.integrations.textarena  # noqa: F401
from dicetown_agents.integrations.openenv import DiceTownAction, DiceTownEnvironment, make_app
from dicetown_agents.text import TextAgent
from dicetown_env import Game, Rules
from example_runs import EXAMPLES
from mock_llm import MockServer, any_move, listed

SMALL = {"nuggets": 8, "deeds": (1, 1, 1, 1, 1)}


@pytest.mark.parametrize("served", [False, True])
@pytest.mark.parametrize("script", ["textarena_selfplay.py", "openenv_client.py"])
def test_an_example_plays_whole_games(script, served, tmp_path, monkeypatch, loopback_notes):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    with MockServer() as server:
        flags = ["--url", server.url] if "textarena" in script else ["--model", server.name]
        command = [sys.executable, EXAMPLES / script, *(flags if served else [])]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1800)
    assert run.returncode == 0, run.stderr
    assert re.findall(r"^Game (\d): reward", run.stdout, re.M) == ["0", "1"]
    assert (len(server.requests) > 20) == served
    assert script in (loopback_notes / "guarded").read_text()


def arena_game(reply, players=3, seed=1, **options):
    env, prompts, done = ta.make("DiceTown-v0", **SMALL, **options), [], False
    env.reset(num_players=players, seed=seed)
    while not done:
        seat, prompt = env.get_observation()
        assert f"You are seat {seat}." in prompt
        prompts.append(prompt)
        done, _ = env.step(reply([{"content": prompt}]))
    return env, prompts


@pytest.mark.parametrize(("players", "bribery"), [(2, "sealed"), (5, "open")])
def test_textarena_plays_our_game_with_talk(players, bribery):
    before = random.getstate()
    env, prompts = arena_game(any_move, players, bribery=bribery, cowboys=True)
    assert random.getstate() == before
    rewards, info = env.close()
    game = Game.from_record(env.game.record())
    assert rewards == {seat: 1 if seat == game.winner else -1 for seat in range(players)}
    assert [info[seat]["score"] for seat in range(players)] == game.scores()
    assert sum(seat["decisions"] for seat in info.values()) == len(prompts)
    assert not any(seat["retries"] or seat["invalid_move"] for seat in info.values())
    assert "Trust me" in prompts[-1]
    assert "The winner is" in env.get_observation()[1]
    with pytest.raises(Exception, match="has ended"):
        env.step("MOVE: pass")


def test_textarena_retries_once_and_then_moves_at_random_by_its_seed():
    (env, prompts), (again, _) = (arena_game(lambda _: "I keep the kings") for _ in range(2))
    assert ["not accepted" in prompt for prompt in prompts] == [False, True] * (len(prompts) // 2)
    assert env.game.record() == again.game.record()
    for seat in env.close()[1].values():
        assert seat["invalid_move"]
        assert seat["decisions"] == seat["retries"] == seat["fallbacks"] == seat["turn_count"]


def test_openenv_pays_the_win_and_lets_opponents_hear():
    heard = []
    rival = TextAgent(lambda messages: heard.append(messages[-1]["content"]) or any_move(messages))
    env, rewards = DiceTownEnvironment(rival, Rules(players=2, **SMALL)), set()
    for seed in range(6):
        seen = env.reset(seed=seed)
        while not seen.done:
            assert (seen.reward, seen.faults, seen.legal_moves) == (0, [], listed(seen.messages))
            seen = env.step(DiceTownAction(reply=any_move(seen.messages) + "\nSAY: Howdy"))
        rewards.add(seen.reward)
    assert rewards == {-1, 1}
    assert any('"Howdy"' in prompt for prompt in heard)
    assert set(env.state.model_dump()) == {"episode_id", "step_count"}
    with pytest.raises(Exception, match="call reset"):
        env.step(DiceTownAction(reply="MOVE: pass"))


def test_openenv_says_what_was_wrong_and_then_moves_on():
    env, bad = DiceTownEnvironment(), DiceTownAction(reply="MOVE: dance")
    first = env.reset(seed=0)
    retry, after = env.step(bad), env.step(bad)
    assert retry.messages[:2] == first.messages
    assert "'dance' is not a legal move" in retry.messages[-1]["content"]
    assert (len(retry.faults), len(after.faults), len(after.messages)) == (1, 2, 2)
    assert after.messages != first.messages


def test_a_wrong_opponent_is_refused_before_serving():
    with pytest.raises(ValueError, match="did you mean 'greedy'"):
        make_app("gredy")
