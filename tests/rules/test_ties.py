"""Ties, in each mode of bribery. Unless a test says otherwise, the tie is for the Gold Mine."""

from tabletop import Table, hand, sheriff

BARE = ("pass", "offer dollar")


def tied(first=None, second=None, **keys):
    """Seats 0 and 1 tie, and seat 2 is the Sheriff."""
    return Table(
        hand("9 9 K K K", **first or {}), hand("9 9 K K A", **second or {}), sheriff(), **keys
    )


def test_most_dice_of_the_face_wins_and_none_wins_nothing():
    table = Table(hand("9 9 K K K"), hand("9 10 K K K"), sheriff()).ends_round()
    assert (table.controllers("gold_mine"), table.controllers("saloon")) == ([0], [])


def test_without_bribery_the_sheriff_just_chooses():
    table = tied(bribery="off").asks(2, "choose +1", "choose +2").play("choose +2")
    assert table.each("nuggets") == [0, 2, 0]


def test_a_tied_sheriff_does_not_bid_and_may_choose_themself():
    table = Table(hand("9 K K K A"), hand("9 K K K K"))
    assert table.game.actors == [0]
    table.play("offer dollar", "pass").asks(1, "choose +0", "choose +1").play("choose +0")
    assert (table.each("nuggets"), table.each("dollars")) == ([0, 1], [8, 8])


def test_only_the_tied_bid_and_sealed_bids_are_simultaneous():
    table = Table(hand("9 9 K K K"), hand("9 K K K K"), hand("9 9 K K A"), sheriff())
    assert table.game.actors == [0, 2]


def test_a_bid_is_built_from_what_the_bidder_holds():
    holdings = {"dollars": 1, "nuggets": 1, "deeds": [3], "cards": ["girls"], "protected": [5]}
    table = tied(holdings)
    table.asks(0, *BARE, "offer nugget", "offer deed_3", "offer girls")
    table.play("offer dollar", "offer deed_3").asks(0, "pass", "offer nugget", "offer girls")
    table.play("offer nugget", "offer girls").asks(1, *BARE)


def test_only_the_chosen_bid_is_paid():
    table = tied({"nuggets": 1, "deeds": [3], "cards": ["equipment_8"]})
    table.play("offer dollar", "offer nugget", "offer deed_3", "offer equipment_8", "pass")
    table.play("offer dollar", "offer dollar", "pass")
    assert table.each("dollars") == [8, 8, 8]
    table.play("choose +1")
    assert (table.each("dollars"), table.each("nuggets")) == ([7, 8, 9], [2, 0, 1])
    assert (table[0]["deeds"], table.each("cards")) == ([], [[], [], ["equipment_8"]])


def test_a_card_that_was_paid_cannot_be_played():
    table = tied({"cards": ["dynamite"]}).play("offer dynamite", "pass", "pass", "choose +1")
    assert table[0]["nuggets"] == 2


def test_open_bidding_takes_turns_and_ends_when_nobody_adds():
    table = tied(bribery="open")
    assert table.game.actors == [0]
    table.play("pass").asks(1, *BARE).play("pass").asks(2, "choose +1", "choose +2")


def test_every_other_bidder_may_answer_an_open_raise():
    table = tied(bribery="open").play("pass", "offer dollar", "pass")
    table.asks(0, *BARE).play("offer dollar", "offer dollar", "pass")
    table.asks(1, *BARE).play("pass").asks(2, "choose +1", "choose +2")
    assert table.play("choose +1").each("dollars") == [6, 8, 10]


def test_open_turns_go_clockwise_from_the_sheriff():
    nines = hand("9 9 K K K")
    table = Table(nines, sheriff(), nines, nines, sheriff=1, bribery="open")
    for seat in (2, 3, 0):
        table.asks(seat, *BARE).play("pass")


def test_a_lone_open_bidder_gets_one_turn():
    table = Table(hand("9 K K K A"), hand("9 K K K K"), bribery="open")
    table.play("offer dollar", "pass").asks(1, "choose +0", "choose +1")


def test_a_new_sheriff_settles_the_ties_that_follow():
    aces = hand("A A A A A")
    table = Table(hand("K K K K K"), aces, aces, bribery="off")
    table.asks(0, "choose +1", "choose +2")


def test_a_location_that_yields_nothing_still_counts_as_controlled():
    table = Table(hand("Q K K K K"), sheriff()).ends_round()
    assert (table.controllers("saloon"), table.events("drink")) == ([0], [])
