"""Each example runs with on_illegal="raise": briefly, and with -m learning, in full."""

import pytest

from example_runs import lowest_win_rates

BRIEF = {
    "sb3_maskable_ppo.py": ["--steps", 4096],
    "torchrl_ppo.py": ["--steps", 3000],
    "tianshou_ppo.py": ["--steps", 4096],
    "rllib_ppo.py": ["--steps", 4000],
    "openspiel_ismcts.py": ["--simulations", 10, "--games", 4],
    "selfplay_ppo.py": ["--steps", 20_000],  # It is judged against greedy.
}


@pytest.mark.parametrize("script", BRIEF)
def test_it_runs(script, tmp_path):
    assert len(lowest_win_rates(script, tmp_path, *BRIEF[script])) == 1


@pytest.mark.learning
@pytest.mark.parametrize("script", BRIEF)
def test_it_learns(script, tmp_path):
    (lowest,) = lowest_win_rates(script, tmp_path)
    assert lowest > 0.6
