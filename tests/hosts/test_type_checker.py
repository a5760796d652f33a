"""What a type checker says of a user's program."""

import os
import re
import subprocess
import sys
from pathlib import Path

import dicetown_env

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


def test_a_type_checker_rejects_exactly_the_mistakes(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "dicetown_env").symlink_to(Path(dicetown_env.__file__).parent)
    # Without the libraries it takes a few seconds, and not a minute.
    flags = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    command = [sys.executable, "-m", "mypy", *flags, f"--cache-dir={os.devnull}", "program.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if "wrong" in line}
    assert set(map(int, re.findall(r"program.py:(\d+): error", said))) == wrong, said
