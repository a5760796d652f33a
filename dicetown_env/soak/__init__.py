"""Plays a great many games under random options, and checks each after every step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dicetown_env.batch import Batch
from dicetown_env.checks import valid_seed, whole_number
from dicetown_env.compiler import Array
from dicetown_env.core.cards import DEED_CARDS
from dicetown_env.core.state import MAX_DEED_COPIES, MAX_NUGGETS, MAX_PLAYERS
from dicetown_env.game import MAX_DECISIONS
from dicetown_env.rules import BRIBERY_MODES, EDITIONS, MAX_STARTING_DOLLARS, Rules
from dicetown_env.soak.referee import Fault, referee

SLOTS = 256
_DECISIONS_PER_DRAW = 2_000_000  # After this many, options are drawn afresh.


class BrokenInvariant(AssertionError):
    """A fault in Dice Town itself. The same seed meets it again."""

    def __init__(self, fault: Fault, batch: Batch, slot: int, decisions: int) -> None:
        self.fault = fault
        super().__init__(
            f"the check of {fault.name.lower().replace('_', ' ')} failed after {decisions} "
            f"decisions of the game with seed {batch.seeds[slot]} and {batch.rules[slot]}"
        )


@dataclass
class Totals:
    decisions: int = 0
    games: int = 0
    rule_sets: int = 0
    longest_game: int = 0


def random_rules(rng: np.random.Generator) -> Rules:
    """Any switches. Each amount is its default half the time, and else anything allowed."""
    cowboys = rng.random() < 0.5
    deeds = rng.integers(0, MAX_DEED_COPIES + 1, DEED_CARDS)
    amounts: dict[str, Any] = {
        "nuggets": rng.integers(1, MAX_NUGGETS + 1),
        "dollars": rng.integers(0, MAX_STARTING_DOLLARS + 1),
        "deeds": deeds if deeds.any() else None,
    }
    return Rules(
        players=int(rng.integers(2, MAX_PLAYERS + 1)),
        edition=rng.choice(EDITIONS),
        cowboys=cowboys,
        second_actions=cowboys and rng.random() < 0.5,
        bribery=rng.choice(BRIBERY_MODES),
        straights=rng.random() < 0.5,
    ).replace(**{name: amount for name, amount in amounts.items() if rng.random() < 0.5})


def check_and_choose(batch: Batch, ended: Array, lengths: Array) -> Array:
    """The next actions for a sound batch that does not restart. `lengths` counts them."""
    actions = np.empty(batch.size, np.int64)
    shown = batch.observations, batch.masks, batch.legal, batch.legal_counts, batch.final_scores
    slot, fault = referee(batch.table_bytes, *shown, ended, lengths, actions)
    if not fault and lengths.max() > MAX_DECISIONS:
        slot, fault = int(lengths.argmax()), Fault.LENGTH
    if fault:
        raise BrokenInvariant(Fault(fault), batch, slot, lengths[slot])
    return actions


def _play_games(batch: Batch, decisions: int, rng: np.random.Generator, totals: Totals) -> None:
    """Start games until `totals` has enough decisions, and play each of them to its end."""
    lengths, ended = np.zeros(batch.size, np.int64), np.zeros(batch.size, bool)
    while (batch.actors >= 0).any() or ended.any():
        actions = check_and_choose(batch, ended, lengths)
        if ended.any():
            totals.games += int(ended.sum())
            totals.decisions += int(lengths[ended].sum())
            totals.longest_game = max(totals.longest_game, int(lengths[ended].max()))
            lengths[ended] = 0
        _, just_ended = batch.step(actions)
        if ended.any() and totals.decisions + lengths.sum() < decisions:
            batch.reset(rng.integers(0, 2**63, batch.size), where=ended)
        ended = just_ended


def soak(
    decisions: int,
    seed: int = 0,
    slots: int = SLOTS,
    progress: Callable[[int], None] = lambda decisions: None,
) -> Totals:
    """Play at least `decisions` in whole games. Raise BrokenInvariant at the first fault."""
    decisions = whole_number("decisions", decisions, 1, 10**15)
    rng, totals = np.random.default_rng(valid_seed(seed)), Totals()
    rule_sets: set[Rules] = set()
    while totals.decisions < decisions:
        rules = [random_rules(rng) for _ in range(slots)]
        batch = Batch(rules, seed=int(rng.integers(2**63)), restart=False)
        before = totals.decisions
        _play_games(batch, min(decisions, before + _DECISIONS_PER_DRAW), rng, totals)
        rule_sets.update(rules)
        totals.rule_sets = len(rule_sets)
        progress(totals.decisions - before)
    return totals
