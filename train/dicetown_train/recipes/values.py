"""The kinds of value that a recipe holds, each read in the ways that people type it."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

import tomli_w
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from dicetown_agents.bots import BOTS
from dicetown_agents.loading import IMPORT_PATH, NAMES, agent_name, without_search
from dicetown_agents.policies.shipped import HELD_OUT
from dicetown_env import InputError
from dicetown_env.checks import brief, did_you_mean, one_of, typed_word
from dicetown_env.rewards import valid_reward
from dicetown_train.recipes import parse_value

SELF, SNAPSHOTS = "self", "snapshots"
BACKSLASHES = "A path with backslashes needs single quotes, as in 'C:\\runs\\mine', or slashes"
PLAYED_WITHOUT_TORCH = ("hands", "hands-v1")
SHIPPED_MODELS = (*PLAYED_WITHOUT_TORCH, "mlp", "lstm", "attention")


def in_lower_case(value: Any) -> Any:
    return typed_word(value) if isinstance(value, str) else value


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _listed(value: Any) -> Any:
    return str(value).replace(",", " ").split() if isinstance(value, str | int) else value


def unquoted(value: Any) -> Any:
    return parse_value(value.strip()) if isinstance(value, str) and len(value) < 100 else value


def _rule_option(value: Any) -> Any:
    return [*map(unquoted, value)] if isinstance(value, list) else unquoted(value)


def _agent_name(name: str) -> str:
    if re.search("[\b\t\n\f\r]", name.strip(" ")):  # TOML has read the \r of "C:\runs" as one.
        raise InputError(f"{brief(name)} holds a control character. {BACKSLASHES}")
    return typed_word(name) if typed_word(name) in (SELF, SNAPSHOTS) else agent_name(name)


def _as_weights(value: Any) -> Any:
    if isinstance(value := _path_as_text(value), str):
        names = map(without_search, value.split(","))
        ours = all(_agent_name(name) in (*NAMES, SELF, SNAPSHOTS) for name in names)
        value = value.split(",") if ours else [value]  # A path or an argument may hold commas.
    if isinstance(value, list | tuple) and all(isinstance(n, str | os.PathLike) for n in value):
        return Counter(_agent_name(os.fspath(name)) for name in value)
    if isinstance(value, dict) and len({_agent_name(str(name)) for name in value}) < len(value):
        raise InputError(f"opponents gives one agent twice: {brief(value)}")
    return value


def _one_or_weights(value: Any) -> Any:
    weights = _as_weights(value)
    return next(iter(weights)) if isinstance(weights, Counter) and len(weights) == 1 else weights


def _model(value: Any) -> Any:
    if isinstance(value, str) and typed_word(value) in SHIPPED_MODELS:
        return typed_word(value)
    if isinstance(value, str) and IMPORT_PATH.fullmatch(value.strip()):
        return value.strip()
    if isinstance(value, type) or (callable(value) and not hasattr(value, "state_dict")):
        return value
    raise InputError(
        f"model must be {', '.join(SHIPPED_MODELS)}, module:Class, or from Python a class (not an "
        f"instance), not {brief(value)}{did_you_mean(value, SHIPPED_MODELS)}"
    )


def _reward(value: Any) -> Any:
    if isinstance(value, str) and IMPORT_PATH.fullmatch(value.strip()):
        return value.strip()  # Reading a recipe runs no code.
    if isinstance(value, dict):
        value = {term: unquoted(weight) for term, weight in value.items()}
    return valid_reward(value)


def model_name(model: Any) -> Any:
    """A class or function by its name, as a recipe's file has it. Anything else stays as it is."""
    if not callable(model):
        return model
    named = model if hasattr(model, "__qualname__") else type(model)
    return re.sub("[<>]", "", f"{named.__module__}:{named.__qualname__}")  # As in <locals>.


def _as_stored(options: dict[str, Any]) -> dict[str, Any]:
    try:
        tomli_w.dumps(options)
        return json.loads(json.dumps(options))
    except (TypeError, RecursionError) as error:
        raise InputError(f"model_options may hold only what a TOML file can: {error}") from None


Model = Annotated[str | Callable[..., Any], PlainValidator(_model), PlainSerializer(model_name)]
Reward = Annotated[Any, PlainValidator(_reward), PlainSerializer(model_name)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
RuleOptions = dict[str, Annotated[Any, BeforeValidator(_rule_option)]]
Layers = Annotated[list[Annotated[int, Field(ge=1, le=4096)]], BeforeValidator(_listed)]
Steps = Annotated[int, Field(ge=1, le=10**13)]
AgentName = Annotated[str, BeforeValidator(_path_as_text), AfterValidator(_agent_name)]
Partner = Annotated[str, AfterValidator(lambda name: one_of("partner", name, BOTS))]
_HeldOut = Annotated[str, AfterValidator(lambda name: one_of("allow_held_out", name, HELD_OUT))]
HeldOut = Annotated[list[_HeldOut], BeforeValidator(_listed)]
Opponents = Annotated[dict[AgentName, Weight], BeforeValidator(_as_weights)]
OneOrMore = Annotated[AgentName | Opponents, BeforeValidator(_one_or_weights)]
ModelOptions = Annotated[dict[str, Any], AfterValidator(_as_stored)]
Places = Annotated[list[int] | None, BeforeValidator(_listed)]
