"""From what a user types to an agent. It is done once, and a `Player` is passed on."""

import copy
import hashlib
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Literal, NamedTuple, overload

from dicetown_agents.bots import BOTS
from dicetown_agents.bots.bot import Bot
from dicetown_agents.bots.search import Search
from dicetown_agents.policies.files import load_policy, policy_file
from dicetown_agents.policies.policy import BasePolicy, Likeliest, Policy
from dicetown_agents.policies.shipped import HELD_OUT, POLICIES
from dicetown_agents.protocol import Agent, AgentWithTurns, Player
from dicetown_agents.search.agent import DEFAULT_BUDGET, NOT_SEARCHABLE, SearchAgent
from dicetown_agents.text import ChatModel, TextAgent
from dicetown_agents.text.client import names_a_model
from dicetown_env.checks import brief, did_you_mean, flag, one_of, printable, typed_int, valid_seed
from dicetown_env.envs.starts import derived_seed
from dicetown_env.errors import InputError, needs_extra
from dicetown_env.files import user_path

AgentSpec = str | os.PathLike[str] | Agent | AgentWithTurns | Player

NAMES = (*BOTS, *POLICIES)
SHIPPED_POLICIES = POLICIES | {"champion-v0": POLICIES["champion"]}
_DOTTED = r"[^\W\d][\w.]*"
IMPORT_PATH = re.compile(
    rf"(?P<name>(?P<module>{_DOTTED}|.+?\.py):(?P<attribute>{_DOTTED}))(?::(?P<argument>.+))?",
    re.IGNORECASE,
)
_FILE_MODULE = "dicetown_file_"  # Followed by the file's path in hexadecimal.
_SUFFIX = re.compile(
    r"(?P<agent>.*)\+\s*((?P<argmax>argmax)\s*|search\s*(?P<budget>:[^/\\]*)?)", re.I | re.S
)
_WEIGHTS_ALONE = (".pt", ".pth", ".ckpt", ".pkl", ".bin", ".npz", ".onnx", ".h5", ".keras")


@overload
def load_agent(
    spec: Literal["champion", "champion-v0", "champion-v1"],
    seed: int = 0,
    *,
    deterministic: bool = False,
) -> Policy: ...
@overload
def load_agent(spec: AgentSpec, seed: int = 0, *, deterministic: bool = False) -> Agent: ...
def load_agent(spec: AgentSpec, seed: int = 0, *, deterministic: bool = False) -> Agent:
    """Make an agent from its name, its file or its import path.

    A `.zip`, a `.pt2` and a module are code: load only those that you trust.

    Args:
        spec: A name such as "greedy", "search:2000" or "champion-v1"; a policy file, a run folder
            or an SB3 `.zip`; "llm:MODEL@URL"; "module:attribute[:argument]", where the module may
            be a path; or an agent. Text may end in "+argmax", "+search" or "+search:BUDGET".
        seed: For an agent that draws its own luck.
        deterministic: Whether a policy plays its likeliest action, rather than a sampled one.

    Returns:
        An object with `act(observations, masks)`.
    """
    return load_player(spec, seed, deterministic=deterministic).agent


def load_player(spec: AgentSpec, seed: int = 0, *, deterministic: bool = False) -> Player:
    """As `load_agent`, with the agent's name and origin. A `Player` is returned as it is."""
    if isinstance(spec, Player):
        return spec
    seed, deterministic = valid_seed(seed), flag("deterministic", deterministic)
    if isinstance(spec, str | os.PathLike):
        player = _from_text(spec, seed, deterministic)
        player.name, player.live = printable(agent_name(spec)), False
    else:
        make = partial(_as_agent, spec, brief(spec), None, deterministic)
        player = Player(make(seed))
        player.make = make if _is_maker(spec) else None
    player.deterministic = deterministic
    return player


def load_players(specs: Sequence[AgentSpec], *, deterministic: bool = False) -> list[Player]:
    """A player for each. One that is given twice, however it is spelt, is loaded once."""
    keys = [
        (agent_name(s), agent_file(s)) if isinstance(s, str | os.PathLike) else id(s) for s in specs
    ]
    distinct = dict(zip(keys, specs, strict=True))
    loaded = {key: load_player(spec, deterministic=deterministic) for key, spec in distinct.items()}
    return [loaded[key] for key in keys]


def refuse_held_out(player: Player, allow_held_out: Any = ()) -> None:
    """Raise if learning from this player means meeting a held-out opponent that is not allowed.

    Args:
        player: An opponent, a partner, a teacher or a starting point.
        allow_held_out: The name of a held-out opponent, or a list of them.
    """
    names = allow_held_out if isinstance(allow_held_out, list | tuple | set) else [allow_held_out]
    allowed = [one_of("allow_held_out", name, HELD_OUT) for name in names]
    if met := [name for name in player.held_out or () if name not in allowed]:
        raise InputError(
            f"{player.name} is or has learned from {', '.join(met)}, which the hard tier holds out "
            f"of training. To meet it anyway, give allow_held_out={met}"
        )


