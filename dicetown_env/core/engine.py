"""Works through the agenda: runs steps, asks decisions, and takes those with one legal action."""

from dicetown_env.compiler import compiled, inlined
from dicetown_env.core import decks, hands, rolling, rounds, ties, windows
from dicetown_env.core.actions import NOUN_OF, VERB_OF, WAIT, Verb
from dicetown_env.core.agenda import Decision, Step, put_first_on_top
from dicetown_env.core.cards import HAND_CARDS
from dicetown_env.core.news import Event, report
from dicetown_env.core.seats import allow_choosing, clockwise, first_of, only
from dicetown_env.core.state import MAX_PLAYERS, Table, Task
from dicetown_env.core.town import (
    bank,
    doc,
    general_store,
    gold_mine,
    prairie,
    saloon,
    sheriff,
    town_hall,
)


@inlined
def _run(game: Table, step: int, seat: int, amount: int, other: int) -> None:
    match step:
        case Step.START_ROUND:
            rounds.start_round(game)
        case Step.NEXT_ROLL:
            rolling.next_roll(game)
        case Step.PUT_DIE:
            rolling.put_die(game, seat)
        case Step.ROLL:
            rolling.roll(game)
        case Step.REVEAL:
            rolling.reveal(game)
        case Step.PAY_FOR_KEEP:
            rolling.pay_for_keep(game, seat, amount)
        case Step.TURN_DIE:
            rolling.turn_die(game, seat, amount)
        case Step.LAST_ROLL:
            rolling.last_roll(game)
        case Step.VISIT:
            rounds.visit(game, amount)
        case Step.SHOW_BIDS:
            ties.show_bids(game)
        case Step.ENTER_MINE:
            gold_mine.enter_mine(game, seat)
        case Step.DIG:
            gold_mine.dig(game, seat)
        case Step.ROB_BANK:
            bank.rob_bank(game, seat)
        case Step.SPLIT_LOOT:
            bank.split_loot(game, seat, amount)
        case Step.UNLOAD_STAGECOACH:
            bank.unload_stagecoach(game)
        case Step.ENTER_STORE:
            general_store.enter_store(game, seat, amount)
        case Step.SHOP:
            general_store.shop(game, seat, amount)
        case Step.JOE_COLLECTS:
            general_store.joe_collects(game, seat, other)
        case Step.ENTER_SALOON:
            saloon.enter_saloon(game, seat)
        case Step.FIND_VICTIM:
            saloon.find_victim(game, seat)
        case Step.CLAIM_BADGE:
            sheriff.claim_badge(game, seat)
        case Step.PIN_BADGE:
            sheriff.pin_badge(game, seat)
        case Step.ENTER_TOWN_HALL:
            town_hall.enter_town_hall(game, seat)
        case Step.CLAIM_FACEUP:
            town_hall.claim_faceup(game, seat)
        case Step.TAKE_FACEUP:
            town_hall.take_faceup(game, seat)
        case Step.DRAW_DEED:
            town_hall.draw_deed(game, seat)
        case Step.CORRUPT:
            town_hall.corrupt(game, seat)
        case Step.PERSUADE:
            town_hall.persuade(game, seat)
        case Step.SECOND_DEED:
            town_hall.second_deed(game, seat, amount)
        case Step.REFILL_ROW:
            decks.refill_row(game, amount)
        case Step.ENTER_PRAIRIE:
            prairie.enter_prairie(game, seat)
        case Step.EYE_COWS:
            prairie.eye_cows(game, seat)
        case Step.ROUND_UP:
            prairie.round_up(game, seat)
        case Step.RUSTLE:
            prairie.rustle(game, seat, other, amount)
        case Step.EYE_COWBOYS:
            prairie.eye_cowboys(game, seat)
        case Step.RECRUIT:
            prairie.recruit(game, seat)
        case Step.HOLD_RODEOS:
            prairie.hold_rodeos(game, seat)
        case Step.SECOND_RIDE:
            prairie.second_ride(game, seat, amount)
        case Step.QUEUE_FOR_DOC:
            doc.queue_for_doc(game)
        case Step.CALL_PATIENT:
            doc.call_patient(game)
        case _:
            rounds.end_round(game)


