"""For TextArena: importing this registers `DiceTown-v0`, in which a model plays every seat.

TextArena goes online only for its own word games, juries and `make_online`. None is used here.
"""

import random
from typing import Any

from dicetown_agents.text import PROMPT_VERSION, Question
from dicetown_agents.text.question import Usage
from dicetown_env import Game, InputError, Rules
from dicetown_env.envs.base import OutOfOrder, no_game
from dicetown_env.errors import needs_extra
from dicetown_env.render.text import describe

with needs_extra("textarena"):
    import textarena as ta
    from textarena.wrappers.ObservationWrappers import SingleTurnObservationWrapper


class DiceTownEnv(ta.Env):
    """Every seat in text: each observation is a whole prompt, and each action a reply.

    Args:
        **options: Those of `Rules`, except `players`, which `reset` takes.
    """

    def __init__(self, **options: Any) -> None:
        if "players" in options:
            raise InputError("TextArena takes the number of players in reset(num_players)")
        self._rules = Rules(**options)
        self.game: Game | None = None

    def reset(self, num_players: int, seed: int | None = None) -> None:
        self.game = Game(self._rules.replace(players=num_players), seed)
        self._luck = random.Random(self.game.seed)
        self._usage = [Usage()] * num_players
        self.state = ta.FFAMultiPlayerState(num_players)  # A seed would reseed Python's own luck.
        self.state.reset(game_state={})
        self._ask(self.game)

    def get_observation(self) -> tuple[int, list[Any]]:
        game, seat = self._game(), self.state.current_player_id
        text = describe(game.view(seat)) if game.is_over else self._question.text
        return seat, [(ta.GAME_ID, text, ta.ObservationType.PROMPT)]

    def get_board_str(self) -> str:
        """The table for `SimpleRenderWrapper`, as the seat whose turn it is sees it."""
        return describe(self._game().view(self.state.current_player_id))

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        game, question = self._game(), self._question
        if game.is_over:
            raise OutOfOrder("the game has ended: call reset()")
        seat, move = self.state.current_player_id, question.answer(action)
        self.state.logs.append((seat, action))  # Only renderers read these.
        self.state.made_invalid_move = move is None
        if move is not None:
            self._usage[seat] += question.usage
            self.state.game_info[seat]["invalid_move"] |= bool(question.usage.fallbacks)
            if move.said:
                game.say(move.said, seat)
            for name in move.actions:
                game.step(name, seat)
        _, info = self.state.step(rotate_player=False)
        if move is not None:
            self._ask(game)
        return game.is_over, info

    def close(self) -> tuple[dict[int, int] | None, dict[int, dict[str, Any]]]:
        for seat, score in enumerate(self._game().scores() if self._game().is_over else []):
            counts = self._usage[seat].to_dict()
            self.state.game_info[seat] |= {"score": score, "prompt_version": PROMPT_VERSION} | {
                key: counts[key] for key in ("decisions", "retries", "fallbacks")
            }
        return super().close()

    def _game(self) -> Game:
        if self.game is None:
            raise no_game()
        return self.game

    def _ask(self, game: Game) -> None:
        if (seat := game.actor) is None:
            self.state.set_winners([game.winner], f"Player {game.winner} wins on points.")
            return
        self.state.current_player_id = seat
        self._question = Question(game.view(seat), game.events(seat), self._luck.getrandbits(64))


class _WholePrompt(SingleTurnObservationWrapper):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)  # TextArena's wrappers seek this without end when unpickled.


ta.register("DiceTown-v0", DiceTownEnv, [_WholePrompt])
ta.register("DiceTown-v0-raw", DiceTownEnv)