def agent_seed(seed: int, *labels: int | str) -> int:
    """A seed to make an agent with. It hides the run's, and has 32 bits, as any library takes."""
    return derived_seed(seed, *labels) % 2**32


def _from_text(spec: str | os.PathLike[str], seed: int, deterministic: bool) -> Player:
    agent, argmax, search = split_spec(spec)
    if not os.fspath(agent).strip() and (argmax or search):
        raise InputError(f"{brief(spec)} needs an agent before the +, as in champion+search")
    if search and names_a_model(agent):
        raise InputError(NOT_SEARCHABLE)
    player = _without_suffixes(agent, seed, deterministic or argmax)
    if search:
        budget = _budget(search.partition(":")[2]) if ":" in search else DEFAULT_BUDGET
        return player.wrapped(partial(SearchAgent, budget=budget), player.name)
    samples = hasattr(player.agent, "probabilities")
    if argmax and samples and not isinstance(player.agent, BasePolicy | Bot):
        return player.wrapped(Likeliest, player.name)
    return player


def _without_suffixes(spec: str | os.PathLike[str], seed: int, deterministic: bool) -> Player:
    if names_a_model(spec):
        return Player(TextAgent(ChatModel.named(str(spec)), deterministic=deterministic))
    if path := agent_file(spec):
        return _from_file(policy_file(path), seed, deterministic)
    name = agent_name(spec)
    if isinstance(spec, str):
        if name in BOTS:
            return Player(BOTS[name](seed))
        if name in SHIPPED_POLICIES:
            return _from_file(SHIPPED_POLICIES[name], seed, deterministic)
        if name.startswith("search:"):
            return Player(Search(seed, _budget(name.removeprefix("search:"))))
    if parts := IMPORT_PATH.fullmatch(name):
        sha256 = _sha256(parts["argument"])
        make = partial(_from_code, parts["name"], parts["argument"], sha256, deterministic)
        player = Player(make(seed))
        player.sha256, player.make = sha256, make
        return player
    if agent_file(f"{name}.py"):
        raise _only_code(f"{name}.py")
    if "+" in name:
        hint = " (only +search, +search:BUDGET or +argmax can follow an agent)"
    else:
        hint = did_you_mean(name, NAMES)
    raise InputError(
        f"there is no agent or file {name!r}{hint}; give one of "
        f"{', '.join(NAMES)}, a policy file, a run folder, an SB3 .zip or module:attribute"
    )


def _budget(text: str) -> Any:
    """What is not a number is left for the agent to refuse."""
    with suppress(ValueError):
        return typed_int(text)
    return text


class Parts(NamedTuple):
    """An agent as it was typed, apart from what follows its + signs."""

    agent: Any
    argmax: bool = False
    search: str | None = None  # "+search" or "+search:BUDGET".


def split_spec(spec: AgentSpec) -> Parts:
    """Take "+argmax" and "+search[:BUDGET]" off an agent, unless they are in a file's name."""
    name = os.fspath(spec) if isinstance(spec, str | os.PathLike) else ""
    suffix, code = _SUFFIX.fullmatch(name), IMPORT_PATH.fullmatch(name.strip())
    if not suffix or agent_file(name) or (code and agent_file(code["argument"] or "")):
        return Parts(spec)
    parts = split_spec(suffix["agent"])
    if suffix["argmax"]:
        return parts._replace(argmax=True)
    if parts.search:
        raise InputError(NOT_SEARCHABLE)
    budget = suffix["budget"] and ":" + suffix["budget"][1:].strip().lower()
    return parts._replace(search=f"+search{budget or ''}")


def without_search(spec: AgentSpec) -> Any:
    """The agent that comes before any "+search" or "+argmax"."""
    return split_spec(spec).agent


def agent_file(spec: str | os.PathLike[str]) -> Path | None:
    """The file or folder that `spec` names, if any. One of NAMES, spelt exactly, names none."""
    name = os.fspath(spec)
    if isinstance(spec, str) and (name in NAMES or name.startswith("search:")):
        return None
    # Unlike those of Path, these two never raise, even for an over-long name or an unknown user.
    paths = (name, os.path.expanduser(name.strip()))  # noqa: PTH111
    return next((Path(path) for path in paths if os.path.exists(path)), None)  # noqa: PTH110


def agent_name(spec: str | os.PathLike[str]) -> str:
    """As results give it: one of ours in its own spelling, and any other as it was typed."""
    name = os.fspath(spec)
    if agent_file(spec):
        return name
    agent, argmax, search = split_spec(spec)
    if argmax or search:
        return f"{agent_name(agent)}{'+argmax' * argmax}{search or ''}"
    name = name.strip()
    plain = name.lower()
    if plain in SHIPPED_POLICIES or re.fullmatch(r"search:\d.*", plain):
        return plain
    return bot if (bot := re.sub("[- ]", "_", plain)) in BOTS else name


def _from_file(path: Path, seed: int, deterministic: bool) -> Player:
    while True:  # Training may replace the file between the reading and the hashing.
        written = path.stat().st_mtime_ns
        agent: Any = _read(path, seed, deterministic)
        agent.sha256 = _sha256(path)
        if path.stat().st_mtime_ns == written:
            return Player(agent)


