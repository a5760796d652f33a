"""Any model trains with the league, resumes and leaves a file; a wrong one is refused at once."""

import csv
import sys

import numpy as np
import pytest
import torch

import guests
import own_models
from dicetown_agents import Ragged, SelfPlay, Turns, evaluate, load_agent
from dicetown_agents.envs.self_play import Decisions, Episodes, Rollout
from dicetown_env import Batch
from dicetown_train.algorithms.checkpoints import under
from dicetown_train.algorithms.learner import new_learner
from dicetown_train.cli import main
from dicetown_train.models.hands import Hands
from dicetown_train.runs.folder import RunFolder
from dicetown_train.runs.sweeps import sweep
from dicetown_train.runs.training import train
from tiny_runs import TINY, same, tiny, tiny_flags


def test_a_run_leaves_a_file_that_plays_without_its_source(tmp_path, monkeypatch, capsys):
    source, out = tmp_path / "my_net.py", tmp_path / "run"
    source.write_text("from own_models import Recurrent\nclass Net(Recurrent): pass\n")
    flags = [*tiny_flags(), f"--set=model={source}:Net", "--set=evaluation.every=3000"]
    assert main(["train", "league", *flags, "--set=threads=2", f"--out={out}"]) == 0
    source.unlink()
    monkeypatch.setitem(sys.modules, "own_models", None)
    assert evaluate(out / "best.pt2", "random", 8, tiny().main_rules(), workers=1).games == 8
    assert set(load_agent(out / "best.pt2").recipe["opponents"]) == {"random", "snapshots"}
    assert main(["eval", str(out)]) == 1
    assert str(out / "best.pt2") in capsys.readouterr().err

    with (out / "progress.csv").open() as file:
        [row] = csv.DictReader(file)
    assert abs(float(row["policy_loss"])) < 1
    assert float(row["explained_variance"]) < 1
    assert 3 < float(row["episode_length"]) < 100
    assert all(0.2 < float(row[f"win_rate_against/{n}"]) < 0.9 for n in ("random", "snapshots"))


def test_buffers_are_resumed_and_a_file_can_be_started_from(tmp_path):
    class Local(own_models.Normed):
        pass

    train(tiny(steps=1000), tmp_path, model=Local)
    folder, recipe = RunFolder(tmp_path), tiny(steps=1000, model=Local)
    tensors, _ = checkpoint = folder.load_checkpoint()
    weights = under(tensors, "weights")
    assert weights["body.2.running_mean"].all()
    assert weights["body.2.num_batches_tracked"] == 2  # Once after each update.
    restored = new_learner(recipe, checkpoint)
    assert same(restored.state(), tensors)

    started = new_learner(recipe)
    assert not same(started.weights(), weights)
    started.start_from(str(tmp_path / "latest.pt2"))
    assert same(started.weights(), weights)
    with pytest.raises(ValueError, match=r"begun with model.*start_from=.*best\.pt2"):
        train(tiny(), tmp_path, resume=True)


class NormedRecurrent(own_models.Recurrent):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.body.append(torch.nn.BatchNorm1d(8))


class OwnHands(Hands):
    """It has Q-values, and takes no short cut in updates."""

    def __init__(self, *sizes):
        super().__init__(*sizes, layers=[8])

    def forward(self, table_features, action_features, action_kinds, legal_rows):
        return super().forward(table_features, action_features, action_kinds, legal_rows)


@pytest.mark.parametrize(
    "model", [own_models.AllSeeing, own_models.Scorer, NormedRecurrent, OwnHands]
)
def test_every_part_of_a_model_learns(model):
    extras = {"imitation": {"teacher": "greedy"}, "win_share": 0.5, "skill": "keep"}
    variants = [{"share": 0.5, "rules": {"players": 3}}]
    learner = new_learner(tiny(model=model, partner="greedy", variants=variants, **extras))
    before = learner.weights()
    learner.improve()
    assert not any((before[name] == after).all() for name, after in learner.weights().items())


@pytest.mark.parametrize("model", [own_models.Normed, NormedRecurrent])
def test_with_unchanged_weights_the_ratios_are_1(model):
    still = {"ppo__learning_rate": 1e-9, "ppo__final_learning_rate": 1e-9}
    learner = new_learner(tiny(model=model, opponents="random", **still))
    assert learner.improve()["approx_kl"] < 1e-9
    assert learner.improve()["clip_fraction"] == 0


