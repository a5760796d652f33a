from tabletop import Table, hand, miner, sheriff

ROW = {"cowboy_row": ["spades", "hearts"], "cowboy_deck": ["diamonds", "diamonds", "spades"]}


def rider(**holdings):
    return hand("K K K A A", **holdings)


def prairie(*players, **keys):
    return Table(*players, cowboys=True, **ROW | keys)


def test_without_cowboys_aces_win_no_location():
    assert Table(hand("9 K K A A"), sheriff()).ends_round().controllers("prairie") == []


def test_the_rider_steals_a_cow_for_each_ace():
    table = prairie(rider(), sheriff()).asks(0, "steal cows", "recruit cowboy").play("steal cows")
    assert (table.ends_round()[0]["herd"], table["prairie"]) == (2, 18)


def test_clubs_add_a_cow_each_only_if_the_prairie_has_one():
    def herds(strays):
        table = prairie(rider(cowboys=["clubs", "clubs"]), sheriff(herd=9), prairie=strays)
        return table.play("steal cows").each("herd")

    assert [herds(5), herds(1), herds(0)] == [[4, 9], [4, 6], [2, 7]]


def test_cows_still_due_are_taken_one_at_a_time_from_herds():
    table = prairie(rider(), miner(herd=3), sheriff(herd=3), prairie=0).play("steal cows")
    table.asks(0, "choose +1", "choose +2").play("choose +1", "choose +2").ends_round()
    assert table.each("herd") == [2, 2, 2]


def test_stealing_stops_when_no_herd_is_left():
    assert prairie(rider(), sheriff(herd=1), prairie=0).play("steal cows").each("herd") == [1, 0]


def test_lasso_doubles_the_aces_but_not_the_clubs():
    table = prairie(rider(cards=["lasso"], cowboys=["clubs"]), sheriff()).play("steal cows")
    assert table.offers(0, "lasso").play("play lasso")[0]["herd"] == 5


def test_lasso_is_offered_only_if_more_cows_are_within_reach():
    thief = rider(cards=["lasso"], herd=5)
    prairie(thief, sheriff(herd=1), prairie=1).play("steal cows").ends_round()
    prairie(thief, sheriff(herd=2), prairie=1).play("steal cows").offers(0, "lasso")


def guarded(**thief):
    herder = miner(herd=3, cards=["cattle_herder"])
    table = prairie(rider(**thief), herder, sheriff(herd=3), prairie=0)
    return table.play("steal cows", "choose +1").offers(1, "cattle_herder")


def test_cattle_herder_guards_a_herd_and_the_cow_is_still_due():
    assert guarded().play("play cattle_herder").ends_round().each("herd") == [2, 3, 1]


def test_cattle_herder_is_offered_for_each_cow():
    table = guarded().play("pass", "choose +1").offers(1, "cattle_herder")
    assert table.play("play cattle_herder").each("herd") == [2, 2, 2]


def test_a_cancelled_cattle_herder_loses_the_cow():
    table = guarded(cards=["wanted"]).play("play cattle_herder", "play wanted", "choose +1")
    assert table.each("herd") == [2, 1, 3]


def test_branding_lays_a_deed_face_up_with_its_value_in_cows():
    table = prairie(rider(herd=2, deeds=[1, 3, 5], protected=[2]), sheriff()).play("steal cows")
    table.asks(0, "pass", "brand deed_1", "brand deed_3").play("brand deed_3")
    table.asks(0, "pass", "brand deed_1").play("pass").ends_round()
    assert (table[0]["herd"], table[0]["deeds"], table[0]["branded"]) == (1, [1, 5], [3])


def test_recruiting_takes_a_face_up_cowboy_and_brands_nothing():
    table = prairie(rider(herd=5, deeds=[1]), sheriff()).play("recruit cowboy")
    table.asks(0, "take spades", "take hearts").play("take hearts").ends_round()
    assert (table[0]["cowboys"], table["cowboy_row"]) == (["hearts"], ["diamonds", "spades"])


def test_with_no_cowboy_face_up_the_rider_must_steal():
    assert prairie(rider(), sheriff(), cowboy_row=[]).ends_round()[0]["herd"] == 2


def test_recruitment_takes_both_and_needs_two():
    players = rider(cards=["recruitment"]), sheriff()
    table = prairie(*players).play("recruit cowboy").offers(0, "recruitment")
    assert table.play("play recruitment")[0]["cowboys"] == ["hearts", "spades"]
    prairie(*players, cowboy_row=["clubs"]).play("recruit cowboy").ends_round()


def test_four_suits_become_a_rodeo_card():
    table = prairie(rider(cowboys=["spades", "diamonds", "clubs", "clubs"]), sheriff())
    table.play("recruit cowboy", "take hearts")
    assert (table[0]["cowboys"], table[0]["rodeos"], table["rodeos"]) == (["clubs"], 1, 3)
    assert table["cowboy_discards"] == ["clubs", "diamonds", "hearts", "spades"]


def test_without_a_rodeo_card_left_the_suits_stay():
    table = prairie(rider(cowboys=["spades", "diamonds", "clubs"]), sheriff(), rodeos=0)
    assert len(table.play("recruit cowboy", "take hearts")[0]["cowboys"]) == 4


def second_ride(second="9 K K K A", **keys):
    players = rider(), hand(second), sheriff()
    table = prairie(*players, second_actions=True, deed_deck=[5, 5], **keys)  # Too dear to brand.
    return table.play("take faceup")


def test_the_next_most_aces_takes_the_other_action():
    table = second_ride().play("steal cows").asks(1, "take spades", "take hearts")
    assert table.controllers("prairie") == [0, 1]
    assert second_ride().play("recruit cowboy", "take hearts").each("herd") == [0, 1, 0]


def test_the_second_action_needs_an_ace_and_to_be_possible():
    assert second_ride("9 K K K K").play("steal cows").ends_round().controllers("prairie") == [0]
    assert second_ride(cowboy_row=[]).ends_round().controllers("prairie") == [0]
