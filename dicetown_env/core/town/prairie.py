"""The Prairie, for Aces (Cowboys only): steal cows, or recruit a cowboy."""

from dicetown_env.compiler import compiled
from dicetown_env.core.actions import ACTION_OF, Verb, allow
from dicetown_env.core.agenda import Decision, Step, ask_seat, then
from dicetown_env.core.cards import ALL_CARDS, DEED_CARDS, FIRST_SUIT, SUITS, WORTH, Card, Deck
from dicetown_env.core.decks import FACE_UP, discard, refill_row, row_size
from dicetown_env.core.dice import Face
from dicetown_env.core.hands import lose_openly
from dicetown_env.core.news import Event, report
from dicetown_env.core.seats import only, opponents
from dicetown_env.core.state import PUBLIC, Player, Table
from dicetown_env.core.ties import contest
from dicetown_env.core.windows import took_effect, window, window_among


@compiled
def cowboys(player: Player, suit: int) -> int:
    return int(player.cowboys[suit - FIRST_SUIT])


@compiled
def enter_prairie(game: Table, seat: int) -> None:
    ask_seat(game, Decision.PRAIRIE_ACTION, seat)


@compiled
def prairie_options(game: Table, seat: int) -> None:
    allow(game.players[seat], Verb.STEAL_COWS)
    if row_size(game, Deck.COWBOY):
        allow(game.players[seat], Verb.RECRUIT_COWBOY)


@compiled
def answer_prairie(game: Table, seat: int, verb: int) -> None:
    report(game, Event.ACTION, seat, ACTION_OF[verb, 0])
    then(game, Step.EYE_COWS if verb == Verb.STEAL_COWS else Step.EYE_COWBOYS, seat)
    if game.rules.second_actions and game.rules.players >= 3:
        then(game, Step.SECOND_RIDE, seat, verb)


@compiled
def second_ride(game: Table, winner: int, verb_taken: int) -> None:
    if verb_taken == Verb.RECRUIT_COWBOY:
        contest(game, opponents(game, winner), Step.EYE_COWS)
    elif row_size(game, Deck.COWBOY):
        contest(game, opponents(game, winner), Step.EYE_COWBOYS)


# Stealing cows


@compiled
def _cows_due(game: Table, thief: int, per_ace: int) -> int:
    player = game.players[thief]
    return per_ace * player.dice[Face.ACE] + (cowboys(player, Card.CLUBS) if game.prairie else 0)


@compiled
def eye_cows(game: Table, thief: int) -> None:
    within_reach = game.prairie
    for other in range(game.rules.players):
        if other != thief:
            within_reach += game.players[other].herd
    if within_reach > _cows_due(game, thief, 1):
        window(game, thief, Card.LASSO)
    then(game, Step.ROUND_UP, thief)
    ask_seat(game, Decision.BRAND, thief)


@compiled
def round_up(game: Table, thief: int) -> None:
    due = _cows_due(game, thief, 2 if took_effect(game) else 1)
    strays = min(due, game.prairie)
    if strays:
        game.prairie -= strays
        game.players[thief].herd += strays
        report(game, Event.COWS, thief, amount=strays)
    if due > strays:
        ask_seat(game, Decision.COW_VICTIM, thief, due - strays)


@compiled
def cow_victims(game: Table, thief: int) -> int:
    victims = 0
    for other in range(game.rules.players):
        if other != thief and game.players[other].herd and not game.players[other].herd_guarded:
            victims |= only(other)
    return victims


@compiled
def answer_cow_victim(game: Table, thief: int, victim: int) -> None:
    window_among(game, only(victim), Card.CATTLE_HERDER, thief, game.question.amount)
    then(game, Step.RUSTLE, thief, game.question.amount, victim)


@compiled
def rustle(game: Table, thief: int, victim: int, due: int) -> None:
    if took_effect(game):
        game.players[victim].herd_guarded = True
    else:
        game.players[victim].herd -= 1
        game.players[thief].herd += 1
        report(game, Event.COWS, thief, amount=1, other=victim)
        due -= 1
    if due:
        ask_seat(game, Decision.COW_VICTIM, thief, due)


@compiled
def brand_options(game: Table, seat: int) -> None:
    player = game.players[seat]
    allow(player, Verb.PASS)
    for deed in range(DEED_CARDS):
        if player.hand[deed] and WORTH[deed] <= player.herd:
            allow(player, Verb.BRAND, deed)


@compiled
def answer_brand(game: Table, seat: int, deed: int) -> None:
    lose_openly(game, seat, deed)
    game.players[seat].branded[deed] += 1
    game.players[seat].laid_out += 1
    game.players[seat].herd -= WORTH[deed]
    report(game, Event.BRAND, seat, deed)
    ask_seat(game, Decision.BRAND, seat)


# Recruiting


@compiled
def eye_cowboys(game: Table, seat: int) -> None:
    if row_size(game, Deck.COWBOY) == FACE_UP:
        window(game, seat, Card.RECRUITMENT)
    then(game, Step.RECRUIT, seat)
    then(game, Step.HOLD_RODEOS, seat)


@compiled
def recruit(game: Table, seat: int) -> None:
    if took_effect(game):
        for suit in range(FIRST_SUIT, ALL_CARDS):
            while game.face_up[suit]:
                hire(game, seat, suit)
    else:
        ask_seat(game, Decision.COWBOY, seat)


@compiled
def cowboy_options(game: Table, seat: int) -> None:
    for suit in range(FIRST_SUIT, ALL_CARDS):
        if game.face_up[suit]:
            allow(game.players[seat], Verb.TAKE, suit)


@compiled
def hire(game: Table, seat: int, suit: int) -> None:
    game.face_up[suit] -= 1
    game.players[seat].cowboys[suit - FIRST_SUIT] += 1
    report(game, Event.TAKE_FACEUP, seat, suit)


@compiled
def hold_rodeos(game: Table, seat: int) -> None:
    player = game.players[seat]
    rodeos = game.rodeos
    for suit in range(SUITS):
        rodeos = min(rodeos, player.cowboys[suit])
    for _ in range(rodeos):
        for suit in range(SUITS):
            player.cowboys[suit] -= 1
            discard(game, FIRST_SUIT + suit, PUBLIC)
        game.rodeos -= 1
        player.rodeos += 1
        report(game, Event.RODEO, seat)
    refill_row(game, Deck.COWBOY)
