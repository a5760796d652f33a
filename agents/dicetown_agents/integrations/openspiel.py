"""For OpenSpiel: importing this registers `python_dice_town` and `python_dice_town_endgame`.

In the first, opening chance nodes draw the game's seed, which fixes all later luck. That suits
algorithms that sample, such as ISMCTS. The second is for those that walk the whole tree, like CFR.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from dicetown_agents.endgames.endgame import ENDGAMES, State, shipped_endgame, spelt_out
from dicetown_env import ACTION_NAMES, OBSERVATION, Game, InputError, Rules
from dicetown_env.checks import brief, one_of
from dicetown_env.compiler import Array
from dicetown_env.core.state import MAX_PLAYERS, NOBODY
from dicetown_env.envs.base import WAITING
from dicetown_env.errors import needs_extra
from dicetown_env.events import event_from
from dicetown_env.game import MAX_DECISIONS
from dicetown_env.rules import valid_rules

with needs_extra("openspiel"):
    import pyspiel

__all__ = ["ENDGAMES", "DiceTownGame", "DiceTownState", "load_endgame", "load_game"]

_SEED_BYTES, _BYTE_VALUES = 6, 256


def _game_type(name: str, parameters: dict[str, Any]) -> pyspiel.GameType:
    return pyspiel.GameType(
        short_name=name,
        long_name=name.replace("_", " ").title(),
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=parameters,
    )


# Parameters cannot be lists, so `deeds` is five counts with spaces, or empty for the default.
_TYPE = _game_type("python_dice_town", Rules().to_dict() | {"deeds": ""})
_ENDGAME_TYPE = _game_type("python_dice_town_endgame", {"endgame": ENDGAMES[0]})


def load_game(rules: Rules) -> "DiceTownGame":
    """The whole game under `rules` as an OpenSpiel game, whose returns are the `win` reward."""
    deeds = " ".join(map(str, valid_rules(rules).deeds))
    return pyspiel.load_game(_TYPE.short_name, rules.to_dict() | {"deeds": deeds})


def load_endgame(name: str) -> pyspiel.Game:
    """One of ENDGAMES as an OpenSpiel game, with explicit chance, for CFR and `nash_conv`.

    An information state lists what the seat has seen and done since the endgame began. Actions
    and observation tensors are those of the whole game, and returns are the `win` reward.
    """
    return pyspiel.load_game(_ENDGAME_TYPE.short_name, {"endgame": one_of("name", name, ENDGAMES)})


def _rules_from(parameters: dict[str, Any]) -> Rules:
    text = parameters.get("deeds", "")
    if not all(count.isdecimal() for count in text.split()):
        raise InputError(f"deeds must be five counts such as '4 4 4 4 4', not {brief(text)}")
    return Rules.from_dict(parameters | {"deeds": [int(count) for count in text.split()] or None})


def _loaded(name: str, parameters: dict[str, Any]) -> pyspiel.Game:
    """Unpickling this imports the module, which registers the games."""
    return pyspiel.load_game(name, parameters)


def _returns(players: int, winner: int | None) -> list[float]:
    if winner is None:
        return [0.0] * players
    return [1.0 if seat == winner else -1 / (players - 1) for seat in range(players)]


class _Game(pyspiel.Game):
    """What the whole game and the endgames share."""

    def _declare(
        self, kind: pyspiel.GameType, parameters: Any, rules: Rules, outcomes: int, length: int
    ) -> None:
        info = pyspiel.GameInfo(
            num_distinct_actions=len(ACTION_NAMES),
            max_chance_outcomes=outcomes,
            num_players=rules.players,
            min_utility=-1 / (rules.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=length,
        )
        super().__init__(kind, info, parameters or {})
        self.rules = rules

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own way would rebuild the C++ half alone, without our attributes.
        return _loaded, (self.get_type().short_name, self.get_parameters())

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        """What one seat knows: its observation, or with perfect recall, its information state."""
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        own_view = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params or not own_view:
            raise InputError("the only observer is of what one seat knows, with no parameters")
        return _Observer(kind.perfect_recall)


class DiceTownGame(_Game):
    """The whole game, as `load_game` gives it. `rules` has its options.

    Args:
        parameters: The options of `Rules`, with `deeds` as text such as "4 4 4 4 4".
    """

    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        self._declare(_TYPE, parameters, _rules_from(parameters or {}), _BYTE_VALUES, MAX_DECISIONS)

    def new_initial_state(self) -> "DiceTownState":
        """The state before the seed is drawn."""
        return DiceTownState(self)

    def state_from(self, game: Game, first: int | None = None) -> "DiceTownState":
        """A state, with no history, over a copy of `game`.

        Args:
            game: A game under the same rules, such as a sampled world.
            first: Where several seats decide at once, the one that is asked before the others.
        """
        if game.rules != self.rules:
            raise InputError(f"the game must be under {self.rules}, not {game.rules}")
        state = DiceTownState(self)
        state._begin(game.copy(), first)
        return state

    def max_chance_nodes_in_history(self) -> int:
        """One for each byte of the seed."""
        return _SEED_BYTES


class DiceTownState(pyspiel.State):
    """`game` is the Dice Town `Game` underneath, or None until the seed is drawn."""

    def __init__(self, spiel_game: DiceTownGame) -> None:
        super().__init__(spiel_game)
        self.game: Game | None = None
        self._seed = b""
        self._player = int(pyspiel.PlayerId.CHANCE)
        self._first: int | None = None
        # For each seat, its observation at its last decision, and a digest of all before that.
        self._seen = [bytes(4 * OBSERVATION.size)] * spiel_game.rules.players
        self._recall = [b""] * spiel_game.rules.players

    def _begin(self, game: Game, first: int | None = None) -> None:
        self.game, self._first = game, first
        self._seen = [game.observe(seat).tobytes() for seat in range(game.rules.players)]
        self._move_on(game)

    def _move_on(self, game: Game) -> None:
        actor = self._first if self._first in game.actors else game.actor
        self._player = int(pyspiel.PlayerId.TERMINAL) if actor is None else actor
        # Where play pauses can betray a card, so waiting seats learn nothing new.
        for seat in range(game.rules.players) if actor is None else [actor]:
            self._seen[seat] = game.observe(seat).tobytes()

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self.game is not None and self.game.is_over

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(byte, 1 / _BYTE_VALUES) for byte in range(_BYTE_VALUES)]

    def _legal_actions(self, player: int) -> list[int]:
        assert self.game is not None
        return self.game.legal_actions(player)

    def _apply_action(self, action: int) -> None:
        if self.game is None:
            self._seed += bytes([action])
            if len(self._seed) == _SEED_BYTES:
                self._begin(Game(self.get_game().rules, int.from_bytes(self._seed)))
            return
        seat = self._player
        self.game.step(action, seat)
        self._recall[seat] = self._digest(seat) + action.to_bytes(2)
        self._move_on(self.game)

    def _action_to_string(self, player: int, action: int) -> str:
        return f"seed byte {action}" if player == pyspiel.PlayerId.CHANCE else ACTION_NAMES[action]

    def returns(self) -> list[float]:
        """The `win` reward."""
        return _returns(len(self._seen), None if self.game is None else self.game.winner)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "DiceTownState":
        """A world that the current player cannot tell from this one."""
        if self.game is None or player != self._player:
            raise InputError(f"worlds are sampled for the seat that is deciding, not for {player}")
        world = DiceTownState(self.get_game())
        world._begin(self.game.sample_world(player, int(sampler() * 2**53)), first=player)
        world._recall[player] = self._recall[player]
        return world

    def _digest(self, seat: int) -> bytes:
        return hashlib.blake2b(self._recall[seat] + self._seen[seat], digest_size=16).digest()

    def _observation(self, seat: int) -> Array:
        return np.frombuffer(self._seen[seat], np.float32)

    def _information(self, seat: int) -> str:
        return f"seat {seat}: {self._digest(seat).hex()}"

    def __str__(self) -> str:
        return f"seed {self._seed.hex()}" if self.game is None else str(self.game.view(None))


class _EndgameGame(_Game):
    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        self.endgame = endgame = shipped_endgame((parameters or {}).get("endgame", ENDGAMES[0]))
        outcomes = max(len(state.children) for state in endgame.states if not state.information)
        length = endgame.states[0].node.depth()  # It bounds the chance nodes too.
        self._declare(_ENDGAME_TYPE, parameters, endgame.rules, outcomes, length)

    def new_initial_state(self) -> "_EndgameState":
        return _EndgameState(self)


class _EndgameState(pyspiel.State):
    """It holds only its place in the endgame's tree, as OpenSpiel copies all that a state holds."""

    def __init__(self, spiel_game: _EndgameGame) -> None:
        super().__init__(spiel_game)
        self._place = 0

    @property
    def _state(self) -> State:
        return self.get_game().endgame.states[self._place]

    def current_player(self) -> int:
        node = self._state.node
        if node.seat != NOBODY:
            return node.seat
        return int(pyspiel.PlayerId.CHANCE if node.branches else pyspiel.PlayerId.TERMINAL)

    def is_terminal(self) -> bool:
        return not self._state.children

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(outcome, branch.odds) for outcome, branch in self._state.node.branches.items()]

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._state.children)

    def _apply_action(self, action: int) -> None:
        if action not in self._state.children:
            raise InputError(f"{action} is not among the legal actions, {self.legal_actions()}")
        self._place = self._state.children[action]

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return ACTION_NAMES[action]
        news = self._state.node.branches[action].news if self.is_chance_node() else []
        return "; ".join([f"outcome {action}", *(spelt_out(event_from(each)) for each in news)])

    def returns(self) -> list[float]:
        winner = self._state.node.winner
        return _returns(self.num_players(), None if winner == NOBODY else winner)

    # Where play pauses can betray a card, so a waiting seat knows what it did at its last decision.

    def _observation(self, seat: int) -> Array:
        state = self._state
        known = state.information if seat == state.node.seat else state.choices[seat].made_at
        return known.game.observe(seat) if known else np.zeros(OBSERVATION.size, np.float32)

    def _information(self, seat: int) -> str:
        state = self._state
        known = state.information
        return known.text if known and known.seat == seat else state.choices[seat].text

    def __str__(self) -> str:
        state, lines = self.get_game().new_initial_state(), []
        for action in self.history():
            player = state.current_player()
            who = "chance" if state.is_chance_node() else f"seat {player}"
            lines.append(f"{who}: {state.action_to_string(player, action)}")
            state.apply_action(action)
        return "\n".join(lines)


class _Observer:
    """A seat's observation, or with perfect recall, its information state as a string."""

    def __init__(self, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self.tensor = None if perfect_recall else np.zeros(OBSERVATION.size, np.float32)
        self.dict = {} if perfect_recall else {"observation": self.tensor}

    def set_from(self, state: DiceTownState | _EndgameState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state._observation(player)
            self.tensor[WAITING] = player != state.current_player()

    def string_from(self, state: DiceTownState | _EndgameState, player: int) -> str:
        if self._perfect_recall:
            return state._information(player)
        self.set_from(state, player)
        fields = OBSERVATION.decode(np.asarray(self.tensor)).items()
        return "\n".join(f"{name}: {np.array(v).tolist()}" for name, v in fields if np.any(v))


pyspiel.register_game(_TYPE, DiceTownGame)
pyspiel.register_game(_ENDGAME_TYPE, _EndgameGame)
