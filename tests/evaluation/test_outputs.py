import csv
import errno
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

import guests
from dicetown_agents import arena, evaluate
from dicetown_agents.evaluation.suite import score
from dicetown_agents.reports.sheets import Sheet, rule_flags
from dicetown_agents.reports.terminal import print_sheet
from dicetown_env import Game, Rules, __version__
from dicetown_train.cli import main

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "data" / "evaluation"
BRIEF = Rules(players=2, deeds=[1, 0, 0, 0, 1])
AWKWARD = '=1+1,"<script>alert(1)</script>" [bold]:smile:[/x] {{ 7*7 }} %s'


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.text = Path(path).read_text(encoding="utf-8"), set(), ""
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_every_output_tells_of_the_same_games(capsys):
    flags = "--games 12 --players 3 --cowboys --versus random --opponents random,greedy"
    outputs = (
        "--json --csv out/games.csv --save-games saved --report out/page.html --review-games 0"
    )
    assert main(f"eval expert {flags} {outputs}".split()) == 0
    out, err = capsys.readouterr()
    data, rows = json.loads(out), read_csv("out/games.csv")
    assert "60/60" in err  # The bar: the agent, its three ablations and the other.
    assert (data["games"], data["opponents"]) == (12, ["random", "greedy"])
    assert data["win_rate"] == sum(int(row["won"]) for row in rows) / 12
    assert list(data["ablation"]) == ["keep", "bribe", "cards"]

    assert rows == read_csv("saved/games.csv")
    for row, path in zip(rows, sorted(Path("saved").glob("*.json")), strict=True):
        game = Game.from_record(json.loads(path.read_text()))
        assert (game.seed, game.winner) == (int(row["seed"]), int(row["winner"]))
        assert game.names == tuple(row[f"agent_{seat}"] for seat in range(3))
        assert (game.focus, game.names[game.focus]) == (int(row["seat"]), "expert")

    page = Page("out/page.html")
    assert f"{data['win_rate']:.1%}" in page.text
    for heading in ("What each skill is worth", "Faces chased", "As Sheriff", "Lasso", "Rodeos"):
        assert heading in page.text
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:", page.source)


def test_the_terminal_shows_the_result_and_the_three_skills(capsys):
    assert main(["eval", "greedy", "--games", "8", "--ablation", "--versus", "random"]) == 0
    out = capsys.readouterr().out
    assert "Win rate 25.0% (95% interval" in out
    for words in ("Dice a keep", "Makes an offer", "Rounds held", "If greedy takes", "Difference"):
        assert words in out


@pytest.mark.parametrize("command", ["eval random", "arena random greedy random greedy"])
@pytest.mark.parametrize(
    "flags",
    [
        "--habit-games 0 --review-games 0",
        "--players 2 --bribery off --nuggets 1 --dollars 0 --habit-games 1",
    ],
)
def test_one_game_is_enough_for_every_output(command, flags, capsys):
    assert main(f"{command} {flags} --games 1 --report page.html --csv games.csv".split()) == 0
    shown = capsys.readouterr().out + Page("page.html").text
    assert "Win rate" in shown
    assert not re.search(r"\b(nan|None|inf)\b(?!,)|\b1 games", shown)
    assert not re.search(r"-0\.0+\b", Page("page.html").source)


def test_names_stay_text(capsys, monkeypatch):
    result = arena({AWKWARD: "greedy", "tab\tand\x1b[2J": "random"}, games=4, review_games=0)
    result.write_report("page.html")
    page = Page("page.html")
    assert AWKWARD in page.text
    assert "script" not in page.tags

    result.write_csv("games.csv")
    names = {row[f"agent_{seat}"] for row in read_csv("games.csv") for seat in range(4)}
    assert names == {f"'{AWKWARD}", r"tab\tand\x1b[2J"}

    monkeypatch.setitem(sys.modules["dicetown_agents.bots"].BOTS, "[/x]:smile:", guests.OwnLuck)
    assert main(["eval", "[/x]:smile:", "--games", "4"]) == 0
    assert capsys.readouterr().out.count("[/x]:smile:") == 7


@pytest.mark.processes
def test_json_is_alone_on_standard_output_whatever_agents_print():
    Path("mine.py").write_text(Path(guests.__file__).read_text())
    command = "eval mine:Chatty --games 12 --batch-size 4 --workers 2 --json"
    run = subprocess.run(
        [sys.executable, "-m", "dicetown_train", *command.split()], capture_output=True, check=True
    )
    assert json.loads(run.stdout)["games"] == 12
    assert run.stderr.count(b"from the descriptor") == 4


