"""Serves the pages on loopback. No request names a file, an agent or anything else to load."""

import contextlib
import json
import secrets
import socketserver
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from bottle import Bottle, HTTPError, abort, request, response

from dicetown_agents.browser.pages import play_page, replay_page
from dicetown_agents.browser.replay import review
from dicetown_agents.browser.sitting import AgentFailed, Sitting
from dicetown_agents.text.options import Json
from dicetown_env import Game, InputError
from dicetown_env.checks import brief, known_keys, short_list, whole_number

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 16_384
MAX_OFFERS = 256  # More than anyone can own.
_NOT_OVER = "the game is not over yet"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class App(Bottle):
    """Answers only requests that quote its `token`, and gives every error as JSON."""

    def __init__(self, page: str) -> None:
        super().__init__()
        # Not a cookie, which a browser would send to other users' ports too.
        self.token = secrets.token_hex(24)
        self.add_hook("before_request", lambda: _refuse_strangers(self.token))
        self.add_hook("after_request", lambda: response.headers.update(_HEADERS))
        self.get("/", callback=lambda: page)

    def default_error_handler(self, error: HTTPError) -> str:
        response.content_type = "application/json"
        response.headers.update(_HEADERS)
        return json.dumps({"error": str(error.body)})


def _refuse_strangers(token: str) -> None:
    """Any user of the machine can reach the port, and so can any site that the browser opens."""
    port = request.environ["SERVER_PORT"]
    hosts = [f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")]
    host, origin = request.environ.get("HTTP_HOST", "").lower(), request.environ.get("HTTP_ORIGIN")
    if host not in hosts:
        abort(403, f"the Host header must be {' or '.join(hosts)}")
    if origin not in (None, f"http://{host}"):
        abort(403, f"the Origin header must be http://{host}")
    if not secrets.compare_digest(request.query.get("token", "").encode(), token.encode()):
        abort(403, "open the whole address that the command printed, with its token")


def _body() -> Any:
    if request.content_type.split(";")[0].strip() != "application/json":
        abort(415, "the request must be application/json")
    length = request.environ.get("CONTENT_LENGTH", "")
    if not (length.isascii() and length.isdigit()) or request.chunked:
        abort(411, "the request must give its Content-Length")
    if len(length) > 9 or int(length) > MAX_BODY_BYTES:
        abort(413, f"the request must be at most {MAX_BODY_BYTES} bytes")
    try:
        return json.loads(request.body.read())
    except (ValueError, RecursionError):
        abort(400, "the request is not valid JSON")


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be the name of an action, not {brief(value)}")
    return value


class _Table:
    """A request that acts must quote `turn`, which changes with each move and tells nothing."""

    def __init__(self, sitting: Sitting) -> None:
        self._sitting, self._turn = sitting, secrets.token_hex(8)
        self._lock = threading.Lock()
        self._earlier: list[Sitting] = []
        self._replays: dict[Sitting, str] = {}  # A review takes seconds.

    def route(self, handler: Callable[..., Any], *keys: str) -> Callable[[], Any]:
        def respond() -> Any:
            acts = request.method == "POST"
            try:
                body = known_keys("the request", _body(), ("turn", *keys)) if acts else {}
                with self._lock:
                    if acts:
                        self._check_turn(body.get("turn"))
                    return handler(*(body.get(key) for key in keys))
            except InputError as error:
                abort(500 if isinstance(error, AgentFailed) else 400, str(error))

        return respond

    def _check_turn(self, turn: Any) -> None:
        if not isinstance(turn, str):
            raise InputError("the request must quote the `turn` of the latest state")
        if turn != self._turn:
            abort(409, "that turn is over: this was sent twice, or from an old tab")

    def state(self) -> Json:
        return self._sitting.state() | {"turn": self._turn, "game": len(self._earlier) + 1}

    def _moved(self, scenes: list[Json]) -> Json:
        self._turn = secrets.token_hex(8)
        return self.state() | {"scenes": scenes}

    def move(self, action: Any) -> Json:
        return self._moved(self._sitting.play(_text("action", action)))

    def bid(self, offers: Any) -> Json:
        offers = [_text("each offer", offer) for offer in short_list("offers", offers, MAX_OFFERS)]
        return self._moved(self._sitting.bid(offers))

    def hint(self) -> Json:
        return self._sitting.hint()

    def _finished(self) -> Sitting:
        """The latest, or `?game=N` from 1. A record holds the seed and every seat's secrets."""
        ended = [each for each in (*self._earlier, self._sitting) if each.game.is_over]
        numbered = {str(number): each for number, each in enumerate(ended, 1)}
        if (wanted := request.query.get("game", str(len(ended)))) not in numbered:
            abort(409, _NOT_OVER)
        return numbered[wanted]

    def again(self) -> Json:
        if not (old := self._sitting).game.is_over:
            abort(409, _NOT_OVER)
        self._sitting = Sitting(Game(old.game.rules), old.seat, old.opponents, old.adviser)
        self._earlier.append(old)
        return self._moved([])

    def record(self) -> Json:
        game = self._finished().game
        response.set_header("Content-Disposition", f'attachment; filename="game-{game.seed}.json"')
        return game.record()

    def replay(self) -> str:
        if (sitting := self._finished()) not in self._replays:
            reviewed = review(sitting.game, sitting.adviser, [sitting.review()])
            self._replays[sitting] = replay_page(reviewed, "Your game")
        return self._replays[sitting]


def play_app(sitting: Sitting) -> App:
    app, table = App(play_page(sitting.game.rules)), _Table(sitting)
    app.get("/state", callback=table.route(table.state))
    app.get("/record", callback=table.route(table.record))
    app.get("/replay", callback=table.route(table.replay))
    app.post("/move", callback=table.route(table.move, "action"))
    app.post("/bid", callback=table.route(table.bid, "offers"))
    app.post("/hint", callback=table.route(table.hint))
    app.post("/again", callback=table.route(table.again))
    return app


class _QuietHandler(WSGIRequestHandler):
    timeout = 60
    disable_nagle_algorithm = True  # Headers and body are written apart.

    def handle(self) -> None:
        with contextlib.suppress(TimeoutError, ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(socketserver.ThreadingMixIn, WSGIServer):
    """Threaded, because browsers open spare connections and leave them idle."""

    daemon_threads = True

    def __init__(self, app: App, port: int = 0) -> None:
        port = whole_number("port", port, 0, 65_535)
        try:
            super().__init__((LOOPBACK, port), _QuietHandler)
        except OSError as error:
            raise OSError(f"cannot listen on port {port} ({error.strerror}); try another") from None
        self.set_app(app)
        self.url = f"http://{LOOPBACK}:{self.server_port}/?token={app.token}"

    def server_bind(self) -> None:
        """As WSGIServer's, less its reverse DNS look-up, which can stall for seconds."""
        socketserver.TCPServer.server_bind(self)
        self.server_name, self.server_port = LOOPBACK, self.server_address[1]
        self.setup_environ()


def serve(app: App, port: int, open_browser: bool) -> None:
    """Until Ctrl-C."""
    with (
        Server(app, port) as server,
        tempfile.TemporaryDirectory(prefix="dicetown-") as private,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(f"Open {server.url} in a browser. Ctrl-C stops the server.", flush=True)
        if open_browser:
            # Other users can read a browser's command line, so the token goes by way of a file.
            door = Path(private, "open.html")
            door.write_text(f'<meta http-equiv="refresh" content="0; url={server.url}">')
            # A text-mode browser would block until it is closed.
            threading.Thread(target=webbrowser.open, args=[door.as_uri()], daemon=True).start()
        server.serve_forever()
