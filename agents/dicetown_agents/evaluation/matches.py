"""Cutting matches into chunks, having them played, and putting the results together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from dicetown_agents.evaluation.chunks import Chunk, Outcome, play
from dicetown_agents.evaluation.entrants import Entrant
from dicetown_agents.evaluation.executors import executor_for, valid_workers
from dicetown_agents.evaluation.games import Played, Results, game_seeds
from dicetown_env import Rules
from dicetown_env.checks import flag, valid_seed, whole_number
from dicetown_env.rules import valid_rules

MAX_GAMES = 10**6  # Every move is kept, which takes about half a kilobyte a game.
BATCH_SIZE = 256
MAX_BATCH_SIZE = 2**16


@dataclass(frozen=True, eq=False)
class Match:
    entrants: tuple[Entrant, ...]
    seating: NDArray[np.int16]  # An index into `entrants` for each game and seat.


class Referee:
    """Plays matches under one set of rules. Game n has the same seed in every match."""

    def __init__(
        self, rules: Rules | None, seed: int, workers: Any, batch_size: int | None, progress: bool
    ) -> None:
        self.rules = Rules() if rules is None else valid_rules(rules)
        self.seed = valid_seed(seed)
        if batch_size is not None:
            batch_size = whole_number("batch_size", batch_size, 1, MAX_BATCH_SIZE)
        self._workers, self._batch_size = valid_workers(workers), batch_size
        self._progress = flag("progress", progress)

    def play(self, matches: Sequence[Match]) -> list[Played]:
        """Each match's first seed is played alone, to fail early and to see who searches.

        The cuts never depend on timing or on the workers, so neither does the rounding of a
        network, nor the luck of an agent that is made from a seed.
        """
        players, sizes = self.rules.players, [len(match.seating) for match in matches]
        seeds = game_seeds(self.seed, max(sizes), players)
        outcomes: dict[Match, list[Outcome]] = {match: [] for match in matches}
        live = any(entrant.live for match in matches for entrant in match.entrants)

        with (
            executor_for(self._workers, live) as executor,
            _progress_bar(sum(sizes), self._progress) as advance,
        ):

            def run(cuts: list[tuple[Match, int, int]]) -> None:
                chunks = [self._chunk(*cut, seeds) for cut in cuts]
                for (match, _, _), outcome in zip(cuts, executor.map(play, chunks), strict=True):
                    outcomes[match].append(outcome)
                    advance(len(outcome.results.ranks))

            run([(match, 0, players) for match in matches])
            run([cut for match in matches for cut in self._rest(match, outcomes[match][0])])

        return [
            Played(
                tuple(entrant.name for entrant in match.entrants),
                self.rules,
                seeds[: len(match.seating)],
                match.seating,
                Results.joined([outcome.results for outcome in outcomes[match]]),
            )
            for match in matches
        ]

    def _rest(self, match: Match, first: Outcome) -> list[tuple[Match, int, int]]:
        players = self.rules.players
        size = self._batch_size or (players if first.searched else BATCH_SIZE)
        return [(match, start, size) for start in range(players, len(match.seating), size)]

    def _chunk(self, match: Match, start: int, size: int, seeds: NDArray[np.uint64]) -> Chunk:
        games = slice(start, min(start + size, len(match.seating)))
        return Chunk(
            match.entrants, self.rules, self.seed, start, seeds[games], match.seating[games]
        )


@contextmanager
def _progress_bar(games: int, shown: bool) -> Iterator[Callable[[int], None]]:
    if not shown:
        yield lambda _: None
        return
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    with Progress(
        "Games",
        *columns,
        console=Console(stderr=True),
        redirect_stdout=False,
        speed_estimate_period=600,
    ) as progress:
        task = progress.add_task("", total=games)
        yield lambda played: progress.advance(task, played)
