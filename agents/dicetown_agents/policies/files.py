"""Policy files: weights in safetensors, described by JSON in its metadata. Nothing is unpickled."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from dicetown_agents.bots import BOTS
from dicetown_agents.policies.layers import Weights
from dicetown_agents.policies.networks import NETWORKS
from dicetown_agents.policies.policy import Policy
from dicetown_agents.protocol import Agent
from dicetown_agents.skills import Handover
from dicetown_env import OBSERVATION, InputError, Rules
from dicetown_env.checks import brief, one_of
from dicetown_env.compiler import Array
from dicetown_env.files import write_atomically

POLICY_FORMAT = 1
MAX_POLICY_BYTES = 2**30
BEST, LATEST = "best.safetensors", "latest.safetensors"


def policy_names(exported: bool) -> tuple[str, str]:
    """Of a run's best policy, and of its latest."""
    return ("best.pt2", "latest.pt2") if exported else (BEST, LATEST)


def policy_in(folder: Path) -> Path | None:
    """A run's best policy, or its latest if it has none. One that holds no code comes first."""
    paths = (folder / name for exported in (False, True) for name in policy_names(exported))
    return next((path for path in paths if path.is_file()), None)


def within_limit(path: str | os.PathLike[str], size: int) -> None:
    if size > MAX_POLICY_BYTES:
        raise InputError(
            f"{path} is larger than the limit for a policy, {MAX_POLICY_BYTES // 2**30} GiB"
        )


def read_whole(path: str | os.PathLike[str]) -> bytes:
    within_limit(path, Path(path).stat().st_size)
    return Path(path).read_bytes()


def write_tensors(path: Path, tensors: Weights, described: Mapping[str, Any]) -> None:
    """Each value of `described` is stored as JSON."""
    metadata = {key: json.dumps(value) for key, value in described.items()}
    arrays = {name: np.require(tensor, requirements="C") for name, tensor in tensors.items()}
    write_atomically(path, _in_order(safetensors.numpy.save(arrays, metadata)))


def _in_order(data: bytes) -> bytes:
    """safetensors writes metadata in a random order, so equal policies would differ as files."""
    size = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + size])
    header["__metadata__"] = dict(sorted(header["__metadata__"].items()))
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    return data[:8] + text.ljust(size) + data[8 + size :]


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Array], dict[str, Any]]:
    """Read what `write_tensors` wrote, if it is of this kind, format version and layout."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            described = {key: json.loads(text) for key, text in (file.metadata() or {}).items()}
            if described.get("kind") != kind:
                raise InputError("its metadata does not say that it is one")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a {kind} file, or is damaged: {error}") from None
    check_versions(path, described, version)
    return tensors, described


def check_versions(path: Path, described: Mapping[str, Any], version: int) -> None:
    """Every format up to `version` is read."""
    for key, known in (("format", range(1, version + 1)), ("layout", [OBSERVATION.version])):
        if described.get(key) not in known:
            raise InputError(
                f"{path} has {key} version {brief(described.get(key))}, and this version of "
                f"Dice Town reads {known[-1]}: upgrade Dice Town to open it"
            )


def save_policy(
    path: str | os.PathLike[str],
    network: str,
    weights: Weights,
    rules: Rules,
    recipe: Mapping[str, Any],
    steps: int,
) -> None:
    network = one_of("network", network, NETWORKS)
    NETWORKS[network](weights)  # Never write what cannot be read.
    described = {
        "kind": "Dice Town policy",
        "format": POLICY_FORMAT,
        "layout": OBSERVATION.version,
        "network": network,
        "rules": rules.to_dict(),
        "recipe": recipe,
        "steps": steps,
    }
    write_tensors(Path(path), weights, described)


def policy_file(path: Path) -> Path:
    """The file itself, or a run folder's best policy."""
    found = policy_in(path) if path.is_dir() else path
    if found is None:
        raise InputError(f"{path} is not a run folder: it holds neither {BEST} nor {LATEST}")
    if found != path and found.suffix == ".pt2":
        raise InputError(
            f"the policy in {path} is code, which loads only when it is named itself: "
            f"if you trust it, give {found}"
        )
    return found


def read_policy(path: str | os.PathLike[str]) -> tuple[dict[str, Array], dict[str, Any]]:
    """The weights and description in a policy file, or in a run folder's best policy."""
    path = policy_file(Path(path))
    within_limit(path, path.stat().st_size)
    return read_tensors(path, "Dice Town policy", POLICY_FORMAT)


def load_policy(path: str | os.PathLike[str], seed: int = 0, deterministic: bool = False) -> Agent:
    weights, described = read_policy(path)
    try:
        network = NETWORKS[one_of("network", described.get("network"), NETWORKS)](weights)
        rules, recipe = trained_under(described)
        policy = Policy(network, seed, deterministic, rules, recipe)
        return with_partner(policy, recipe.get("skill"), recipe.get("partner"), seed)
    except InputError as error:
        raise InputError(f"{path} is not a valid policy: {error}") from None


def trained_under(described: Mapping[str, Any]) -> tuple[Rules | None, dict[str, Any]]:
    """A policy's main rules, unless it learned the defaults among others, and its recipe."""
    options, recipe = described.get("rules", {}), described.get("recipe")
    rules = None if options is None else Rules.from_dict(options)
    if not isinstance(recipe, dict):
        raise InputError(f"recipe must be a mapping, not {brief(recipe)}")
    return None if recipe.get("variants") and rules == Rules() else rules, recipe


def with_partner(policy: Agent, skill: Any, partner: Any, seed: int = 0) -> Agent:
    """A policy that learned one skill leaves other decisions to the bot that it learned with."""
    if skill is None:
        return policy
    return Handover(BOTS[one_of("partner", partner, BOTS)](seed), skill, policy)
