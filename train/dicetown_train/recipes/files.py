"""Finding and reading recipes, with overrides and errors that name the key."""

import copy
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from dicetown_env import InputError
from dicetown_env.checks import brief, did_you_mean, squashed, typed_word
from dicetown_env.files import read_bytes
from dicetown_env.rules import EDITIONS, OPTIONS, Rules
from dicetown_train.recipes.recipe import Recipe, Section
from dicetown_train.recipes.values import BACKSLASHES

MAX_RECIPE_BYTES = 2**18
_MOST_DOTS = 200  # In a line. tomllib's memory grows with the square of a key's parts.
_MOST_PROBLEMS = 10  # In one message.
# What Stable-Baselines3, its zoo and CleanRL call our keys.
_OTHER_NAMES = {
    "steps": "total_timesteps n_timesteps",
    "ppo.layers": "net_arch policy_kwargs",
    "ppo.games": "n_envs num_envs",
    "ppo.rollout": "n_steps num_steps",
    "ppo.minibatch": "batch_size minibatch_size num_minibatches",
    "ppo.epochs": "n_epochs update_epochs",
    "ppo.learning_rate": "lr",
    "ppo.entropy": "ent_coef",
    "ppo.discount": "gamma",
    "ppo.clip": "clip_range clip_coef",
    "ppo.value_weight": "vf_coef",
    "evaluation.every": "eval_freq",
    "evaluation.games": "n_eval_episodes",
}


def shipped_recipes() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel has them in the package. An editable install leaves them in the checkout.
    folder = (
        package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    )
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_recipe(name: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read and check the settings of a training run.

    Args:
        name: A TOML file, or the name of a shipped recipe, such as "quick".
        overrides: Values to lay over it, by dotted keys: `{"ppo.epochs": 3}`.

    Returns:
        The recipe, for `train`. A mistake raises an InputError that names its key.
    """
    return checked(_respelt(_read(os.fspath(name))), overrides, f"recipe {os.fspath(name)}")


def checked(
    settings: dict[str, Any], overrides: Mapping[str, Any] | None = None, source: str = "recipe"
) -> Recipe:
    changes = {dotted_key(key): value for key, value in (overrides or {}).items()}
    if "rules.edition" in changes:
        _free_default_deeds(settings.get("rules"))
    for key, value in changes.items():
        _override(settings, key, value)
    try:
        return Recipe.model_validate(_respelt(settings))
    except ValidationError as error:
        problems = "; ".join(map(_explained, error.errors()[:_MOST_PROBLEMS]))
        raise InputError(f"{source}: {problems}") from None


def _read(name: str) -> dict[str, Any]:
    shipped = shipped_recipes()
    path = Path(name) if os.path.isfile(name) else shipped.get(typed_word(name))  # noqa: PTH113
    if path is None:
        raise InputError(
            f"there is no recipe {name!r}{did_you_mean(name, shipped)}; "
            f"give a TOML file or one of {', '.join(shipped)}"
        )
    data = read_bytes(path)
    if len(data) > MAX_RECIPE_BYTES:
        raise InputError(f"{path} is larger than a recipe's limit of {MAX_RECIPE_BYTES >> 10} KiB")
    if any(line.count(b".") > _MOST_DOTS for line in data.split(b"\n")):
        raise InputError(f"{path} has a line with more than {_MOST_DOTS} dots")
    try:
        settings = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be: save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except ValueError as error:
        hint = BACKSLASHES if b"\\" in data else "Write true and false in lower case, and .5 as 0.5"
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None
    if not settings:
        raise InputError(f"{path} is empty: a recipe needs at least one setting, such as `steps`")
    return settings


def _section(annotation: Any) -> type[Section] | None:
    """The kind of table in a field that holds one, may hold one, or holds a list of them."""
    inner = next(iter(get_args(annotation)), annotation)
    return inner if isinstance(inner, type) and issubclass(inner, Section) else None


_TABLES = {"rules": list(OPTIONS)} | {
    name: list(section.model_fields)
    for name, field in Recipe.model_fields.items()
    if (section := _section(field.annotation))
}
_DOTTED_KEYS = [*Recipe.model_fields, *(f"{t}.{key}" for t in _TABLES for key in _TABLES[t])]
_SPELLINGS = {squashed(part): part for key in _DOTTED_KEYS for part in key.split(".")}


def dotted_key(typed: str) -> str:
    """As the recipe spells it: `PPO.learning-rate` is `ppo.learning_rate`."""
    parts = [part.strip() for part in typed.split(".")]
    for index, part in enumerate(parts):
        parts[index] = _SPELLINGS.get(squashed(part), part)
        if parts[index] not in _TABLES:  # Below it, the names are the user's own.
            break
    return ".".join(parts)


def _respelt(table: Any) -> Any:
    if isinstance(table, list):
        return [_respelt(each) if isinstance(each, dict) else each for each in table]
    if not isinstance(table, dict):
        return table
    respelt = {}
    for typed, value in table.items():
        key = _SPELLINGS.get(squashed(str(typed)), typed)
        if key in respelt:
            raise InputError(f"the recipe gives {key} twice")
        respelt[key] = _respelt(value) if key in _TABLES else value
    return respelt


def _free_default_deeds(rules: Any) -> None:
    """A run's recipe spells them out. As in `Rules.replace`, they follow a change of edition."""
    if isinstance(rules, dict) and rules.get("edition") in EDITIONS:
        usual = Rules(edition=rules["edition"]).to_dict()["deeds"]
        if rules.get("deeds") == usual:
            del rules["deeds"]


def _override(settings: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = key.split(".")
    if sections in (["reward"], ["opponents"]):  # Or one entry would replace the whole default.
        settings.setdefault(sections[0], Recipe.model_fields[sections[0]].get_default())
    for section in sections:
        settings = settings.setdefault(section, {})
        if not isinstance(settings, dict):
            raise InputError(f"cannot set {key}: {section} is not a table, so set all of it")
    settings[last] = copy.deepcopy(value)  # A later override may reach into it.


def _explained(problem: Any) -> str:
    place = problem["loc"]
    key = ".".join(map(str, place))
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] != "extra_forbidden":
        reason = re.sub(r"^\w+ should", "it should", problem["msg"])
        return f"{key} is {brief(problem['input'])}, but {reason}"
    known = _TABLES[place[0]] if len(place) > 1 else list(Recipe.model_fields)
    hint = _elsewhere(place[-1]) or did_you_mean(place[-1], known)
    return f"unknown key {key}" + (hint or f" (valid keys are {', '.join(known)})")


def _elsewhere(word: str) -> str:
    """For a key that is right in another table, or in another library."""
    homes = [key for key in _DOTTED_KEYS if key.split(".")[-1] == word]
    homes += [key for key, names in _OTHER_NAMES.items() if word.lower() in names.split()]
    if homes == ["ppo.rollout"]:
        return " (did you mean 'ppo.rollout'? It counts the steps of all ppo.games together)"
    return f" (did you mean {homes[0]!r}?)" if homes else ""
