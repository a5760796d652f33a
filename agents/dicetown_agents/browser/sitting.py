"""One person's game against agents."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from dicetown_agents.browser.scenes import scenes, story
from dicetown_agents.protocol import Player, Turns
from dicetown_agents.reviews import JUDGE, GameReview, judge_seat
from dicetown_agents.reviews.judge import judged_moves, longest_move, move_label
from dicetown_agents.reviews.seating import seating_of
from dicetown_agents.runner import Lineup, Runner, TurnCounter
from dicetown_agents.search import Playouts, Question
from dicetown_agents.text.options import Json, closed_bid, is_bidding, left_to_offer, prompt
from dicetown_env import ACTION_NAMES, Batch, Game, InputError
from dicetown_env.actions import action_index
from dicetown_env.checks import brief, whole_number
from dicetown_env.compiler import Array
from dicetown_env.render.narration import Narrator
from dicetown_env.render.reading import View, board

_PERSON = 0  # The runner's number for the person's seat. Opponents count from 1.


class AgentFailed(InputError):
    """An agent raised, or gave an answer that makes no sense."""


@contextmanager
def blaming(player: Player) -> Iterator[None]:
    """Whatever goes wrong in the block is the player's fault, and ends no game or server."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise AgentFailed(f"the agent {player.name} failed: {cause}") from error


def advice(player: Player, observations: Array, masks: Array, turns: Turns) -> str:
    """What a player would do at one decision."""
    with blaming(player):
        return ACTION_NAMES[player.advise(observations, masks, turns)[0]]


def dismiss(player: Player, counter: TurnCounter) -> None:
    """Let a player forget the game that it gave advice on."""
    ids, asked = counter.end(0)
    with blaming(player):
        player.forget(ids[asked])


def prompt_for(view: View) -> Json:
    """A seat's decision and its options, with the rule that leaves one out."""
    asked = prompt(view)
    if asked["type"] == "drink" and view["rules"]["edition"] == "classic":
        asked["explanation"] += " Charm is only for a visitor with an Ace."
    return asked


def result(game: Game) -> Json | None:
    """The score breakdown, once every hand is on the table."""
    if not game.is_over:
        return None
    return {"breakdown": game.score_breakdown(), "scores": game.scores(), "ranks": game.ranks()}


