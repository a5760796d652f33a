import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import minari
import numpy as np
import pytest

from dicetown_agents import evaluate, load_agent
from dicetown_agents.integrations.minari import write_dataset
from dicetown_agents.policies.files import read_policy, save_policy
from dicetown_agents.policies.shipped import CHAMPION
from dicetown_env import Rules, __version__, dicetown_v0
from dicetown_train.cli import main

ROOT = Path(__file__).parents[2]
SHORT = "--players 2 --nuggets 4 --workers 1 --batch-size 4"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notes(dataset):
    return list(dataset.storage.get_episode_metadata(dataset.episode_indices))


def moves(folder):
    return [note["moves"].tolist() for note in notes(minari.MinariDataset(f"{folder}/data"))]


@pytest.mark.parametrize("reward", ["win", "dense"])
def test_episodes_are_what_the_environment_gives_the_agents_seat(reward):
    rules, greedy = Rules(players=3, cowboys=True, nuggets=8), load_agent("greedy")
    dataset = write_dataset("greedy", "set", 4, "random", rules, reward=reward)
    env = dicetown_v0.env(rules, reward=reward)
    assert [note["seat"] for note in notes(dataset)] == [0, 1, 2, 0]
    for episode, note in zip(dataset, notes(dataset), strict=True):
        env.reset(seed=note["seed"])
        name, step, earned = f"player_{note['seat']}", 0, np.zeros(len(episode))
        for action in [*note["moves"], None]:
            if action is None or env.agent_selection == name:
                for key, array in env.observe(name).items():
                    np.testing.assert_array_equal(
                        episode.observations[key][step], array, strict=True
                    )
                step += 1
            if action is not None:
                env.step(action)
                earned[max(step - 1, 0)] += env.rewards[name]
        assert step == len(episode) + 1
        assert episode.rewards == pytest.approx(earned)
        assert episode.terminations.tolist() == [False] * (len(episode) - 1) + [True]
        assert not episode.truncations.any()
        assert note["won"] == (env.game.winner == note["seat"])
        seen = (episode.observations[key][:-1] for key in ("observation", "action_mask"))
        assert episode.actions.tolist() == greedy.act(*seen).tolist()
    assert dataset.observation_space == env.observation_space("player_0")


@pytest.mark.processes
def test_minari_lists_it_and_its_dice_are_not_those_of_an_evaluation(monkeypatch, capsys):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").absolute()))
    assert main(f"dataset Random --games 1e1 --out sets/ns/mine-v2 --json {SHORT}".split()) == 0
    told = json.loads(capsys.readouterr().out)
    assert list(minari.list_local_datasets()) == ["ns/mine-v2"]
    for bad in ("", "mine", "my set-v0", "data/mine-v0", "ns/mine-v2/inner-v0"):
        with pytest.raises(ValueError, match="NAMESPACE/NAME-vN"):
            write_dataset("random", f"sets/{bad}", 1)
    dataset = minari.load_dataset("ns/mine-v2")
    assert (dataset.spec.total_episodes, dataset.total_steps) == (10, told["steps"])
    assert [path.name for path in Path("sets/ns/mine-v2").iterdir()] == ["data"]
    seeds = {note["seed"] for note in notes(dataset)}
    assert len(seeds - {*evaluate("random", games=40, rules=Rules(nuggets=1)).played.seeds}) == 10


@pytest.mark.processes
def test_a_stopped_dataset_resumes_to_the_same_games(stop_after, capsys):
    command = f"dataset guests:OwnLuck --games 14 {SHORT} --out"
    assert main(f"{command} whole --resume".split()) == 0
    stop_after(3, KeyboardInterrupt)
    assert main(f"{command} parts".split()) == 130
    assert "--resume" in capsys.readouterr().err
    assert not Path("parts/data").exists()

    for flags, message in (("", "--resume it"), ("--resume --seed 1", "begun with seed 0, not 1")):
        assert main(f"{command} parts {flags}".split()) == 1
        assert message in capsys.readouterr().err
    stop_after(2, AssertionError)  # Only the first seed and the last chunk are played.
    assert main(f"{command} parts --resume".split()) == 0
    assert moves("parts") == moves("whole")
    assert main(f"{command} parts --resume".split()) == 0
    assert main(f"{command} parts".split()) == 1


