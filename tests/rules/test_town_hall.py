import pytest

from tabletop import Table, hand, miner, robber, sheriff

DECK = [4, 5, 2, 3]


def base(dice, cards=(), deed_deck=DECK):
    return Table(hand(dice, cards=cards), hand("9 9 10 10 A"), **row([1, 2, 3], deed_deck))


def cowboys(*players, deed_deck=DECK, **keys):
    return Table(*players, cowboys=True, **row([1], deed_deck), **keys)


def row(deed_row, deed_deck):
    return {"deed_row": deed_row, "deed_deck": deed_deck}


@pytest.mark.parametrize(
    ("dice", "taken", "new_row"),
    [
        ("K K K K K", [1], [2, 3, 4]),
        ("K K K K A", [1, 2], [3, 4, 5]),
        ("K K K A A", [1, 2, 3], [4, 5, 2]),
        ("A A A A A", [1, 2, 3], [4, 5, 2]),
    ],
)
def test_the_best_hand_takes_a_deed_and_one_for_each_ace_up_to_three(dice, taken, new_row):
    table = base(dice).ends_round()
    assert (table[0]["deeds"], table["deed_row"]) == (taken, new_row)


def test_corruption_takes_the_top_deed_before_the_row_is_refilled():
    table = base("K K K K K", ["corruption"]).offers(0, "corruption").play("play corruption")
    assert (table[0]["deeds"], table["deed_row"]) == ([1, 4], [2, 3, 5])


def test_corruption_needs_a_deed_in_the_deck():
    base("K K K K K", ["corruption"], deed_deck=[]).ends_round()


def test_with_cowboys_aces_add_no_deeds():
    table = cowboys(hand("A A A A A"), miner())
    assert (table[0]["deeds"], table["deed_row"]) == ([1], [4])


def test_bribe_takes_the_top_two_instead_of_the_face_up_deed():
    table = cowboys(miner(), sheriff(cards=["bribe"])).offers(1, "bribe").play("play bribe")
    assert (table[1]["deeds"], table["deed_row"]) == ([4, 5], [1])


def test_bribe_takes_what_the_deck_has_and_needs_it_to_have_one():
    table = cowboys(miner(), sheriff(cards=["bribe"]), deed_deck=[5]).play("play bribe")
    assert table[1]["deeds"] == [5]
    cowboys(miner(), sheriff(cards=["bribe"]), deed_deck=[]).ends_round()


def test_a_cancelled_bribe_takes_the_face_up_deed():
    table = cowboys(miner(cards=["wanted"]), sheriff(cards=["bribe"]))
    assert table.play("play bribe", "play wanted")[1]["deeds"] == [1]


def test_persuasion_follows_corruption_and_removes_the_deeds_not_taken():
    winner = hand("K K K A A", cards=["corruption", "persuasion"])
    table = cowboys(hand("9 9 9 10 K"), winner).play("play corruption")
    table.offers(1, "persuasion").play("play persuasion")
    table.asks(1, "take deed_5", "take deed_2").play("take deed_5")
    assert (table[1]["deeds"], table["deed_row"], table["deed_deck"]) == ([1, 4, 5], [3], [])


def test_persuasion_needs_an_ace_and_a_deed_in_the_deck():
    cowboys(miner(), sheriff(cards=["persuasion"])).ends_round()
    winner = hand("A A A A A", cards=["corruption", "persuasion"])
    table = cowboys(winner, miner(), deed_deck=[5]).play("play corruption")
    table.asks(0, "steal cows", "recruit cowboy")


@pytest.mark.parametrize(
    ("action", "deeds"), [("take faceup", [[], [4], [1]]), ("draw deed", [[], [1], [4]])]
)
def test_the_second_best_hand_takes_the_other_action(action, deeds):
    table = cowboys(miner(), robber(), sheriff(), second_actions=True)
    table.asks(2, "take faceup", "draw deed").play(action).ends_round()
    assert (table.each("deeds"), table.controllers("town_hall")) == (deeds, [2, 1])


def test_two_players_have_the_choice_but_no_second_action():
    table = cowboys(miner(), sheriff(), second_actions=True).play("draw deed").ends_round()
    assert (table.each("deeds"), table["deed_row"]) == ([[], [4]], [1])


def test_the_second_action_is_tested_after_the_winner_has_finished():
    winner = sheriff(cards=["corruption"])
    table = cowboys(miner(), robber(), winner, second_actions=True, deed_deck=[5])
    table.play("take faceup", "play corruption").ends_round()
    assert table.controllers("town_hall") == [2]


def test_an_empty_deck_leaves_only_the_face_up_deed():
    table = cowboys(miner(), robber(), sheriff(), second_actions=True, deed_deck=[]).ends_round()
    assert table.each("deeds") == [[], [], [1]]


def test_drawing_a_deed_opens_no_bribe_window():
    table = cowboys(miner(), sheriff(cards=["bribe"]), second_actions=True)
    table.play("draw deed").ends_round()


def test_the_second_player_gets_the_same_windows():
    second = robber(cards=["bribe", "corruption"])
    table = cowboys(miner(), second, sheriff(), second_actions=True)
    table.play("draw deed", "play bribe", "play corruption")
    assert (table[1]["deeds"], table["deed_row"]) == ([2, 3, 5], [1])


def test_a_tie_for_second_is_settled_like_any_other():
    table = cowboys(miner(), miner(), sheriff(), second_actions=True, bribery="off")
    table.play("choose +1", "take faceup").asks(2, "choose +1", "choose +2").play("choose +2")
    assert table.ends_round()[1]["deeds"] == [4]
