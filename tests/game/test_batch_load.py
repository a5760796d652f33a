import pickle

import numpy as np
import pytest

from dicetown_env import Batch, Game, Rules
from playouts import games_at_every_decision, played

SHORT = Rules(players=3, deeds=[0, 0, 0, 1, 1])


def test_games_and_worlds_go_on_in_a_batch_as_they_would_alone():
    games = [found[0] for found in games_at_every_decision().values()]
    games = [game.copy() for game in games] + [game.sample_world(game.actor, 1) for game in games]
    batch = Batch([Rules(players=game.rules.players) for game in games], threads=2, restart=False)
    batch.load(games)
    batch = pickle.loads(pickle.dumps(batch))
    assert [batch.game(slot).rules for slot in range(len(games))] == [g.rules for g in games]
    for _ in range(30):
        actions = batch.legal[:, 0].copy()
        for slot, game in enumerate(games):
            if not game.is_over:
                assert np.array_equal(batch.observations[slot], game.observe(game.actor))
                assert np.array_equal(batch.masks[slot], game.action_mask())
                game.step(actions[slot])
        batch.step(actions)
    assert np.array_equal(batch.states(), [game.state() for game in games])


def test_games_come_for_each_slot_for_each_chosen_slot_or_one_for_all():
    a, b, where = Game(SHORT, 5), Game(SHORT, 2**64 - 1), [True, False, True]
    for games, expected in [([a, None, b], (a, b)), ([b, a], (b, a)), (a, (a, a))]:
        batch = Batch(SHORT, 3)
        kept = batch.seeds[1], batch.states()[1]
        batch.load(games, where)
        assert batch.seeds.tolist() == [expected[0].seed, kept[0], expected[1].seed]
        assert np.array_equal(batch.states(), [expected[0].state(), kept[1], expected[1].state()])
        batch.step(batch.legal[:, 0])
        assert np.array_equal(a.state(), Game(SHORT, 5).state())


def test_after_a_loaded_game_the_slot_goes_on_with_its_own_rules_and_seeds():
    plain, loaded = Batch(SHORT, seed=3), Batch(SHORT, seed=3)
    loaded.load([Game(SHORT.replace(cowboys=True), 9)])
    for batch in (plain, loaded):
        while not batch.step(batch.legal[:, 0])[1][0]:
            pass
    assert (loaded.game(0).rules, loaded.seeds) == (SHORT, plain.seeds)
    assert np.array_equal(loaded.states(), plain.states())


@pytest.mark.parametrize(
    ("second", "named"),
    [
        (list, r"one for each slot \(2\)"),
        (lambda: [None], "slot 1 needs a Game"),
        (lambda: [Game(seed=0)], "slot 1 is for 3 players"),
        (lambda: [played(Game(SHORT, 0))], "slot 1 is over"),
    ],
)
def test_a_refused_load_changes_nothing(second, named):
    batch = Batch(SHORT, 2)
    before = pickle.dumps(batch)
    with pytest.raises(ValueError, match=named):
        batch.load([Game(SHORT, 1), *second()])
    assert pickle.dumps(batch) == before


def test_a_game_with_a_history_spoils_no_neighbour_in_a_batch_that_has_no_room_for_one():
    batch, alone = Batch(SHORT, 4, restart=False), Batch(SHORT, 4, restart=False)
    assert batch.table_bytes.shape[1] < Batch(SHORT, history=1).table_bytes.shape[1] / 2
    batch.load(Game(SHORT, 0), [True, False, False, False])
    while batch.actors[0] >= 0:
        batch.step([batch.legal[0].max(), 0, 0, 0])
    assert np.array_equal(batch.table_bytes[1:], alone.table_bytes[1:])
    with pytest.raises(ValueError, match="no history"):
        batch.game(0).history(0)
