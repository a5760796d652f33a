"""Data-parallel training, with gloo on loopback."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest
import torch

from dicetown_train.algorithms.checkpoints import Progress
from dicetown_train.algorithms.devices import training_settings
from dicetown_train.algorithms.learner import Learner, new_learner
from dicetown_train.algorithms.peers import PeerLost, joined
from dicetown_train.cli import main
from dicetown_train.runs.folder import RunFolder
from dicetown_train.runs.training import train
from tiny_runs import tiny


def test_processes_play_different_games_and_learn_the_same_weights(tmp_path):
    def learn(peers):
        mean = torch.arange(6.0).reshape(2, 3).T * (1 + peers.rank)
        peers.average([mean])
        with training_settings(recipe):
            alone = new_learner(recipe)
            learner = new_learner(recipe, (alone.state(), Progress()), peers)
            figures = learner.improve()
        np.savez(
            tmp_path / f"{peers.rank}",
            mean=mean,
            steps=learner.steps,
            entropy=figures["entropy"],
            weights=np.concatenate([each.ravel() for each in learner.weights().values()]),
            before=np.concatenate([each.ravel() for each in alone.weights().values()]),
        )
        peers.total(0)  # Both files are written.
        return [np.load(tmp_path / f"{rank}.npz") for rank in range(2)]

    recipe = tiny(processes=2)
    with joined(2, learn) as peers:
        listening = [c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"]
        first, second = learn(peers)
    assert set(listening) <= {"127.0.0.1", "::1"}
    assert first["mean"].tolist() == second["mean"].tolist() == [[0, 4.5], [1.5, 6], [3, 7.5]]
    assert 0.8 < first["steps"] / recipe.ppo.rollout == second["steps"] / recipe.ppo.rollout < 1.3
    assert first["entropy"] != second["entropy"]
    assert np.array_equal(first["weights"], second["weights"])
    assert not np.array_equal(first["weights"], first["before"])


@pytest.mark.processes
def test_a_dead_process_stops_the_run_which_resumes_with_fewer(tmp_path, monkeypatch):
    real, others = Learner.improve, set(psutil.Process().children())

    def improve(learner):
        if learner.steps > 1000:
            for child in set(psutil.Process().children()) - others:
                if "popen_loky" in " ".join(child.cmdline()):
                    child.kill()
        return real(learner)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "improve", improve)
        with pytest.raises(PeerLost) as lost:
            train(tiny(processes=2), tmp_path)
    assert "Process 1: a worker process died" in lost.value.__notes__[0]
    assert 1000 < RunFolder(tmp_path).load_checkpoint()[1].steps < 2000
    assert train(tiny(), tmp_path, resume=True)[-1]["steps"] >= 3000


@pytest.mark.processes
def test_a_launchers_processes_resume_from_the_folder_of_the_first(tmp_path, monkeypatch, capsys):
    train(tiny(steps=1), tmp_path / "0")
    # As with torchrun, the launcher holds the store. This one listens on loopback alone.
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore(
        "127.0.0.1", port, is_master=True, master_listen_fd=listener.detach()
    )
    place = {
        "MASTER_ADDR": store.host,
        "MASTER_PORT": str(port),
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    for name, value in (place | {"RANK": "0", "WORLD_SIZE": "2"}).items():
        monkeypatch.setenv(name, value)
    arguments = ["train", "--resume", "--set=steps=3000", "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "dicetown_train", *arguments, f"--out={tmp_path / '1'}"],
        env=os.environ | {"RANK": "1"},
        stdout=subprocess.PIPE,
    ) as second:
        assert main([*arguments, f"--out={tmp_path / '0'}"]) == 0
        assert second.stdout.read() == b""
    assert second.returncode == 0
    assert json.loads(capsys.readouterr().out)["latest"]["steps"] >= 3000
    assert [path.name for path in tmp_path.iterdir()] == ["0"]
    assert RunFolder(tmp_path / "0").recipe().processes == 2
