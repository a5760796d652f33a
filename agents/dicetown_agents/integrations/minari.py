"""Minari: any agent's play as a dataset for offline RL. Only local storage is used."""

import faulthandler
import json
import multiprocessing
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dicetown_agents.evaluation.evaluate import Opposition
from dicetown_agents.evaluation.games import AGENT, Played, game_seeds
from dicetown_agents.evaluation.matches import (
    Referee,
    agreed_rules,
    check_same,
    games_folder,
    valid_games,
)
from dicetown_agents.jobs.executor import Executor, Workers, progress_bar, result
from dicetown_agents.jobs.outputs import PathLike
from dicetown_agents.loading import AgentSpec, load_player, refuse_held_out
from dicetown_agents.runner.lineup import name_of
from dicetown_env import OBSERVATION, InputError, Rules, dicetown_v0
from dicetown_env.envs.starts import derived_seed
from dicetown_env.errors import needs_extra
from dicetown_env.files import user_path

with needs_extra("minari"):
    import h5py  # noqa: F401  # Minari asks for these two only once the games are played.
    import minari
    import PIL  # noqa: F401
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage
    from minari.namespace import create_namespace, list_local_namespaces

__all__ = ["write_dataset"]

DATASET_FORMAT = 1
_WORK = ".unfinished"
_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v\d+")


class _FreshDice(Referee):
    """Each game has a seed of its own, and none is one that an evaluation would test on."""

    def seeds(self, games: int) -> NDArray[np.uint64]:
        return game_seeds(derived_seed(self.seed, "dataset"), games, players=1)


def write_dataset(
    agent: AgentSpec,
    out: PathLike,
    games: int | None = None,
    opponents: AgentSpec | Sequence[AgentSpec] | Mapping[Any, Any] = "greedy",
    rules: Rules | None = None,
    seed: int = 0,
    workers: int | Executor | None = None,
    *,
    reward: Any = "win",
    allow_held_out: str | Sequence[str] = (),
    deterministic: bool = False,
    batch_size: int | None = None,
    resume: bool = False,
    progress: bool = False,
) -> minari.MinariDataset:
    """Write an agent's play as a dataset, with an episode for each game.

    Args:
        agent: Whatever `load_agent` takes. An episode is what the AEC environment gives its seat.
        out: The dataset's folder. `out/data` appears only once it is whole.
        games: How many to play; 1,000 by default.
        reward: As for the environments.
        allow_held_out: The hard tier's held-out opponents that may play. Any other is refused.

    The other arguments are as for `evaluate`.
    """
    opposition = Opposition(opponents, deterministic)
    player, *_ = entrants = [load_player(agent, deterministic=deterministic), *opposition.given]
    for entrant in entrants:
        refuse_held_out(entrant, allow_held_out)
    rules = agreed_rules(entrants) if rules is None else rules
    referee = _FreshDice(rules, seed, workers, batch_size, progress)
    games, name = valid_games(games, 1000, entrants), _dataset_id(user_path(out))
    env = dicetown_v0.env(rules, reward=reward, on_illegal="raise")
    [match] = opposition.matches([player], referee, games)
    settings = {"format": DATASET_FORMAT, "layout": OBSERVATION.version, "agent": player.name}
    settings |= opposition.settings(match) | {"games": games, "reward": reward}
    settings = json.loads(json.dumps(settings | referee.settings(entrants), default=name_of))

    with games_folder(out, resume, "a dataset", (), "data", f"{_WORK}/*.npz") as folder:
        assert folder
        data, work = folder.path / "data", folder.path / _WORK
        if data.exists():
            check_same(folder, _settings_in(data), settings)
        else:
            referee.save_in(folder, _WORK, settings)
            [played] = referee.play([match], list)
            store = partial(_store, played, env, _described(name, settings), progress)
            _store_apart(store, work.absolute() / "data")  # Minari cannot measure a relative path.
            (work / "data").rename(data)
        shutil.rmtree(work, ignore_errors=True)
    if (namespace := name.rpartition("/")[0]) and namespace not in list_local_namespaces():
        create_namespace(namespace)
    return minari.MinariDataset(data.absolute())