class DropsBesideABuffer(own_models.Net):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.register_buffer("scale", torch.ones(1))

    def forward(self, x):
        return super().forward(torch.nn.functional.dropout(self.scale * x, 0.5, self.training))


def test_dropout_leaves_the_programs_generator_alone():
    learner, before = new_learner(tiny(model=DropsBesideABuffer)), torch.get_rng_state()
    learner.improve()
    assert torch.get_rng_state().equal(before)


def compiled_net(*sizes):
    net = own_models.Net(*sizes)
    net.body = torch.compile(net.body, backend="eager")
    return torch.compile(net, backend="eager")


def test_a_compiled_model_shares_its_files_with_the_plain_one(tmp_path):
    train(tiny(steps=1, model=compiled_net, opponents="random"), tmp_path)
    state, progress = RunFolder(tmp_path).load_checkpoint()
    assert same(new_learner(tiny(model=own_models.Net), (state, progress)).state(), state)
    started = new_learner(tiny(model=compiled_net, start_from=tmp_path / "best.pt2"))
    assert same(started.weights(), under(state, "weights"))
    assert not same(started.weights(), new_learner(tiny(model=compiled_net)).weights())


def test_a_sweep_takes_a_class_and_judges_its_file(tmp_path):
    overrides = TINY | {"steps": 1, "model": own_models.Net}
    with pytest.raises(ValueError, match="unexpected keyword argument 'depth'"):
        sweep("league", tmp_path, [0], overrides=overrides | {"model_options.depth": 1})
    vary = {"model_options.width": [4]}
    [row] = sweep("league", tmp_path, [0], vary, overrides=overrides, games=8)
    assert (row["failed"], row["runs"][0]["games"]) == (0, 8)
    weights = RunFolder(row["runs"][0]["out"]).load_checkpoint()[0]
    assert weights["weights/critic.weight"].shape == (1, 4)


class NoCritic(own_models.Net):
    def forward(self, x):
        return super().forward(x)[0]


class Swapped(own_models.Net):
    def forward(self, x):
        return super().forward(x)[::-1]


class Narrow(own_models.Net):
    def forward(self, x):
        return super().forward(x[:, :9])


class Detached(own_models.Net):
    def forward(self, x):
        logits, values = super().forward(x)
        return logits.detach(), values


class Peeks(own_models.Net):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.gate = torch.nn.Parameter(torch.zeros(1))

    def forward(self, x, states):
        return super().forward(x + self.gate * states.detach()[:, -512:])


class MixesRows(own_models.Net):
    def forward(self, x):
        return super().forward(x - x.mean(0))


class AlwaysDrops(own_models.Net):
    def forward(self, x):
        return super().forward(torch.nn.functional.dropout(x))


class CallsItState(own_models.Net):
    def forward(self, x, state):
        return *super().forward(x), state


