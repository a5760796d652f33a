import json
import pickle
import re
import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pytest

import guests
from dicetown_agents import AgentError, evaluate, load_agent
from dicetown_agents.jobs import executor as executors
from dicetown_env import ACTION_INDEX, Batch, Game, Rules
from dicetown_train.cli import main


def same_games(one, other):
    return list(one.rows()) == list(other.rows()) and np.array_equal(
        one.played.results.actions, other.played.results.actions
    )


class ByPost:
    """An executor that sends tasks and results as bytes, and does the last task first."""

    def map(self, function, tasks):
        tasks = [pickle.loads(pickle.dumps(task)) for task in tasks]
        return map(pickle.loads, [pickle.dumps(function(task)) for task in tasks[::-1]][::-1])


@pytest.mark.parametrize("players", [2, 3, 4, 5])
def test_greedy_among_its_like_wins_each_seed_once(players):
    result = evaluate("greedy", games=10 * players, rules=Rules(players=players))
    assert result.win_rate == 1 / players
    assert result.interval[0] < 1 / players < result.interval[1]


def test_the_agent_takes_each_seat_of_each_seed_with_its_opponents_clockwise():
    result = evaluate("greedy", ["random", guests.FirstLegal(), "random"], games=10)
    rows = list(result.rows())
    assert result.games == len(rows) == 10
    assert [row["seat"] for row in rows] == [0, 1, 2, 3, 0, 1, 2, 3, 0, 1]
    assert list(Counter(row["seed"] for row in rows).values()) == [4, 4, 2]
    for row in rows:
        table = [row[f"agent_{(row['seat'] + step) % 4}"] for step in range(4)]
        assert table == ["greedy", "random", "FirstLegal", "random"]


def test_results_are_those_of_playing_each_game_by_hand():
    rules = Rules(players=3, cowboys=True, bribery="open")
    result = evaluate(guests.FirstLegal(), "greedy", 9, rules, seed=5)
    greedy, wins, scores = load_agent("greedy"), 0, 0
    for number, row in enumerate(result.rows()):
        game = Game(rules, row["seed"])
        while not game.is_over:
            agent = guests.FirstLegal() if game.actor == row["seat"] else greedy
            game.step(agent.act(game.observe(game.actor)[None], game.action_mask()[None])[0])
        assert game.record() == result.played.game(number).record()
        assert [row[f"score_{seat}"] for seat in range(3)] == game.scores()
        assert [row[f"rank_{seat}"] for seat in range(3)] == game.ranks()
        wins += game.winner == row["seat"]
        scores += game.scores()[row["seat"]]
    assert result.win_rate == result.places[0] == wins / 9
    assert result.mean_score == pytest.approx(scores / 9) == sum(result.points.values())


def test_seeds_are_exact_in_json_and_not_those_of_training():
    rules = Rules(nuggets=1)
    first, second = ({*evaluate("greedy", "greedy", 200, rules, s).played.seeds} for s in (0, 1))
    assert len(first | second) == 100
    assert max(first | second) < 2**53
    assert not (first | second) & {*Batch(rules, 200, seed=0).seeds}


def test_more_games_begin_with_the_same_ones():
    few, more = (list(evaluate("random", games=games).rows()) for games in (6, 20))
    assert few == more[:6]


def test_batch_size_and_workers_change_nothing():
    def run(**how):
        return evaluate("expert", ["random", "briber", "greedy"], 22, seed=3, **how)

    plain = run(workers=1)
    assert same_games(plain, run(batch_size=1, workers=1))
    assert same_games(plain, run(batch_size=7, workers=ByPost()))
    assert same_games(plain, run(batch_size=5, workers=2))


def test_an_agent_made_from_a_seed_repeats_wherever_it_runs():
    def run(**how):
        return evaluate("guests:OwnLuck", games=20, batch_size=4, **how)

    assert same_games(run(workers=1), run(workers=ByPost()))


def test_an_agent_that_searches_gets_small_chunks():
    class Peeks(guests.FirstLegal):
        def act(self, observations, masks, turns):
            turns.sample_world(0, seed=1)
            return super().act(observations, masks)

    class Sizes(list):
        def map(self, function, tasks):
            self += [len(task.seeds) for task in tasks]
            return map(function, tasks)

    evaluate(Peeks(), games=12, rules=Rules(nuggets=1), workers=(searching := Sizes()))
    evaluate("greedy", games=12, rules=Rules(nuggets=1), workers=(plain := Sizes()))
    assert (searching, plain) == ([4, 4, 4], [4, 8])


def test_an_object_stays_in_this_process_and_is_told_of_each_new_game(monkeypatch, capfd):
    class Remembers(guests.FirstLegal):
        def __init__(self):
            self.met = set()

        def act(self, observations, masks, turns):
            assert turns.first.tolist() == [seat not in self.met for seat in turns.ids]
            self.met.update(turns.ids)
            return super().act(observations, masks)

    monkeypatch.setattr(executors, "_START_SECONDS", 0)
    evaluate(agent := Remembers(), games=20, batch_size=4)
    assert len(agent.met) == 20
    assert capfd.readouterr().out == ""


@pytest.fixture
def pools(monkeypatch):
    """How many processes each pool was asked for, on a machine of three cores."""
    started = []

    class Pool(executors.loky.ProcessPoolExecutor):
        def __init__(self, workers, **options):
            started.append(workers)
            super().__init__(1, **options)

    monkeypatch.setattr(executors.loky, "cpu_count", lambda: 3)
    monkeypatch.setattr(executors.loky, "ProcessPoolExecutor", Pool)
    return started


