"""`search`: the expert proposes moves, and playouts in sampled worlds choose among them.

In a playout every seat plays as the expert until the round ends, and then is judged.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from dicetown_agents.bots.keeps import Forecast, forecast
from dicetown_agents.bots.outlook import Outlook, appraise, cash, trick
from dicetown_agents.bots.scripted import MIND, MIND_SIZE, Mind, Scripted, decide
from dicetown_agents.bots.styles import Style
from dicetown_agents.protocol import Actions, Turns, checked_batch
from dicetown_env import Game, InputError
from dicetown_env.checks import whole_number
from dicetown_env.compiler import Array, as_record, compiled, kernel, scratch
from dicetown_env.core import engine
from dicetown_env.core.actions import ACTION_OF, DOLLAR, NUGGET, PASS, VERB_OF, WAIT, Verb, is_legal
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import HAND_CARDS, SCORING_CARDS, SUITS, Card
from dicetown_env.core.dice import how_many
from dicetown_env.core.hands import clear
from dicetown_env.core.luck import derive
from dicetown_env.core.scoring import HERD_POINTS, points, points_by_source, worth
from dicetown_env.core.seats import first_of, only
from dicetown_env.core.state import NOBODY, SHORT_TABLE, TABLE, Table
from dicetown_env.core.worlds import deal_world
from dicetown_env.device import device_of
from dicetown_env.encoding.observation import OBSERVATION_SIZE, look
from dicetown_env.encoding.sight import SIGHT, Sight

# What a point adds to the log-odds of winning, before the last round. With n rounds to play it
# adds 1/n of this, as rivals wear a leader down. Rounded, like most of `_strength`, from
# regressions on the expert's own games.
ODDS_PER_POINT = 0.22
_TABLE_SIZE = TABLE.itemsize
_PLAYED_BYTES = SHORT_TABLE.itemsize  # Bots read no history.


@compiled
def _strength(game: Table, seat: int, outlook: Outlook) -> float:
    """Between rounds: a seat's points, and those that its cards, money and herd should bring."""
    player, rounds = game.players[seat], outlook.future + 1
    nuggets, _, badge, equipment, deeds, brands, rodeos, _ = points_by_source(game, seat)
    means = cash(outlook, float(player.dollars)) + (1 + 2 * outlook.lasting) * (badge > 0)
    # With many rounds of theft to come, what a card is worth matters less, and that it is a decoy
    # more. So do cards that can be played when it counts.
    ahead = min(outlook.future, 6.0)
    means += ahead * (0.4 * how_many(player.hand[:SCORING_CARDS]) - 0.07 * worth(player.hand))
    for card in range(SCORING_CARDS, HAND_CARDS):
        if player.hand[card]:
            means += player.hand[card] * trick(card, rounds) * (0.7 + 0.12 * ahead)
    if game.rules.cowboys:
        herds, suits = 0.0, 0
        for other in range(game.rules.players):
            herds += math.exp(1.6 / (0.5 + rounds) * (game.players[other].herd - player.herd))
        for suit in range(SUITS):
            means += 0.4 * rounds * player.cowboys[suit]
            suits += player.cowboys[suit] > 0
        means += HERD_POINTS / herds + 0.5 * suits**2 * outlook.lasting * (game.rodeos > 0)
    return nuggets + equipment + deeds + brands + rodeos + means


@compiled
def _chance_to_win(game: Table, seat: int, outlook: Outlook) -> float:
    over = game.winner != NOBODY
    mine = points(game, seat) if over else _strength(game, seat, outlook)
    sharpness = 0.5 if over else ODDS_PER_POINT / (outlook.future + 1)
    odds = 1.0
    for other in range(game.rules.players):
        if other != seat:
            theirs = points(game, other) if over else _strength(game, other, outlook)
            odds += math.exp(sharpness * (theirs - mine))
    # At the end the margin still counts a little, so that a close loss beats a rout.
    return 0.7 * (seat == game.winner) + 0.3 / odds if over else 1 / odds


@compiled
def _copy(source: Array, target: Array) -> None:
    for index in range(_PLAYED_BYTES):
        target[index] = source[index]


