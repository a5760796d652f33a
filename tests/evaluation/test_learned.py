"""Habits are counted from events. Here they are checked against what the players observed."""

from collections import Counter

import numpy as np
import pytest

import guests
from dicetown_agents import evaluate, load_agent
from dicetown_agents.skills import NO_SKILL, SKILLS, Handover, skill_of
from dicetown_env import ACTION_NAMES, OBSERVATION, Batch, Game, Rules
from dicetown_env.core.agenda import Decision

GAMES = 24


def decisions(result):
    """The tested seat, the actor, what that saw and what it did."""
    for number, row in enumerate(result.rows()):
        game = Game(result.rules, row["seed"])
        for seat, action in result.played.game(number).record()["actions"]:
            yield row["seat"], seat, OBSERVATION.decode(game.observe(seat)), action
            game.step(action, seat)


@pytest.fixture(scope="module", params=["sealed", "open"])
def watched(request):
    edition = "revised" if request.param == "sealed" else "classic"
    rules = Rules(cowboys=True, edition=edition, bribery=request.param, nuggets=15)
    result = evaluate("random", ["briber", "random", "greedy"], GAMES, rules)
    return result, list(decisions(result))


def test_keeps():
    # Rich players in short games are never down to one legal keep, which would not be asked.
    result = evaluate("greedy", "random", GAMES, Rules(dollars=20, nuggets=8))
    keeps = [
        (int(sight["round"]), action.replace("none", "").split()[1:])
        for tested, seat, sight, action in decisions(result)
        if seat == tested and action.startswith("keep")
    ]
    keep = result.habits["keep"]
    assert keep["keeps_per_game"] == len(keeps) / GAMES
    assert keep["dice_per_keep"] == pytest.approx(np.mean([len(faces) for _, faces in keeps]))
    assert keep["keep_sizes"][2] == sum(len(faces) == 2 for _, faces in keeps) / len(keeps)
    second = Counter(face for number, faces in keeps if number == 2 for face in faces)
    assert keep["faces_by_round"][1]["shares"]["Q"] == second["Q"] / second.total()

    # A Brute makes a keep free, which saves $4 at most.
    prices = sum(abs(len(faces) - 1) for _, faces in keeps)
    brutes = result.habits["cards"]["brute"]["played"]
    assert prices - 4 * brutes <= round(keep["dollars_per_game"] * GAMES) < prices


def test_bribes(watched):
    result, seen = watched
    bids, taken, own_ties = [], [], []
    for tested, sheriff, sight, action in seen:
        if sight["decision"][Decision.TIE]:
            chosen, place = int(action[-1]), (tested - sheriff) % 4
            items = sight["bid_dollars"] + sight["bid_nuggets"] + sight["bid_cards"]
            worth = sight["bid_dollars"] / 2 + sight["bid_nuggets"] + sight["bid_card_points"]
            if place == 0:
                taken.append(worth[chosen])
                own_ties += [chosen == 0] * sight["candidates"][0]
            elif sight["candidates"][place]:
                bids.append((items[place] > 0, worth[place], chosen == place))
    offered, worth, won = map(np.array, zip(*bids, strict=True))
    expected = {
        "chances_per_game": len(bids) / GAMES,
        "offer_rate": offered.mean(),
        "points_per_offer": worth[offered].mean(),
        "success_with_offer": won[offered].mean(),
        "success_without_offer": won[~offered].mean(),
        "points_per_game": worth[won].sum() / GAMES,
    }
    assert {key: result.habits["bribe"][key] for key in expected} == pytest.approx(expected)
    sheriff = result.habits["sheriff"]
    assert sheriff["ties_per_game"] == len(taken) / GAMES
    assert sheriff["points_per_game"] == sum(taken) / GAMES
    assert sheriff["chose_itself"] == np.mean(own_ties)


def test_cards(watched):
    result, seen = watched
    mine = [action.split() for tested, seat, _, action in seen if seat == tested]
    plays = Counter(words[1] for words in mine if words[0] == "play")
    plays["cheater"] = sum(words[0] in ("turn", "place") for words in mine)
    assert plays.total() > 5
    for card, use in result.habits["cards"].items():
        if card not in ("brute", "nervous_joe"):  # These can be played without a decision.
            assert use["played"] == plays[card] <= use["gained"]