class UsesNumpy(own_models.Net):
    def forward(self, x):
        return super().forward(x if x.numpy().any() else -x)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": NoCritic}, r"must return \(logits, values\)"),
        ({"model": Swapped}, r"logits of shape \(n, 626\), not \(5,\)"),
        ({"model": Narrow}, "Narrow cannot be trained: RuntimeError: mat1 and mat2"),
        ({"model": Detached}, "no gradient"),
        ({"model": Peeks}, "depend on `states`"),
        ({"model": MixesRows}, "depend on other rows"),
        ({"model": AlwaysDrops}, "random even in evaluation mode"),
        ({"model": CallsItState}, "did you mean 'memory'"),
        ({"model": UsesNumpy}, r"torch\.export cannot save UsesNumpy"),
        ({"model": torch.nn.ReLU()}, "not an instance"),
        ({"model": "lsmt"}, "did you mean 'lstm'"),
        ({"model": "own_models:Nothing"}, "cannot import own_models:Nothing"),
        ({"model": "builtins:max"}, r"is a int, not a torch\.nn\.Module"),
        ({"model": "mlp", "model_options": {"layers": None}}, "only what a TOML file can"),
        ({"model": "mlp", "trainer": "sb3"}, 'model needs trainer = "fast"'),
    ],
)
def test_a_wrong_model_is_refused_before_any_work(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(tiny(**settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


class Recall:
    """In place of SelfPlay. A seat sees one of two tables, waits, and is asked which it saw."""

    games, steps = 128, 3

    def __init__(self):
        self.tables = Batch(size=3, seed=0).observations.copy()
        self.tables[1] = Batch(tiny().main_rules(), 1, seed=0).observations[0]
        self.stream, self.played = np.random.default_rng(0), 0

    def collect(self, actor, *_):
        cues, ids = self.stream.integers(2, size=self.games), self.played + np.arange(self.games)
        self.played += self.games
        masks = np.zeros((self.games, 626), np.int8)
        masks[:, 2:4] = 1
        seen = [self.tables[cues], *[self.tables[np.full(self.games, 2)]] * (self.steps - 1)]
        keys = self.stream.integers(2**63, size=(self.steps, self.games), dtype=np.uint64)
        turns = [Turns(k, ids, np.full(self.games, not step), None) for step, k in enumerate(keys)]
        actions, noted = zip(*map(actor.decide, seen, [masks] * self.steps, turns), strict=True)
        self.right = actions[-1] == 2 + cues
        rows = np.arange(self.steps * self.games)
        arrays = noted[0].keys() - {"legal_actions"}
        extras = {name: np.concatenate([each[name] for each in noted]) for name in arrays}
        extras["legal_actions"] = Ragged(np.tile([2, 3], len(rows)), np.full(len(rows), 2))
        last = rows >= len(rows) - self.games
        return Rollout(
            *(np.concatenate(seen), None, None, np.tile(ids, self.steps), None, None, extras),
            rewards=np.float32(last * np.tile(self.right, self.steps)),
            terminated=last,
            won=np.zeros(len(rows), bool),
            next_rows=np.where(last, -1, rows + self.games),
            pending=Decisions(*[()] * 6, {"values": extras["values"][:0]}),
            episodes=Episodes(*[rows[:0]] * 5, {}),
        )


@pytest.mark.parametrize(("model", "least", "most"), [("lstm", 0.85, 1), ("mlp", 0.35, 0.65)])
def test_only_the_recurrent_model_remembers(model, least, most):
    sizes = {"ppo__rollout": 384, "ppo__minibatch": 192, "ppo__learning_rate": 0.01}
    learner = new_learner(tiny(model=model, steps=10**6, **sizes))
    learner.trainer.games = [task := Recall()]
    for _ in range(36):
        learner.improve()
    assert least <= task.right.mean() <= most


@pytest.mark.learning
@pytest.mark.parametrize("length", [8, 0])
def test_attention_learns_from_history_and_its_file_is_given_it(length, tmp_path):
    task = {"opponents": "random", "rules__players": 3, "rules__nuggets": 12}
    recipe = tiny(model="attention", model_options__history_length=length, steps=1000, **task)
    assert train(recipe, tmp_path)[0]["approx_kl"] < 1e-3
    state, _ = RunFolder(tmp_path).load_checkpoint()
    assert state["optimizer/columns.0.weight/exp_avg"].any() == bool(length)  # Its mean gradient.

    agent = load_agent(tmp_path / "best.pt2")
    assert agent.history_length == length
    rollout = SelfPlay(recipe.main_rules(), 16, history=8).collect(agent, 1500)
    ids = np.arange(len(rollout))

    def chances(history):
        turns = Turns(ids, ids, rollout.first, None, history=lambda _: history)
        return agent.probabilities(rollout.observations, rollout.masks, turns)

    assert (chances(rollout.history) != chances(0 * rollout.history)).any() == bool(length)


class Remembers(guests.FirstLegal):
    history_length = 16

    def act(self, observations, masks, history):
        assert history.shape[1] == 16
        return super().act(observations, masks)


def test_a_teacher_and_a_later_opponent_may_read_more_history_than_the_model():
    agent, model = f"{__name__}:Remembers", {"model_options__history_length": 4}
    later = {"stages": [{"after": 0.1, "opponents": agent}], "imitation__teacher": agent}
    learner = new_learner(tiny(model="attention", opponents="random", **model, **later))
    assert learner.improve()["approx_kl"] < 1e-3
    assert f"win_rate_against/{agent}" in learner.improve() | learner.improve()
