import pytest

from tabletop import Table, hand, miner, robber, sheriff


def patient(**holdings):
    return hand("K K K K A", **holdings)


def drinking(elixir, *players, **keys):
    """Seat 0 drinks. The Sheriff's Town Hall deed is a 1."""
    return Table(*players, elixir_row=[elixir], deed_row=[1], **keys).play(f"drink {elixir}")


def test_whoever_controlled_nothing_drinks_and_the_row_is_refilled():
    table = Table(patient(), sheriff(), elixir_row=["wealth", "charm"], elixir_deck=["power"])
    table.asks(0, "drink wealth", "drink charm", "drink deck").play("drink charm").ends_round()
    assert (table["elixir_row"], table["elixir_discards"]) == (["power", "wealth"], ["charm"])


def test_drinking_from_the_deck_leaves_the_row():
    table = Table(patient(), sheriff(), elixir_row=["wealth", "charm"], elixir_deck=["power"])
    assert table.play("drink deck")["sheriff"] == 0
    assert (table["elixir_row"], table["elixir_discards"]) == (["charm", "wealth"], ["power"])


def test_the_elixir_deck_is_rebuilt_from_its_discards_if_there_are_any():
    keys = {"elixir_row": ["wealth", "charm"], "elixir_deck": []}
    Table(patient(), sheriff(), **keys).asks(0, "drink wealth", "drink charm")
    table = Table(patient(), sheriff(), elixir_discards=["power"], **keys)
    assert table.play("drink deck")["sheriff"] == 0


def test_the_sheriff_orders_the_queue_without_bids_and_a_new_one_takes_over():
    table = Table(patient(), patient(), patient(), sheriff(), elixir_row=["power"])
    table.asks(3, "choose +1", "choose +2", "choose +3").play("choose +2", "drink power")
    table.asks(1, "choose +1", "choose +3")


def test_the_elixir_card_admits_a_player_who_controlled_something():
    table = Table(miner(cards=["elixir"]), sheriff(), elixir_row=["wealth"]).offers(0, "elixir")
    assert table.play("play elixir", "drink wealth").ends_round()[0]["dollars"] == 10


def test_the_elixir_card_is_not_offered_to_a_patient():
    assert "drink deck" in Table(patient(cards=["elixir"]), sheriff()).legal()


def test_a_cancelled_elixir_card_admits_nobody():
    table = Table(miner(cards=["elixir"]), sheriff(cards=["wanted"]))
    assert table.play("play elixir", "play wanted").ends_round().events("drink") == []


def test_wealth_takes_two_dollars_from_each_opponent():
    assert drinking("wealth", patient(), miner(dollars=1), sheriff()).each("dollars") == [11, 0, 6]


def test_charm_takes_a_nugget_from_each_opponent():
    assert drinking("charm", patient(), miner(), sheriff()).each("nuggets") == [1, 4, 0]


@pytest.mark.parametrize(("deck", "cards"), [(["girls", "brute"], ["girls"]), ([], [])])
def test_fortune_draws_the_top_store_card(deck, cards):
    assert drinking("fortune", patient(), sheriff(), store_deck=deck)[0]["cards"] == cards


def test_fortune_can_draw_nervous_joe_and_wanted_can_answer_him():
    table = drinking("fortune", patient(), sheriff(cards=["wanted"]), store_deck=["nervous_joe"])
    assert table.offers(1, "wanted").play("pass").each("dollars") == [12, 4]


@pytest.mark.parametrize(("answer", "badge"), [("pass", 0), ("play marshall", 1)])
def test_power_takes_the_badge_unless_marshall_is_played(answer, badge):
    table = drinking("power", patient(), sheriff(cards=["marshall"])).offers(1, "marshall")
    assert table.play(answer)["sheriff"] == badge


def test_protection_lays_two_deeds_face_up():
    table = drinking("protection", patient(deeds=[2, 4, 5]), sheriff())
    table.play("protect deed_5").asks(0, "protect deed_2", "protect deed_4").play("protect deed_4")
    assert (table.ends_round()[0]["deeds"], table[0]["protected"]) == ([2], [4, 5])


def test_friendship_has_an_opponent_give_a_store_card_of_their_choice():
    giver = miner(cards=["girls", "equipment_8"], deeds=[2])
    table = drinking("friendship", patient(), giver, robber(cards=["brute"]), sheriff())
    table.asks(0, "choose +1", "choose +2").play("choose +1")
    table.asks(1, "give girls", "give equipment_8").play("give girls")
    assert table.each("cards") == [["girls"], ["equipment_8"], ["brute"], []]


def test_domination_has_an_opponent_give_a_deed_from_their_hand():
    giver = miner(cards=["girls"], deeds=[2, 5])
    table = drinking("domination", patient(), giver, robber(protected=[4]), sheriff())
    table.asks(0, "choose +1", "choose +3").play("choose +1")
    table.asks(1, "give deed_2", "give deed_5").play("give deed_2")
    assert table.each("deeds") == [[2], [5], [], [1]]


@pytest.mark.parametrize("elixir", ["charm", "protection", "friendship"])
def test_a_useless_elixir_may_be_drunk(elixir):
    assert drinking(elixir, patient(), sheriff()).ends_round()["elixir_discards"] == [elixir]


def test_the_classic_doc_has_a_fixed_menu_and_charm_needs_an_ace():
    menu = "drink protection", "drink fortune", "drink wealth"
    Table(hand("9 K K K K"), miner(), sheriff(), edition="classic").asks(0, *menu)
    table = Table(patient(), miner(), sheriff(), edition="classic").asks(0, *menu, "drink charm")
    assert table.play("drink charm").each("nuggets") == [1, 4, 0]
    assert table["elixir_discards"] == []
