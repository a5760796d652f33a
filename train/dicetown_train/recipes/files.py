"""Finding and reading recipes, with overrides and errors that name the key."""

import copy
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from dicetown_env.checks import brief, did_you_mean
from dicetown_env.files import read_bytes
from dicetown_env.rules import OPTIONS
from dicetown_train.recipes.recipe import Recipe


def shipped_recipes() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel has them in the package. An editable install leaves them in the checkout.
    folder = (
        package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    )
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_recipe(name: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Recipe:
    """A TOML file or a shipped recipe's name. Overrides have dotted keys, as in `ppo.epochs`."""
    shipped = shipped_recipes()
    path = Path(name) if os.path.isfile(name) else shipped.get(os.fspath(name))  # noqa: PTH113
    if path is None:
        raise ValueError(
            f"there is no recipe {os.fspath(name)!r}{did_you_mean(name, shipped)}; "
            f"give a TOML file or one of {', '.join(shipped)}"
        )
    try:
        settings = tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text, as TOML must be: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    for key, value in (overrides or {}).items():
        _override(settings, key, value)
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        problems = "; ".join(map(_explained, error.errors()))
        raise ValueError(f"recipe {os.fspath(name)}: {problems}") from None


def parse_value(text: str) -> Any:
    """A TOML value, or else the text itself, so that words need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text


def split_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise ValueError(f"a setting is key=value, as in ppo.epochs=3, not {text!r}")
    return key.strip(), value.strip()


def _override(settings: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = key.split(".")
    for section in sections:
        settings = settings.setdefault(section, {})
        if not isinstance(settings, dict):
            raise ValueError(f"cannot set {key}: {section} is not a table, so set all of it")
    settings[last] = copy.deepcopy(value)  # A later override may reach into it.


def _explained(problem: Any) -> str:
    place = problem["loc"]
    key = ".".join(map(str, place))
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] != "extra_forbidden":
        reason = problem["msg"].replace("Input should", "it should")
        return f"{key} is {brief(problem['input'])}, but {reason}"
    section: Any = Recipe
    for part in place[:-1]:
        section = (
            get_args(section)[0] if isinstance(part, int) else section.model_fields[part].annotation
        )
    section = next(iter(get_args(section)), section)  # An optional table.
    known = list(section.model_fields)
    homes = [dotted for dotted in _dotted_keys() if dotted.split(".")[-1] == place[-1]]
    hint = f" (did you mean {homes[0]!r}?)" if homes else did_you_mean(place[-1], known)
    return f"unknown key {key}" + (hint or f" (valid keys are {', '.join(known)})")


def _dotted_keys() -> list[str]:
    """For a key that is right but in the wrong table."""
    keys = [*Recipe.model_fields, *(f"rules.{option}" for option in OPTIONS)]
    for name, field in Recipe.model_fields.items():
        keys += [f"{name}.{key}" for key in getattr(field.annotation, "model_fields", ())]
    return keys