def _settings_in(data: Path) -> Any:
    """None unless it is a dataset that we wrote."""
    try:
        return MinariStorage.read_raw_metadata(data)["dicetown"]
    except (ValueError, KeyError, TypeError):
        return None


def _dataset_id(out: Path) -> str:
    """Within Minari's own folder it must be the path, and a bad one hides every dataset there."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH", Path.home() / ".minari" / "datasets"))
    for whole in (os.path.abspath, os.path.realpath):  # Minari follows links.
        if not (path := Path(whole(out))).is_relative_to(whole(root)):
            continue
        name = path.relative_to(whole(root))
        nested = any((root / parent / "data").exists() for parent in name.parents)
        if nested or "data" in name.parts or not _ID.fullmatch(name.as_posix()):
            raise InputError(
                f"within {root}, Minari needs a folder named NAME-vN or NAMESPACE/NAME-vN, such as "
                f"dicetown/expert-v0, in no other dataset and no folder named data, unlike {name}"
            )
        return name.as_posix()
    stem = re.sub(r"[^-\w]", "_", out.resolve().name)
    return stem if _ID.fullmatch(stem) else f"{stem}-v0"


def _described(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    return {
        "dataset_id": name,
        "minari_version": minari.__version__,
        "algorithm_name": settings["agent"],
        "description": f"Dice Town: {settings['agent']} against {', '.join(settings['opponents'])}",
        "dicetown": settings,
    }


def _store_apart(store: Callable[[Path], None], path: Path) -> None:
    """HDF5 crashes the process in which a write fails, so it gets one of its own."""
    shutil.rmtree(path, ignore_errors=True)
    if multiprocessing.current_process().daemon:  # It may have no children.
        return store(path)
    try:
        with Workers() as cores:
            result(cores.start(_quietly, partial(store, path)))
    except (OSError, RuntimeError) as error:
        shutil.rmtree(path, ignore_errors=True)
        raise OSError(
            f"cannot write the dataset in {path.parents[1]}: is the disk full?"
        ) from error


def _quietly(write: Callable[[], None]) -> None:
    """h5py prints and then ignores some failed writes, which would leave a damaged file."""
    sys.excepthook = lambda *_: os._exit(1)
    sys.unraisablehook = lambda _: os._exit(1)
    faulthandler.disable()
    write()


def _store(played: Played, env: Any, described: dict[str, Any], progress: bool, path: Path) -> None:
    first = env.possible_agents[0]
    storage = MinariStorage.new(path, env.observation_space(first), env.action_space(first))
    seats, kept = (played.seating == AGENT).argmax(axis=1).tolist(), []

    def episodes() -> Iterator[EpisodeBuffer]:
        with progress_bar("Episodes", len(played), progress) as advance:
            for game, seat in enumerate(seats):
                episode = _episode(env, int(played.seeds[game]), seat, played.moves(game).tolist())
                advance(1)
                if episode is not None:
                    kept.append(game)
                    yield episode

    storage.update_episodes(episodes())
    storage.update_episode_metadata(
        {
            "seat": seats[game],
            "won": played.winners[game] == seats[game],
            "moves": played.moves(game),
        }
        for game in kept
    )
    storage.update_metadata(described)


def _episode(env: Any, seed: int, seat: int, moves: list[int]) -> EpisodeBuffer | None:
    """None if the seat never had a choice, which only the smallest games allow."""
    env.reset(seed=seed)
    sights, rewards, actions, remaining = [], [], [], iter(moves)
    for agent in env.agent_iter():
        action = next(remaining, None)
        if agent == env.possible_agents[seat]:
            sight, reward, *_ = env.last()
            sights.append(sight)
            rewards.append(reward)
            actions.append(action)
        env.step(action)
    if len(actions) == 1:
        return None
    steps = np.arange(len(actions) - 1)
    return EpisodeBuffer(
        seed=seed,
        observations={key: np.stack([sight[key] for sight in sights]) for key in sights[0]},
        actions=actions[:-1],
        rewards=rewards[1:],
        terminations=(steps == steps[-1]).tolist(),
        truncations=[False] * len(steps),
        infos={},
    )
