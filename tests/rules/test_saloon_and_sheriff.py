from tabletop import Table, hand, miner, sheriff


def thief(**holdings):
    return hand("Q Q K K K", **holdings)


def test_the_thief_sees_a_card_for_each_queen_and_keeps_one():
    table = Table(thief(), miner(deeds=[5], cards=["girls"]), sheriff())
    table.asks(0, "take deed_5", "take girls").play("take deed_5").ends_round()
    assert (table[0]["deeds"], table[1]["deeds"], table[1]["cards"]) == ([5], [], ["girls"])


def test_the_draw_is_from_the_whole_hand():
    victim = sheriff(deeds=[1, 2], cards=["girls", "brute"])
    draws = {frozenset(Table(thief(), victim, seed=seed).legal()) for seed in range(40)}
    assert len(draws) == 6
    assert {len(draw) for draw in draws} == {2}


def test_a_victim_needs_a_card_in_hand():
    table = Table(thief(), miner(deeds=[1]), hand("10 K K K K", protected=[5]), sheriff(deeds=[2]))
    table.asks(0, "choose +1", "choose +3")


def test_each_heart_stops_a_queen():
    def drawn(hearts):
        victim = sheriff(deeds=[1, 2, 3], cowboys=["hearts"] * hearts)
        return [event["count"] for event in Table(thief(), victim, cowboys=True).events("rifle")]

    assert [drawn(0), drawn(1), drawn(2), drawn(3)] == [[2], [1], [], []]


def test_girls_add_a_theft_from_anyone():
    table = Table(thief(cards=["girls"]), miner(deeds=[1, 1]), sheriff(deeds=[2]))
    table.offers(0, "girls").play("play girls", "choose +1", "choose +2").ends_round()
    assert table[0]["deeds"] == [1, 2]


def test_girls_are_not_offered_without_a_victim():
    Table(thief(cards=["girls"]), sheriff()).ends_round()


def test_the_second_theft_lapses_if_no_victim_is_left():
    table = Table(thief(cards=["girls"]), sheriff(deeds=[2])).play("play girls").ends_round()
    assert table[0]["deeds"] == [2]


def test_playing_ones_last_card_as_wanted_leaves_nothing_to_steal():
    table = Table(thief(cards=["girls"]), sheriff(cards=["wanted"]))
    assert table.play("play girls", "play wanted").ends_round().events("rifle") == []


def test_most_kings_takes_the_badge():
    assert Table(hand("K K K K K"), miner())["sheriff"] == 0


def test_marshall_keeps_the_badge_where_it_is_whoever_holds_him():
    table = Table(hand("K K K K K"), miner(cards=["marshall"]), hand("10 10 10 10 10"))
    assert table.offers(1, "marshall").play("play marshall").ends_round()["sheriff"] == 2


def test_marshall_is_offered_only_against_a_change_by_someone_else():
    Table(miner(cards=["marshall"]), sheriff()).ends_round()
    Table(hand("K K K K K", cards=["marshall"]), miner()).ends_round()


def test_a_cancelled_marshall_lets_the_badge_go():
    table = Table(hand("K K K K K", cards=["wanted"]), miner(cards=["marshall"]))
    assert table.play("play marshall", "play wanted")["sheriff"] == 0


def test_marshall_holds_against_power_for_the_round_and_no_longer():
    players = hand("K K K K K"), hand("K K K K A"), miner(cards=["marshall"])
    table = Table(*players, elixir_row=["power"]).play("play marshall")
    assert table.game.view(1)["badge_held"]
    assert table.play("drink power").ends_round()["sheriff"] == 2
    assert not table.game.view(1)["badge_held"]
