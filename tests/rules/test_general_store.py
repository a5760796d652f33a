from tabletop import Table, hand, miner, sheriff

DECK = ["equipment_1", "equipment_2", "equipment_3", "equipment_4", "equipment_5", "equipment_8"]


def shopping(cards=(), other=(), store_deck=DECK, **keys):
    shopper = hand("J J K K K", cards=cards)
    return Table(shopper, sheriff(cards=other), store_deck=store_deck, **keys)


def test_a_visit_draws_a_card_for_each_jack_and_keeps_one():
    table = shopping().asks(0, "take equipment_1", "take equipment_2").play("take equipment_2")
    table.ends_round()
    assert (table[0]["cards"], table["store_discards"]) == (["equipment_2"], ["equipment_1"])
    assert table["store_deck"] == DECK[2:]


def test_round_one_has_two_visits():
    table = shopping(round=1).play("take equipment_2", "take equipment_4").ends_round()
    assert table[0]["cards"] == ["equipment_2", "equipment_4"]


def test_discards_become_the_deck_when_a_card_is_needed():
    table = shopping(store_deck=["girls"], store_discards=["brute"])
    table.asks(0, "take girls", "take brute")


def test_an_empty_deck_is_not_reshuffled_early():
    table = shopping(store_deck=DECK[:2], store_discards=["brute"]).play("take equipment_1")
    assert (table["store_deck"], table["store_discards"]) == ([], ["brute", "equipment_2"])


def test_an_empty_store_gives_nothing():
    assert shopping(store_deck=[]).ends_round()[0]["cards"] == []


def test_unlimited_credits_adds_a_visit():
    table = shopping(["unlimited_credits"]).offers(0, "unlimited_credits")
    table.play("play unlimited_credits", "take equipment_2", "take equipment_4").ends_round()


def test_unlimited_credits_is_offered_before_each_visit():
    table = shopping(["unlimited_credits"], round=1).play("pass", "take equipment_2")
    table.play("play unlimited_credits", "take equipment_4", "take equipment_8").ends_round()


def test_unlimited_credits_works_once_a_round_even_if_drawn_back():
    table = shopping(["unlimited_credits"], store_deck=["girls"])
    table.play("play unlimited_credits", "take unlimited_credits").ends_round()
    assert table[0]["cards"] == ["girls", "unlimited_credits"]


def test_a_cancelled_unlimited_credits_has_had_its_turn_too():
    table = shopping(["unlimited_credits"], other=["wanted"], store_deck=[], round=1)
    table.play("play unlimited_credits", "play wanted", "take unlimited_credits").ends_round()
    assert table[0]["cards"] == ["unlimited_credits", "wanted"]


def meeting_joe(first, second):
    return Table(hand("J K K K K"), miner(**first), sheriff(**second), store_deck=["nervous_joe"])


def test_nervous_joe_takes_four_dollars_and_never_enters_a_hand():
    table = meeting_joe({}, {}).asks(0, "choose +1", "choose +2").play("choose +2")
    assert table.each("dollars") == [12, 8, 4]
    assert (table[0]["cards"], table["store_discards"]) == ([], ["nervous_joe"])


def test_nervous_joe_goes_to_someone_with_money_and_takes_what_they_have():
    assert meeting_joe({"dollars": 3}, {"dollars": 0}).each("dollars") == [11, 0, 0]


def test_wanted_answers_nervous_joe_after_his_victim_is_named():
    table = meeting_joe({}, {"cards": ["wanted"]}).play("choose +1").offers(2, "wanted")
    assert table.game.view(2)["decision"]["victim"] == 1
    assert table.play("play wanted").each("dollars") == [8, 8, 8]


def test_with_nobody_to_rob_there_is_nothing_for_wanted_to_answer():
    meeting_joe({"dollars": 0}, {"dollars": 0, "cards": ["wanted"]}).ends_round()


def test_nervous_joe_does_nothing_unless_he_is_taken():
    table = shopping(store_deck=["nervous_joe", "girls"]).play("take girls")
    assert table.each("dollars") == [8, 8]
