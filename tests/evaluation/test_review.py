import json
import re
import runpy
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dicetown_agents import arena, evaluate, review
from dicetown_agents.reviews import JUDGE, remarks
from dicetown_env import Game, Rules
from dicetown_train.cli import main
from tabletop import Table, hand, robber, sheriff

ROOT = Path(__file__).parents[2]
NAMED, NAMELESS = (ROOT / f"tests/data/record-format-{version}.json" for version in (3, 1))
proofs = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/review_proofs.py")))
SHORT, BRIEF = Rules(deeds=[2, 1, 1, 1, 1]), Rules(players=2, deeds=[1, 0, 0, 0, 1])


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shopped(action, rival=None):
    cards = ["equipment_1", "equipment_8"]
    last_round = {"deed_row": [1], "deed_deck": [], "store_deck": cards}
    return Table(hand("J J K K K"), rival or sheriff(), **last_round).play(action).game


def test_a_worse_card_is_a_mistake_and_the_better_one_costs_nothing():
    [bad], [good] = (review(shopped(f"take equipment_{n}"), 0).decisions for n in (1, 8))
    assert (bad.best, bad.mistake, bad.skill) == ("take equipment_8", True, "other")
    assert bad.points == 7
    assert list(bad.options) == ["take equipment_8", "take equipment_1"]
    assert (good.best, good.cost, good.points, good.mistake) == (good.action, 0, 0, False)


def test_a_whole_bid_is_one_mistake():
    table = Table(hand("9 10 J A A", dollars=12, nuggets=3), hand("9 Q Q Q Q"), sheriff(), mine=1)
    offers = ["offer nugget"] * 2 + ["offer dollar"] * 11
    worst, *others = review(table.play(*offers, "pass").game, 0).decisions
    assert worst.mistake
    assert worst.points > 3
    assert worst.played == [*offers[worst.index :], "pass"]
    assert "$" in worst.to_dict()["label"]
    later = [each for each in others if each.index > worst.index]
    assert {(each.judged_with, each.severity) for each in later} == {(worst.index, 0)}


def test_saving_a_card_in_the_last_round_is_a_fault():
    rivals = hand("10 10 10 10", cup="J"), hand("9 9 9 Q", cup="K")
    own = hand("A A A 9", cup="J", cards=["cheater"])
    table = Table(own, *rivals, deed_row=[5, 5, 5], mine=1)
    found = review(table.play("keep K", "keep J", "keep J", "pass").game, 0).to_dict()
    assert "saving a card too long" in found["faults"]
    assert found["skills"]["cards"]["accuracy"] == 0


