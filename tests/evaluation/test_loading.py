import hashlib
import pickle
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import guests
from dicetown_agents import evaluate, load_agent
from dicetown_agents.loading import agent_name, imported, load_player
from dicetown_agents.policies.shipped import CHAMPION
from dicetown_env import Batch

BOT = """
from habits_of_mine import PICK

class Ok:
    def __init__(self, file=None, seed=None, deterministic=False):
        self.given, self.pick = (file, seed, deterministic), PICK

    def act(self, observations, masks):
        return [row.nonzero()[0][PICK] for row in masks]

ready = Ok()
"""


@pytest.fixture(autouse=True)
def _two_files_of_one_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    for folder, pick in (("first", 0), ("v1.2 last", -1)):
        Path(folder).mkdir()
        Path(folder, "bots.py").write_text(BOT)
        Path(folder, "habits_of_mine.py").write_text(f"PICK = {pick}")


def test_files_of_one_name_stay_apart_with_their_neighbours():
    first, last = load_agent("first/bots.py:Ok"), load_agent("v1.2 last/bots.py:ready")
    assert (first.pick, last.pick) == (0, -1)
    assert imported("./first/bots.py:Ok") is type(first) is type(pickle.loads(pickle.dumps(first)))


@pytest.mark.processes
def test_workers_find_the_class_of_an_object_from_a_file():
    def scores(**how):
        agents = load_agent("first/bots.py:Ok"), "v1.2 last/bots.py:Ok"
        return evaluate(*agents, games=12, batch_size=4, **how).played.scores.tolist()

    assert scores(workers=2) == scores(workers=1)


def test_a_maker_gets_its_argument_and_the_options_that_it_names():
    agent = load_agent(r"first/bots.py:Ok:C:\runs\3.pt", 7, deterministic=True)
    assert agent.given == (r"C:\runs\3.pt", 7, True)
    assert load_agent("guests:Answers:word").action == "word"
    assert imported("guests:FirstLegal") is guests.FirstLegal


@pytest.mark.parametrize("typed", ["net", "first/bots.py:Ok:net"])
def test_a_file_that_is_replaced_during_play_never_mixes_two_agents(typed):
    class Replaces:
        def map(self, function, chunks):
            results = [*map(function, chunks)]
            Path("net").write_text("another")
            return results

    shutil.copy(CHAMPION, "net")
    with nullcontext() if typed == "net" else pytest.raises(ValueError, match="changed during"):
        assert evaluate(typed, games=8, workers=Replaces()).games == 8


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("GREEDY", "greedy"),
        (" Honest-Sheriff\r", "honest_sheriff"),
        ("Search:1E2", "search:1e2"),
        ("Champion-V0", "champion-v0"),
    ],
)
def test_our_names_are_known_however_they_are_typed(typed, name):
    assert agent_name(typed) == name
    assert type(load_agent(typed)) is type(load_agent(name.removesuffix("-v0")))


def test_a_file_comes_before_all_but_an_exact_name():
    shutil.copy(CHAMPION, "Greedy")
    shutil.copy(CHAMPION, "random")
    assert hasattr(load_agent("Greedy"), "network")
    assert not hasattr(load_agent("random"), "network")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("first/bots.py", "such as first/bots.py:MyBot"),
        ("first/bots", "such as first/bots.py:MyBot"),
        ("+argmax", "needs an agent before"),
        ("greedy+argmax:2", "can follow an agent"),
        ("net.PT", "my_net:load:net.PT"),
        ("first/bot.py:Ok", "there is no file first/bot.py"),
        ("first/bots.py:Okay", "'first/bots.py' has no attribute 'Okay'"),
        ("first/bots.py:ready:now", "only a class or a function takes an argument"),
        ("script.py:Bot", "cannot import script.py:Bot: SystemExit"),
    ],
)
def test_a_near_miss_says_how_to_name_an_agent(typed, message):
    Path("net.PT").write_bytes(b"PK\x03\x04" * 9)
    Path("script.py").write_text("raise SystemExit")
    with pytest.raises(ValueError, match=message):
        load_agent(typed)


class Wavers:
    def probabilities(self, observations, masks):
        return masks * np.arange(masks.shape[1])

    def act(self, observations, masks):
        return masks.argmax(axis=1)


class Muddled(Wavers):
    def probabilities(self, observations, masks):
        return np.arange(masks.shape[1])


def test_argmax_refuses_probabilities_that_are_not_each_rows_own():
    batch = Batch(size=4)
    with pytest.raises(ValueError, match=r"Muddled\.probabilities must return"):
        load_agent(f"{__name__}:Muddled+argmax").act(batch.observations, batch.masks)


def test_argmax_makes_one_agent_play_its_likeliest_action():
    batch = Batch(size=64)
    arrays = batch.observations, batch.masks
    for name in ("champion", str(CHAMPION), f"{__name__}:Wavers"):
        likeliest = load_agent(name).probabilities(*arrays).argmax(axis=1)
        assert (load_agent(f"{name} + ArgMax").act(*arrays) == likeliest).all()
        assert (load_agent(name).act(*arrays) != likeliest).any()
    assert (load_agent("random+argmax").act(*arrays) == load_agent("random").act(*arrays)).all()
    for name in ("Champion+argmax+search:9", "champion+search:9+argmax"):
        searching = load_player(name)
        assert (searching.name, searching.agent.budget) == ("champion+argmax+search:9", 9)
        assert searching.agent.policy.deterministic
        assert searching.sha256 == load_player(load_agent("champion")).sha256
        assert searching.sha256 == hashlib.sha256(CHAMPION.read_bytes()).hexdigest()
