import numpy as np
import pytest

from dicetown_agents import evaluate, load_agent
from dicetown_env import InputError, Rules
from dicetown_env.envs.starts import derived_seed
from dicetown_train.cli import main
from dicetown_train.recipes import parse_value
from dicetown_train.recipes.files import load_recipe, shipped_recipes
from dicetown_train.runs.folder import RunFolder
from dicetown_train.runs.training import train
from tiny_runs import collected, tiny

TEXT = 'steps = 5000\nopponents = "random"\n\n[rules]\nplayers = 3\n\n[ppo]\nepochs = 3\n'


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_are_valid_and_name_real_agents(name):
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
        ({"ppo.gamma": 0.99}, "did you mean 'ppo.discount'"),
        ({"ent_coef": 0.1}, "did you mean 'ppo.entropy'"),
        ({"ppo.n_steps": 128}, "'ppo.rollout'. It counts the steps of all"),
        ({"ppo.epochs": 2.5}, "ppo.epochs is 2.5"),
        ({"model_options." + "a." * 30_000 + "a": 1}, "only what a TOML file can"),
        ({"zzz": 1}, "valid keys are format, trainer"),
        ({"rules.playerz": 3}, "did you mean 'players'"),
        ({"rules.players": 9}, "players must be a whole number from 2 to 5"),
        ({"steps": 0}, "steps is 0, but it should be greater"),
        ({"steps": True}, "steps is True"),
        ({"ppo.learning_rate": "fast"}, "ppo.learning_rate is 'fast'"),
        ({"ppo.learning_rate": float("nan")}, "ppo.learning_rate is nan"),
        ({"reward": "points"}, "reward must be one of win, .*'points'.*weighted terms"),
        ({"format": 2}, "format is 2"),
        ({"steps.more": 1}, "steps is not a table"),
        ({"reward.deeds": 0.1}, "reward is not a table"),
        ({"steps": "500.000"}, "read in two ways"),
        ({"ppo.layers": "1 024"}, "read in two ways"),
        ({"opponents": {"greedy": 0}}, "a weight above 0"),
        ({"opponents": {"greedy": 1, "Greedy": 3}}, "one agent twice"),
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
    assert list(map(parse_value, ["True", "FALSE", "[.01, 5.]", "Dense"])) == [
        True,
        False,
        [0.01, 5],
        "Dense",
    ]
    assert load_recipe("maskable", {"steps": parse_value("1e6")}).steps == 1_000_000
    assert load_recipe("maskable", {"ppo.rollout": 1e4}).ppo.rollout == 10_000


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("ppo.entropy", '".02"', 0.02),
        ("ppo.clip", '"1."', 1),
        ("ppo.epochs", "3.0", 3),
        ("ppo.layers", "[1e2, 8.0]", [100, 8]),
        ("ppo.layers", '"16, 8"', [16, 8]),
        ("ppo.layers", "32", [32]),
        ("ppo.layers", '"[16, 8]"', [16, 8]),
        ("ppo.average_over", '"1e6"', 10**6),
        ("team", '"0 2"', [0, 2]),
        ("reward", '{dense = "2"}', {"dense": 2}),
        ("rules.deeds", '["1", "1", "1", "1", "1"]', [1] * 5),
        ("opponents", '"Greedy, self"', {"greedy": 1, "self": 1}),
        ("league.snapshots", "1E1", 10),
        ("seed", '"7"', 7),
        ("format", "1.0", 1),
        ("format", '"1"', 1),
        ("device", '"CPU"', "cpu"),
        ("reward", '" Win"', "win"),
        ("skill", '"KEEP"', "keep"),
        ("opponents", "{Expert = 0.5, SELF = 1}", {"expert": 0.5, "self": 1}),
        ("imitation.keeps", '"FALSE"', False),
        ("rules.cowboys", "true", True),
        ("rules.players", "2.0", 2),
        ("rules.players", '"3"', 3),
        ("rules.cowboys", '"True"', True),
        ("rules.deeds", '"1,1,1,1,1"', [1] * 5),
        ("rules.edition", '"CLASSIC"', "classic"),
        (
            "stages",
            '[{After = 0.5, opponents = "Greedy"}]',
            [{"after": 0.5, "opponents": "greedy"}],
        ),
    ],
)
def test_what_can_mean_only_one_thing_is_accepted(key, typed, meant, tmp_path):
    plain, other = tmp_path / "plain.toml", tmp_path / "typed.toml"
    plain.write_text("steps = 1000\n")
    other.write_text(f"Steps = 1e3\n{key} = {typed}  # True .5\n")
    clean = load_recipe(plain, {key: meant})
    assert clean.differences(load_recipe(plain)) or key == "format"
    assert not load_recipe(other).differences(clean)
    assert not load_recipe(plain, {key.upper(): parse_value(typed.strip('"'))}).differences(clean)


