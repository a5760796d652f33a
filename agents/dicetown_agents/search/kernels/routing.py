"""Who makes the next move of each playout, and with what luck."""

from dicetown_env.compiler import Array, compiled, kernel
from dicetown_env.core.actions import WAIT, is_legal
from dicetown_env.core.agenda import Decision
from dicetown_env.core.luck import derive
from dicetown_env.core.state import NOBODY, Table

# What a playout waits for. Those from CRITIC on have stopped.
STEP, RIVAL, POLICY, CRITIC, OVER = range(5)


@compiled
def _situation(game: Table) -> int:
    """Options add and skip decisions, so luck goes by what is decided, and not by a count."""
    bid, question = game.players[game.actor].bid, game.question
    pieces = bid.dollars + bid.nuggets + bid.card_count
    return int(
        ((pieces * 64 + question.card + 1) * 32 + question.decision) * 16 + game.location + 1
    )


@kernel(nogil=True, allocates=False)
def route(
    games: Array,
    seats: Array,
    last_rounds: Array,
    options: Array,
    taken: Array,
    waiting: Array,
    actions: Array,
    keys: Array,
) -> None:
    """`taken` counts the actions played from a playout's row of `options`, which ends in `wait`."""
    for slot in range(len(games)):
        actions[slot] = WAIT
        if waiting[slot] != STEP:
            continue
        game, seat = games[slot], seats[slot]
        if game.actor == NOBODY:
            waiting[slot] = OVER
            continue
        own, action = game.actor == seat, options[slot, taken[slot]]
        bidding = game.question.decision == Decision.BID and is_legal(game.players[seat], action)
        if own and (bidding or not taken[slot]):
            actions[slot] = action
            taken[slot] += 1
            continue
        if taken[slot]:  # The game closes a bid by itself once there is nothing left to offer.
            taken[slot] = options.shape[1] - 1
        beyond = game.round > last_rounds[slot]
        if beyond and own:
            waiting[slot] = CRITIC
        elif beyond and game.question.decision == Decision.KEEP and game.players[seat].legal_count:
            actions[slot] = game.players[game.actor].legal[0]  # The critic will not see it.
        else:
            waiting[slot] = POLICY if own else RIVAL
            keys[slot] = derive(game.luck[game.actor], _situation(game))
