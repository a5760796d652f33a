import json

import numpy as np
import pytest

import dicetown_env.soak
from dicetown_env import Batch, Rules
from dicetown_env.soak import BrokenInvariant, check_and_choose, soak
from dicetown_env.soak.referee import Fault
from dicetown_train.cli import main


def test_a_short_soak_finds_nothing():
    totals = soak(500_000, seed=1)
    assert totals.decisions >= 500_000
    assert totals.games > 1000
    assert totals.rule_sets > 200


def test_the_command_reports_the_same_totals_for_the_same_seed(capsys):
    assert main(["soak", "--decisions", "1000", "--seed", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == vars(soak(1000, seed=2))
    assert main(["soak", "--decisions", "1000"]) == 0
    assert "No fault in" in capsys.readouterr().out


def test_the_command_refuses_a_bad_count(capsys):
    assert main(["soak", "--decisions", "0"]) == 1
    assert "decisions must be" in capsys.readouterr().err


def test_the_command_fails_on_a_fault_and_names_the_game(monkeypatch):
    monkeypatch.setattr(dicetown_env.soak, "MAX_DECISIONS", 10)
    with pytest.raises(SystemExit, match=r"length failed after 11 decisions.*seed \d+ and Rules"):
        main(["soak"])


def check(batch, ended=False):
    check_and_choose(batch, np.full(1, ended), np.zeros(1, np.int64))


def assert_found(fault, batch, ended=False):
    with pytest.raises(BrokenInvariant) as caught:
        check(batch, ended)
    assert caught.value.fault == fault


@pytest.mark.parametrize(
    ("field", "fault"),
    [
        ("bank", Fault.MONEY),
        ("players.dollars", Fault.MONEY),
        ("mine", Fault.NUGGETS),
        ("players.herd", Fault.COWS),
        ("rodeos", Fault.RODEOS),
        ("players.hand", Fault.CARDS),
        ("players.cowboys", Fault.CARDS),
        ("decks.size", Fault.CARDS),
        ("decks.discarded", Fault.CARDS),
        ("players.store_count", Fault.HAND_SIZES),
        ("players.laid_out", Fault.HAND_SIZES),
        ("players.dice", Fault.DICE),
        ("players.bid.cards", Fault.BIDS),
        ("memory.hands", Fault.MEMORY),
        ("memory.discards", Fault.MEMORY),
    ],
)
def test_one_too_many_of_anything_is_found(field, fault):
    batch = Batch(Rules(cowboys=True), restart=False)
    check(batch)
    array = batch.tables
    for name in field.split("."):
        array = array[name]
    array.flat[0] += 1
    assert_found(fault, batch)


@pytest.mark.parametrize(
    ("output", "value", "fault"),
    [
        ("observations", 1.001, Fault.OBSERVATION),
        ("observations", np.nan, Fault.OBSERVATION),
        ("masks", 1, Fault.LEGAL_ACTIONS),
        ("legal_counts", 1, Fault.LEGAL_ACTIONS),
    ],
)
def test_a_wrong_output_is_found(output, value, fault):
    batch = Batch(restart=False)
    getattr(batch, output).flat[0] = value
    assert_found(fault, batch)


def test_a_wrong_winner_is_found():
    batch = Batch(Rules(nuggets=1), restart=False)
    assert_found(Fault.WINNER, batch, ended=True)
    while batch.actors[0] >= 0:
        batch.step(batch.legal[:, 0])
    check(batch, ended=True)
    batch.final_scores[0, batch.winners[0]] = -1
    assert_found(Fault.WINNER, batch, ended=True)
