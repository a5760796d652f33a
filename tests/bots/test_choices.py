"""What each bot does on tables that can be read at a glance."""

import pytest

from asking import answer
from dicetown_agents import load_agent
from dicetown_env import ACTION_NAMES
from tabletop import Table, hand, miner, robber, sheriff

LAST_ROUND = {"deed_row": [1], "deed_deck": []}


def choice(bot, table, seed=0):
    game = table.game
    return ACTION_NAMES[answer(load_agent(bot), game, game.actor, seed)]


def first_roll(cup, **keys):
    others = [hand(cup="9 10 J Q K") for _ in range(3)]
    return Table(hand(cup=cup, dollars=keys.pop("dollars", 8)), *others, sheriff=0, **keys)


@pytest.mark.parametrize(
    ("bot", "cup", "face"),
    [
        ("miner", "9 9 J J K", "9"),
        ("land_baron", "9 9 A A K", "A"),
        ("rancher", "9 9 J J K", "J"),
        ("briber", "9 9 10 10 K", "10"),
    ],
)
def test_a_style_chases_its_own_face(bot, cup, face):
    kept = choice(bot, first_roll(cup, deed_row=[2, 3, 3])).split()[1:]
    assert set(kept) == {face}


def test_the_thief_goes_for_queens_where_the_miner_does_not():
    table = Table(hand(cup="9 9 Q Q J"), hand(cup="9 10 J Q K", deeds=[2, 2]), sheriff=0)
    assert "Q" in choice("thief", table)
    assert choice("miner", table).startswith("keep 9 9")


def test_the_rancher_goes_for_aces_when_there_is_a_prairie():
    assert "A A" in choice("rancher", first_roll("9 9 A A 10", cowboys=True))


@pytest.mark.parametrize("bot", ["honest_sheriff", "corrupt_sheriff", "leader_hunter"])
def test_sheriffs_go_for_the_badge(bot):
    table = Table(hand(cup="9 9 K K 10"), hand(cup="9 10 J Q K"), sheriff=1)
    table.play("keep 9")
    assert "K" in choice(bot, table)


def test_the_expert_goes_where_the_money_is():
    assert "10" in choice("expert", first_roll("9 10 10 J J", bank=30))
    assert "10" not in choice("expert", first_roll("9 10 10 J J", bank=0))


def test_the_expert_gives_up_a_location_that_a_rival_has_sewn_up():
    def against(rival):
        return Table(hand("9 9 K", cup="10 J", dollars=0), hand(rival, cup="9"), sheriff=0, bank=9)

    assert choice("expert", against("Q Q A A")) == "keep 10"
    assert choice("expert", against("10 10 10 10")) == "keep J"


def tie_for_the_mine(first=None, second=None, **keys):
    """Each controls another location too, so the loser has no visit to the Doc to hope for."""
    tied = hand("9 9 9 9 10", **first or {}), hand("9 9 9 9 J", **second or {})
    return Table(*tied, sheriff(), **keys)


def verdicts(bot, first, second, bids):
    """Whom a Sheriff picks over several draws: +1 is the first miner, +2 the second."""
    table = tie_for_the_mine(first, second).play(*bids)
    return {choice(bot, table, seed) for seed in range(12)}


LEADER_PAYS = {"nuggets": 14}, {}, ["offer dollar"] * 2 + ["pass", "pass"]


def test_the_honest_sheriff_draws_lots_whatever_is_offered():
    assert verdicts("honest_sheriff", *LEADER_PAYS) == {"choose +1", "choose +2"}


def test_the_corrupt_sheriff_sells_even_to_the_leader():
    assert verdicts("corrupt_sheriff", *LEADER_PAYS) == {"choose +1"}


@pytest.mark.parametrize("bot", ["leader_hunter", "expert"])
def test_a_small_bribe_does_not_make_up_for_being_the_leader(bot):
    assert verdicts(bot, *LEADER_PAYS) == {"choose +2"}


def test_the_expert_has_its_price():
    bids = ["offer nugget"] * 7 + ["pass", "pass"]
    assert verdicts("expert", {"nuggets": 14}, {}, bids) == {"choose +1"}


@pytest.mark.parametrize("bot", ["miner", "land_baron", "thief", "rancher", "briber", "expert"])
def test_a_dollar_decides_between_equals(bot):
    assert verdicts(bot, {}, {}, ["pass", "offer dollar", "pass"]) == {"choose +2"}


def dollars_bid(bot, table):
    offers = 0
    while (action := choice(bot, table)) != "pass":
        assert action == "offer dollar"
        table.play(action)
        offers += 1
    return offers


def test_the_briber_bids_most_and_the_honest_sheriff_nothing():
    bots = "honest_sheriff", "expert", "briber"
    bids = [dollars_bid(bot, tie_for_the_mine({"dollars": 20})) for bot in bots]
    assert 0 == bids[0] < bids[1] < bids[2]


def test_the_expert_bids_by_what_the_tie_is_worth():
    def bid(bank):
        tied = hand("10 10 10 10 J", dollars=20), hand("9 10 10 10 10")
        return dollars_bid("expert", Table(*tied, sheriff(), bank=bank))

    assert bid(0) == 0
    assert bid(30) > bid(4) > 0


def test_in_open_bidding_the_expert_outbids_up_to_a_limit():
    def answer(offered):
        table = tie_for_the_mine({"dollars": 20}, {"dollars": 20}, bribery="open")
        return dollars_bid("expert", table.play(*["offer dollar"] * offered, "pass"))

    assert answer(2) == 3
    assert answer(15) == 0


def test_the_expert_saves_a_card_for_a_better_moment_unless_time_is_up():
    def split(bank, **keys):
        holder = miner(cards=["even_split"], dollars=15)
        return Table(robber(), holder, sheriff(), bank=bank, **keys)

    assert choice("expert", split(2)) == "pass"
    assert choice("expert", split(16)) == "play even_split"
    assert choice("expert", split(2, **LAST_ROUND)) == "play even_split"


def test_the_expert_cheats_with_its_last_die_to_win_the_town_hall():
    me = hand("9 A A", cup="A 10", cards=["cheater"])
    rival = hand("K K K", cup="K 10")
    table = Table(me, rival, sheriff=0, deed_row=[5, 5, 5])
    assert choice("expert", table.play("keep A", "keep 10")) == "pass"
    table = Table(me, rival, sheriff=0, deed_row=[5, 5, 5]).play("keep 10 A", "keep 10 K")
    assert choice("expert", table) in {"turn 9 A", "turn 10 A"}


def test_the_expert_robs_the_hand_that_has_more_to_lose():
    thief = hand("Q Q Q Q Q")
    table = Table(thief, miner(cards=["brute"]), sheriff(deeds=[1, 2, 5], nuggets=9))
    assert choice("expert", table) == "choose +2"
    assert choice("expert", table.play("choose +2")) == "take deed_5"


def test_search_pays_whatever_wins_the_game():
    """Whoever robs the Bank wins, and the rival offers a fair part of it."""
    rich = {"dollars": 12, "nuggets": 8}
    wins = {}
    for bot in ("expert", "search"):
        wins[bot] = 0
        for seed in range(8):
            table = Table(robber(**rich), robber(**rich), sheriff(), bank=20, **LAST_ROUND)
            while not table.game.is_over:
                table.play(choice(bot if table.game.actor == 0 else "expert", table, seed))
            wins[bot] += table.game.winner == 0
    assert wins["expert"] < wins["search"] == 8
