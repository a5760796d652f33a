"""One private cluster of two nodes serves all these tests."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import ray

import guests
from dicetown_agents import AgentError, arena, evaluate, load_agent
from dicetown_agents.integrations.ray import RayTasks, local_ray, on_ray
from dicetown_env import Batch, Game, Rules

RULES = Rules(players=3, nuggets=10)


@pytest.fixture(scope="module")
def address(loopback_notes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(guests.__file__).parent), prepend=os.pathsep)
        before = dict(os.environ)
        with local_ray(nodes=2, cpus=1) as address:
            assert os.environ["HOME"] == before["HOME"]
            yield address
        assert not ray.is_initialized()
        assert "RAY_AUTH_TOKEN" not in os.environ


def dicetown(*arguments):
    command = [sys.executable, "-m", "dicetown_train", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def test_both_nodes_work_and_are_on_loopback(address, tmp_path):
    def meet(name):
        """Neither task ends before the other has begun, and a node has room for one."""
        (tmp_path / name).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.05)
        return ray.get_runtime_context().get_node_id()

    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
    assert set(RayTasks().map(meet, "ab")) == {node["NodeID"] for node in ray.nodes()}


def test_the_process_that_would_report_usage_is_guarded(address, loopback_notes):
    assert "dashboard.py" in (loopback_notes / "guarded").read_text()


def test_a_tournament_has_the_same_results(address):
    agents = ["random", "greedy", "guests:OwnLuck"]
    there, here = (
        arena(agents, 30, RULES, seed=3, workers=workers, batch_size=9)
        for workers in (RayTasks(), 1)
    )
    assert there.to_dict() == here.to_dict()
    assert list(there.rows()) == list(here.rows())


def test_the_command_joins_a_cluster(address):
    command = ("arena", "random", "expert", "--games", 24, "--batch-size", 8)
    assert dicetown(*command, "--ray", address) == dicetown(*command)


def test_a_sweep_trains_the_same_policies(address, tmp_path):
    command = ("sweep", "quick", "--seeds", 0, 1, "--set", "steps=4096", "--games", 100)
    command += ("--set", "evaluation.games=20", "--players", 2, "--nuggets", 8)
    outcomes = []
    for name, flags in {"there": ("--ray", address), "here": ()}.items():
        (setting,) = dicetown(*command, "--out", tmp_path / name, *flags)["settings"]
        outcomes.append([(run["interval"], first_chances(run["out"])) for run in setting["runs"]])
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][0] != outcomes[0][1]


def first_chances(run):
    batch = Batch(size=4)
    return load_agent(run).probabilities(batch.observations, batch.masks).tolist()


def test_an_agent_that_fails_there_is_reported_here(address):
    with pytest.raises(AgentError, match="too lucky") as caught:
        evaluate("guests:Raises", games=400, workers=RayTasks())
    assert Game.from_record(caught.value.record).actor == caught.value.seat


def test_a_second_start_is_refused(address):
    with pytest.raises(ValueError, match="connected to Ray already"), local_ray():
        pass


def test_a_wrong_address_fails_at_once():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        wrong = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConnectionError, match="no Ray cluster answers"), on_ray(wrong):
            pass
    with pytest.raises(ValueError, match="HOST:PORT, not 'greedy'"), on_ray("greedy"):
        pass


def test_the_guard_notices(tmp_path):
    """Only the audit event is raised: no socket is opened and no name is looked up."""
    code = "import sys; sys.audit('socket.getaddrinfo', 'elsewhere.invalid')"
    environment = os.environ | {"LOOPBACK_NOTES": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 1
    assert "elsewhere.invalid" in (tmp_path / "refused").read_text()
