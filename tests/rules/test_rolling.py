"""Phase I: keeps and their price, the last roll, the Brute and both Cheaters."""

import pytest

from tabletop import Table, hand

FACES = ["9", "10", "J", "Q", "K", "A"]


def keeping(cup, dice="", other=None, **holdings):
    """Seat 0 is Sheriff and answers first. Seat 1 has a keep to make too."""
    other = hand(cup="9 10 J Q K", **other or {})
    return Table(hand(dice, cup=cup, **holdings), other, sheriff=0)


def turns(*faces):
    return [f"turn {old} {new}" for old in faces for new in FACES if new != old]


def test_equal_dice_give_one_action():
    keeping("9 K K", "A A").asks(
        0, "keep none", "keep 9", "keep K", "keep 9 K", "keep K K", "keep 9 K K"
    )


@pytest.mark.parametrize(
    ("keep", "price"), [("none", 1), ("K", 0), ("K K", 1), ("9 K K", 2), ("9 10 K K", 3)]
)
def test_one_die_is_free_and_any_other_number_is_paid_to_the_stagecoach(keep, price):
    table = keeping("9 10 K K A").play(f"keep {keep}", "keep 9")
    assert (table[0]["dollars"], table["stagecoach"]) == (8 - price, price)
    assert table.each("dice") == [keep.replace("none", ""), "9"]


def test_a_keep_must_be_affordable():
    keeping("9 K K", "A A", dollars=0).asks(0, "keep 9", "keep K")
    keeping("K K K", "A A", dollars=1).asks(0, "keep none", "keep K", "keep K K")


def test_a_decision_with_one_action_is_taken_unasked():
    table = keeping("K K K", "A A", dollars=0)
    assert table.game.actors == [1]
    assert table.play("keep 9")[0]["dice"] == "K A A"


def test_keeps_are_simultaneous_and_asked_from_the_sheriff_on():
    table = Table(*[hand(cup="9 10 J Q K")] * 4, sheriff=2)
    assert table.game.actors == [2, 3, 0, 1]
    table.play("keep 9", "keep 9", "keep 9")
    assert table.each("dice") == [""] * 4


def test_what_is_not_kept_is_rolled_again():
    table = keeping("9 10 K K A").play("keep K K", "keep none")
    assert [len(cup.split()) for cup in table.each("cup")] == [3, 5]


def test_once_someone_has_five_the_others_roll_once_more_and_keep_it_free():
    table = keeping("K K", "K K K").play("keep K K", "keep 9")
    [last] = table.events("last_roll")
    assert (last["seat"], len(last["dice"].split())) == (1, 4)
    assert [paid["seat"] for paid in table.events("pay") if paid["to"] is None] == [0]


def test_brute_makes_one_keep_free():
    table = keeping("9 K K K A", cards=["brute"]).play("keep K K K", "keep 9")
    table.offers(0, "brute").play("play brute")
    assert (table[0]["dollars"], table["stagecoach"]) == (8, 0)
    assert table["store_discards"] == ["brute"]


def test_brute_may_be_kept_for_later():
    table = keeping("9 K K K A", cards=["brute"]).play("keep K K K", "keep 9", "pass")
    assert (table[0]["dollars"], table[0]["cards"]) == (6, ["brute"])


def test_brute_does_not_pay_for_keeping_none():
    assert "keep none" not in keeping("9 K K K A", dollars=0, cards=["brute"]).legal()
    table = keeping("9 K K K A", cards=["brute"]).play("keep none", "keep 9")
    assert (table[0]["dollars"], table[0]["cards"]) == (7, ["brute"])


def test_brute_allows_a_keep_beyond_ones_means_and_must_then_be_played():
    table = keeping("9 K K K A", dollars=1, cards=["brute"]).play("keep K K K", "keep 9")
    assert (table[0]["dollars"], table[0]["cards"]) == (1, [])


def test_a_cancelled_brute_costs_what_they_have_and_the_dice_stay():
    table = keeping("9 K K K A", dollars=1, cards=["brute"], other={"cards": ["wanted"]})
    table.play("keep K K K", "keep 9").offers(1, "wanted").play("play wanted")
    assert (table[0]["dollars"], table[0]["dice"], table["stagecoach"]) == (0, "K K K", 1)


def test_the_other_brute_may_follow_a_cancelled_one():
    table = keeping("9 K K K A", cards=["brute", "brute"], other={"cards": ["wanted"]})
    table.play("keep K K K", "keep 9", "play brute", "play wanted")
    assert table.offers(0, "brute").play("play brute")[0]["dollars"] == 8


def test_the_revised_cheater_turns_any_die_set_aside():
    table = keeping("9 K K K", "A", cards=["cheater"]).play("keep K", "keep 9")
    table.asks(0, "pass", *turns("K", "A")).play("turn A K")
    assert (table[0]["dice"], table[0]["cards"]) == ("K K", [])


def test_the_revised_cheater_needs_a_die_to_have_been_kept():
    table = keeping("9 K K K", "A", cards=["cheater"]).play("keep none", "keep 9")
    assert "keep none" in table.legal(0)


def test_a_cancelled_turn_changes_nothing_and_the_other_cheater_may_follow():
    table = keeping("9 K K K A", cards=["cheater", "cheater"], other={"cards": ["wanted"]})
    table.play("keep K", "keep 9", "turn K A", "play wanted")
    table.asks(0, "pass", *turns("K"))


def test_the_revised_cheater_follows_a_last_roll_but_only_for_those_who_rolled():
    table = Table(hand("K K K K", cards=["cheater"]), hand("9 9 9 9 9", cards=["cheater"]))
    table.asks(0, "pass", *turns(*set(table[0]["dice"].split()))).play("pass")
    assert table.controllers("gold_mine") == [1]


def placing(dice="", cards=("cheater",), other=()):
    return Table(hand(dice, cards=cards), hand("9", cards=other), edition="classic")


def test_the_classic_cheater_places_a_die_before_the_roll():
    table = placing("K K K K").asks(0, "pass", *(f"place {face}" for face in FACES))
    assert table.play("place A")[0]["cup"] == "A"


def test_both_classic_cheaters_can_be_used_on_one_roll():
    table = placing("K K K", cards=["cheater", "cheater"]).play("place Q", "place A")
    assert table[0]["cup"] == "Q A"


def test_a_classic_cheater_needs_a_die_left_to_roll():
    table = placing("K K K K", cards=["cheater", "cheater"]).play("place A")
    assert table.legal(0) == {"keep none", "keep A"}


def test_a_cancelled_placing_leaves_the_die_to_be_rolled():
    rolled = placing("K K K K").play("pass")[0]["cup"]
    face = next(face for face in FACES if face != rolled)
    table = placing("K K K K", other=["wanted"]).play(f"place {face}", "play wanted")
    assert (table[0]["cup"], table[0]["cards"]) == (rolled, [])


def test_the_classic_cheater_comes_before_a_last_roll_and_turns_nothing_after():
    table = Table(hand("K K K K", cards=["cheater"] * 2), hand("9 9 9 9 9"), edition="classic")
    table.play("place K").ends_round()
    assert table.events("last_roll")[0]["dice"] == "K"
