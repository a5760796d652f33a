"""Where the learner sits, and who plays the other seats."""

from collections.abc import Sequence

from dicetown_agents.loading import AgentSpec, load_agent
from dicetown_agents.protocol import takes_turns
from dicetown_agents.runner.seating import Seated, one_for_each_seat
from dicetown_env.checks import whole_number
from dicetown_env.envs.seeds import derived_seed

Opponents = AgentSpec | Sequence[AgentSpec]


class LineUp:
    def __init__(self, opponents: Opponents, players: int, seat: int | None) -> None:
        self._players = players
        self._seat = None if seat is None else whole_number("seat", seat, 0, players - 1)
        self._specs, self.clockwise = one_for_each_seat(opponents, players)
        self.opponents = [Seated(load_agent(spec)) for spec in self._specs]

    def seat_in(self, game_seed: int) -> int:
        return derived_seed(game_seed, "seat") % self._players if self._seat is None else self._seat

    def reseed(self, seed: int) -> None:
        """Agents that take `turns` get their luck from the game's seed; others are made anew."""
        for index, spec in enumerate(self._specs):
            if not takes_turns(self.opponents[index].agent):
                self.opponents[index] = Seated(load_agent(spec, derived_seed(seed, index) % 2**32))


def game_number(game_seed: int) -> int:
    """For `Turns`, whose ids must fit in 63 bits."""
    return game_seed % 2**59