def test_a_policy_that_has_changed_is_not_resumed(stop_after, capsys):
    shutil.copy(CHAMPION, "net")
    command = f"dataset net --games 8 --out set --resume {SHORT}".split()
    stop_after(1, KeyboardInterrupt)
    assert main(command) == 130
    weights, described = read_policy("net")
    save_policy("net", described["network"], {k: 0 * w for k, w in weights.items()}, Rules(), {}, 0)
    assert main(command) == 1
    assert "net has changed since set was begun" in capsys.readouterr().err


def test_format_1_stays_as_its_sample():
    sample = minari.MinariDataset(ROOT / "tests/data/evaluation/dataset-1/data")
    settings, [note] = sample.storage.metadata["dicetown"], notes(sample)
    now = write_dataset("greedy", "set", 1, "random", Rules.from_dict(settings["rules"]))
    assert notes(now)[0].keys() == note.keys()
    assert now.storage.metadata["dicetown"] == settings | {"version": __version__, "sha256": {}}
    assert moves("set") == [note["moves"].tolist()]
    assert now[0].rewards.tolist() == sample[0].rewards.tolist()


@pytest.mark.processes
def test_the_example_clones_a_dataset_and_says_what_replaced_saved_games(monkeypatch, capsys):
    def example(*arguments):
        monkeypatch.setattr(sys, "argv", ["imitation_dataset.py", *arguments])
        return runpy.run_path(str(ROOT / "examples" / "imitation_dataset.py"))

    with pytest.raises(SystemExit):
        example("games", "expert.npz")
    assert "dicetown dataset AGENT" in capsys.readouterr().err
    write_dataset("guests:FirstLegal", "set", 30, rules=Rules(players=2, nuggets=4))
    assert example("set", "clone.pt2", "--epochs", "20")["agreement"] > 0.8
    assert Path("clone.pt2").stat().st_size


def test_a_held_out_opponent_plays_only_if_it_is_allowed_by_name():
    for agents in ({"agent": "judge-v0"}, {"agent": "greedy", "opponents": "judge-v0"}):
        with pytest.raises(ValueError, match="allow_held_out"):
            write_dataset(out="set", allow_held_out="preacher-v0", **agents)


@pytest.mark.processes
def test_the_allowed_may_be_parted_by_commas():
    allowed = "--allow-held-out judge-v0,preacher-v0"
    assert main(f"dataset judge-v0 {SHORT} --games 1 {allowed} --out ~set".split()) == 0
    assert len(moves("./~set")) == 1


@pytest.mark.parametrize(("name", "text"), [("notes.txt", "Mine"), ("metadata.json", "{")])
def test_a_data_folder_that_is_not_ours_is_refused_and_kept(name, text, capsys):
    Path("set/data").mkdir(parents=True)
    Path("set/data", name).write_text(text)
    assert main(f"dataset random {SHORT} --games 1 --out set --resume".split()) == 1
    assert "did not write set" in capsys.readouterr().err
    assert Path("set/data", name).read_text() == text


@pytest.mark.processes
@pytest.mark.skipif(sys.platform == "win32", reason="needs ulimit")
def test_a_disk_that_fills_costs_one_line_and_no_games():
    command = f"{sys.executable} -m dicetown_train dataset random --games 30 --out set {SHORT}"
    run = subprocess.run(f"ulimit -f 400; {command}", shell=True, capture_output=True, text=True)
    lines = [line for line in run.stderr.splitlines() if not line.startswith(("Games", "Episodes"))]
    assert (run.returncode, len(lines)) == (1, 2), run.stderr
    assert "is the disk full?" in lines[0]
    assert "--resume" in lines[1]
    assert not list(Path("set").glob("**/data"))
    assert list(Path("set").glob("**/*.npz"))
