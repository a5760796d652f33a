"""Self-play and evaluation on a device give what they give on the host."""

import json
from dataclasses import fields

import numpy as np
import pytest
import torch

from dicetown_agents import Ragged, SelfPlay, arena, evaluate, load_agent
from dicetown_agents.evaluation import suite
from dicetown_agents.evaluation.games import AgentError
from dicetown_agents.integrations.pytorch import TorchAgent
from dicetown_agents.policies import Policy
from dicetown_agents.policies.features import legal_actions
from dicetown_agents.policies.networks import NETWORKS
from dicetown_agents.runner import kernels, loop
from dicetown_agents.skills import Handover
from dicetown_env import ACTION_NAMES, OBSERVATION, IllegalAction, InputError, Rules
from dicetown_env.core.state import TABLE
from dicetown_env.device import arrays, device_of, to_host
from dicetown_train.cli import main
from dicetown_train.models.plain import Lstm

SHORT = Rules(nuggets=6)


@pytest.fixture(autouse=True)
def _no_tensor_passes_for_an_array(monkeypatch):
    """As on a GPU. Otherwise NumPy would quietly take those on the CPU."""

    def refuse(*_, **__):
        raise TypeError("a tensor met NumPy without to_host")

    monkeypatch.setattr(torch.Tensor, "__array__", refuse)


class Learner:
    """Plays at random, and notes some of all that it is given."""

    def __init__(self):
        self.random, self.forgotten = load_agent("random"), []

    def decide(self, observations, masks, turns, states=None, history=None):
        legal = legal_actions(observations, masks)
        extras = {"values": observations[:, :40].sum(1), "ids": turns.ids, "luck": turns.keys % 8}
        extras |= {"legal": Ragged(legal.actions, masks.sum(1)), "states": states[:, :9]}
        extras |= {} if history is None else {"history": history}
        return self.random.act(observations, masks, turns), extras

    def forget(self, ids):
        self.forgotten += ids.tolist()


def arrays_of(rollout):
    found = {"advantages": rollout.advantages(0.9), "sequences": rollout.sequences(5)}
    for name in ("next_observations", "next_masks", "next_history"):
        found[name] = getattr(rollout, name)
    for name, part in (("", rollout), ("pending ", rollout.pending)):
        found |= {name + field.name: getattr(part, field.name) for field in fields(part)}
        found |= {f"{name}extra {key}": each for key, each in found.pop(name + "extras").items()}
        found[f"{name}extra legal"] = part.extras["legal"][part.first].flat
    found |= {f"episode {key}": each for key, each in found.pop("episodes")._asdict().items()}
    found |= found.pop("episode met")
    return {name: each for name, each in found.items() if each is not None and name != "pending"}


@pytest.mark.parametrize(
    "options",
    [
        {"opponents": {"self": 2, "greedy": 1, "random": 1}, "history": 6, "reward": "dense"},
        {"opponents": {"self": 1, "random": 1}, "team": (0, 2), "reward": "score"},
        {"skill": "cards", "partner": "greedy", "reward": lambda scores, _: scores / 8},
    ],
    ids=["mixture", "team", "skill"],
)
def test_rollouts_are_the_hosts(device, options):
    rules = [SHORT.replace(players=3 + game % 3, cowboys=game > 5) for game in range(12)]
    plays = [SelfPlay(rules, states=True, device=each, **options) for each in (None, device)]
    learners = Learner(), Learner()
    for steps in (1, 400, 400):
        expected, found = (p.collect(each, steps) for p, each in zip(plays, learners, strict=True))
        assert found.win_rates() == expected.win_rates()
        expected, found = arrays_of(expected), arrays_of(found)
        assert found.keys() == expected.keys()
        for name, tensor in found.items():
            assert tensor.device == device, name
            np.testing.assert_allclose(to_host(tensor), expected[name], 1e-5, 1e-5, err_msg=name)
    assert learners[0].forgotten == learners[1].forgotten != []


def test_a_learner_under_autocast_may_return_bfloat16_to_the_host(device):
    class Autocast:
        def decide(self, observations, masks):
            values = torch.full((len(masks),), 0.375, dtype=torch.bfloat16, device=device)
            return masks.argmax(1), {"values": values}

    values = SelfPlay(SHORT, 4).collect(Autocast(), 20).extras["values"]
    assert (values.dtype, {*values}) == (np.float32, {0.375})


class Plain:
    """A user's agent, which knows only NumPy."""

    history_length = 3

    def act(self, observations, masks, turns, history):
        given = observations, masks, history, turns.keys, turns.ids, turns.first, turns.history(2)
        assert {type(each) for each in given} == {np.ndarray}
        assert turns.view(0)["seat"] == turns.seats[0]
        places = (turns.keys + history.any()) % masks.sum(1, np.uint64)
        return (masks.cumsum(1) > places[:, None]).argmax(1)

    def forget(self, ids):
        assert type(ids) is np.ndarray


def test_an_opponent_that_joins_later_gets_its_history(device):
    play = SelfPlay(SHORT, 4, "random", device=device)
    play.collect("random", 20)
    play.opponents = Plain()
    assert "Plain" in play.collect("random", 300).win_rates()


