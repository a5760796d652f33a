"""An action's stakes are what then happens, and `hands-v1` tells the options apart by them."""

import numpy as np
import pytest

from dicetown_agents import load_agent
from dicetown_agents.policies.features import STAKE_SPANS, action_stakes, legal_actions
from dicetown_env import ACTION_NAMES, Batch, Game, Rules


def stakes_of(game):
    """By action, in points."""
    observations = game.observe(game.actor)[None]
    legal = legal_actions(observations, game.action_mask(game.actor)[None])
    return {
        ACTION_NAMES[action]: {name: 3 * row[span] for name, span in STAKE_SPANS.items()}
        for action, row in zip(legal.actions, action_stakes(observations, legal), strict=True)
    }


def test_a_bid_and_its_verdict_say_what_is_paid_to_whom_and_what_it_wins():
    players = [
        {"dice": "10 10 J Q K", "dollars": 0},
        {"dice": "9 9 J Q A", "dollars": 0, "nuggets": 12},
        {"dice": "9 9 J K A", "dollars": 4},
    ]
    game = Game.from_position({"round": 3, "sheriff": 0, "players": players})
    offer = stakes_of(game)["offer nugget"]
    assert (offer["nuggets"], offer["leader_gains"]) == pytest.approx((2 - 1, 1))
    assert not any(each.any() for each in stakes_of(game)["pass"].values())
    for action in ("offer nugget", "pass", "offer dollar", "offer dollar", "pass"):
        game.step(action)

    leader, other = (stakes_of(game)[f"choose +{seat}"] for seat in (1, 2))
    assert (leader["nuggets"], leader["dollars"], leader["leader_gains"]) == pytest.approx(
        (1, 0, 1)
    )
    assert (other["nuggets"], other["dollars"], other["others_gain"]) == pytest.approx((0, 1, 1))
    assert leader["lead"] == 0 < other["lead"]


def test_a_victim_is_judged_by_the_best_card_that_may_be_drawn():
    players = [
        {"dice": "Q Q A A A"},
        {"dice": "A A A A A", "deeds": [5]},
        {"dice": "A A A A K", "deeds": [1, 1, 1]},
    ]
    game = Game.from_position({"round": 3, "players": players})
    one, three = (stakes_of(game)[f"choose +{seat}"] for seat in (1, 2))
    assert one["cards"] == pytest.approx(3)  # It cannot see the 5.
    assert 3.5 < three["cards"] < 5
    assert three["leader_gains"] == pytest.approx(-three["cards"])


def test_stakes_are_modest_numbers_in_every_kind_of_game():
    rules = [Rules(cowboys=True, second_actions=True), Rules(edition="classic", bribery="open")]
    batch, bot, found = Batch(rules * 64), load_agent("champion"), []
    for _ in range(400):
        found.append(
            action_stakes(batch.observations, legal_actions(batch.observations, batch.masks))
        )
        batch.step(bot.act(batch.observations, batch.masks))
    largest = np.abs(np.concatenate(found)).max(axis=0)
    assert 0.5 < largest.min() <= largest.max() < 16
    with pytest.raises(ValueError, match="other observations"):
        action_stakes(batch.observations[:3], legal_actions(batch.observations, batch.masks))
