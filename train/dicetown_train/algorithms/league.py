"""Whom the learner meets: bots, other policies, its past selves and its exploiters."""

from collections import defaultdict, deque
from collections.abc import Callable
from statistics import fmean

import numpy as np

from dicetown_agents import Agent
from dicetown_agents.envs.self_play import Episodes
from dicetown_agents.loading import agent_seed, load_player, refuse_held_out
from dicetown_agents.protocol import Player
from dicetown_env.compiler import Array
from dicetown_env.device import to_host
from dicetown_train.algorithms import Figures
from dicetown_train.recipes.recipe import Recipe
from dicetown_train.recipes.values import SELF, SNAPSHOTS

EXPLOITERS = "exploiters"
_MEMORY = 0.95  # What is left of the results so far, at each update.
_WINDOW = 1000  # The logs cover so many episodes, each of which is one seat's game.


class League:
    """Each thread has agents of its own, as they may keep memories or be unsafe in threads."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._recipe = recipe
        self.held_out: set[str] = set()  # The held-out opponents behind whatever it has met.
        self.met_unknown = False  # One of those is a file that does not say.
        names = [name for name in recipe.opponent_names() if name not in (SELF, SNAPSHOTS)]
        self._players = [
            {name: self.meet(name, agent_seed(seed, name, thread)) for name in names}
            for thread in range(recipe.threads if recipe.trainer == "fast" else 1)
        ]
        # Games cannot begin to keep a history later, when a stage brings an agent that reads it.
        self.history_length = max((p.history_length for p in self._players[0].values()), default=0)
        for name in recipe.evaluation.opponent_names():
            self.meet(name)
        # Of each kind of frozen policy, how many are kept, and how many there have been.
        self.room = {SNAPSHOTS: recipe.league.snapshots, EXPLOITERS: recipe.league.exploiters}
        self.taken = {SNAPSHOTS: 0, EXPLOITERS: 0}
        self._results: dict[str, Array] = defaultdict(lambda: np.zeros(2))  # Losses, and games.
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_WINDOW))

    def meet(self, name: str, seed: int = 0) -> Player:
        """Load an agent that the run learns from, or chooses its best policy by."""
        player = load_player(name, seed)
        refuse_held_out(player, self._recipe.allow_held_out)
        self.held_out.update(player.held_out or ())
        self.met_unknown |= player.held_out is None and player.sha256 is not None
        return player

    def add(self, kind: str, make_agent: Callable[[], Agent]) -> int:
        """A snapshot or an exploiter. It takes the place of the oldest, which is returned."""
        place = self.taken[kind] % self.room[kind]
        self.taken[kind] += 1
        self._results.pop(f"{kind}/{place}", None)
        for players in self._players:
            players[f"{kind}/{place}"] = Player(make_agent())
        return place

    def opponents(self, now: Recipe, thread: int = 0) -> dict[str, tuple[Player | str, float]]:
        """Those of the present stage, by name and with their weights, as environments take them."""
        weights = dict(now.opponents)
        weights |= self._sharing(SNAPSHOTS, weights.pop(SNAPSHOTS, 0))
        if not any(weights.values()):  # Only `snapshots`, before the first: that is the learner.
            weights = {SELF: 1}
        if self.taken[EXPLOITERS]:
            share, total = now.league.exploiter_share, sum(weights.values())
            weights = {name: weight * (1 - share) for name, weight in weights.items()}
            weights |= self._sharing(EXPLOITERS, share * total)
        if now.league.focus:
            weights |= self._focused({n: w for n, w in weights.items() if w and n != SELF})
        players = self._players[thread]
        return {name: (players.get(name, name), weights[name]) for name in weights if weights[name]}

    def _sharing(self, kind: str, share: float) -> dict[str, float]:
        kept = min(self.taken[kind], self.room[kind])
        return {f"{kind}/{place}": share / kept for place in range(kept)}

    def _focused(self, weights: dict[str, float]) -> dict[str, float]:
        """Prioritised fictitious self-play. One that is new or seldom met counts as hard."""
        shares = np.array(list(weights.values()))
        losses, games = np.reshape([self._results.get(name, (0, 0)) for name in weights], (-1, 2)).T
        focused = shares * ((losses + 1) / (games + 1)) ** self._recipe.league.focus
        return dict(zip(weights, (focused * shares.sum() / focused.sum()).tolist(), strict=True))

    def note(self, ended: list[Episodes], now: Recipe) -> Figures:
        """Take in the episodes of one update's rollouts, and say how the latest games went."""
        for results in self._results.values():
            results *= _MEMORY
        for episodes in ended:
            won, met = to_host(episodes.won), dict[str, Array]()
            for name in episodes.met:
                games = to_host(episodes.met[name])
                self._results[name] += np.count_nonzero(~won[games]), np.count_nonzero(games)
                kind = name.rpartition("/")[0]
                label = kind if kind in self.room else name
                met[label] = games | met.get(label, False)
            self._recent["episode_length"].extend(episodes.lengths[-_WINDOW:].tolist())
            self._recent["episode_return"].extend(episodes.returns[-_WINDOW:].tolist())
            for label, games in met.items():
                self._recent[f"win_rate_against/{label}"].extend(won[games][-_WINDOW:].tolist())
        for name in self._recipe.opponent_names():
            if not now.opponents.get(name):  # It belongs to another stage.
                self._recent.pop(f"win_rate_against/{name}", None)
        return {name: fmean(values) for name, values in self._recent.items() if values}