@pytest.mark.parametrize(
    "typed", ["1,024", "1,536", "2,048, 512", "512,1,024", "512,1,536", "[500,000]", "0,01"]
)
def test_a_number_with_a_thousands_comma_is_not_read_as_two(typed, tmp_path, capsys):
    with pytest.raises(InputError, match="read in two ways"):
        load_recipe("quick", {"ppo.layers": typed})
    assert main(["sweep", "quick", "--vary", f"steps={typed.strip('[]')}", "--out", str(tmp_path)])
    with pytest.raises(SystemExit):
        main(["sweep", "quick", "--seeds", typed, "--out", str(tmp_path)])
    assert capsys.readouterr().err.count("read in two ways") == 2
    assert parse_value("1, 536") == (1, 536)
    assert load_recipe("quick", {"ppo.layers": parse_value("64,512")}).ppo.layers == [64, 512]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (r'start_from = "C:\Users\me"', "backslashes needs single quotes"),
        (r'start_from = "C:\runs\best"', "backslashes needs single quotes"),
        ("[rules]\ncowboys = True", "line 2.*lower case"),
        ("\ufeff# steps = 5\r\n", "is empty"),
        ("steps = 1\nSTEPS = 2", "gives steps twice"),
        ("a." * 30_000 + "a=1", "more than 200 dots"),
        ('"a=" . ' * 9000 + "a=1", "more than 200 dots"),
        ("[" + "a." * 30_000 + "a]", "more than 200 dots"),
        ("a = " + "[" * 30_000, "nested too deeply"),
        ("#" * 2**20, "limit of 256 KiB"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_a_file_that_is_no_recipe_is_refused(text, message, tmp_path):
    (tmp_path / "recipe.toml").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        load_recipe(tmp_path / "recipe.toml", {"seed": 1})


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
        (["quick", "--set", "steps"], "KEY=VALUE"),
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


def test_a_reward_may_be_terms_by_weight(tmp_path):
    recipe = tiny(steps=1, reward={"Dense": 1}, reward__nuggets=100)
    assert recipe.reward == {"dense": 1, "nuggets": 100}
    assert train(recipe, tmp_path)[0]["episode_return"] > 10
    assert load_recipe(tmp_path / "recipe.toml").reward == recipe.reward
    with pytest.raises(ValueError, match="did you mean 'nuggets'"):
        tiny(reward={"nugets": 1})


def test_evaluations_may_be_against_a_mixture(tmp_path):
    mixture = {"random": 3, "greedy": 1}
    recipe = tiny(steps=1, evaluation__opponents=mixture, evaluation__games=60)
    [row] = train(recipe, tmp_path)
    seed = derived_seed(recipe.seed, "evaluation")
    assert row["win_rate"] == evaluate(tmp_path, mixture, 60, seed=seed, workers=1).win_rate
    assert load_recipe(tmp_path / "recipe.toml").evaluation.opponents == mixture
    assert tiny(evaluation__opponents=["Greedy"]).evaluation.opponents == "greedy"
    with pytest.raises(ValueError, match="a weight above 0"):
        tiny(evaluation__opponents={"greedy": 0})


def test_a_team_is_trained_and_evaluated_as_one(tmp_path):
    recipe = tiny(steps=1, team="0,2", rules__players=4, evaluation__games=60)
    [rollout] = collected(recipe)
    games, seats = np.divmod(np.unique(rollout.ids), 5)
    assert set(np.diff(seats)[np.diff(games) == 0]) == {2}
    [row] = train(recipe, tmp_path)
    seed = derived_seed(recipe.seed, "evaluation")
    assert row["win_rate"] == evaluate(tmp_path, "random", 60, seed=seed, team=(0, 2)).win_rate
    with pytest.raises(ValueError, match="each place in team"):
        tiny(team=[0, 2], rules__players=4, variants=[{"share": 0.5, "rules": {"players": 2}}])


def seven(scores, winners):
    return np.full(scores.shape, 7.0)


@pytest.mark.parametrize("trainer", ["fast", "sb3"])
def test_a_reward_may_be_a_function_which_resumes_by_its_name(trainer, tmp_path):
    assert train(tiny(trainer, steps=1, reward=seven), tmp_path)[0]["episode_return"] == 7
    recipe = load_recipe(tmp_path / "recipe.toml", {"steps": 1000})
    assert recipe.reward == f"{__name__}:seven"
    assert train(recipe, tmp_path, resume=True)[-1]["episode_return"] == 7


def test_default_deeds_follow_a_change_of_edition_even_in_a_runs_recipe(tmp_path):
    def deeds(**overrides):
        RunFolder(tmp_path).describe(load_recipe("quick", overrides))
        return (
            load_recipe(tmp_path / "recipe.toml", {"rules.edition": "classic"}).main_rules().deeds
        )

    assert deeds() == (5,) * 5
    assert deeds(rules={"deeds": [1] * 5}) == (1,) * 5


def test_one_opponents_weight_is_laid_over_the_default(tmp_path):
    (tmp_path / "plain.toml").write_text("steps = 1000")
    added = load_recipe(tmp_path / "plain.toml", {"opponents.expert": 3})
    assert added.opponents == {"greedy": 1, "expert": 3}
    assert load_recipe(tmp_path / "plain.toml").opponents == {"greedy": 1}
