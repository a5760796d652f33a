"""`dicetown compare`, on runs whose true results are known."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from dicetown_agents import evaluate
from dicetown_agents.statistics import Sample
from dicetown_train.cli import main
from dicetown_train.recipes.files import load_recipe
from dicetown_train.runs.comparison import compare
from dicetown_train.runs.folder import RunFolder
from dicetown_train.runs.training import train
from tiny_runs import tiny, tiny_flags


def write_run(folder, seed, final, steps=(510, 1020), **settings):
    """Its win rate rises in a straight line from 0, to `final` at 1,020 steps."""
    folder.mkdir(parents=True)
    RunFolder(folder).describe(load_recipe("quick", {"steps": 1000, "seed": seed} | settings))
    rates = {step: final * step / 1020 for step in steps}
    rows = [f"{step},{rate},{rate - 0.001},{rate + 0.001}" for step, rate in rates.items()]
    header = "steps,win_rate,win_rate_low,win_rate_high"
    (folder / "progress.csv").write_text("\n".join([header, *rows]))
    return folder


FINALS = {"win": [0.5, 0.6, 0.55], "rank": [0.4, 0.41, 0.45, 0.38]}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    for number, (reward, finals) in enumerate(FINALS.items()):
        for seed, final in enumerate(finals):
            steps = (300 + 7 * seed + 100 * number, 700, 1020)
            write_run(out / f"setting-{number}-seed-{seed}", seed, final, steps, reward=reward)
    return out


def test_results_agree_with_scipys_tests(sweep):
    found = compare(sweep, sweep / "setting-0-seed-1")
    assert [each["name"] for each in found["settings"]] == ["reward=win", "reward=rank"]
    for each, finals in zip(found["settings"], FINALS.values(), strict=True):
        assert each["win_rates"] == pytest.approx(finals)
        assert each["interval"] == pytest.approx(stats.ttest_1samp(finals, 0).confidence_interval())
    (lead,) = found["differences"]
    assert (lead["setting"], lead["difference"]) == ("reward=win", pytest.approx(0.14))
    welch = stats.ttest_ind(*FINALS.values(), equal_var=False)
    assert lead["interval"] == pytest.approx(welch.confidence_interval())
    (note,) = found["notes"]
    assert "last evaluation in training" in note


def test_curves_share_a_grid_and_stay_within_every_run(sweep):
    win, rank = (each["curve"] for each in compare(sweep)["settings"])
    assert [point["steps"] for point in win] == [314, 400, 421, 700, 1020]
    assert [point["steps"] for point in rank] == [421, 700, 1020]
    assert all(p["mean_win_rate"] == pytest.approx(0.55 * p["steps"] / 1020) for p in win)


@pytest.mark.parametrize(("seeds", "spread"), [(3, 0.05), (10, 0.05), (2, 0)])
def test_intervals_cover_the_truth(seeds, spread):
    luck, games, trials = np.random.default_rng(seeds), 400, 1000

    def sample(mean, spread):
        rates = luck.binomial(games, luck.normal(mean, spread, seeds)) / games
        return Sample(rates, float(np.mean(rates * (1 - rates))) / games)

    covered = np.zeros(2)
    for _ in range(trials):
        first, second = sample(0.6, spread), sample(0.5, spread / 2)
        (low, high), (least, most) = first.interval(), first.interval_of_lead(second)
        covered += low < 0.6 < high, least < 0.1 < most
    assert covered.min() / trials > 0.935
    assert seeds < 10 or covered.max() / trials < 0.97


def test_seeds_that_agree_by_luck_give_no_certainty():
    low, high = Sample(np.full(3, 0.5), noise=0.25 / 20).interval()
    assert high - low > 0.5


def test_it_says_what_cannot_be_trusted(tmp_path, capsys):
    write_run(tmp_path / "a", 0, 0.5)
    write_run(tmp_path / "b", 0, 0.5)
    write_run(tmp_path / "c", 1, 0.9, steps=[510])
    write_run(tmp_path / "d", 0, 0.4, **{"evaluation.opponents": "$^$"})
    assert main(["compare", str(tmp_path), "--json", f"--plot={tmp_path / 'curves.SVG'}"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [each["interval"] for each in found["settings"] + found["differences"]] == [None] * 3
    for words in ("c is left out", "b is left out", "Too few seeds", "different opponents"):
        assert any(words in note for note in found["notes"])
    assert b"<svg" in (tmp_path / "curves.SVG").read_bytes()


def test_the_same_sweep_run_twice_is_two_settings(tmp_path):
    for name in ("before", "after"):
        for seed in range(2):
            write_run(tmp_path / name / str(seed), seed, 0.5 + seed / 10)
    found = compare(tmp_path / "before", tmp_path / "after")["settings"]
    assert {each["name"]: each["seeds"] for each in found} == {"before": [0, 1], "after": [0, 1]}


def test_sweeps_of_unlike_recipes_are_named_by_their_folders_and_what_they_vary(sweep, tmp_path):
    unlike = {f"ppo.{key}": 0.3 for key in ("entropy", "clip", "discount", "gae_lambda")}
    write_run(tmp_path / "other" / "setting-0-seed-0", 0, 0.5, **unlike)
    names = [each["name"] for each in compare(sweep, tmp_path / "other")["settings"]]
    assert names == [f"{sweep.name}: reward=win", f"{sweep.name}: reward=rank", "other"]


def test_the_command_prints_and_refuses(sweep, tmp_path, capsys):
    plot = f"--plot={tmp_path / 'curves.png'}"
    assert main(["compare", str(sweep), plot]) == 0
    assert "+14.0 pp" in capsys.readouterr().out
    spoilt = shutil.copytree(sweep / "setting-0-seed-0", tmp_path / "runs" / "spoilt")
    (spoilt / "progress.csv").write_text("steps;win_rate\n1020;0,5")
    for arguments, cause in (
        ([sweep, plot], "--overwrite"),
        ([sweep, "--plot=curves.doc"], "png, pdf, svg"),
        ([tmp_path], "not the folder of a run"),
        (["~nobody-at-all"], "not the folder of a run"),
        ([write_run(tmp_path / "runs" / "short", 0, 0.5, [510])], "not reached 1,000 steps"),
        ([spoilt], "needs numbers under"),
    ):
        assert main(["compare", *map(str, arguments)]) == 1
        assert cause in capsys.readouterr().err


def test_the_one_figure_is_that_of_the_fresh_games(tmp_path, capsys):
    flags = [*tiny_flags(), "--set=steps=1000", "--set=evaluation.every=1", "--games=60"]
    assert main(["sweep", "league", *flags, "--seeds=0,1", f"--out={tmp_path}", "--json"]) == 0
    fresh = [run["win_rate"] for run in json.loads(capsys.readouterr().out)["settings"][0]["runs"]]
    (setting,) = compare(tmp_path)["settings"]
    assert setting["win_rates"] == fresh
    assert setting["curve"][-1]["mean_win_rate"] == setting["mean_win_rate"] == np.mean(fresh)
    assert setting["curve"][-1]["interval"] == setting["interval"]

    summary = (tmp_path / "summary.csv").read_text()
    (tmp_path / "summary.csv").write_text(summary.replace(f",60,{fresh[0]},", ",60,55,"))
    with pytest.raises(ValueError, match=r"summary.csv: its win rates .* from 0 to 1"):
        compare(tmp_path)
    (tmp_path / "summary.csv").write_text(summary)

    # A run that has trained on is played again, and so are runs that have no summary.
    run = tmp_path / "setting-0-seed-0"
    train(load_recipe(run / "recipe.toml", {"steps": 4000, "seed": 0}), run, resume=True)
    longer = evaluate(run, "random", 60, tiny().main_rules(), workers=1).win_rate
    assert compare(run)["settings"][0]["win_rates"] == [longer] != fresh[:1]
    (tmp_path / "summary.csv").unlink()
    assert compare(tmp_path / "setting-0-seed-1")["settings"][0]["win_rates"] == fresh[1:]


def test_a_run_that_is_judged_against_another_is_played_afresh(tmp_path):
    rival = str(Path(__file__).parents[1] / "data" / "run-1-fast" / "latest.safetensors")
    train(tiny(steps=1, evaluation__opponents=rival), tmp_path / "run")
    (tmp_path / "sweep.json").write_text('{"games": 40}')
    fresh = evaluate(tmp_path / "run", rival, 40, workers=1).win_rate
    found = compare(tmp_path / "run")
    assert found["settings"][0]["win_rates"] == [fresh]
    assert not any("last evaluation" in note for note in found["notes"])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Steps;Win rate;WIN_RATE_LOW;win_rate_high\r\n1.020;0,55;0,5;0,6\r\n;;;\r\n", "utf-8-sig"),
        ("My run\n\nsteps\twin_rate\twin_rate_low\twin_rate_high\n1020\t55%\t50%\t60%", "utf-16"),
        ('steps, win_rate, win_rate_low, win_rate_high\n"1,020",0.55,0.5,0.6', "cp1252"),
        ("steps;seconds;win_rate;win_rate_low;win_rate_high\n1 020;1.234,5;0,550;0,5;0,6", "utf-8"),
    ],
)
def test_a_spreadsheet_may_have_saved_the_progress(text, encoding, tmp_path):
    (write_run(tmp_path / "run", 0, 0.1) / "progress.csv").write_bytes(text.encode(encoding))
    (setting,) = compare(tmp_path)["settings"]
    assert (setting["curve"][-1]["steps"], setting["mean_win_rate"]) == (1020, 0.55)


def test_a_models_options_name_a_setting_one_by_one(tmp_path):
    for width in (8, 16):
        write_run(tmp_path / f"w{width}", 0, 0.5, model="attention", model_options={"width": width})
    names = [each["name"] for each in compare(tmp_path)["settings"]]
    assert names == ["model_options.width=8", "model_options.width=16"]
