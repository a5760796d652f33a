"""Tells `game.events(seat)` as a story. It knows only the events, so it leaks nothing."""

from collections.abc import Iterable, Mapping
from typing import Any

from dicetown_env.render.words import (
    LOCATION_TITLES,
    Names,
    card_title,
    counted,
    goods,
    listed,
    seat_name,
)

Event = Mapping[str, Any]

_CARD_OF_DECK = {"deed": "deed", "store": "store card"}
_CHOICES = {
    "tie": "settles the tie in favour of {}",
    "joe_victim": "sends Nervous Joe after {}",
    "saloon_victim": "picks {} to rob at the Saloon",
    "cow_victim": "goes after the herd of {}",
    "patient": "sends {} in to the Doc",
    "giver": "asks {} for a gift",
    "winner": "declares {} the winner",
}
_ACTIONS = {
    "take faceup": "goes for the face-up deed",
    "draw deed": "goes for the top deed of the deck",
    "steal cows": "rides out to steal cows",
    "recruit cowboy": "rides out to recruit a cowboy",
}


def narrate(events: Iterable[Event], names: Names = None) -> list[str]:
    """One sentence for each event worth telling."""
    return [told for event in events if (told := sentence(event, names))]


def sentence(event: Event, names: Names = None) -> str | None:
    """None for an event with nothing to tell, such as a roll under another player's cup."""
    if "seat" not in event:
        return _town_news(event, names)
    deed = _what_they_do(event, names)
    return deed and f"{seat_name(event['seat'], names, capital=True)} {deed}."


def _town_news(event: Event, names: Names) -> str:
    match event["type"]:
        case "round":
            return f"Round {event['round']} begins."
        case "tie":
            tied = listed(seat_name(seat, names) for seat in event["seats"])
            return f"There is a tie for {LOCATION_TITLES[event['location']]} between {tied}."
        case "stagecoach":
            return f"The stagecoach brings ${event['dollars']} to the Bank."
        case "turn_up":
            return f"{card_title(event['card'])} is turned face up."
        case "reshuffle":
            return f"The {event['deck']} discards are shuffled into a new deck."
    raise ValueError(f"unknown event type {event['type']!r}")


def _card(event: Event) -> str:
    return card_title(event["card"]) if "card" in event else f"a {_CARD_OF_DECK[event['deck']]}"


def _cards(event: Event, kind: str = "card") -> str:
    if "cards" in event:
        return listed(map(card_title, event["cards"]))
    return counted(event["count"], kind)


def _bid(event: Event) -> str:
    return goods(event["dollars"], event["nuggets"], event["count"], event.get("cards", ()))


def _what_they_do(event: Event, names: Names) -> str | None:
    def who(key: str) -> str:
        return seat_name(event[key], names)

    match event["type"]:
        case "place":
            showing = f", showing {event['face']}" if "face" in event else ""
            return f"slips a die under the cup{showing}"
        case "roll":
            return f"rolls {event['dice']}" if "dice" in event else None
        case "keep":
            price = f" for ${event['price']}" if event["price"] else ""
            return f"keeps {event['dice'] or 'nothing'}{price}"
        case "last_roll":
            return f"makes a last roll of {event['dice']}"
        case "turn":
            return f"wants to turn a die from {event['old']} to {event['new']}"
        case "play" if event["card"] == "wanted":
            return "cancels that with Wanted"
        case "play":
            return f"plays {_card(event)}"
        case "pass":
            return f"holds back {_card(event)}"
        case "pay":
            payee = "the stagecoach" if event["to"] is None else who("to")
            return f"pays ${event['dollars']} to {payee}"
        case "give_nugget":
            return f"gives a nugget to {who('to')}"
        case "bid":
            return f"bids {_bid(event)}"
        case "show_bid":
            return f"offers the Sheriff {_bid(event)}"
        case "choose":
            chosen = "themself" if event["chosen"] == event["seat"] else who("chosen")
            return _CHOICES[event["decision"]].format(chosen)
        case "bribe":
            return f"pays {who('to')} a bribe of {_bid(event)}"
        case "control":
            return f"controls {LOCATION_TITLES[event['location']]}"
        case "dig":
            return f"digs {counted(event['nuggets'], 'nugget')}"
        case "rob":
            loot = event["dollars"]
            return f"robs the Bank of ${loot}" if loot else "finds the Bank empty"
        case "draw":
            return f"draws {_cards(event, _CARD_OF_DECK[event['deck']])}"
        case "take":
            return f"takes {_card(event)}"
        case "rifle":
            return f"draws {_cards(event)} from the hand of {who('from')}"
        case "steal":
            return f"steals {_card(event)} from {who('from')}"
        case "give":
            return f"gives {_card(event)} to {who('to')}"
        case "badge":
            return "becomes the Sheriff"
        case "action":
            return _ACTIONS[event["action"]]
        case "take_faceup":
            return f"takes {_card(event)} from the row"
        case "cows":
            source = "the prairie" if event["from"] is None else who("from")
            return f"takes {counted(event['cows'], 'cow')} from {source}"
        case "brand":
            return f"brands {_card(event)}"
        case "rodeo":
            return "trades a cowboy of each suit for a Rodeo card"
        case "drink" if event["from_deck"]:
            return f"drinks the top elixir of the deck, which is {_card(event)}"
        case "drink":
            return f"drinks {_card(event)}"
        case "protect":
            return f"protects {_card(event)}"
        case "show_hand":
            return f"shows {_cards(event)}" if event["cards"] else "shows an empty hand"
        case "win":
            return "wins the game"
    raise ValueError(f"unknown event type {event['type']!r}")
