"""Lays out a table for a test of the rules, and plays on it by name."""

from dicetown_env import ACTION_NAMES, Game
from dicetown_env.rules import OPTIONS


def hand(dice="", **holdings):
    return {"dice": dice, **holdings}


# Bystanders: each controls a location that asks nothing, and so stays away from the Doc.


def sheriff(**holdings):
    """Seated last, they have the badge already, and win the Town Hall against all but five Aces."""
    return hand("K K K K K", **holdings)


def miner(**holdings):
    return hand("9 9 9 9 9", **holdings)


def robber(**holdings):
    return hand("10 10 10 10 10", **holdings)


class Table:
    """Keywords are options and keys of a position. It is round 2, and the last seat is Sheriff."""

    def __init__(self, *players, seed=0, **keys):
        rules = {name: keys.pop(name) for name in OPTIONS if name in keys}
        defaults = {"round": 2, "sheriff": len(players) - 1}
        self.start = defaults | keys | {"rules": rules, "players": list(players)}
        self.game = Game.from_position(self.start, seed)

    def __getitem__(self, key):
        """A player by seat, or a key of the position."""
        position = self.game.position()
        return position["players"][key] if isinstance(key, int) else position[key]

    def each(self, key):
        return [player[key] for player in self["players"]]

    def legal(self, seat=None):
        return {ACTION_NAMES[action] for action in self.game.legal_actions(seat)}

    def asks(self, seat, *actions):
        """Assert who decides now, and between exactly which actions."""
        asked = self.game.actor, self.legal()
        assert asked == (seat, set(actions)), asked
        return self

    def offers(self, seat, card):
        """Assert that a window is open."""
        return self.asks(seat, "pass", f"play {card}")

    def play(self, *actions):
        for action in actions:
            self.game.step(action)
        return self

    def ends_round(self):
        """Assert that the round has nothing more to ask."""
        assert self.game.is_over or self["round"] == self.start["round"] + 1, self.legal()
        return self

    def events(self, kind, seat=None):
        return [event for event in self.game.events(seat) if event["type"] == kind]

    def controllers(self, location):
        return [event["seat"] for event in self.events("control") if event["location"] == location]
