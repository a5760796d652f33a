"""Reviewing one game or many: what each skill loses, and the worst decisions."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import hypot
from statistics import fmean
from typing import Any

import numpy as np

from dicetown_agents.jobs.executor import Executor, executor_for, progress_bar
from dicetown_agents.jobs.outputs import PathLike, records_in
from dicetown_agents.loading import AgentSpec, agent_name, load_player
from dicetown_agents.protocol import Player
from dicetown_agents.reports import sheets
from dicetown_agents.reviews import JUDGE, GameReview, judge_seat, remarks
from dicetown_agents.reviews.seating import Seating, seating_of
from dicetown_agents.reviews.verdicts import REVIEW_SKILLS, Value, Verdict
from dicetown_agents.statistics import Estimate, sample_mean
from dicetown_env import Game, InputError, __version__
from dicetown_env.checks import brief, flag, valid_seed, whole_number
from dicetown_env.files import read_json, user_path

FORMAT = 1
REVIEW_GAMES = 12  # A seat's game takes a thousand times as long to review as to play.

Source = Game | Mapping[str, Any] | PathLike
Label = int | str  # A game's number, or its file.
Seat = tuple[Game, int, Mapping[int, Player]]  # With who played each seat, where that is known.


class Review:
    """What `review` found.

    Attributes:
        games: Each game's `GameReview`, by its file or number.
        decisions: The `Verdict` on every decision, worst first.
        points_lost: The points that each skill's mistakes cost in a game, with a 95% interval.
    """

    def __init__(self, games: Mapping[Label, GameReview], seed: int) -> None:
        self.games, self.seed = dict(games), seed
        pairs = ((label, each) for label, game in games.items() for each in game.decisions)
        self._worst_first = sorted(pairs, key=lambda pair: pair[1].rank)
        self.decisions: list[Verdict] = [each for _, each in self._worst_first]
        self.points_lost = {skill: self._points_lost(skill) for skill in REVIEW_SKILLS}

    def __repr__(self) -> str:
        lost = ", ".join(f"{skill} {each.value:.1f}" for skill, each in self.points_lost.items())
        return f"<Review of {sheets.counted(len(self.games), 'game')}; points lost a game: {lost}>"

    def _repr_html_(self) -> str:
        data = self.to_dict(remarks.WORST)
        return sheets.html(data["summary"], [remarks.by_skill(data), remarks.worst(data)])

    def _points_lost(self, skill: str | None) -> Estimate:
        """The interval is over games, or for one game, over its playouts."""
        lost = [game.lost(skill).margin for game in self.games.values()]
        if len(lost) > 1:
            value, (low, high) = sample_mean(lost)
        else:
            reach = hypot(*(each.gain.reach.margin for each in self._of(skill)))
            value, low, high = lost[0], lost[0] - reach, lost[0] + reach
        return Estimate(value, (max(low, 0.0), high))

    def _of(self, skill: str | None) -> list[Verdict]:
        return [each for game in self.games.values() for each in game.of(skill)]

    def _tally(self, skill: str | None) -> dict[str, Any]:
        decisions, games = self._of(skill), self.games.values()
        agreed = [each.played == each.advised for each in decisions if each.judged_with is None]
        return self._points_lost(skill).to_dict("points") | {
            "cost": fmean(game.lost(skill).chance for game in games),
            "decisions": len(decisions) / len(games),
            "mistakes": sum(each.mistake for each in decisions) / len(games),
            "accuracy": fmean(agreed) if agreed else None,
        }

    def _faults(self) -> dict[str, float]:
        points = defaultdict[str, float](float)
        for each in self.decisions:
            if each.mistake:
                points[remarks.fault(each)] += each.points / len(self.games)
        return dict(sorted(points.items(), key=lambda item: -item[1]))

    def to_dict(self, worst: int | None = None) -> dict[str, Any]:
        """Ready for JSON, with all the decisions or only the `worst` so many."""
        games = self.games.values()
        data = {
            "format": FORMAT,
            "version": __version__,
            "judge": JUDGE,
            "seed": self.seed,
            "lost": self._tally(None),
            "skills": {skill: self._tally(skill) for skill in REVIEW_SKILLS},
            "faults": self._faults(),
            "luck": Value.of(np.mean([game.luck for game in games], axis=0))._asdict(),
            "games": [{"game": label} | game.summary() for label, game in self.games.items()],
            "decisions": [
                {"game": label} | each.to_dict() for label, each in self._worst_first[:worst]
            ],
        }
        return {"summary": remarks.summary(data)} | data


def review(
    games: Source | Sequence[Source],
    seat: int | None = None,
    *,
    agent: str | None = None,
    played_by: Mapping[int | str, AgentSpec] | None = None,
    limit: int = REVIEW_GAMES,
    seed: int = 0,
    workers: int | Executor | None = None,
    progress: bool = False,
) -> Review:
    """Find the mistakes of one seat, and what each cost it.

    Args:
        games: A `Game`, a record, a record's file, a folder of saved games, or a list of those.
        seat: The seat to review; by default, the one that the record has its focus on.
        agent: Instead of `seat`, the name that the record gives its agent.
        played_by: The agents who sat there, by seat or by their names in the record, to play on in
            playouts. Shipped agents need not be given. No other name in a record is ever loaded.
        limit: The most games to review of each folder.
        seed: Fixes the playouts.
        workers: How many processes to use; by default, one a core if that pays.
        progress: Whether to show a progress bar.
    """
    if seat is not None and agent is not None:
        raise InputError("give a seat or an agent's name, not both")
    limit = whole_number("limit", limit, 1, 10**6)
    seed, progress = valid_seed(seed), flag("progress", progress)
    seats: dict[Label, tuple[Game, int]] = {}
    sources: Sequence[Any] = games if isinstance(games, list | tuple) else [games]
    for number, source in enumerate(sources):
        seats |= _seats_in(source, number, seat, agent, limit)
    if not seats:
        raise InputError("there are no games to review")
    agents = _loaded({} if played_by is None else played_by, [game for game, _ in seats.values()])
    given = {label: (game, one, by_seat(game, agents)) for label, (game, one) in seats.items()}
    return review_seats(given, seed, workers, progress)


def read_game(file: PathLike) -> Game:
    record = read_json(file)
    try:
        return Game.from_record(record)
    except InputError as error:
        raise InputError(f"{file} is not a game's record: {error}") from None


def _games_in(source: Source, number: int) -> Iterator[tuple[Label, Game]]:
    if not isinstance(source, str | os.PathLike):
        yield number, source if isinstance(source, Game) else Game.from_record(source)
        return
    path = user_path(source)
    files = sorted(records_in(path)) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no saved games, which are named like game-000000.json")
    for file in files:
        yield str(file), read_game(file)


def _seats_in(
    source: Source, number: int, seat: int | None, agent: str | None, limit: int
) -> dict[Label, tuple[Game, int]]:
    found = {}
    for label, game in _games_in(source, number):
        if (chosen := _seat_in(game, seat, agent)) is not None:
            found[label] = game, chosen
        if len(found) == limit:
            break
    if found:
        return found
    where = source if isinstance(source, str | os.PathLike) else "the game"
    if agent is not None:
        raise InputError(f"no seat in {where} is named {brief(agent)}")
    raise InputError(f"{where} does not say which seat to review; add --seat N (in Python, seat=N)")


def _seat_in(game: Game, seat: int | None, agent: str | None) -> int | None:
    if seat is not None:
        return whole_number("seat", seat, 0, game.rules.players - 1)
    if agent is None:
        return game.focus
    spellings = agent.strip(), agent_name(agent)
    seats = [each for each, name in enumerate(game.names or ()) if name in spellings]
    return game.focus if game.focus in seats else next(iter(seats), None)


def _loaded(played_by: Any, games: list[Game]) -> dict[int | str, Player]:
    if not isinstance(played_by, Mapping):
        raise InputError(f"played_by must map seats or names to agents, not {brief(played_by)}")
    known = {key for game in games for key in (*range(game.rules.players), *(game.names or ()))}
    for key in played_by.keys() - known:
        raise InputError(f"no seat of these games has the number or name {brief(key)}")
    return {key: load_player(spec) for key, spec in played_by.items()}


def by_seat(game: Game, played_by: Mapping[int | str, Any]) -> dict[int, Any]:
    """Those who sat in this game. A seat's number comes before its name."""
    named = {
        seat: played_by[name] for seat, name in enumerate(game.names or ()) if name in played_by
    }
    return named | {
        seat: played_by[seat] for seat in range(game.rules.players) if seat in played_by
    }


def review_seats(seats: Mapping[Label, Seat], seed: int, workers: Any, progress: bool) -> Review:
    """Review one seat of each game."""
    given = [player for _, _, players in seats.values() for player in players.values()]
    if len(seats) == 1 or any(player.make for player in given):  # What code makes may not pickle.
        workers = 1
    jobs = [
        (game, seat, seating_of(game, seat, players), seed)
        for game, seat, players in seats.values()
    ]
    found = []
    with (
        executor_for(workers, live=any(player.live for player in given)) as executor,
        progress_bar("Reviews", len(jobs), progress and len(jobs) > 1) as advance,
    ):
        for each in executor.map(_judged, jobs):
            found.append(each)
            advance(1)
    return Review(dict(zip(seats, found, strict=True)), seed)


def _judged(job: tuple[Game, int, Seating, int]) -> GameReview:
    return judge_seat(*job)
