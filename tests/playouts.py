"""Random options, positions and play, all from seeds."""

import random
from collections import defaultdict
from functools import cache

import numpy as np

from dicetown_env import OBSERVATION, Game
from dicetown_env.events import DECISION_NAMES
from dicetown_env.soak import random_rules
from tabletop import Table, miner, robber, sheriff

FACES = ["9", "10", "J", "Q", "K", "A"]


def some_rules(seed):
    return random_rules(np.random.default_rng(seed))


def decisions(game, seed=0):
    """Play to the end at random, yielding the actor before each decision."""
    rng = random.Random(seed)
    while not game.is_over:
        yield game.actor
        game.step(rng.choice(game.legal_actions()))


def played(game, seed=0, steps=None):
    """The game after so many random decisions, or at its end."""
    for step, _ in enumerate(decisions(game, seed)):
        if step == steps:
            break
    return game


def decision_of(game, seat):
    field = OBSERVATION.fields["decision"]
    return DECISION_NAMES[game.observe(seat)[field.start : field.stop].argmax()]


def busy_position(seed):
    """A table with full hands and a bare prairie, so that rare decisions come up often."""
    rng = random.Random(seed)
    rules = some_rules(seed).replace(deeds=None, nuggets=30, dollars=8)
    position = Game(rules, seed).position() | {"round": rng.randint(1, 3)}
    store, deeds = position["store_deck"], position["deed_deck"]
    rolled = rng.random() < 0.6
    for player in position["players"]:
        cards = [card for card in store if card != "nervous_joe"][: rng.randint(0, 12)]
        player["cards"] = cards[: max(len(store) - 5, 0)]
        for card in player["cards"]:
            store.remove(card)
        player["deeds"] = [deeds.pop() for _ in range(rng.randint(0, 3))]
        player["dollars"], player["nuggets"] = rng.randint(0, 8), rng.randint(0, 2)
        player["herd"] = rng.randint(0, 3) * rules.cowboys
        dice, set_aside = rng.choices(FACES, k=5), 5 if rolled else rng.randint(0, 4)
        player["dice"], player["cup"] = " ".join(dice[:set_aside]), " ".join(dice[set_aside:])
    position["store_discards"] = [store.pop() for _ in range(rng.randint(0, 2))]
    position["mine"], position["prairie"] = rng.randint(1, 20), rng.randint(0, 1) * rules.cowboys
    return position


def drawn_game_position():
    """Two players finish level, and the Sheriff must pick the winner."""
    level = miner(deeds=[5], nuggets=5), robber(deeds=[4], nuggets=6), sheriff()
    return Table(*level, mine=0, bank=0, deed_row=[1], deed_deck=[1, 1, 1, 2, 3]).start


@cache
def games_at_every_decision(each=8):
    """Games stopped at each kind of decision, some from the set-up. Copy one before playing it."""
    found = defaultdict(list, winner=[Game.from_position(drawn_game_position())])
    for seed in range(150):
        game = Game(some_rules(seed), seed) if seed % 4 == 0 else busy_game(seed)
        met = set()
        for step, actor in enumerate(decisions(game, seed)):
            kind = decision_of(game, actor)
            if kind not in met and len(found[kind]) < each and (step > 40 or seed % 4):
                met.add(kind)
                found[kind].append(game.copy())
            if step == 150:
                break
    assert all(found[kind] for kind in DECISION_NAMES)
    return found


def busy_game(seed):
    return Game.from_position(busy_position(seed), seed)
