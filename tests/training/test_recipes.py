import pytest

from dicetown_env import Rules
from dicetown_train.cli import main
from dicetown_train.recipes.files import load_recipe, parse_value, shipped_recipes

TEXT = 'steps = 5000\nopponents = "random"\n\n[rules]\nplayers = 3\n\n[ppo]\nepochs = 3\n'


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_are_valid_and_name_real_agents(name):
    from dicetown_agents import load_agent

    recipe = load_recipe(name)
    for opponent in {*recipe.opponent_names(), recipe.evaluation.opponents} - {"self", "snapshots"}:
        assert load_agent(opponent).act


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_saved_on_windows_read_the_same(tmp_path, encoding, newline):
    path = tmp_path / "recipe.toml"
    path.write_text(TEXT, encoding, newline=newline)
    recipe = load_recipe(path)
    assert (recipe.steps, recipe.opponents, recipe.ppo.epochs) == (5000, {"random": 1}, 3)
    assert recipe.main_rules() == Rules(players=3)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"stpes": 1}, r"unknown key stpes \(did you mean 'steps'"),
        ({"ppo.learning_rat": 0.1}, "did you mean 'learning_rate'"),
        ({"epochs": 1}, "did you mean 'ppo.epochs'"),
        ({"players": 3}, "did you mean 'rules.players'"),
        ({"imitation.techer": "expert"}, "did you mean 'teacher'"),
        ({"stages": [{"after": 0.5, "oponents": "greedy"}]}, "did you mean 'opponents'"),
        ({"zzz": 1}, "valid keys are format, trainer"),
        ({"rules.playerz": 3}, "did you mean 'players'"),
        ({"rules.players": 9}, "players must be a whole number from 2 to 5"),
        ({"steps": 0}, "steps is 0, but it should be greater"),
        ({"steps": True}, "steps is True"),
        ({"ppo.learning_rate": "fast"}, "ppo.learning_rate is 'fast'"),
        ({"ppo.learning_rate": float("nan")}, "ppo.learning_rate is nan"),
        ({"reward": "points"}, "reward is 'points', but it should be 'win'"),
        ({"format": 2}, "format is 2"),
        ({"steps.more": 1}, "steps is not a table"),
        ({"opponents": {"greedy": 0}}, "a weight above 0"),
        ({"opponents": "self"}, 'needs trainer = "fast"'),
        ({"threads": 200, "ppo.games": 100}, "threads must be at most ppo.games"),
        ({"skill": "keep", "imitation.keeps": False}, "nothing to copy"),
        ({"ppo.minibatch": 10**5}, "ppo.minibatch must be at most"),
    ],
)
def test_a_mistake_names_its_key(overrides, message):
    with pytest.raises(ValueError, match=message):
        load_recipe("maskable", overrides)


def test_values_on_the_command_line():
    texts = ["3", "0.5", "true", "expert", "[64, 64]", "runs/a.b", "__import__('os')"]
    assert list(map(parse_value, texts)) == [3, 0.5, True, "expert", [64, 64], *texts[-2:]]
    assert load_recipe("maskable", {"steps": parse_value("1e6")}).steps == 1_000_000
    assert load_recipe("maskable", {"ppo.rollout": 1e4}).ppo.rollout == 10_000


def test_an_opponent_listed_twice_is_met_twice_as_often():
    recipe = load_recipe("maskable", {"opponents": ["greedy", "greedy", "expert"]})
    assert recipe.opponents == {"greedy": 2, "expert": 1}


def test_variants_get_their_share_of_games():
    variants = [{"share": 0.25, "rules": {"edition": "classic"}}]
    recipe = load_recipe("league", {"variants": variants, "rules.players": 3, "ppo.games": 8})
    assert (
        recipe.rules_by_game() == [Rules(players=3, edition="classic")] * 2 + [Rules(players=3)] * 6
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["quik"], "did you mean 'quick'"),
        (["quick", "--set", "steps"], "key=value"),
        (["quick", "--set", "opponents=gredy"], "did you mean 'greedy'"),
        (["quick", "--set", "evaluation.opponents=nobody"], "no agent or file 'nobody'"),
        (["quick", "--set", "start_from=champion"], "do not fit"),
        (["quick", "--set", "device=cuda:7"], "device cuda:7 is not available"),
        (["quick", "--players", "7"], "players must be"),
        (["--resume"], "no run to resume"),
        (["broken.toml"], "broken.toml is not valid TOML"),
        (["utf16.toml"], "save it as UTF-8"),
    ],
)
def test_the_command_refuses_before_any_work(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.toml").write_text("steps = = 1")
    (tmp_path / "utf16.toml").write_text(TEXT, "utf-16")
    assert main(["train", *arguments, "--out", "run"]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
