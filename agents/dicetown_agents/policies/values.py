"""What a position is worth to a seat, from its legal actions' Q-values or from the final score."""

import numpy as np

from dicetown_agents.policies.features import LegalActions
from dicetown_agents.policies.sampling import softmax
from dicetown_agents.policies.scoring import WINNING
from dicetown_agents.protocol import Masks
from dicetown_env.compiler import Array
from dicetown_env.core.actions import ACTIONS, NOUN_OF, PASS, VERB_OF, WAIT, Verb
from dicetown_env.core.agenda import Decision
from dicetown_env.core.cards import DEED_CARDS, Card
from dicetown_env.core.dice import FACES, KEEP_PRICE, SET_COUNTS, SET_SIZE
from dicetown_env.core.state import MAX_DEEDS

Seen = dict[str, Array]  # Decoded observations.


def action_and_state_values(
    logits: Array, q_values: Array, legal: LegalActions
) -> tuple[Array, Array]:
    """The chance of winning and the reward to come: after each action, and under the policy."""
    action_values = q_values.copy()
    action_values[:, WINNING] = (1 + np.tanh(q_values[:, WINNING] / 2)) / 2
    weighted = softmax(logits, legal)[:, None] * action_values
    return action_values, np.add.reduceat(weighted, legal.starts)


def win_reward(seen: Seen, logits: Array, q_values: Array, legal: LegalActions) -> Array:
    """The `win` reward that each seat expects, or has got if its game is over."""
    chances = action_and_state_values(logits, q_values, legal)[1][:, WINNING]
    chances = np.where(is_over(seen), _share_of_the_lead(seen), chances)
    rivals = seen["seated"][:, 2:].sum(axis=1) + 1
    return (chances - (1 - chances) / rivals).astype(np.float32)


def is_over(seen: Seen) -> Array:
    """Mine and deeds can run out in town alone, and the round ends there."""
    run_out = (seen["mine"] == 0) | (seen["deeds_at_least"][:, 0] == 0)
    return run_out & ~seen["location"].any(axis=1) & ~seen["dice"].any(axis=(1, 2))


def _share_of_the_lead(seen: Seen) -> Array:
    """All hands are shown at the end, but not whom the Sheriff picks from a perfect tie."""
    deeds = seen["deed_count"] + seen["protected_count"] + seen["branded_count"]
    standings = np.where(seen["seated"], seen["points"] * (MAX_DEEDS + 1) + deeds, -1)
    leaders = standings == standings.max(axis=1, keepdims=True)
    return leaders[:, 0] / leaders.sum(axis=1)


def dice_and_card_masks(seen: Seen) -> Masks:
    """The masks of decisions on keeping dice or playing a card, and `wait` for the rest.

    `hands` gives all the actions of any other decision one value, so it needs no more.
    """
    asked, dollars = seen["decision"].astype(bool), seen["dollars"][:, :1]
    masks = np.zeros((len(asked), ACTIONS), np.int8)

    def allow(decision: Decision, verb: Verb, nouns: Array) -> None:
        actions = np.flatnonzero(verb == VERB_OF)
        masks[:, actions] |= asked[:, [decision]] & nouns[:, NOUN_OF[actions]]

    brute = seen["cards"][:, 0, [Card.BRUTE - DEED_CARDS]] > 0
    in_cup = (seen["cup"][:, None] >= SET_COUNTS).all(axis=2)
    allow(Decision.KEEP, Verb.KEEP, in_cup & ((dollars >= KEEP_PRICE) | (brute & (SET_SIZE > 1))))
    allow(Decision.PLACE, Verb.PLACE, np.ones((1, FACES), bool))
    allow(Decision.TURN, Verb.TURN, seen["dice"][:, 0].repeat(FACES, axis=1) > 0)
    cards = np.pad(seen["about_cards"] > 0, ((0, 0), (DEED_CARDS, 0)))
    allow(Decision.BRUTE, Verb.PLAY, cards)
    allow(Decision.WINDOW, Verb.PLAY, cards)
    allow(Decision.WANTED, Verb.PLAY, np.arange(cards.shape[1])[None] == Card.WANTED)
    unpaid = asked[:, Decision.BRUTE] & (dollars[:, 0] < seen["about_amount"])
    masks[:, PASS] = masks.any(axis=1) & ~asked[:, Decision.KEEP] & ~unpaid
    masks[:, WAIT] = ~masks.any(axis=1)
    return masks
