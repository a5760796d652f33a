import pytest

from example_runs import lowest_win_rates


@pytest.mark.learning
def test_the_dqn_example_learns(tmp_path):
    (lowest,) = lowest_win_rates("dqn.py", tmp_path, "--steps", 10_000)
    assert lowest > 0.7  # Untrained, it wins about half.
