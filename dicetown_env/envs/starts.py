"""The game that `reset(seed, options)` starts."""

from collections.abc import Mapping
from typing import Any

from dicetown_env.checks import brief
from dicetown_env.envs.seeds import SeedSequence
from dicetown_env.game import Game
from dicetown_env.positions import rules_of, valid_keys
from dicetown_env.rules import Rules


def start_game(rules: Rules, seeds: SeedSequence, seed: Any, options: Any) -> Game:
    """A game with a decision to take. Of `options`, only `position` means anything."""
    if not isinstance(options, Mapping | None):
        raise ValueError(f"options must be a mapping or None, not {brief(options)}")
    if options and options.get("position") is not None:
        return _from_position(options["position"], rules, seeds.next(seed))
    game = Game(rules, seeds.next(seed))
    while game.is_over:  # Under the smallest options, every move of a game can be forced.
        game = Game(rules, seeds.next())
    return game


def _from_position(position: Any, defaults: Rules, seed: int) -> Game:
    position = valid_keys(position)
    rules = rules_of(position, defaults)
    if rules.players != defaults.players:
        raise ValueError(
            f"the position is for {rules.players} players, and this environment has "
            f"{defaults.players}: make one with players={rules.players}"
        )
    game = Game.from_position({**position, "rules": rules.to_dict()}, seed)
    if game.is_over:
        raise ValueError("the position leaves no decision: its game is over at once")
    return game
