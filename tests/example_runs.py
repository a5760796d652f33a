"""Running a script of examples/ as a user would."""

import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"
RESULT = re.compile(
    r"won [\d.]+% \(([\d.]+)% to [\d.]+%\) of [\d,]+ games against (?:random|greedy)"
)


def lowest_win_rates(script, folder, *flags):
    """The low end of each interval that it prints. An illegal action would have stopped it."""
    command = [sys.executable, EXAMPLES / script, *map(str, flags)]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=1800)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    return [float(low) / 100 for low in RESULT.findall(run.stdout)]
