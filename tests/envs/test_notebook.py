"""What a notebook shows, and what a type checker says."""

import os
import pydoc
import re
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints

import pytest

import dicetown_env
from dicetown_env import OBSERVATION, Batch, Rules, dicetown_v0
from dicetown_env.core.state import Bribery
from dicetown_env.envs.options import EnvOptions
from dicetown_env.rules import BRIBERY_MODES, RuleOptions

PROGRAM = """\
from dicetown_env import Batch, Rules, dicetown_v0
Rules(players=3, bribery="open").replace(edition="classic", deeds=[1] * 5)
dicetown_v0.env(players=3, reward={"dense": 1, "deeds": 0.1}, on_illegal="raise")
Batch(Rules(), reward="dense")
Rules(bribery="opn")  # wrong
Rules().replace(cowboy=True)  # wrong
dicetown_v0.env(playerz=3)  # wrong
dicetown_v0.raw_env(mask="infos")  # wrong
dicetown_v0.parallel_env(reward="points")  # wrong
"""


def test_reprs_say_what_is_being_played():
    env = dicetown_v0.env(players=2, edition="classic", reward="dense")
    assert repr(env) == "<DiceTownEnv: players=2, edition='classic', reward='dense'; not reset>"
    env.reset(seed=7)
    assert repr(env).endswith(f"; seed 7, {env.agent_selection} to act>")
    assert repr(dicetown_v0.parallel_env()).startswith("<DiceTownParallelEnv: players=4, reward")
    assert repr(Batch(size=3)) == "<Batch of 3: players=4, reward='win', restart=True; 3 in play>"
    assert "2 sets of rules" in repr(Batch([Rules(), Rules(players=2)]))
    assert repr(OBSERVATION).startswith("<Layout 0 of 512 numbers: starting_nuggets 0:1, ")


@pytest.mark.parametrize("form", [dicetown_v0.env, dicetown_v0.raw_env, dicetown_v0.parallel_env])
def test_help_lists_every_option(form):
    for thing in (form, type(form())):
        assert set(re.findall(r"(?m)^    (\w+): ", pydoc.getdoc(thing))) == set(
            EnvOptions.__annotations__
        )


def test_the_declared_types_are_those_of_the_rules():
    assert get_type_hints(RuleOptions) == get_type_hints(Rules)
    assert tuple(mode.name.lower() for mode in Bribery) == BRIBERY_MODES


def test_a_type_checker_rejects_exactly_the_mistakes(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "dicetown_env").symlink_to(Path(dicetown_env.__file__).parent)
    # Without the libraries it takes a few seconds, and not a minute.
    flags = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    command = [sys.executable, "-m", "mypy", *flags, f"--cache-dir={os.devnull}", "program.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if "wrong" in line}
    assert set(map(int, re.findall(r"program.py:(\d+): error", said))) == wrong, said
