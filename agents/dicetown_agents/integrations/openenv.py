"""For OpenEnv: one seat, played in text, against our agents."""

import os
import random
import threading
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from dicetown_agents.envs import OneSeatEnv
from dicetown_agents.envs.seats import Opponents
from dicetown_agents.text import PROMPT_VERSION, Question
from dicetown_agents.text.options import listed_moves
from dicetown_env import InputError, Rules
from dicetown_env.checks import whole_number
from dicetown_env.envs.base import OutOfOrder
from dicetown_env.errors import needs_extra

# OpenEnv imports three libraries that would report their use or look for updates.
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("FASTMCP_CHECK_FOR_UPDATES", "off")

with needs_extra("openenv"):
    from fastapi.responses import JSONResponse  # type: ignore[import-not-found]
    from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
    from openenv.core.env_server.serialization import serialize_observation
    from openenv.core.env_server.types import ResetRequest, StepRequest


class DiceTownAction(Action):
    """All that the model wrote, reasoning included."""

    reply: str


class DiceTownObservation(Observation):
    """What to send to the model next."""

    messages: list[dict[str, str]]  # The whole prompt. It is empty at the end.
    legal_moves: list[str]
    faults: list[str]  # What was wrong with the replies so far. After two, the move was random.
    seat: int
    prompt_version: int = PROMPT_VERSION


class DiceTownEnvironment(Environment):
    """One seat in text, from the arguments of `OneSeatEnv`. Its state holds no secret or seed."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(
        self, opponents: Opponents = "greedy", rules: Rules | None = None, **options: Any
    ) -> None:
        super().__init__()
        self._env = OneSeatEnv(opponents, rules, on_illegal="raise", **options)
        self._state = State()
        self._question: Question | None = None

    @property
    def state(self) -> State:
        return self._state

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **_: Any
    ) -> DiceTownObservation:
        self._question = None
        self._env.reset(seed=seed)
        self._luck = random.Random(self._env.game.seed)
        self._state = State(episode_id=episode_id or str(uuid.uuid4()))
        self._ask()
        return self._seen(0.0, [])

    def step(
        self, action: DiceTownAction, timeout_s: float | None = None, **_: Any
    ) -> DiceTownObservation:
        if (question := self._question) is None:
            raise OutOfOrder("there is no game in progress: call reset()")
        self._state.step_count += 1
        earned = 0.0
        if move := question.answer(action.reply):
            self._question = None
            if move.said:
                self._env.game.say(move.said, self._env.seat)
            for name in move.actions:
                _observation, reward, terminated, truncated, _info = self._env.step(name)
                earned += reward
                if terminated or truncated:
                    break
            else:
                self._ask()
        return self._seen(earned, question.faults)

    def close(self) -> None:
        self._env.close()

    def _ask(self) -> None:
        game, seat = self._env.game, self._env.seat
        self._question = Question(game.view(seat), game.events(seat), self._luck.getrandbits(64))

    def _seen(self, reward: float, faults: list[str]) -> DiceTownObservation:
        question, seat = self._question, self._env.seat
        return DiceTownObservation(
            messages=question.messages if question else [],
            legal_moves=listed_moves(self._env.game.view(seat)) if question else [],
            faults=faults,
            seat=seat,
            reward=reward,
            done=question is None,
        )


def make_app(
    opponents: Opponents = "greedy", rules: Rules | None = None, sessions: int = 64, **options: Any
) -> Any:
    """An ASGI app that gives each client a game. Clients choose only their seeds.

    Each WebSocket has its own game, and over plain HTTP so has each `episode_id`.

    Args:
        opponents: Who plays the other seats.
        rules: The game's options.
        sessions: The most games at once.
        **options: Keywords of `OneSeatEnv`, such as `reward`.
    """
    factory = partial(DiceTownEnvironment, opponents, rules, **options)
    factory().close()  # So that a mistake shows now, and not at a client.
    sessions = whole_number("sessions", sessions, 1, 2**16)
    app = create_fastapi_app(factory, DiceTownAction, DiceTownObservation, sessions)
    _keep_games_over_http(app, factory, sessions)
    return app


class _StepRequest(StepRequest):
    action: DiceTownAction
    episode_id: str | None = None


def _keep_games_over_http(app: Any, factory: Callable[[], DiceTownEnvironment], most: int) -> None:
    """OpenEnv's own routes make a new environment for every request, so no game could go on."""
    games: dict[str | None, DiceTownEnvironment] = {}  # By `episode_id`, the latest used last.
    lock = threading.Lock()

    def game(episode_id: str | None) -> DiceTownEnvironment:
        if episode_id not in games:
            raise OutOfOrder(f"no game has the episode_id {episode_id!r}: call /reset")
        games[episode_id] = games.pop(episode_id)
        return games[episode_id]

    def reset(request: ResetRequest = ResetRequest()) -> dict[str, Any]:  # noqa: B008
        env = factory()
        seen = env.reset(request.seed, request.episode_id)
        with lock:
            if request.episode_id in games:
                games.pop(request.episode_id).close()
            elif len(games) == most:
                games.pop(next(iter(games))).close()
            games[request.episode_id] = env
        return serialize_observation(seen)

    def step(request: _StepRequest) -> dict[str, Any]:
        with lock:
            return serialize_observation(game(request.episode_id).step(request.action))

    def state(episode_id: str | None = None) -> State:
        with lock:
            return game(episode_id).state

    ours = {"/reset": reset, "/step": step, "/state": state}
    for route in [route for route in app.routes if route.path in ours]:
        app.routes.remove(route)
        app.add_api_route(route.path, ours[route.path], methods=route.methods, tags=route.tags)
    for mistake in (InputError, OutOfOrder):
        app.add_exception_handler(
            mistake, lambda _, error: JSONResponse({"detail": str(error)}, 400)
        )
