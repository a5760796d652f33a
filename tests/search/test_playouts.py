"""Playouts: fair to every option, blind to secrets, and the same in any company."""

from dataclasses import replace

import numpy as np
import pytest

from dicetown_agents import load_agent
from dicetown_agents.search import Critic, Playouts, Question, playouts
from dicetown_env import ACTION_INDEX, OBSERVATION, Batch, Game, IllegalAction, Rules
from dicetown_env.events import DECISION_NAMES
from playouts import games_at_every_decision
from tabletop import Table, hand, sheriff
from twins import moments_of

PASS, DOLLAR = ACTION_INDEX["pass"], ACTION_INDEX["offer dollar"]


def asked(game, seat, **settings):
    return Question(game, seat, game.legal_actions(seat)[:3], 7, **{"worlds": range(2)} | settings)


def some_questions():
    games = [games_at_every_decision()[kind][0] for kind in DECISION_NAMES]
    return [asked(game, game.actors[-1]) for game in games]


def test_outcomes_do_not_depend_on_what_else_is_asked(monkeypatch):
    questions, engine = some_questions(), Playouts(load_agent("champion"))
    together = engine.run(questions)
    for question, outcomes in zip(questions[::4], together[::4], strict=True):
        assert outcomes.wins.shape == (len(question.options), 2)
        last = replace(question, options=question.options[-1:], worlds=range(1, 2))
        assert np.array_equal(engine.run([last])[0], np.array(outcomes)[:, -1:, 1:])
    monkeypatch.setattr(playouts, "_SLOTS", 31)
    for a, b in zip(together, engine.run(questions), strict=True):
        assert np.array_equal(a, b)
    assert engine.run([]) == []


def test_options_share_their_luck_and_worlds_do_not():
    game = Game(Rules(), 3)
    twice = game.legal_actions()[:1] * 2
    question = Question(game, game.actor, twice, 0, range(8), rounds=2)
    wins, margins = Playouts(load_agent("random"), load_agent("random")).run([question])[0]
    assert np.array_equal(wins[0], wins[1])
    assert len(set(margins[0])) == 8


def test_the_agents_moves_are_counted():
    class Counting:
        moves = 0

        def act(self, observations, masks):
            self.moves += len(masks)
            return masks.argmax(axis=1)

    agent, game = Counting(), Game(Rules(), 3)
    [(outcomes, moves)] = Playouts(agent, agent).run_and_count([asked(game, game.actor)])
    assert moves * outcomes.wins.size == pytest.approx(agent.moves)
    assert agent.moves


def test_twins_have_the_same_outcomes():
    moments = [moment for pair in range(20) for moment in moments_of(pair)]
    first, second = (
        Playouts().run([asked(moment.games[twin], moment.seat) for moment in moments])
        for twin in (0, 1)
    )
    assert sum(not np.array_equal(*(g.state() for g in m.games)) for m in moments) > 30
    assert all(map(np.array_equal, first, second))


def test_a_whole_bid_is_one_option_and_a_finished_game_gives_its_result():
    tied = hand("9 9 10 J Q", dollars=4), hand("9 9 10 J A", dollars=0)
    game = Table(*tied, sheriff(), mine=2, bank=0).game
    assert game.actors == [0]

    class Stingy:
        def act(self, observations, masks):
            return masks.argmax(axis=1)

    class Venal(Stingy):
        """As Sheriff it notes the bid of seat 0."""

        def act(self, observations, masks):
            seen = OBSERVATION.decode(observations)
            bids.extend(seen["bid_dollars"][seen["location"][:, 0] == 1, 1])
            return super().act(observations, masks)

    bids, options = [], [PASS, DOLLAR, (DOLLAR, DOLLAR, PASS), (*[DOLLAR] * 6, PASS)]
    wins, _ = Playouts(Stingy(), Venal()).run([Question(game, 0, options, 0, range(1))])[0]
    assert sorted(bids) == [0, 1, 2, 4]
    assert set(wins.flat) <= {0, 1}


def test_the_critic_foresees_what_playouts_to_the_end_find():
    batch, champion, expert = Batch(size=60), load_agent("champion"), load_agent("expert")
    while (early := batch.tables["round"] < 7).any():
        batch.step(expert.act(batch.observations, batch.masks) * early)
    games = map(batch.game, range(60))
    moves = champion.act(batch.observations, batch.masks)
    questions = [
        Question(game, game.actor, [move], 0, range(4), None)
        for game, move in zip(games, moves, strict=True)
    ]
    wins, margins = np.mean(Playouts().run(questions), axis=(2, 3)).T
    chances, expected = Critic().values(batch.observations, batch.masks)
    assert chances.mean() == pytest.approx(wins.mean(), abs=0.12)
    assert expected.mean() == pytest.approx(margins.mean(), abs=2.5)
    assert np.corrcoef(expected, margins)[0, 1] > 0.5


def test_bad_questions_are_refused():
    game = games_at_every_decision()["tie"][0]
    with pytest.raises(IllegalAction, match="pass"):
        Question(game, game.actor, [PASS], 0)
    with pytest.raises(ValueError, match="is not deciding"):
        asked(game, (game.actor + 1) % game.rules.players)
    with pytest.raises(ValueError, match="one option and one world"):
        asked(game, game.actor, worlds=range(0))
    with pytest.raises(ValueError, match="hands network"):
        Critic(load_agent("expert"))
    with pytest.raises(ValueError, match=r"learned from `dense`, not from .*nuggets"):
        Critic(load_agent("prospector-v0"))
