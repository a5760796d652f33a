import pytest

from tabletop import Table, hand, miner, robber, sheriff


def digging(other=(), mine=30, **holdings):
    return Table(hand("9 9 K K K", **holdings), sheriff(cards=other), mine=mine, cowboys=True)


def test_the_mine_gives_a_nugget_for_each_nine():
    table = digging().ends_round()
    assert (table[0]["nuggets"], table["mine"]) == (2, 28)


def test_a_short_mine_gives_what_is_left():
    assert digging(mine=1)[0]["nuggets"] == 1


def test_each_spade_digs_one_more():
    assert digging(cowboys=["spades", "spades"])[0]["nuggets"] == 4


@pytest.mark.parametrize(("answer", "nuggets"), [("play dynamite", 5), ("pass", 3)])
def test_dynamite_doubles_the_nines_but_not_the_spades(answer, nuggets):
    table = digging(cards=["dynamite"], cowboys=["spades"]).offers(0, "dynamite")
    assert table.play(answer)[0]["nuggets"] == nuggets


def test_dynamite_is_offered_only_if_it_could_add_something():
    digging(cards=["dynamite"], mine=2).ends_round()
    digging(cards=["dynamite"], mine=3).offers(0, "dynamite")


@pytest.mark.parametrize(
    ("answer", "nuggets", "discards"),
    [("play wanted", 2, ["dynamite", "wanted"]), ("pass", 4, ["dynamite"])],
)
def test_wanted_cancels_a_card_and_both_are_discarded(answer, nuggets, discards):
    table = digging(cards=["dynamite"], other=["wanted"]).play("play dynamite")
    table.offers(1, "wanted").play(answer)
    assert (table[0]["nuggets"], table["store_discards"]) == (nuggets, discards)


def test_wanted_does_not_answer_its_own_holder():
    digging(cards=["dynamite", "wanted"]).play("play dynamite").ends_round()


def test_the_robber_takes_the_bank_before_the_stagecoach_arrives():
    table = Table(robber(), sheriff(), bank=5, stagecoach=4)
    assert (table[0]["dollars"], table["bank"], table["stagecoach"]) == (13, 4, 0)


def test_the_stagecoach_arrives_at_an_unrobbed_bank_too():
    assert Table(miner(), sheriff(), bank=5, stagecoach=4)["bank"] == 9


def test_even_split_takes_half_of_the_loot_rounded_down():
    table = Table(robber(), sheriff(cards=["even_split"]), bank=7).offers(1, "even_split")
    assert table.play("play even_split").each("dollars") == [12, 11]


def test_even_split_needs_two_dollars_and_an_opponent_to_hold_it():
    Table(robber(), sheriff(cards=["even_split"]), bank=2).offers(1, "even_split")
    Table(robber(), sheriff(cards=["even_split"]), bank=1).ends_round()
    Table(robber(cards=["even_split"]), sheriff(), bank=7).ends_round()


def test_the_robber_can_answer_even_split_with_wanted():
    table = Table(robber(cards=["wanted"]), sheriff(cards=["even_split"]), bank=7)
    assert table.play("play even_split", "play wanted").each("dollars") == [15, 8]


def test_each_diamond_takes_a_dollar_from_every_opponent_who_has_one():
    thief = robber(cowboys=["diamonds", "diamonds"])
    table = Table(thief, miner(dollars=1), sheriff(), bank=0, cowboys=True)
    assert table.each("dollars") == [11, 0, 6]
