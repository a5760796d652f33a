"""`dicetown play` and `dicetown replay`, as a user runs them."""

import io
import json
import os
import re
import signal
import subprocess
import sys
from urllib.request import urlopen

import pytest

from dicetown_agents.browser.terminal import play_in_text
from dicetown_agents.policies.shipped import STRONGEST
from dicetown_env import Game
from dicetown_train.cli import main
from table_guests import SHORT, Client, finished, own_moves, sit
from tabletop import Table, hand, miner, sheriff

PLAY = ["play", "--terminal", "--seed", "5", "--opponents", "greedy", "--hint", "greedy"]
POLICY = ["--policy", "table_guests:Opinionated"]


@pytest.fixture(autouse=True)
def record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = finished(sit(players=3, **SHORT)).game.record()
    (tmp_path / "game.json").write_text(json.dumps(record))
    return record


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert main(arguments) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("flags", [[], ["--cowboys", "--players", "5", "--seat", "3"]])
def test_a_whole_game_in_the_terminal(run, tmp_path, flags):
    shown = run(*PLAY, *flags, "--nuggets", "6", "--save", "mine.json", typed="2\n" * 500)
    game = Game.from_record(json.loads((tmp_path / "mine.json").read_text()))
    assert game.is_over
    assert re.search(rf"1\. Seat {game.winner} .* {max(game.scores())}\n", shown)
    assert "In the playouts, champion-v1 stood in for you." in " ".join(shown.split())
    assert set(re.findall(r"Seat (\d) rolls", shown)) == {flags[-1] if flags else "0"}


def test_the_terminal_helps_forgives_and_saves_a_game_that_is_left(run, tmp_path):
    cup = Game(seed=5).view(0)["players"][0]["cup"].split()
    typed = f"what\n99\n\nhint\nrules\ncards\n KEEP  {cup[-1].lower()} {cup[0]}\nquit\n"
    shown = run(*PLAY, "--save", "mine.json", typed=typed)
    assert shown.count("The options are numbered") == 3
    assert "greedy says: Keep " in shown
    assert "Most 9s" in shown
    assert "Seat 0 (you): $8, 0 nuggets; score 4\n" in shown.replace(" (Sheriff)", "")
    actions = json.loads((tmp_path / "mine.json").read_text())["actions"]
    assert [action for seat, action in actions if seat == 0] == [f"keep {cup[0]} {cup[-1]}"]


@pytest.mark.parametrize("bribery", ["sealed", "open"])
def test_whatever_a_hint_says_can_be_typed(monkeypatch, bribery):
    typed, followed = (sit(cowboys=True, bribery=bribery, nuggets=15) for _ in range(2))
    answers = (typed.hint()["label"] for _ in range(500))
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    play_in_text(typed)
    assert typed.story == finished(followed).story
    assert sum(move.startswith("offer") for move in own_moves(typed)) > 10


def type_in(monkeypatch, sitting, *lines):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    play_in_text(sitting)
    return own_moves(sitting)


@pytest.mark.parametrize(
    ("typed", "items"),
    [
        ("Offer nothing", []),
        ("pass", []),
        ("2", ["dollar"]),
        ("$13", ["dollar"] * 13),
        ("bid 2 dollars,a nugget, and deed_4", ["dollar", "dollar", "nugget", "deed_4"]),
        ("Offer 2 nuggets, Deed 4 x2 and Girls", ["nugget"] * 2 + ["deed_4"] * 2 + ["girls"]),
    ],
)
def test_a_bid_is_typed_whole(monkeypatch, capsys, typed, items):
    own = miner(dollars=13, nuggets=2, deeds=[4, 4], cards=["girls"])
    sitting = sit(Table(own, miner(), sheriff()).game, opponent="greedy")
    mistakes = ["", "offer", "$14", "$-1", "$7 and $7", "deed 4 x3", "wanted", "$" + "9" * 5000]
    moves = type_in(monkeypatch, sitting, *mistakes, typed)
    assert moves == [*(f"offer {item}" for item in items), "pass"]
    assert capsys.readouterr().out.count("That is not a bid") == len(mistakes)


@pytest.mark.parametrize(
    ("edition", "answer"), [("revised", "No card with an effect"), ("classic", "You need an Ace")]
)
def test_cards_always_has_an_answer(monkeypatch, capsys, edition, answer):
    players = [hand(cup="9 9 J K A")] * 2
    table = Table(*players, edition=edition, elixir_row=[], elixir_deck=[])
    type_in(monkeypatch, sit(table.game), "cards")
    assert answer in capsys.readouterr().out


def test_a_list_of_opponents_sets_the_number_of_players(run):
    shown = run("play", "--terminal", "--opponents", "random", "greedy")
    assert "seat 0: you, seat 1: random, seat 2: greedy." in shown


def test_a_replay_shows_chances_of_any_scale_as_shares_of_the_legal_actions(run, record):
    told = run("replay", "game.json", "--terminal", "--no-review", "--policy", "guests:Unscaled")
    assert max(map(int, re.findall(r"(\d+)%", told))) == 50