def test_a_card_is_held_from_when_its_player_gained_it(watched):
    result, _ = watched
    waits = []
    for number, row in enumerate(result.rows()):
        since, now = [], 0
        for event in result.played.game(number).events():
            kind, mine = event["type"], event.get("seat") == row["seat"]
            now = event["round"] if kind == "round" else now
            to_me = row["seat"] in (event.get("to"), event.get("from"))
            for _ in range([event.get("card"), *event.get("cards", ())].count("brute")):
                if (mine and kind in ("take", "steal")) or (to_me and kind in ("give", "bribe")):
                    since.append(now)
                elif (mine and kind in ("give", "bribe")) or (to_me and kind == "steal"):
                    since.pop(0)
                elif mine and kind == "play":
                    waits.append(now - since.pop(0))
    assert result.habits["cards"]["brute"]["rounds_held"] == pytest.approx(np.mean(waits))


class Grateful:
    """Gives ties to those who have bribed it, and robs the others. Else it plays at random."""

    def act(self, observations, masks, turns):
        actions = load_agent("random").act(observations, masks, turns)
        ties = OBSERVATION.decode(observations)["decision"][:, Decision.TIE]
        picks = [ACTION_NAMES.index(f"choose +{place}") for place in (1, 2, 3)]
        for row in np.flatnonzero(masks[:, picks].any(axis=1)):
            seat = turns.seats[row]
            paid = {
                e["seat"] for e in turns.events(row) if e["type"] == "bribe" and e["to"] == seat
            }
            for place, pick in enumerate(picks, 1):
                if masks[row, pick] and ((seat + place) % 4 in paid) == ties[row]:
                    actions[row] = pick
        return actions


@pytest.mark.learning
def test_favours_returned_stand_beside_chance():
    found = evaluate(Grateful(), "random", 160).to_dict()
    ties, victims = found["habits"]["favours"]["bribed"].values()
    assert (ties["picked"], victims["picked"]) == (1, 0)
    assert 1 / 3 <= ties["chance"] <= 2 / 3
    for kindness in found["opponent_habits"]["favours"].values():
        for each in kindness.values():
            assert abs(each["picked"] - each["chance"]) < 4 * 0.5 / each["choices"] ** 0.5 < 0.1


def test_skills_go_by_the_decision():
    verbs = {NO_SKILL: set(), **{skill: set() for skill in range(len(SKILLS))}}
    rules = [Rules(cowboys=True, edition=edition) for edition in ("revised", "classic")]
    batch, agent = Batch(rules * 32), load_agent("random")
    for _ in range(400):
        actions = agent.act(batch.observations, batch.masks)
        for skill, action in zip(skill_of(batch.observations), actions, strict=True):
            verbs[skill].add(ACTION_NAMES[action].split()[0])
        batch.step(actions)
    assert verbs[SKILLS.index("keep")] == {"keep"}
    assert verbs[SKILLS.index("bribe")] == {"offer", "pass", "choose"}
    assert verbs[SKILLS.index("cards")] == {"play", "pass", "turn", "place"}
    assert not verbs[NO_SKILL] & {"keep", "offer", "play", "turn", "place"}


@pytest.mark.parametrize("skill", SKILLS)
def test_a_handover_gives_away_one_skill(skill):
    batch, first, greedy = Batch(size=64), load_agent("random"), load_agent("greedy")
    shared = Handover(load_agent("random"), skill, greedy)
    for _ in range(100):
        asked = batch.observations, batch.masks
        handed = skill_of(batch.observations) == SKILLS.index(skill)
        actions = shared.act(*asked)
        assert np.array_equal(actions, np.where(handed, greedy.act(*asked), first.act(*asked)))
        batch.step(actions)


def test_a_handover_keeps_the_rules_that_its_policy_was_trained_under():
    assert Handover(load_agent("greedy"), "keep", guests.TrainedForThree()).rules.players == 3


def test_the_ablation_finds_the_one_skill_that_differs():
    clumsy = Handover(load_agent("greedy"), "keep", load_agent("random"))
    result = evaluate(clumsy, games=120, ablation=True)
    assert result.ablation["bribe"].value == result.ablation["cards"].value == 0
    assert result.ablation["keep"].value == pytest.approx(result.win_rate - 0.25)
    assert result.ablation["keep"].interval[1] < 0