def test_any_other_agent_plays_through_the_host(device):
    def played(device):
        handover = Handover(load_agent("greedy"), "keep", load_agent("random"))
        return evaluate(Plain(), [handover, "greedy", "random"], 12, SHORT, device=device).to_dict()

    assert played(device) == played(None)
    learner = Plain()
    learner.takes_tensors = False
    assert SelfPlay(SHORT, 4, Plain(), device=device).collect(learner, 40).actions.device == device


@pytest.fixture(scope="module")
def recurrent():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = Lstm(OBSERVATION.size, len(ACTION_NAMES), [16])
        torch.nn.init.normal_(model.mlp.actor.weight)
    return model


class Both:
    """Plays as an agent does on the device, and counts where its twin on the host would not."""

    def __init__(self, make):
        self.agents, self.differences = (make(), make()), 0

    def act(self, observations, masks, turns):
        found = self.agents[0].act(observations, masks, turns)
        assert device_of(found) is device_of(masks)
        expected = self.agents[1].act(to_host(observations), to_host(masks), turns.on_host())
        self.differences += np.count_nonzero(to_host(found) != expected)
        return found


def plain_policy():
    stream, weights = np.random.default_rng(0), {}
    for name, outputs in (("actor", len(ACTION_NAMES)), ("critic", 1)):
        for layer, shape in enumerate([(20, OBSERVATION.size), (outputs, 20)]):
            weights[f"{name}.{layer}.weight"] = stream.normal(0, 0.3, shape)
            weights[f"{name}.{layer}.bias"] = stream.normal(0, 0.3, shape[0])
    return Policy(NETWORKS["plain"](weights))


@pytest.mark.parametrize("name", ["champion", "champion-v1+argmax", "plain", "live", "saved"])
def test_a_policy_plays_as_on_the_host(device, name, recurrent, tmp_path):
    if name == "saved":
        TorchAgent(recurrent).save(name := tmp_path / "policy.pt2")
    makers = {"plain": plain_policy, "live": lambda: TorchAgent(recurrent)}
    both = Both(makers.get(name, lambda: load_agent(name)))
    SelfPlay(SHORT.replace(cowboys=True), 32, device=device).collect(both, 2000)
    assert both.differences <= 4


def test_evaluations_of_bots_are_the_hosts(device):
    def results(device):
        return [
            evaluate("random", "greedy", 300, SHORT, team=(0, 1), habit_games=4, device=device),
            arena(["random", "greedy"], 8, SHORT, habit_games=0, device=device),
            suite.score("greedy", next(iter(suite.TIERS["basic"])), games=8, device=device),
        ]

    assert [each.to_dict() for each in results(device)] == [r.to_dict() for r in results(None)]


@pytest.mark.parametrize(("module", "name"), [(loop, "play_greedily"), (kernels, "count_points")])
def test_a_device_that_plays_or_scores_otherwise_is_refused(device, module, name, monkeypatch):
    def wrong(games, *others):
        right(games, *others)
        if torch.is_tensor(games):
            device_of(games).field(games, TABLE, "bank")[:] = 9

    right = getattr(module, name)
    monkeypatch.setattr(module, name, wrong)
    monkeypatch.setattr(arrays, "_checked", set())
    with pytest.raises(RuntimeError, match=r"the games between agents .* differ"):
        evaluate("greedy", "greedy", 4, SHORT, device=device)


@pytest.mark.parametrize("begun_there", [True, False])
def test_saved_games_resume_on_another_device(device, begun_there, tmp_path):
    def played(device):
        options = {"habit_games": 0, "out": tmp_path, "resume": True, "device": device}
        return evaluate("random", "greedy", 600, SHORT, workers=1, **options).to_dict()

    whole = played(device if begun_there else None)
    max(tmp_path.glob("eval/*.npz"), key=lambda file: int(file.stem)).unlink()
    assert played(None if begun_there else device) == whole


@pytest.mark.parametrize("command", ["eval random", "arena random greedy", "suite random"])
def test_the_commands_take_a_device(device, command, capsys):
    words = [*command.split(), "--games", "1", "--json", "--device"]
    assert main([*words, "tpu"]) != 0
    assert "cpu, cuda or cuda:N" in capsys.readouterr().err
    if command == "eval random":
        assert main([*words, str(device)]) == 0
        assert json.loads(capsys.readouterr().out)["games"] == 1


class Waits:
    def act(self, observations, masks):
        return [ACTION_NAMES.index("wait")] * len(masks)


def test_faults_are_named_as_on_the_host(device):
    with pytest.raises(AgentError, match="Waits failed in seat 0 of game 0"):
        evaluate(Waits(), games=4, device=device)
    play = SelfPlay(games=4, device=device)
    with pytest.raises(IllegalAction, match=r"Waits in seat \d"):
        play.collect(Waits())
    assert len(play.collect("random", 20)) >= 20
    with pytest.raises(InputError, match="cpu, cuda or cuda:N"):
        SelfPlay(device="mps")