def _sha256(path: str | Path | None) -> str | None:
    if not (path and os.path.isfile(path)):  # noqa: PTH113
        return None
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: Path, seed: int, deterministic: bool) -> Agent:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with needs_extra("train"):
            from dicetown_agents.policies.sb3_models import load_model

        return load_model(path, seed, deterministic)
    if suffix == ".pt2":
        with needs_extra("train"):
            from dicetown_agents.policies.torch_agent import load_exported

        return load_exported(path, seed, deterministic)
    try:
        return load_policy(path, seed, deterministic)
    except InputError:
        if suffix == ".py":
            raise _only_code(str(path)) from None
        if suffix in _WEIGHTS_ALONE:
            raise InputError(
                f"{path} is not a Dice Town policy file. Write a function that makes an agent "
                f"from it, and name both, as module:attribute:argument: my_net:load:{path}"
            ) from None
        raise


def _only_code(file: str) -> InputError:
    return InputError(
        f"{file} is code: name the agent in it too, as module:attribute, such as {file}:MyBot"
    )


def _from_code(
    name: str, argument: str | None, sha256: str | None, deterministic: bool, seed: int
) -> Any:
    typed = name if argument is None else f"{name}:{argument}"
    agent = _as_agent(imported(name), typed, argument, deterministic, seed)
    if sha256 and sha256 != _sha256(argument):
        raise InputError(f"the file of {typed} changed during play; evaluate a copy of it")
    return agent


def _plays(found: Any) -> bool:
    return any(callable(getattr(found, method, None)) for method in ("act", "decide"))


def _is_maker(found: Any) -> bool:
    return isinstance(found, type) or (callable(found) and not _plays(found))


def _as_agent(found: Any, name: str, argument: str | None, deterministic: bool, seed: int) -> Any:
    """`found` is an agent, or a class or function that makes one from the options it names."""
    arguments = [] if argument is None else [argument]
    if _is_maker(found):
        options = {"seed": seed} | ({"deterministic": True} if deterministic else {})
        try:
            parameters = list(inspect.signature(found).parameters)[len(arguments) :]
            found = found(*arguments, **{key: options[key] for key in parameters if key in options})
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot make {name}: {type(error).__name__}: {error}") from error
    elif arguments:
        raise InputError(f"cannot make {name}: only a class or a function takes an argument")
    if not _plays(found):
        raise InputError(f"{name} is not an agent: it needs a method act(observations, masks)")
    if deterministic and isinstance(found, BasePolicy):
        found = copy.copy(found)  # The caller's own goes on sampling.
        found.deterministic = True
    return found


def imported(name: str) -> Any:
    """What `name` stands for. Modules are looked for in the working folder too."""
    parts = IMPORT_PATH.fullmatch(name.strip())
    if parts is None or parts["argument"] is not None:
        raise InputError(f"{name!r} is neither module:attribute nor path/to/file.py:attribute")
    module = parts["module"]
    if module.lower().endswith(".py"):
        path = os.path.realpath(user_path(module))
        if not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises on an over-long name.
            raise InputError(f"cannot import {name}: there is no file {module}")
        module = _FILE_MODULE + os.fsencode(path).hex()
    if "" not in sys.path:  # As with `python -m`.
        sys.path.append("")
    try:
        return pkgutil.resolve_name(f"{module}:{parts['attribute']}")
    except (Exception, SystemExit) as error:
        cause = str(error).replace(module, parts["module"])
        raise InputError(f"cannot import {name}: {type(error).__name__}: {cause}") from error


class _FileImporter(SourceFileLoader):
    """Imports a file as a module named by its whole path.

    So files of one name stay apart, and any process can unpickle their objects, which no call of
    importlib's provides. Like a script, a file imports its own neighbours, not another's namesakes.
    """

    folders: ClassVar[set[Path]] = set()

    @classmethod
    def find_spec(cls, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if not name.startswith(_FILE_MODULE):
            return None
        path = os.fsdecode(bytes.fromhex(name.removeprefix(_FILE_MODULE)))
        return spec_from_file_location(name, path, loader=cls(name, path))

    def exec_module(self, module: ModuleType) -> None:
        folder = Path(self.path).parent
        namesakes = {
            each.name
            for each in pkgutil.iter_modules([str(folder)])
            if _home(sys.modules.get(each.name)) in self.folders - {folder}
        }
        for name in list(sys.modules):
            if name.partition(".")[0] in namesakes:
                del sys.modules[name]
        self.folders.add(folder)
        sys.path.insert(0, str(folder))
        try:
            super().exec_module(module)
        finally:
            sys.path.remove(str(folder))
            sys.path.append(str(folder))


def _home(module: ModuleType | None) -> Path:
    """The folder that a top-level module or package was found in."""
    file = Path(getattr(module, "__file__", None) or "")
    return file.parent.parent if file.stem == "__init__" else file.parent


sys.meta_path.append(_FileImporter)
