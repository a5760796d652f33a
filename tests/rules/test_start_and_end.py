from collections import Counter

import pytest

from dicetown_env import Game, Rules
from tabletop import Table, hand, miner, robber, sheriff

STORE = Counter(
    [f"equipment_{worth}" for worth in (1, 2, 3, 4, 5, 8)]
    + ["brute", "cheater"] * 2
    + ["unlimited_credits", "girls", "corruption", "dynamite", "nervous_joe"]
    + ["marshall", "even_split", "wanted", "elixir"]
)


def test_the_default_set_up():
    table = Game(seed=0).position()
    assert [table[key] for key in ("round", "mine", "bank", "stagecoach")] == [1, 30, 3, 0]
    assert [player["dollars"] for player in table["players"]] == [8] * 4
    assert Counter(table["store_deck"]) == STORE
    assert Counter(table["deed_row"] + table["deed_deck"]) == dict.fromkeys(range(1, 6), 4)
    assert [len(table[key]) for key in ("deed_row", "elixir_row", "elixir_deck")] == [3, 2, 5]
    assert (table["prairie"], table["rodeos"], table["cowboy_deck"]) == (0, 0, [])


def test_the_classic_edition_has_25_deeds_and_no_elixir_cards():
    table = Game(Rules(edition="classic"), seed=0).position()
    assert (len(table["deed_deck"]), table["elixir_row"], table["elixir_deck"]) == (22, [], [])


def test_what_cowboys_adds():
    table = Game(Rules(cowboys=True), seed=0).position()
    added = ["cattle_herder", "lasso", "recruitment", "persuasion", "bribe"]
    assert Counter(table["store_deck"]) == STORE + Counter(added)
    assert list(Counter(table["cowboy_row"] + table["cowboy_deck"]).values()) == [3] * 4
    assert (len(table["deed_row"]), len(table["cowboy_row"])) == (1, 2)
    assert (table["prairie"], table["rodeos"]) == (20, 4)


def test_the_game_goes_on_while_a_nugget_and_a_deed_are_left():
    table = Table(miner(), sheriff(), mine=6, deed_row=[1, 2], deed_deck=[])
    assert (table.game.is_over, table.game.winner, table["round"]) == (False, None, 3)


def test_an_empty_mine_ends_the_game_after_the_whole_round():
    table = Table(miner(), hand("K K K K A"), sheriff(), mine=5, elixir_row=["wealth"])
    assert not table.game.is_over
    assert table.play("drink wealth").game.is_over


def test_the_last_deed_ends_the_game():
    assert Table(miner(), sheriff(), deed_row=[1], deed_deck=[]).game.is_over


def last_round(*players, **keys):
    """Nothing is gained in it, except a deed worth 1 for the Sheriff."""
    return Table(*players, mine=0, bank=0, deed_row=[1], **keys).game


def test_points_by_source():
    rich = miner(
        nuggets=7,
        dollars=9,
        cards=["equipment_8", "equipment_2", "girls"],
        deeds=[5],
        protected=[4],
        branded=[2, 3],
        rodeos=2,
        herd=1,
    )
    game = last_round(rich, sheriff(dollars=1), cowboys=True)
    assert game.score_breakdown()[0] == {
        "nuggets": 7,
        "dollars": 4,
        "badge": 0,
        "equipment": 10,
        "deeds": 14,
        "brands": 2,
        "rodeos": 20,
        "herd": 10,
    }
    assert (game.scores(), game.winner) == ([67, 6], 0)


@pytest.mark.parametrize(
    ("herds", "points"),
    [((3, 2, 2), [10, 0, 0]), ((2, 2, 3), [0, 0, 10]), ((2, 2, 1), [5, 5, 0]), ((0,) * 3, [0] * 3)],
)
def test_the_biggest_herd_scores_ten_or_five_each(herds, points):
    players = [who(herd=herd) for who, herd in zip((miner, robber, sheriff), herds, strict=True)]
    breakdown = last_round(*players, cowboys=True).score_breakdown()
    assert [sources["herd"] for sources in breakdown] == points


def test_points_come_before_deeds():
    game = last_round(miner(nuggets=7), sheriff())
    assert (game.scores(), game.winner) == ([11, 10], 0)


def test_level_points_go_to_the_most_deeds_face_up_or_not():
    game = last_round(miner(deeds=[2], protected=[4]), sheriff())
    assert (game.scores(), game.winner) == ([10, 10], 0)


def test_the_sheriff_picks_the_winner_of_a_full_tie_without_bids():
    game = last_round(miner(deeds=[5], nuggets=5), robber(deeds=[4], nuggets=6), sheriff())
    assert (game.actors, game.winner) == ([2], None)
    assert game.view(2)["decision"]["legal"] == ["choose +1", "choose +2"]
    game.step("choose +2")
    assert (game.winner, game.ranks()) == (1, [2, 1, 3])


def test_all_hands_are_shown_at_the_end():
    game = last_round(miner(deeds=[5], cards=["girls"]), sheriff())
    shown = game.view(1)["players"][0]
    assert (shown["deeds"], shown["cards"]) == ([5], ["girls"])