class Sitting:
    """Always rests where the person must decide, or at the end: no other pause can be seen.

    Args:
        game: The game to play a copy of.
        seat: The person's.
        opponents: One for all other seats, or one for each, clockwise from the person, or
            weights to draw them by.
        adviser: Who gives hints. The judge of reviews gives them as it judges, with search.
    """

    def __init__(
        self,
        game: Game,
        seat: int,
        opponents: Sequence[Player] | Mapping[Player, float],
        adviser: Player,
    ) -> None:
        players = game.rules.players
        self.seat = whole_number("seat", seat, 0, players - 1)
        self.opponents, self.adviser = opponents, adviser
        lineup = Lineup(opponents, players)
        luck = np.random.default_rng(game.seed).random((1, Lineup.DRAWS))
        self._seating = np.roll(lineup.draw(luck)[0], self.seat)
        self.names = [["you", *lineup.names][number] for number in self._seating]
        self._runner = Runner(Batch(game.rules, restart=False), game.seed or 0)
        for number, player in enumerate(lineup.sources, 1):
            self._runner.enter(number, player, in_place=False)
        self._hints = TurnCounter(1, 0)
        self._hint: Json | None = None
        game.name_seats(self.names, self.seat)
        self._sit_down(game)
        self._let_agents_play()
        self.view = self.game.view(self.seat)
        self._narrator = Narrator()
        self.story = story(self.game.events(self.seat), self._narrator)

    def _sit_down(self, game: Game) -> None:
        self.game = game
        if not game.is_over:  # Under the smallest options, every move of a game can be forced.
            self._runner.start(self._runner.slots, [game], self._seating, 0)
            self.game = self._runner.game(0)

    def state(self) -> Json:
        """All that the person may be shown now."""
        return {
            "names": self.names,
            "story": self.story,
            "board": board(self.view),
            "prompt": None if self.game.is_over else prompt_for(self.view),
            "result": result(self.game),
        }

    def warm_up(self) -> None:
        """Ask every agent about another game, so that no reply waits for code to load."""
        unmetered = (player for player in {*self.opponents, self.adviser} if not player.metered)
        for number, player in enumerate(unmetered, 1):
            counter = TurnCounter(1, 0)
            counter.start(0, number)
            advice(player, *counter.in_game(Game(self.game.rules, seed=0), 0))
            dismiss(player, counter)
        if self.adviser.name == JUDGE:
            game = Game(seed=0)
            Playouts().run([Question(game, 0, game.legal_actions(0), 0, range(1))])
        gc.freeze()  # Or some replies would wait while the collector walks all of Numba's objects.

    def _let_agents_play(self) -> None:
        runner = self._runner
        while (number := runner.deciders[0]) > _PERSON:
            with blaming(runner.players[number]):
                runner.ask(number, runner.slots)
            self._step()

    def _step(self) -> None:
        self._runner.step()
        self.game = self._runner.game(0)
        if self.game.is_over:
            dismiss(self.adviser, self._hints)

    def _check_not_over(self) -> None:
        if self.game.is_over:
            raise InputError("the game is over")

    def play(self, *actions: str) -> list[Json]:
        """Take the person's actions, and return the scenes up to their next decision.

        A move that fails leaves the game as it was.
        """
        self._check_not_over()
        before, trial = self.game.copy(), self.game.copy()
        seen = len(self.game.events(self.seat))
        for action in actions:  # So that a bid with an illegal offer is not half made.
            trial.step(action, self.seat)
        for action in actions:
            self._runner.choose(self._runner.slots, np.array([action_index(action)]), "you")
            self._step()
        try:
            self._let_agents_play()
        except AgentFailed:
            self._sit_down(before)
            raise
        played = list(scenes(before, self.game, self.seat, seen, self._narrator))
        self.view, self._hint = self.game.view(self.seat), None
        self.story += [scene["line"] for scene in played]
        return played

    def bid(self, offers: Sequence[str]) -> list[Json]:
        """Add all of `offers` to the person's bid, and close it."""
        if not is_bidding(self.view):
            raise InputError("there is no bid to make now")
        left = left_to_offer(self.view).total()
        if len(offers) > left or not all(offer.startswith("offer ") for offer in offers):
            raise InputError(f"a bid is at most {left} `offer` actions now, not {brief(offers)}")
        return self.play(*closed_bid(self.view, offers))

    def hint(self) -> Json:
        """What the adviser would do, from the person's own observation. A bid is given whole."""
        self._check_not_over()
        if self._hint is None:
            move = self._advised_move()
            offers = [action for action in move if action != "pass"]
            self._hint = {"offers": offers} if is_bidding(self.view) else {"action": move[0]}
            self._hint |= {"label": move_label(self.view, move), "adviser": self.adviser.name}
        return self._hint

    def _advised_move(self) -> list[str]:
        if self.adviser.name == JUDGE:  # The very move that a review compares with the one played.
            return [ACTION_NAMES[action] for action in judged_moves([self.game], self.seat)[0]]
        game, move = self.game.copy(), list[str]()
        while "pass" not in move and len(move) < longest_move(self.view):
            move.append(advice(self.adviser, *self._hints.in_game(game, self.seat)))
            game.step(move[-1], self.seat)
        return move

    def review(self) -> GameReview:
        """Of the person's decisions, against these opponents."""
        players = self._runner.players
        rivals = {seat: players[n] for seat, n in enumerate(self._seating) if n != _PERSON}
        return judge_seat(self.game, self.seat, seating_of(self.game, self.seat, rivals))
