"""The agenda: a stack of steps to run and decisions to ask.

What a step or an answer schedules happens next, in the order written, before anything scheduled
earlier. That is how cards interrupt one another without recursion. Entries hold public facts only
and look at hands when they run, so a game can be dealt again at any decision.
"""

from enum import IntEnum, auto

from dicetown_env.compiler import compiled
from dicetown_env.core.cards import NO_CARD
from dicetown_env.core.state import NOBODY, Table


class Step(IntEnum):
    """Each runs the function of the same name; see `engine.py`."""

    ASK = 0
    START_ROUND = auto()
    NEXT_ROLL = auto()
    PUT_DIE = auto()
    ROLL = auto()
    REVEAL = auto()
    PAY_FOR_KEEP = auto()
    TURN_DIE = auto()
    LAST_ROLL = auto()
    VISIT = auto()
    SHOW_BIDS = auto()
    ENTER_MINE = auto()
    DIG = auto()
    ROB_BANK = auto()
    SPLIT_LOOT = auto()
    UNLOAD_STAGECOACH = auto()
    ENTER_STORE = auto()
    SHOP = auto()
    JOE_COLLECTS = auto()
    ENTER_SALOON = auto()
    FIND_VICTIM = auto()
    CLAIM_BADGE = auto()
    PIN_BADGE = auto()
    ENTER_TOWN_HALL = auto()
    CLAIM_FACEUP = auto()
    TAKE_FACEUP = auto()
    DRAW_DEED = auto()
    CORRUPT = auto()
    PERSUADE = auto()
    SECOND_DEED = auto()
    REFILL_ROW = auto()
    ENTER_PRAIRIE = auto()
    EYE_COWS = auto()
    ROUND_UP = auto()
    RUSTLE = auto()
    EYE_COWBOYS = auto()
    RECRUIT = auto()
    HOLD_RODEOS = auto()
    SECOND_RIDE = auto()
    QUEUE_FOR_DOC = auto()
    CALL_PATIENT = auto()
    END_ROUND = auto()


class Decision(IntEnum):
    PLACE = 0
    KEEP = auto()
    BRUTE = auto()
    TURN = auto()
    WINDOW = auto()
    WANTED = auto()
    BID = auto()
    TIE = auto()
    STORE_CARD = auto()
    JOE_VICTIM = auto()
    SALOON_VICTIM = auto()
    SALOON_CARD = auto()
    TOWN_HALL_ACTION = auto()
    PERSUASION_DEED = auto()
    PRAIRIE_ACTION = auto()
    COW_VICTIM = auto()
    BRAND = auto()
    COWBOY = auto()
    PATIENT = auto()
    DRINK = auto()
    PROTECT = auto()
    GIVER = auto()
    GIFT = auto()
    WINNER = auto()


@compiled
def then(game: Table, step: int, seat: int = NOBODY, amount: int = 0, other: int = NOBODY) -> None:
    task = game.agenda[game.depth]
    task.step, task.seat, task.amount, task.other = step, seat, amount, other
    game.depth += 1


@compiled
def ask(
    game: Table,
    decision: int,
    asked: int,
    seat: int = NOBODY,
    card: int = NO_CARD,
    amount: int = 0,
    other: int = NOBODY,
) -> None:
    """Put a decision to a set of seats. Any of them who has no legal action is skipped.

    So is anyone who, when its turn comes, does not hold the store `card` that it is about.
    """
    task = game.agenda[game.depth]
    task.decision, task.asked, task.card = decision, asked, card
    then(game, Step.ASK, seat, amount, other)


@compiled
def ask_seat(game: Table, decision: int, seat: int, amount: int = 0) -> None:
    """Ask a seat about its own action."""
    ask(game, decision, 1 << seat, seat, NO_CARD, amount)


@compiled
def put_first_on_top(game: Table, depth: int) -> None:
    """Reverse what was scheduled above `depth`, so that it comes off the stack as written."""
    low, high = depth, game.depth - 1
    while low < high:
        a, b = game.agenda[low], game.agenda[high]
        a.step, b.step = b.step, a.step
        a.decision, b.decision = b.decision, a.decision
        a.asked, b.asked = b.asked, a.asked
        a.seat, b.seat = b.seat, a.seat
        a.other, b.other = b.other, a.other
        a.card, b.card = b.card, a.card
        a.amount, b.amount = b.amount, a.amount
        low, high = low + 1, high - 1