def test_a_replay_as_a_story(run, record):
    everything = run("replay", "game.json", "--terminal", "--no-review", *POLICY)
    assert everything.startswith("At the table: seat 0: you, seat 1: random, seat 2: random.")
    assert len(re.findall(r"Opinionated: .*%; value [+-]", everything)) == len(record["actions"])
    one_seat = run("replay", "game.json", "--terminal", "--seat", "1")
    assert re.search(rf"{STRONGEST}: .*%; value", one_seat)
    assert re.search(r"A mistake: .* gains .*% to win", one_seat)
    assert set(re.findall(r"Seat (\d) (?:rolls|decides)", one_seat)) == {"1"}


@pytest.mark.parametrize("seat", [None, 1])
def test_a_story_starts_where_it_is_told_to(run, record, seat):
    command = ["replay", "game.json", "--terminal", "--no-review", *POLICY]
    command += [] if seat is None else ["--seat", str(seat)]
    whole, later = run(*command), run(*command, "--at", "30")
    due = sum(seat in (None, mover) for mover, _ in record["actions"][30:])
    assert 0 < later.count("Opinionated: ") == due < whole.count("Opinionated: ")
    assert whole.endswith(later[later.index("    Seat") :])
    assert "Round 1 begins" not in later
    assert "Opinionated: " not in run(*command, "--at", str(len(record["actions"])))


@pytest.mark.parametrize(("dice", "listed"), [("9 10 J Q A", True), ("9 10 J Q K", False)])
def test_the_classic_doc_shows_charm_only_to_an_ace(monkeypatch, capsys, dice, listed):
    rivals = hand("9 9 10 10 K"), hand("J J Q Q K"), sheriff()
    sitting = sit(Table(hand(dice), *rivals, edition="classic").game, opponent="greedy")
    assert ("charm" in sitting.state()["board"]["elixirs"]) == listed
    type_in(monkeypatch, sitting, "rules")
    shown = " ".join(capsys.readouterr().out.split())
    assert ("Protection, Charm" in shown) == listed
    assert "Charm is only for a visitor with an Ace" in shown
    assert "With an Ace, you may have Charm" in shown


def test_from_an_evaluation_to_a_page_of_one_of_its_games(run, tmp_path):
    run(
        "eval",
        "greedy",
        "--games",
        "4",
        "--workers",
        "1",
        "--nuggets",
        "3",
        "--save-games",
        "games",
    )
    run("replay", str(min(tmp_path.glob("games/*.json"))), "--html", "game.html")
    page = (tmp_path / "game.html").read_text(encoding="utf-8")
    assert page.startswith("<!doctype html>")
    assert "default-src 'none'" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("play --opponents gredy", "did you mean 'greedy'"),
        ("play --players 4 --opponents greedy random", r"3, one for each other seat, not 2"),
        ("play --opponents" + " greedy" * 5, "at most 4"),
        ("play --seat 4", "seat must be a whole number from 0 to 3"),
        ("play --port 70000", "port must be a whole number"),
        ("play --save mine.json", "--save needs --terminal"),
        ("play --terminal --save game.json", "game.json exists.* --overwrite"),
        ("replay missing.json", "error: cannot read missing.json: No such file"),
        ("replay .", r"error: cannot read \.: "),
        ("replay game.json --seat 3", "--seat must be a whole number from 0 to 2"),
        ("replay game.json --at 9999", "--at must be a whole number from 0 to"),
        ("replay game.json --html game.json --overwrite", "would replace the record"),
        ("replay other.json", "other.json is not a game's record: .*unknown key 'score'"),
    ],
)
def test_a_mistake_gets_a_clear_error(capsys, tmp_path, record, arguments, message):
    (tmp_path / "other.json").write_text('{"score": 1}')
    assert main([*arguments.split(), "--no-browser"]) == 1
    assert re.search(message, capsys.readouterr().err)
    assert json.loads((tmp_path / "game.json").read_text()) == record


def test_the_command_serves_until_it_is_interrupted():
    # A shell starts background jobs with SIGINT ignored, which Python would inherit.
    script = "import signal, sys; from dicetown_train.cli import main; "
    script += "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    command = [sys.executable, "-c", script, "play"]
    settings = os.environ | {"BROWSER": "echo %s"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as process:
        try:
            client = Client(re.search(r"http://127\S+", process.stdout.readline())[0])
            opened = process.stdout.readline().strip()  # Other users can read a command line.
            assert client.query not in opened
            with urlopen(opened) as door:
                assert f"url={client.url}" in door.read().decode()
            hint = client.post("/hint")[1]
            assert client.post("/move", action=hint["action"])[1]["scenes"]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_opponents_may_be_a_mixture(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))
    assert main([*PLAY, "--players", "5", "--opponents", "Thief=1", "miner=1", "random=0"]) == 0
    seated = re.findall(r"seat \d: (\w+)", capsys.readouterr().out.splitlines()[0])
    assert set(seated) == {"you", "thief", "miner"}