@pytest.mark.processes
@pytest.mark.parametrize(("start_seconds", "sizes"), [(0, [3]), (float("inf"), [])])
def test_workers_start_only_when_they_would_pay(monkeypatch, pools, start_seconds, sizes):
    monkeypatch.setattr(executors, "_START_SECONDS", start_seconds)
    assert evaluate("greedy", games=40, batch_size=4).win_rate == 0.25
    assert pools == sizes


@pytest.mark.processes
def test_a_comparison_gets_all_its_workers_though_its_first_seeds_need_only_two(pools):
    assert evaluate("greedy", games=40, workers=8, versus="random", batch_size=4).win_rate == 0.25
    assert pools[-1] == 8


@pytest.mark.processes
def test_workers_serve_a_script_with_no_main_guard_and_no_torch(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, sys\n"
        "from dicetown_agents import evaluate\n"
        "home = os.getpid()\n"
        "class Mine:\n"
        "    def act(self, observations, masks):\n"
        "        assert os.getpid() == home or os.environ['MKL_NUM_THREADS'] == '1'\n"
        "        return masks.argmax(axis=1)\n"
        "print(evaluate(Mine(), games=12, batch_size=4, workers=2).games, 'torch' in sys.modules)\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert run.stdout == "12 False\n"


def test_a_comparison_is_paired_by_seed():
    result = evaluate("greedy", games=80, versus="random")
    assert same_games(result.versus, evaluate("random", games=80))
    value, (low, high) = result.difference(result.versus)
    assert value == pytest.approx(result.win_rate - result.versus.win_rate)
    assert 0 < low < value < high
    with pytest.raises(ValueError, match="on the same seed, not on 0 and 1"):
        result.difference(evaluate("random", games=80, seed=1))


@pytest.mark.parametrize(
    ("agent", "how", "cause"),
    [
        ("guests:Raises", {}, "KeyError: 'too lucky'"),
        ("guests:Raises", {"workers": 2, "batch_size": 50}, "KeyError: 'too lucky'"),
        ("guests:Answers", {}, "'steal cows' .* is not legal .* 'keep none'"),
        (guests.Answers(ACTION_INDEX["wait"]), {}, "'wait' .* is not legal"),
        (guests.Answers(-1), {}, "-1 is not legal"),
        (guests.Answers(2**16 + 2), {}, "65538 is not legal"),
    ],
)
def test_a_failing_agent_is_named_with_the_game_that_it_failed_in(agent, how, cause):
    with pytest.raises(AgentError, match=cause) as caught:
        evaluate("greedy", ["greedy", agent, "greedy"], games=200, seed=1, **how)
    error = caught.value
    assert error.agent == (agent if isinstance(agent, str) else "Answers")
    assert str(error).startswith(f"{error.agent} failed in seat {error.seat} of game")
    game = Game.from_record(json.loads(json.dumps(error.record)))
    assert game.actor == error.seat
    assert guests.in_trouble(game.observe(error.seat))


@pytest.mark.parametrize(
    ("agent", "cause"), [(guests.Exits(), "SystemExit"), (guests.Answers(0.5), "action indices")]
)
def test_exits_and_malformed_answers_are_failures_too(agent, cause):
    with pytest.raises(AgentError, match=cause):
        evaluate(agent, games=4)


@pytest.mark.processes
def test_trouble_with_workers_is_explained():
    locked = guests.FirstLegal()
    locked.lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be pickled"):
        evaluate(locked, games=12, batch_size=4, workers=2)
    with pytest.raises(ChildProcessError, match="a worker process died"):
        evaluate(guests.DiesInWorkers(), games=12, batch_size=4, workers=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agent": "gredy"}, "did you mean 'greedy'"),
        ({"agent": 3}, "3 is not an agent"),
        ({"opponents": ["greedy", "random"]}, "one agent or 3, one for each other seat, not 2"),
        ({"opponents": []}, "not 0"),
        ({"team": (1, 2)}, "team must list"),
        ({"games": 0}, "games must be a whole number from 1"),
        ({"games": 2.5}, "games must be a whole number"),
        ({"out": 3}, "given by its path, not as 3"),
        ({"seed": -1}, "seed must be"),
        ({"workers": 0}, "workers must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"habit_games": -1}, "habit_games must be"),
        ({"rules": {"players": 3}}, "rules must be a Rules"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"agent": "greedy"} | arguments)


def test_a_team_turns_with_the_seats_and_wins_when_one_of_it_does():
    result = evaluate("greedy", ["random", "miner", "thief"], 20, Rules(players=5), team=(0, 2))
    rows = list(result.rows())
    for row in rows:
        table = [row[f"agent_{(row['seat'] + step) % 5}"] for step in range(5)]
        assert table == ["greedy", "random", "greedy", "miner", "thief"]
        assert row["won"] == (row[f"agent_{row['winner']}"] == "greedy")
    assert result.win_rate == result.places[0] == np.mean([row["won"] for row in rows]) > 0
    assert result.opponents == ["random", "miner", "thief"]


def test_a_team_among_its_like_wins_its_share(capsys):
    assert main(["eval", "greedy", "--team", "0,2", "--games", "8", "--ablation"]) == 0
    assert re.search(r"Win rate 50.0% .* an equal team wins 50.0%", capsys.readouterr().out)


def test_an_agent_that_asks_for_history_gets_that_of_its_seat():
    class Remembers(guests.FirstLegal):
        history_length, last = 6, None

        def act(self, observations, masks, history):
            self.last = history[0].copy()
            return super().act(observations, masks)

    game = evaluate(agent := Remembers(), "briber", 1).played.game(0)
    seen = [now.history(0, 6) for now, seat, _ in game.replay() if seat == 0]
    assert agent.last.any()
    assert np.array_equal(agent.last, seen[-1])
