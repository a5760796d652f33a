"""A prompt longer than any game's: every part of it is at its longest at once."""

import random

from dicetown_agents.text import Question
from dicetown_env import Game, Rules
from dicetown_env.core.cards import CARD_NAMES, HAND_CARDS
from dicetown_env.events import LOCATION_NAMES

RULES = Rules(players=5, cowboys=True, second_actions=True, bribery="open", straights=True)


def noise(luck, letters=160):
    """Rare characters, which take a token for each byte."""
    return "".join(chr(luck.randrange(0x20000, 0x2A000)) for _ in range(letters))


def longest_messages():
    """A Sheriff's retry, in a tie of five who have each bid a fifth of all the cards."""
    luck, view = random.Random(0), Game(RULES, 0).view(0)
    store = [*CARD_NAMES[5:HAND_CARDS], "brute", "cheater"]
    events = [{"type": "round", "round": 40}]
    for seat, player in enumerate(view["players"]):
        deeds, cards = [1, 2, 3, 4, 5], store[seat::5]
        offered = [f"deed_{value}" for value in deeds] + cards
        bid = {"dollars": 20, "nuggets": 12, "count": len(offered), "cards": offered}
        player |= {"deeds": deeds, "cards": cards, "deed_count": 6, "store_count": len(cards) + 1}
        player |= {"protected": [1, 2], "branded": [3], "bid": bid, "dice": "9 10 10 10 10"}
        player |= {"dollars": 20, "nuggets": 12, "herd": 10, "herd_guarded": True}
        player |= {"cowboys": ["clubs", "diamonds", "hearts"], "controlled": LOCATION_NAMES[:2]}
        events += [{"type": "say", "seat": seat, "text": noise(luck)}]
    events += [{"type": "keep", "seat": 1, "dice": "9 10 10 10 10", "price": 4}] * 100
    view |= {"location": "town_hall", "candidates": [0, 1, 2, 3, 4], "sheriff": 0}
    view["decision"] |= {"type": "tie", "legal": [f"choose +{seats}" for seats in range(5)]}
    question = Question(view, events, 0)
    question.answer(f"MOVE: {noise(luck)}")
    return question.messages
