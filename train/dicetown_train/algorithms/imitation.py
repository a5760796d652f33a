"""The teacher whose choices a learner is drawn to."""

from dicetown_agents import SearchAgent, Turns
from dicetown_agents.policies.features import LegalActions
from dicetown_agents.protocol import Masks, Observations, Player
from dicetown_env.compiler import Array
from dicetown_env.core.actions import VERB_OF, Verb
from dicetown_env.device import device_of

UNTAUGHT = -1


class Teacher:
    """Unless `keeps`, it does not teach which dice to keep. Once `retired`, it is asked nothing."""

    def __init__(self, player: Player, keeps: bool) -> None:
        self.player, self._keeps = player, keeps
        self.retired = False
        # A memory must miss no decision. Search has none of its own, and is slow to ask.
        policy = player.agent.policy if isinstance(player.agent, SearchAgent) else player.agent
        self._remembers = hasattr(policy, "forget") and not player.metered

    def forget(self, ids: Array) -> None:
        if not self.retired:
            self.player.forget(ids)

    def choices(
        self, observations: Observations, masks: Masks, turns: Turns, legal: LegalActions
    ) -> Array:
        """The place of its action among each decision's legal ones."""
        device = device_of(masks)
        choices, actions = device.full((2, len(masks)), UNTAUGHT)
        verbs = device.constant(VERB_OF)[legal.actions[legal.starts]]
        taught = (verbs != Verb.KEEP) | self._keeps
        asked = device.indices(taught | self._remembers)
        if self.retired or not len(asked):
            return choices
        actions[asked] = self.player.advise(observations[asked], masks[asked], turns.rows(asked))
        found = device.indices((legal.actions == actions[legal.rows]) & taught[legal.rows])
        choices[legal.rows[found]] = found - legal.starts[legal.rows[found]]
        return choices
