import numpy as np
import pytest
import torch

from dicetown_agents import evaluate
from dicetown_agents.integrations.pytorch import TorchAgent, masked
from dicetown_env import ACTION_NAMES, OBSERVATION, Batch, Rules


@pytest.fixture
def actor():
    torch.manual_seed(0)
    return torch.nn.Linear(OBSERVATION.size, len(ACTION_NAMES))


def test_the_agent_plays_the_distribution_that_training_saw(actor):
    batch = Batch(size=32)
    logits = masked(actor(torch.tensor(batch.observations)), torch.tensor(batch.masks))
    trained = torch.distributions.Categorical(logits=logits)
    chances = TorchAgent(actor).probabilities(batch.observations, batch.masks)
    assert np.allclose(chances, trained.probs.detach(), atol=1e-6)
    assert not trained.probs[batch.masks == 0].any()
    assert trained.entropy().isfinite().all()
    likeliest = TorchAgent(actor, deterministic=True).act(batch.observations, batch.masks)
    assert (likeliest == chances.argmax(axis=1)).all()


def test_it_plays_whole_games(actor):
    assert evaluate(TorchAgent(actor), "random", 100, Rules(nuggets=2)).games == 100


def test_a_critic_is_no_actor():
    batch = Batch(size=2)
    with pytest.raises(ValueError, match=r"logits of shape \(n, \d+\), not \(2, 1\)"):
        TorchAgent(torch.nn.Linear(OBSERVATION.size, 1)).act(batch.observations, batch.masks)