@compiled
def _play_on(
    game: Table,
    waiting: int,
    last_round: int,
    numbers: Array,
    sight: Sight,
    style: Style,
    odds: Forecast,
    mind: Mind,
) -> None:
    """Decide for all but the `waiting` seats, each from its own sight, until that cannot go on."""
    while game.deciding & ~waiting and game.round == last_round:
        seat = first_of(game.deciding & ~waiting, game.sheriff)
        player = game.players[seat]
        clear(numbers)
        look(game, seat, sight)
        key = derive(game.seed, game.location + 1)
        action = decide(sight, player.legal[: player.legal_count], key, style, odds, mind)
        engine.play(game, seat, action)


@compiled
def _finish_bid(game: Table, seat: int, offer: int, count: int) -> None:
    """The engine closes a bid by itself once there is nothing left to offer."""
    player = game.players[seat]
    for more in range(count, -1, -1):
        bidding = player.bid.dollars or player.bid.nuggets or player.bid.card_count
        if bidding and game.question.decision == Decision.BID and is_legal(player, PASS):
            action = offer if more and is_legal(player, offer) else PASS
            engine.play(game, seat, action)
            if action == PASS:
                return


@kernel(nogil=True)
def play_out(
    world: Array, seat: int, moves: Array, seeds: Array, styles: Array, odds: Array, out: Array
) -> None:
    """Deal `world`, a Table as bytes, again for each seed, and try each move in that same deal.

    A move is an action and a count. With a count, it is offered so many times and the bid closed.
    """
    dealt_bytes, game_bytes = scratch(_TABLE_SIZE, np.uint8), scratch(_TABLE_SIZE, np.uint8)
    numbers, room = scratch(OBSERVATION_SIZE, np.int16), scratch(MIND_SIZE, np.uint8)
    for deal in range(len(seeds)):
        dealt, game = as_record(dealt_bytes, TABLE), as_record(game_bytes, TABLE)
        sight, mind = as_record(numbers, SIGHT), as_record(room, MIND)
        _copy(world, dealt_bytes)
        dealt.keeps_history = False
        style = styles[dealt.rules.players - 2]
        deal_world(dealt, seat, seeds[deal])
        engine.play(dealt, seat, WAIT)
        # Keeps and sealed bids that are made at the same time do not depend on the move.
        _play_on(dealt, only(seat), dealt.round, numbers, sight, style, odds[0], mind)
        for move in range(len(moves)):
            action, count = moves[move, 0], moves[move, 1]
            _copy(dealt_bytes, game_bytes)
            engine.play(game, seat, action)
            if count:
                _finish_bid(game, seat, action, count - 1)
            _play_on(game, 0, dealt.round, numbers, sight, style, odds[0], mind)
            clear(numbers)
            look(game, seat, sight)
            appraise(sight, style, mind.outlook)
            out[deal, move] = _chance_to_win(game, seat, mind.outlook)


DEFAULT_BUDGET = 750  # The slowest playouts take about 0.13 ms, so a decision stays under 100 ms.
MAX_BUDGET = 1_000_000

_MOVES = 5  # It tries this many of the expert's favourites,
_LAG = 3.0  # if they are within so many points of the first.
_BIDS = {DOLLAR: (1, 3, 6), NUGGET: (1, 3), Card.DEED_1: (1,), Card.DEED_2: (1,), Card.DEED_3: (1,)}
_BID_LAG = 0.7
# By how many points the expert tends to misjudge a keep, and any other move.
_KEEP_ERROR, _OTHER_ERROR = 0.65, 1.2
_FIRST_DEALS = 12
_DOUBT = 1.3  # A move stays in the race while it is within so many standard errors of the best,
_GAIN = 0.125  # and may add this, over the root of the budget, to the chance of winning.


