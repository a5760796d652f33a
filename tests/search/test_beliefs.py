"""Believed worlds: true to what the seat knows, and nearer the true hands than uniform ones."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from dicetown_agents import load_agent
from dicetown_agents.search.beliefs import FEATURES, UNIFORM, Beliefs
from dicetown_env import Batch, Game
from dicetown_env.core.cards import HAND_CARDS, WORTH, Card
from dicetown_env.events import DECISION_NAMES
from playouts import games_at_every_decision, played
from tabletop import Table, miner, sheriff


def deal(beliefs, tables, seats, count):
    rows = np.arange(len(tables))
    numbers = np.tile(np.arange(count), len(rows))
    return beliefs.deal(
        tables, np.array(seats), rows.astype(np.uint64), rows.repeat(count), numbers
    )


def cards_in(game):
    position = game.position()
    piles = [position[key] for key in ("deed_deck", "store_deck", "store_discards")]
    piles += [player[key] for player in position["players"] for key in ("deeds", "cards")]
    return Counter(card for pile in piles for card in pile if isinstance(card, str)), *map(
        len, piles
    )


@pytest.mark.parametrize("kind", DECISION_NAMES)
def test_a_believed_world_looks_the_same_to_the_seat_and_plays_to_its_end(kind):
    for game in games_at_every_decision()[kind][:4]:
        seat = game.actors[-1]
        world = Game._from_table(deal(Beliefs(), game.table, [seat], 1), game.rules)
        assert world.view(seat) == game.view(seat)
        assert cards_in(world) == cards_in(game)
        players = world.table["players"]
        assert (players["bid"]["cards"] <= players["hand"]).all()
        assert played(world).is_over


def test_cards_are_dealt_by_their_odds():
    game = Table(miner(cards=["dynamite"]), sheriff(deeds=[1]), deeds=[1] * 5, deed_row=[]).game
    odds, weights = np.arange(1, 6), UNIFORM.copy()
    weights[FEATURES.index("hand"), : Card.EQUIPMENT_1] = np.log(odds)
    held = deal(Beliefs(weights), game.table, [0], 3000)["players"]["hand"][:, 1, :5].sum(axis=0)
    assert chisquare(held, 3000 * odds / odds.sum()).pvalue > 0.001


def test_beliefs_remove_most_of_the_bias_of_uniform_worlds():
    batch, expert = Batch(size=300, seed=5, history=1), load_agent("expert")
    while (early := batch.tables["round"] < 7).any():
        batch.step(expert.act(batch.observations, batch.masks) * early)

    def rivals_hand(tables):  # The seat's own is the same in all.
        return (tables["players"]["hand"] @ WORTH[:HAND_CARDS]).sum(axis=1).mean() / 3

    uniform, believed = (
        rivals_hand(deal(beliefs, batch.tables, batch.actors, 8)) - rivals_hand(batch.tables)
        for beliefs in (Beliefs(UNIFORM), Beliefs())
    )
    assert uniform < -1
    assert abs(believed) < abs(uniform) / 3