@inlined
def list_options(game: Table, seat: int) -> None:
    match game.question.decision:
        case Decision.PLACE:
            rolling.place_options(game, seat)
        case Decision.KEEP:
            rolling.keep_options(game, seat)
        case Decision.BRUTE:
            rolling.brute_options(game, seat)
        case Decision.TURN:
            rolling.turn_options(game, seat)
        case Decision.WINDOW | Decision.WANTED:
            windows.window_options(game, seat)
        case Decision.BID:
            ties.bid_options(game, seat)
        case Decision.STORE_CARD | Decision.SALOON_CARD | Decision.PERSUASION_DEED:
            hands.allow_taking_drawn(game, seat)
        case Decision.JOE_VICTIM:
            allow_choosing(game, seat, general_store.joe_victims(game, seat))
        case Decision.SALOON_VICTIM:
            allow_choosing(game, seat, saloon.saloon_victims(game, seat))
        case Decision.TOWN_HALL_ACTION:
            town_hall.town_hall_options(game, seat)
        case Decision.PRAIRIE_ACTION:
            prairie.prairie_options(game, seat)
        case Decision.COW_VICTIM:
            allow_choosing(game, seat, prairie.cow_victims(game, seat))
        case Decision.BRAND:
            prairie.brand_options(game, seat)
        case Decision.COWBOY:
            prairie.cowboy_options(game, seat)
        case Decision.DRINK:
            doc.drink_options(game, seat)
        case Decision.PROTECT:
            doc.protect_options(game, seat)
        case Decision.GIVER:
            allow_choosing(game, seat, doc.givers(game, seat))
        case Decision.GIFT:
            doc.gift_options(game, seat)
        case _:  # TIE, PATIENT and WINNER
            allow_choosing(game, seat, game.candidates)


@inlined
def _answer(game: Table, seat: int, action: int) -> None:
    verb, noun = VERB_OF[action], int(NOUN_OF[action])
    if verb == Verb.CHOOSE:
        noun = clockwise(game, seat, noun)
        report(game, Event.CHOOSE, seat, game.question.decision, other=noun)
    match game.question.decision:
        case Decision.KEEP:
            game.players[seat].keep = noun
        case Decision.BID:
            ties.answer_bid(game, seat, verb, noun)
        case Decision.BRAND:
            if verb != Verb.PASS:
                prairie.answer_brand(game, seat, noun)
        case Decision.PLACE if verb != Verb.PASS:
            rolling.answer_place(game, seat, noun)
        case Decision.TURN if verb != Verb.PASS:
            rolling.answer_turn(game, seat, noun)
        case Decision.TIE:
            ties.answer_tie(game, noun)
        case Decision.STORE_CARD:
            general_store.answer_store_card(game, seat, noun)
        case Decision.JOE_VICTIM:
            general_store.answer_joe_victim(game, seat, noun)
        case Decision.SALOON_VICTIM:
            saloon.answer_saloon_victim(game, seat, noun)
        case Decision.SALOON_CARD:
            saloon.answer_saloon_card(game, seat, noun)
        case Decision.TOWN_HALL_ACTION:
            town_hall.answer_town_hall(game, seat, verb)
        case Decision.PERSUASION_DEED:
            town_hall.answer_persuasion(game, seat, noun)
        case Decision.PRAIRIE_ACTION:
            prairie.answer_prairie(game, seat, verb)
        case Decision.COW_VICTIM:
            prairie.answer_cow_victim(game, seat, noun)
        case Decision.COWBOY:
            prairie.hire(game, seat, noun)
        case Decision.PATIENT:
            doc.answer_patient(game, noun)
        case Decision.DRINK:
            doc.answer_drink(game, seat, noun)
        case Decision.PROTECT:
            doc.answer_protect(game, seat, noun)
        case Decision.GIVER:
            doc.answer_giver(game, seat, noun)
        case Decision.GIFT:
            doc.answer_gift(game, seat, noun)
        case Decision.WINNER:
            rounds.answer_winner(game, noun)
        case _:  # Any window, and a pass on a Cheater
            windows.answer_window(game, seat, verb)


@inlined
def _pose(game: Table, task: Task) -> None:
    """Make a task the question. One about a card concerns only those who hold that card."""
    asked = task.asked
    if 0 <= task.card < HAND_CARDS:
        holders = 0
        for seat in range(MAX_PLAYERS):
            holders |= (game.players[seat].hand[task.card] > 0) << seat
        asked &= holders
    if asked:
        game.question = task
        game.to_ask = asked


@compiled
def play(game: Table, seat: int, action: int) -> None:
    """Take a legal action and play on to the next decision, or to the end.

    With WAIT, only play on: that starts a game that has been dealt. While the game is logging,
    this also stops at each piece of news, and is called again once that has been read.
    """
    if action != WAIT:
        game.have_moved |= only(seat)
    while True:
        depth = game.depth
        if action != WAIT:
            game.players[seat].legal_count = 0
            game.deciding &= ~only(seat)
            _answer(game, seat, action)
            if VERB_OF[action] == Verb.OFFER:  # A bid stays open until it is closed with `pass`.
                game.to_ask |= only(seat)
            action = WAIT
        elif game.to_ask:
            seat = first_of(game.to_ask, 0)
            game.to_ask &= ~only(seat)
            list_options(game, seat)
            player = game.players[seat]
            game.deciding |= (player.legal_count > 0) << seat
            if player.legal_count == 1:
                action = int(player.legal[0])
        elif game.deciding or game.news_count or not depth:
            game.actor = first_of(game.deciding, game.sheriff)
            return
        else:
            depth = game.depth = depth - 1
            task = game.agenda[depth]
            if task.step == Step.ASK:
                _pose(game, task)
            else:
                _run(game, task.step, task.seat, task.amount, task.other)
        put_first_on_top(game, depth)