def test_a_failure_leaves_a_record(capsys):
    assert main(["eval", "guests:Raises", "--json", "--save-games", "saved"]) == 1
    out, err = capsys.readouterr()
    assert not json.loads(out)["complete"]
    assert "guests:Raises failed in seat" in err
    game = Game.from_record(json.loads(Path(err.split()[-1]).read_text()))
    assert guests.in_trouble(game.observe(game.actor))


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("eval guests:TrainedForThree", Rules(players=3)),
        ("eval greedy --opponents guests:TrainedForThree", Rules(players=3)),
        ("arena greedy guests:TrainedForThree", Rules(players=3)),
        ("eval guests:TrainedForThree --deeds 1,1,1,1,1", Rules(players=3, deeds=[1] * 5)),
        ("eval guests:TrainedForThree --players 4", Rules()),
    ],
)
def test_rules_are_those_of_training_but_for_the_flags_given(command, rules, capsys):
    assert main([*command.split(), "--games", "1", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["rules"] == rules.to_dict()
    assert ("was trained with --players 3, but plays" in err) == ("--" in command[-18:])


def test_agents_that_trained_under_different_rules_need_to_be_told_which(capsys):
    three, two = guests.TrainedForThree(), guests.FirstLegal()
    two.rules = Rules(players=2)
    assert evaluate(two, games=1).rules == two.rules
    for call in (lambda: evaluate(three, versus=two), lambda: arena([three, two])):
        with pytest.raises(ValueError, match="Three with --players 3; FirstLegal with --players 2"):
            call()
    assert evaluate(three, two, 1, Rules(nuggets=1)).rules == Rules(nuggets=1)
    Path("two.py").write_text(
        "from guests import *\nbot = FirstLegal()\nbot.rules = Rules(players=2)"
    )
    command = "eval two.py:bot --opponents guests:TrainedForThree --games 1 --nuggets 1"
    assert main(command.split()) == 1
    assert "say which to play under" in capsys.readouterr().err
    assert main(f"{command} --players 3".split()) == 0


def test_rules_are_written_as_the_flags_that_give_them(capsys):
    rules = Rules(players=5, edition="classic", cowboys=True, nuggets=1, deeds=(4, 4, 4, 4, 4))
    main(["eval", "greedy", "--games", "1", "--json", *rule_flags(rules.to_dict()).split()])
    assert json.loads(capsys.readouterr().out)["rules"] == rules.to_dict()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--report notes.txt", "notes.txt exists"),
        ("--csv notes.txt/games.csv", "notes.txt is a file, not a folder"),
        ("--csv saved", "saved is a folder"),
        ("--save-games notes.txt --overwrite", "notes.txt is a file, not a folder"),
        ("--save-games saved", "saved holds games"),
        ("--csv same --report ./same", "need different paths"),
        ("--csv same --out ./same", "--out is a folder"),
    ],
)
def test_paths_are_checked_before_play(flags, message, capsys):
    Path("notes.txt").write_text("mine")
    Path("saved").mkdir()
    Path("saved/game-000000.json").write_text("mine")
    assert main(["eval", "guests:Exits", *flags.split()]) == 1
    assert message in capsys.readouterr().err
    assert Path("notes.txt").read_text() == Path("saved/game-000000.json").read_text() == "mine"


def test_overwriting_replaces_the_games_and_nothing_else():
    evaluate("random", games=8).save_games("saved")
    Path("saved/game-1-notes.json").write_text("mine")
    evaluate("random", games=1).save_games("saved", overwrite=True)
    left = sorted(path.name for path in Path("saved").iterdir())
    assert left == ["game-000000.json", "game-1-notes.json", "games.csv"]


def test_a_full_disk_leaves_old_files_whole_and_is_named(capsys, monkeypatch):
    command = "eval random --games 8 --csv old.csv --report old.html --save-games old --overwrite"
    command += " --review-games 0"
    assert main(command.split()) == 0
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert main([*command.split(), "--seed", "1", "--json"]) == 1
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
    out, err = capsys.readouterr()
    assert json.loads(out.splitlines()[-1])["seed"] == 1
    assert re.findall("No space left on device: '(.*)'", err) == ["old.csv", "old.html", "old"]


