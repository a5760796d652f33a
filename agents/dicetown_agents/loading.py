"""From what a user types to an agent."""

import importlib
import inspect
import os
import re
import sys
from pathlib import Path
from typing import Any

from dicetown_agents.bots import BOTS
from dicetown_agents.bots.search import Search
from dicetown_agents.policies.files import CHAMPION, load_policy
from dicetown_agents.protocol import Agent, AgentWithTurns
from dicetown_env.checks import brief, did_you_mean, valid_seed
from dicetown_env.extras import needs_extra

AgentSpec = str | os.PathLike[str] | Agent | AgentWithTurns

NAMES = (*BOTS, "champion")
_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load_agent(spec: AgentSpec, seed: int = 0, *, deterministic: bool = False) -> Agent:
    """One of NAMES, a policy file, a run folder, an SB3 `.zip` or "module:attribute".

    "search:2000" is `search` with a budget of 2,000 playouts a decision.
    A `.zip` is a pickle and a module is code: load only those that you trust. An agent is returned
    as it is. Saved policies sample their actions, unless `deterministic`.
    """
    seed = valid_seed(seed)
    if not isinstance(spec, str | os.PathLike):
        return _as_agent(spec, brief(spec), seed)
    if isinstance(spec, str) and spec in BOTS:
        return BOTS[spec](seed)
    if isinstance(spec, str) and spec.startswith("search:"):
        budget: Any = spec.removeprefix("search:")  # Search refuses what is not a number.
        return Search(seed, int(budget) if re.fullmatch("[0-9]{1,9}", budget) else budget)
    if spec == "champion":
        return load_policy(CHAMPION, seed, deterministic)
    name = os.fspath(spec)
    if name and os.path.exists(name):  # noqa: PTH110  # Path.exists raises on an over-long name.
        return _from_path(Path(name), seed, deterministic)
    if _IMPORT_PATH.fullmatch(name):
        return _as_agent(_imported(name), name, seed)
    raise ValueError(
        f"there is no agent or file {name!r}{did_you_mean(name, NAMES)}; give one of "
        f"{', '.join(NAMES)}, a policy file, a run folder, an SB3 .zip or module:attribute"
    )


def _from_path(path: Path, seed: int, deterministic: bool) -> Agent:
    if path.suffix == ".zip" and path.is_file():
        with needs_extra("train"):
            from dicetown_agents.policies.sb3_models import load_model

        return load_model(path, seed, deterministic)
    return load_policy(path, seed, deterministic)


def _imported(name: str) -> Any:
    module, attributes = name.split(":")
    if "" not in sys.path:  # As with `python -m`, find the user's files in the working folder.
        sys.path.append("")
    try:
        found = importlib.import_module(module)
        for attribute in attributes.split("."):
            found = getattr(found, attribute)
    except Exception as error:
        raise ValueError(f"cannot import {name}: {type(error).__name__}: {error}") from error
    return found


def _as_agent(found: Any, name: str, seed: int) -> Agent:
    """`found` is an agent, or a class or function that makes one and may take a `seed`."""
    if isinstance(found, type) or (callable(found) and not hasattr(found, "act")):
        try:
            found = found(seed=seed) if "seed" in inspect.signature(found).parameters else found()
        except Exception as error:
            raise ValueError(f"cannot make {name}: {type(error).__name__}: {error}") from error
    if not callable(getattr(found, "act", None)):
        raise ValueError(f"{name} is not an agent: it needs a method act(observations, masks)")
    return found