class Search(Scripted):
    """Runs at most `budget` playouts for a decision, and fewer where little is at stake."""

    def __init__(self, seed: int = 0, budget: int = DEFAULT_BUDGET) -> None:
        super().__init__(seed)
        self.budget = whole_number("the budget of search", budget, 1, MAX_BUDGET)
        self.name = f"search:{self.budget}"

    def act(self, observations: ArrayLike, masks: ArrayLike, turns: Turns | None = None) -> Actions:
        if turns is None:
            raise InputError(
                "search needs turns to sample worlds from: call act(observations, masks, turns), "
                "as evaluate, arena and the one-seat environments do, or use expert"
            )
        device = device_of(observations)
        observations, masks = checked_batch(observations, masks)  # It searches on the host.
        actions = super().act(observations, masks, turns)
        keys = self._luck.keys(len(masks), turns)
        worths, futures = self._weigh(observations, masks, keys)
        for row, key in enumerate(keys.tolist()):
            legal = np.flatnonzero(masks[row])
            moves, lags = _shortlist(legal, worths[row, : len(legal)])
            if len(moves) > 1:
                world = turns.sample_world(row, key)
                seat = deciding_seat(world, observations[row], masks[row])
                actions[row] = self._race(world, seat, moves, lags, futures[row], key)
        return device.put(actions, np.int64)

    def _race(
        self, world: Game, seat: int, moves: Array, lags: Array, future: float, key: int
    ) -> int:
        """Play all moves out in the same deals, dropping those that fall behind."""
        table, luck = world.table.view(np.uint8), np.random.PCG64(key)
        error = _KEEP_ERROR if VERB_OF[moves[0, 0]] == Verb.KEEP else _OTHER_ERROR
        results, left, action = np.empty((0, len(moves))), self.budget, moves[0, 0]
        while len(set(moves[:, 0])) > 1 and left >= len(moves):
            deals = min(max(_FIRST_DEALS, len(results) // 2), left // len(moves))
            chances = np.empty((deals, len(moves)))
            play_out(table, seat, moves, luck.random_raw(deals), self._styles, forecast(), chances)
            results, left = np.concatenate([results, chances]), left - chances.size
            if len(results) < _FIRST_DEALS:  # Too few to overrule the expert.
                break
            best, upside = _standings(results, lags, error, future)
            action = moves[best, 0]
            racing = upside > _GAIN / np.sqrt(self.budget)
            racing[best] = True
            moves, lags, results = moves[racing], lags[racing], results[:, racing]
        return int(action)


def _shortlist(legal: Array, worths: Array) -> tuple[Array, Array]:
    """Moves as `play_out` takes them, the expert's first, and how far it puts each behind that."""
    order = np.argsort(-worths, kind="stable")
    if VERB_OF[legal[-1]] != Verb.OFFER:
        lags = worths[order[0]] - worths[order[:_MOVES]]
        lags = lags[lags < _LAG]
        return np.array([(action, 0) for action in legal[order[: len(lags)]]], np.int64), lags
    favourite = legal[order[0]]
    moves = [(favourite, 0)] if favourite == PASS else [(favourite, 0), (PASS, 0)]
    for item, counts in _BIDS.items():
        if (offer := ACTION_OF[Verb.OFFER, item]) in legal:
            moves += [(offer, count) for count in counts]
    return np.array(moves, np.int64), np.array([0] + [_BID_LAG] * (len(moves) - 1))


def _standings(results: Array, lags: Array, error: float, future: float) -> tuple[int, Array]:
    """The best move, and how much better than it each might yet prove.

    The expert's opinion is the prior, so a few noisy playouts do not overrule it.
    """
    deals, moves = results.shape
    chance = np.clip(results.mean(), 0.03, 0.97)
    point = ODDS_PER_POINT / max(future, 0.7) * chance * (1 - chance)
    prior = (error * point) ** 2
    paired = results - results.mean(1, keepdims=True)
    noise = (paired.var(0).sum() / (moves - 1) + prior) / deals
    trust = prior / (prior + noise)
    belief = trust * results.mean(0) - (1 - trust) * point * lags
    best = int(belief.argmax())
    noise_against_best = ((results - results[:, [best]]).var(0) + prior) / deals
    spread = (1 / noise_against_best + 0.5 / prior) ** -0.5
    return best, belief - belief[best] + _DOUBT * spread


def deciding_seat(world: Game, observation: Array, mask: Array) -> int:
    """Playouts trust their moves to be legal, so the world must be that of this very decision."""
    for seat in world.actors:
        all_legal = world.action_mask(seat)[mask != 0].all()
        if all_legal and np.array_equal(world.observe(seat), observation):
            return seat
    raise InputError(
        "turns.sample_world gave a world in which no seat has this observation and mask; "
        "search needs them as the game gave them, with the turns of the same rows"
    )