def test_agents_may_be_parted_by_commas_wherever_they_are_listed(capsys):
    assert (
        main(["suite", "random,greedy", "--tasks", "small-v0,duel-v0", "--games", "1", "--json"])
        == 0
    )
    cards = json.loads(capsys.readouterr().out)["scorecards"]
    assert [(card["agent"], len(card["tasks"])) for card in cards] == [("random", 2), ("greedy", 2)]
    assert (
        main(["arena", "random,", "greedy,miner", "--games", "1", "--habit-games", "0", "--json"])
        == 0
    )
    assert len(json.loads(capsys.readouterr().out)["agents"]) == 3


def test_results_say_how_to_repeat_them(capsys):
    flags = "--games 1e1 --seed 3.0 --deterministic --batch-size 3 --habit-games 2 --players 2"
    flags += " --review-games 0"
    assert main(f"arena Random guests:OwnLuck {flags} --json --report page.html".split()) == 0
    data = json.loads(capsys.readouterr().out)
    options = {k: data[k] for k in ("games", "seed", "deterministic", "batch_size", "habit_games")}
    assert arena(dict(data["entered"]), rules=Rules(**data["rules"]), **options).to_dict() == data
    assert (data["deterministic"], data["version"]) == (True, __version__)
    assert "seed 3, deterministic, batch size 3" in Page("page.html").text


def test_results_are_tables_in_a_notebook():
    alone = evaluate("random", games=1, versus="greedy", ablation=True)
    several = arena({AWKWARD: "greedy", "other": "random"}, games=1)
    for result in (alone, several, score("random", "Small-V0", games=2)):
        Path("cell.html").write_text(result._repr_html_(), encoding="utf-8")
        page = Page("cell.html")
        assert page.tags <= {"div", "p", "table", "thead", "tbody", "tr", "th", "td", "br"}
        assert "95% interval" in page.text
        assert (AWKWARD in page.text) == (result is several)
        assert not {"habits", "_habits"} & vars(result).keys()  # They would take seconds.


def test_a_long_name_never_breaks_inside_a_number(capsys):
    agents = {"runs/lr-0.003/step_1_500_000.safetensors": "random", "b": "random"}
    arena(agents, 1, review_games=0).write_report("p")
    assert "runs/<wbr>lr-<wbr>0.003/<wbr>step_<wbr>1_500_000.<wbr>safe" in Page("p").source
    print_sheet(Sheet("Agent", [], [["runs/lr-0.003/checkpoints/step-12500000.safetensors"]]))
    assert "12500000" in capsys.readouterr().out


def shape(data, sample):
    """The types in some JSON under the keys of a sample. Keys may be added, and never taken."""
    if isinstance(data, dict):
        return {key: shape(data[key], value) for key, value in sample.items()}
    return [shape(data[0], sample[0])] if isinstance(data, list) else isinstance(data, str)


@pytest.mark.parametrize(
    ("name", "command"),
    [("eval", "eval random --ablation --versus greedy"), ("arena", "arena greedy random")],
)
def test_format_1_stays_as_its_samples(name, command, capsys):
    main([*command.split(), "--games", "4", "--json", "--csv", "games.csv"])
    sample = json.loads((SAMPLES / f"{name}-1.json").read_text())
    assert shape(json.loads(capsys.readouterr().out), sample) == shape(sample, sample)
    for row, kept in zip(read_csv("games.csv"), read_csv(SAMPLES / f"{name}-1.csv"), strict=True):
        assert list(row) == list(kept)
        assert (row["seed"], row["agent_0"]) == (kept["seed"], kept["agent_0"])


def test_a_report_replaces_no_replays_but_its_own():
    result = evaluate("random", "expert", 1, BRIEF, workers=1)
    assert "review" not in result.to_dict()

    def written(**how):
        result.write_report("my #1.html", **how)
        page = Path("my #1.html").read_text("utf-8")
        assert not re.search(r'<script|src=|href="(?!my%20)', page)
        [(folder, file)] = set(re.findall(r'href="my%20%231-([^/]+)/([^"#]+)', page))
        assert [path.name for path in Path(f"my #1-{folder}").iterdir()] == [file]
        return folder

    assert written() == written(overwrite=True) == "replays"
    Path("my #1.html").rename("first.html")
    assert written() == written(overwrite=True) == "replays-2"
    Path("copy.html").write_bytes(Path("my #1.html").read_bytes())
    assert written(overwrite=True) == "replays-3"