class Sheriff:
    """It settles every tie for the first or the last of its choices, whatever they offer."""

    def __init__(self, last):
        self.last = last

    def act(self, observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(1) if self.last else masks.argmax(1)


def unbribed():
    """In the last round, seat 0 offers nothing for a Bank of $20."""
    tied = robber(dollars=12, nuggets=8), robber(dollars=12, nuggets=8)
    return Table(*tied, sheriff(), deed_row=[1], deed_deck=[], bank=20).play("pass").game


def test_a_cost_is_against_the_rivals_who_sat_there():
    game = unbribed()
    [found] = review(game, 0).games.values()
    assert found.decisions[0].cost > 0.5
    assert [each["stand_in"] for each in found.stand_ins] == [JUDGE, "expert", "expert"]
    for last in (False, True):
        [found] = review(game, 0, played_by={2: Sheriff(last)}).games.values()
        assert not found.decisions[0].mistake
        assert [each["seat"] for each in found.stand_ins] == [0, 1]

    game.name_seats(["greedy", "champion-v0+argmax", "random"], 0)
    [found] = review(game).games.values()
    assert found.stand_ins == []
    assert not found.decisions[0].mistake


def test_agents_that_can_play_on_get_no_stand_in_and_what_they_print_spoils_no_json(capfd):
    game = unbribed()
    game.name_seats(["greedy #2", "mine", "mine too"], 0)
    Path("game.json").write_text(json.dumps(game.record()))
    seated = ["--played-by", "1=guests:Unscaled+argmax", "--played-by", "2=guests:Chatty"]
    assert main(["review", "game.json", *seated, "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["games"][0]["stand_ins"] == []


def test_a_name_in_a_record_loads_nothing_and_the_caller_may(capsys):
    Path("mine.py").write_text(
        "open('ran', 'w').close()\nfrom dicetown_agents.bots.baselines import Random as Bot"
    )
    Path("champion-v0").write_text("not a policy")
    game = unbribed()
    game.name_seats(["champion-v0", "expert+search:20", "mine.py:Bot"], 0)
    Path("game.json").write_text(json.dumps(game.record()))
    assert review("game.json").to_dict()["summary"][-1] == (
        "In the playouts, its policy without search stood in for expert+search:20, "
        "and expert stood in for mine.py:Bot."
    )
    assert not Path("ran").exists()

    assert main(["review", "game.json", "--played-by", "mine.py:Bot", "1=thief", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["games"][0]["stand_ins"] == []
    assert Path("ran").exists()


def test_an_agent_with_memory_meets_no_imagined_game():
    class Diarist:
        def act(self, observations, masks):
            raise AssertionError

        def forget(self, ids):
            raise AssertionError

    [found] = review(unbribed(), 0, played_by={2: Diarist()}).games.values()
    assert found.stand_ins[-1] == {"seat": 2, "agent": None, "stand_in": "expert"}


def test_the_start_agrees_with_the_games():
    """The first Sheriff's badge is 5 points of lead, which were once counted twice."""
    played = evaluate(JUDGE, "expert", 400, SHORT, workers=1).played
    games = [Game(SHORT, seed) for seed in played.seeds[::4].tolist()]
    # The judge has seat n % 4 in game n, and the first Sheriff decides first.
    scores = [(played.scores[4 * n + game.actor], game.actor) for n, game in enumerate(games)]
    lead = np.mean([row[seat] - np.delete(row, seat).mean() for row, seat in scores])
    seat = games[0].actor
    games[0].step(played.moves(seat)[0])
    [found] = review(games[0], seat).games.values()
    assert found.start.margin == pytest.approx(lead, abs=2.5)
    assert found.decisions[0].before.margin < 5


@pytest.mark.learning
def test_a_blunder_is_told_even_if_its_cost_is_too_small_to_confirm():
    unconfirmed = 0
    for game, seat, [index] in islice(proofs.planted(proofs.least_likely, Rules(), proofs.SEED), 3):
        data = review(game, seat).to_dict()
        for keep in (each for each in data["decisions"][:3] if each["index"] == index):
            told = f"at {index}: {keep['label']}; the judge: " in " ".join(data["summary"])
            assert told == keep["doubtful"] == (not keep["mistake"]) == (keep["severity"] == 0)
            unconfirmed += told
    assert unconfirmed


def test_a_game_that_is_lost_still_has_costs():
    rich = sheriff(nuggets=25, dollars=40, protected=[5, 5, 5, 5, 4, 4, 4, 4])
    [bad] = review(shopped("take equipment_1", rich), 0).decisions
    assert bad.mistake
    assert bad.cost < 0.02 < 2 < bad.points


def test_a_verdict_rests_on_what_the_seat_knew_and_a_bad_roll_is_luck():
    def game(cup, deed, seed):
        rival = hand(cup=cup, deeds=[deed])
        public = {"deed_row": [2, 3, 4], "elixir_row": ["power", "protection"], "sheriff": 0}
        table = Table(hand(cup="9 10 J Q Q"), rival, seed=seed, mine=1, **public)
        table.play("keep 9 10 J", f"keep {cup[0]}")
        return table.play(table.game.legal_actions()[1]).game

    games = game("9 9 9 J J", 1, seed=1), game("K K A A A", 5, seed=2)
    (first, then), (same, other) = (
        sorted(review(each, 0).decisions, key=lambda one: one.index) for each in games
    )
    assert first == same
    assert first.mistake
    assert then.luck != other.luck
    expected = np.subtract(first.before, (first.cost, first.points))
    assert np.add(expected, then.luck) == pytest.approx(then.before, abs=1e-3)


def test_the_json_has_each_decision_of_the_seat_worst_first(capsys):
    assert main(["review", str(NAMED), "--seat", "2", "--json"]) == 0
    data, actions = json.loads(capsys.readouterr().out), json.loads(NAMED.read_text())["actions"]
    decisions, [game] = data["decisions"], data["games"]
    own = [(index, action) for index, (seat, action) in enumerate(actions) if seat == 2]
    assert sorted((each["index"], each["action"]) for each in decisions) == own
    severities = [40 * each["cost"] + each["points"] for each in decisions]
    assert severities == sorted(severities, reverse=True)
    assert decisions[0]["mistake"]
    for each in decisions:
        assert each["best"] == next(iter(each["options"]))
        for key in ("cost", "points"):
            assert 0 <= each[f"{key}_interval"][0] <= each[key] <= each[f"{key}_interval"][1]
        above_0 = max(each["cost_interval"][0], each["points_interval"][0]) > 0
        assert each["mistake"] == above_0 == (each["severity"] > 0)
    for parts in (
        [each["points"] for each in decisions],
        [each["points"] for each in data["skills"].values()],
        data["faults"].values(),
    ):
        assert sum(parts) == pytest.approx(data["lost"]["points"], abs=1e-3)
    assert game["worst"] | {"game": game["game"]} == decisions[0]
    for key in ("chance", "margin"):
        start, lost, luck, end = (game[part][key] for part in ("start", "lost", "luck", "end"))
        assert start - lost + luck == pytest.approx(end, abs=1e-3)
    scores = Game.from_record(json.loads(NAMED.read_text())).scores()
    assert game["end"]["margin"] == scores[2] - (scores[0] + scores[1]) / 2
    assert list(data["skills"]) == ["keep", "bribe", "cards", "other"]


def test_the_command_says_what_was_lost_and_where_to_see_it(capsys):
    game = shopped("take equipment_1")
    game.name_seats(["random", "expert"])
    Path("game.json").write_text(json.dumps(game.record()))
    assert main(["review", "game.json", "--agent", "Random"]) == 0
    shown = capsys.readouterr().out
    assert "the mistakes of random cost" in shown
    assert shown.endswith("dicetown replay game.json --seat 0 --at 0\n")


def test_the_way_to_the_worst_keeps_those_who_sat_there(capsys):
    for file, worth, rival in (("a.json", 1, "miner"), ("b.json", 8, "greedy")):
        game = shopped(f"take equipment_{worth}")
        game.name_seats(["thief", rival], 0)
        Path(file).write_text(json.dumps(game.record()))
    assert main(["review", "a.json", "b.json", "--played-by", "miner", "greedy"]) == 0
    assert capsys.readouterr().out.endswith("a.json --seat 0 --at 0 --played-by 1=miner\n")


def test_the_worst_games_are_lost_ones():
    played = evaluate("greedy", "greedy", 2, BRIEF, workers=1).played
    games = [played.named_game(0, seat) for seat in (0, 1)]
    data = review(games, workers=1).to_dict()
    assert [each["seat"] for each in remarks.worst_games(data)] == [1 - games[0].winner]
    assert "In 2 games, 1 of them lost" in data["summary"][0]


def test_a_folder_gives_the_seats_of_one_agent():
    arena({"a": "random", "b": "greedy", "c": "greedy"}, 2, BRIEF).save_games("saved")
    found = review("saved", agent="c", limit=2, workers=1)
    assert [game.agent for game in found.games.values()] == ["c", "c"]
    assert all(re.fullmatch(r"saved/game-\d+\.json", file) for file in found.games)
    assert "Lost a game" in found._repr_html_()


def test_a_seat_with_no_decisions_has_an_empty_review():
    assert review(Game(seed=0), 1).to_dict()["summary"] == ["The seat made no decisions."]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([NAMELESS], "does not say which seat to review; add --seat N"),
        ([NAMED, "--seat", 3], "seat must be a whole number from 0 to 2"),
        ([NAMED, "--agent", "nobody"], "is named 'nobody'"),
        ([NAMED, "--seat", 0, "--played-by", "3=expert"], "has the number or name 3"),
        ([NAMED, "--seat", 0, "--played-by", "1=exprt"], "no agent or file 'exprt'"),
        ([NAMED, "--games", 0], "--games must be"),
        ([NAMED, "missing.json"], "cannot read missing.json"),
        (["~missing.json"], "cannot read ~missing.json"),
        (["."], ". holds no saved games"),
    ],
)
def test_a_mistake_gets_a_clear_error(capsys, arguments, message):
    assert main(["review", *map(str, arguments)]) == 1
    assert message in capsys.readouterr().err


# The proofs of benchmarks/review_proofs.py, on a few short games.


def test_planted_blunders_are_among_the_three_worst():
    assert proofs.found_blunders(proofs.buys_junk, 3, BRIEF)[:, 0].all()


def test_fresh_playouts_give_the_costs_that_are_claimed():
    tables = [
        ("random", "greedy"),
        ("greedy", "random"),
        ("random", "expert"),
        ("random", "random"),
    ]
    games = [proofs.checked(*table, SHORT, seed, 200) for seed, table in enumerate(tables)]
    claimed, fresh, covered = np.concatenate([game["mistakes"] for game in games])[:, :, 1].T
    assert len(claimed) >= 6
    assert 0.8 < fresh.sum() / claimed.sum() < 1.25
    assert covered.mean() > 0.7
