"""The pages, in real Chromium."""

import json
import random
import re

import pytest
from playwright.sync_api import expect

from dicetown_agents import arena, evaluate, load_agent
from dicetown_agents.regret import judge_seat
from dicetown_agents.table.pages import replay_page
from dicetown_agents.table.review import review
from dicetown_agents.table.server import play_app
from dicetown_agents.table.sitting import Sitting
from dicetown_agents.table.voices import Voice
from dicetown_agents.text import TextAgent
from dicetown_env import Game, Rules
from mock_llm import any_move
from table_guests import SHORT, Opinionated, finished, own_moves, served, sit, voice
from tabletop import Table, hand, miner, sheriff

MARKUP = "</script><img src=x onerror=alert(1)>$data"
LAPTOP, PHONE = {"width": 1280, "height": 740}, {"width": 390, "height": 844}
# Those of the elements that stick out of the panel or the window, or lie under something else.
OBSCURED = """elements => elements.filter(element => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const room = (element.closest("#panel") ?? document.body).getBoundingClientRect();
    const shows = y => element.contains(document.elementFromPoint((left + right) / 2, y));
    return left < room.left || right > room.right || !shows(top + 2) || !shows(bottom - 2);
}).map(element => element.textContent)"""
# The places that something sticks out of.
SPILLED = """places => places.filter(place => {
    const room = place.getBoundingClientRect();
    return place.querySelector("h3").scrollWidth > room.width + 1 ||
        [...place.querySelectorAll(".token, .stock > *")].some(piece => {
            const { left, right, top, bottom } = piece.getBoundingClientRect();
            return left < room.left || right > room.right || top < room.top || bottom > room.bottom;
        });
}).map(place => place.ariaLabel)"""
# The headings of the panels that these tables stick out of.
TOO_WIDE = """tables => tables.map(table => table.closest(".panel"))
    .filter(panel => panel.scrollWidth > panel.clientWidth)
    .map(panel => panel.querySelector("h3").textContent)"""
expect.set_options(timeout=30_000)


def assert_in_sight(page, selector):
    assert page.locator(selector).count()
    assert page.locator(selector).evaluate_all(OBSCURED) == []


def take_a_seat(page, client, pace="instant"):
    page.goto(client.url)
    page.get_by_role("button", name="To the table").click()
    page.get_by_label("Pace").select_option(pace)


def decision(page):
    """Wait for the next decision or the end, and say which it is."""
    settled = "(mode => !['waiting', 'watching'].includes(mode) && mode)(panel.dataset.mode)"
    return page.wait_for_function(f"() => {settled}", polling=10).json_value()


def decisions(page):
    """The kind of each decision until the end. Bounded, in case the page stops responding."""
    for _ in range(100):
        if (kind := decision(page)) == "over":
            return
        yield kind
    pytest.fail("the game did not end")


def click_something(page, kind, luck):
    """Play as someone would who presses whatever is on offer."""
    if kind == "keep":
        dice = page.locator(".pick").all()
        for die in (picked := luck.sample(dice, min(luck.choice([1, 2, 3]), len(dice)))):
            die.click()
        while page.locator("#confirm").is_disabled():
            picked.pop().click()
        page.click("#confirm")
    elif kind == "bid":
        for extra in page.locator("[aria-label$=more]:enabled, .offer").all()[:2]:
            extra.click()
        page.click("#confirm")
    else:
        luck.choice(page.locator(".option").all()).click()


def totals(page):
    return [int(total) for total in page.locator("#scores .total").all_inner_texts()]


@pytest.mark.parametrize(
    ("options", "screen"),
    [({}, LAPTOP), ({"cowboys": True, "second_actions": True, "players": 3}, PHONE)],
)
def test_a_whole_game_by_clicks(page, options, screen):
    page.set_viewport_size(screen)
    sitting = sit(seed=2, opponent="greedy", deeds=[2, 1, 2, 1, 2], **options)
    luck, kinds = random.Random(0), set()
    with served(play_app(sitting)) as client:
        take_a_seat(page, client)
        for kind in decisions(page):
            kinds.add(kind)
            assert_in_sight(page, "#panel :is(h2, button), #town :is(h3, .token)")
            assert_in_sight(page, ".purse .wealth" if screen == PHONE else ".seat-0 .wealth")
            click_something(page, kind, luck)
        assert kinds > {"keep", "bid"}
        assert totals(page) == sorted(sitting.game.scores(), reverse=True)
        assert_in_sight(page, "#scores :is(td, .name), #panel :is(button, a)")
        expect(page.locator(".place[aria-label='Town Hall'] .stock")).to_have_text("No deeds left")
        assert page.locator("#story li").count() == len(sitting.story)
        with page.expect_download() as download:
            page.get_by_text("Download the record").click()
        assert json.loads(download.value.path().read_text()) == sitting.game.record()
        with page.expect_popup() as popup:
            page.get_by_text("Review the game").click()
        expect(popup.value.locator("#position")).to_have_text(f"1 of {len(own_moves(sitting))}")
        expect(popup.value.locator("#review .ledger")).to_contain_text("Luck and rivals")
        expect(popup.value.locator(".odds .best")).to_have_count(1)
        page.get_by_text("New game").click()
        assert decision(page) == "keep"
        expect(page.locator("#story li").first).to_have_text("Round 1 begins.")
        expect(page.locator("#story li")).to_have_count(2)
        popup.value.reload()
        expect(popup.value.locator("#position")).to_have_text(f"1 of {len(own_moves(sitting))}")
        with page.expect_download() as download:
            page.locator("#earlier").get_by_text("record").click()
        assert json.loads(download.value.path().read_text()) == sitting.game.record()


@pytest.mark.parametrize("height", [844, 560])  # A phone's browser takes some for its own bars.
def test_a_phone_shows_each_token_on_its_place_and_explains_what_is_tapped(page, height):
    own = hand("9 10 J Q", cup="K", dollars=7, cards=["girls"])
    table = Table(own, *[hand("9 10 J Q", cup="A")] * 4, cowboys=True, edition="classic")
    page.set_viewport_size(PHONE | {"height": height})
    with served(play_app(sit(table.game, opponent="greedy"))) as client:
        take_a_seat(page, client)
        page.locator(".pick").click()
        assert_in_sight(page, "#town :is(.token, .chip, .counter), .purse .chip, #confirm")
        expect(page.locator(".purse")).to_contain_text("$7")
        assert page.locator(".place").evaluate_all(SPILLED) == []
        for piece, words in (
            (".elixir", "pays you $2"),
            (".suit", ": "),
            (".purse .chip", "theft"),
        ):
            page.locator(piece).first.click()
            expect(page.locator("#tip")).to_contain_text(words)
        page.locator(".pick").click()
        expect(page.locator("#tip")).to_be_hidden()


def test_keys_do_what_they_say_and_a_double_press_is_one_move(page):
    sitting = sit(seed=0, opponent="greedy")
    with served(play_app(sitting)) as client:
        page.add_init_script("window.now = 0; performance.now = () => now")
        take_a_seat(page, client)
        page.get_by_label("Pace").press("s")
        expect(page.get_by_label("Pace")).to_have_value("instant")
        page.get_by_role("button", name="How to play").click()
        page.get_by_role("button", name="To the table").click()
        page.keyboard.press("1")
        for now, moves in ((0, 1), (200, 1), (900, 2)):
            page.evaluate(f"now = {now}")
            page.keyboard.press("Enter")
            assert decision(page) == "keep"
            assert len(own_moves(sitting)) == moves


def test_the_guide_opens_once_for_each_new_rule(page):
    opened = []
    for cowboys in (False, False, True, True, False):
        with served(play_app(sit(cowboys=cowboys))) as client:
            page.goto(client.url)
            page.wait_for_selector("#confirm")
            opened.append(page.locator("#guide[open]").count())
    assert opened == [1, 0, 1, 0, 0]


def test_a_whole_game_by_keyboard_following_the_hints(page):
    def sitting():
        return sit(seed=1, opponent="expert", adviser="expert", deeds=[2, 1, 2, 1, 2])

    played = sitting()
    with served(play_app(played)) as client:
        page.goto(client.url)
        page.wait_for_selector("#guide[open]")
        page.keyboard.press("Enter")
        page.get_by_label("Pace").press("End")
        for kind in decisions(page):
            page.keyboard.press("h")
            page.wait_for_selector("#advice b")
            advised = "#confirm" if kind in ("keep", "bid") else ".advised"
            page.keyboard.press(page.get_attribute(advised, "aria-keyshortcuts"))
    assert played.game.record() == finished(sitting()).game.record()


def test_dice_show_their_price_and_a_cheater_turns_one(page):
    own = hand("Q", cup="9 K K A", dollars=1, cards=["cheater"])
    sitting = sit(Table(own, hand(cup="9 9 J J J")).game, opponent="greedy")
    with served(play_app(sitting)) as client:
        take_a_seat(page, client)
        expect(page.locator("#side")).to_contain_text("turns one of your set-aside dice")
        for key, label in (("2", "Keep K · free"), ("3", "Keep K K · $1"), ("4", "Too dear")):
            page.keyboard.press(key)
            expect(page.locator("#confirm")).to_contain_text(label)
        page.keyboard.press("Enter")
        page.locator(".pick").last.click()
        page.keyboard.press("Enter")
        page.get_by_text("Turn one Q").click()
        page.get_by_text("Turn Q to K").click()
        assert decision(page) == "keep"
    assert own_moves(sitting) == ["keep K K", "turn Q K"]


def test_a_bribe_can_be_changed_until_it_is_offered(page):
    cards = [f"equipment_{worth}" for worth in (1, 2, 3, 4, 5, 8)]
    own = hand("9 9 9 9 9", dollars=3, nuggets=1, deeds=[1, 2, 3, 4] * 4, cards=cards)
    table = Table(own, hand("9 9 9 9 9"), sheriff(), edition="classic")
    sitting = sit(table.game, opponent="greedy")
    page.set_viewport_size(LAPTOP)
    with served(play_app(sitting)) as client:
        take_a_seat(page, client)
        expect(page.locator(".offer kbd")).to_have_text([*"3456789ABC"])
        expect(page.locator(".place .elixir")).to_have_count(4)
        assert_in_sight(page, "#panel :is(h2, button)")
        for key in ("2", "3", "Backspace", *"1111", *"44", *"55555", "c"):
            page.keyboard.press(key)
        page.get_by_label("One dollar fewer").click()
        page.set_viewport_size({"width": 420, "height": 400})
        page.locator("#panel h2").evaluate("heading => heading.scrollIntoView()")
        assert_in_sight(page, "#panel footer button")
        page.get_by_text("Offer $2, Deed 2 \u00d72, Equipment 8").dblclick()
        decision(page)
    offers = ["offer dollar"] * 2 + ["offer deed_2"] * 2 + ["offer equipment_8"]
    assert own_moves(sitting) == [*offers, "pass"]


def test_the_town_is_played_out_one_event_at_a_time(page):
    sitting = sit(
        Table(hand("9 9 9 9", cup="9"), hand("10 10 10", cup="K K")).game, opponent="greedy"
    )
    with served(play_app(sitting)) as client:
        page.clock.install(time=0)
        take_a_seat(page, client, "normal")
        page.clock.pause_at(3600)
        page.locator(".pick").click()
        page.click("#confirm")
        page.wait_for_selector(".caption b")
        for _ in range(40):
            if "digs" not in page.inner_text(".caption"):
                page.clock.run_for(400)
        expect(page.locator(".place.current")).to_contain_text("Gold Mine")
        assert "robs the Bank" not in page.inner_text("#story")
        page.keyboard.press("s")
        expect(page.locator("#story")).to_contain_text("robs the Bank")


@pytest.mark.parametrize("pressed", ["Keep none", "Hint"])
def test_a_reload_keeps_the_game_and_an_old_tab_catches_up(page, pressed):
    sitting = sit(seed=0)
    with served(play_app(sitting)) as client:
        take_a_seat(page, client)
        assert client.post("/move", action="keep none")[0] == 200
        page.get_by_role("button", name=pressed).click()
        expect(page.get_by_role("alert")).to_contain_text("from an old tab")
        shown = page.inner_text("main"), page.inner_text("#story")
        page.reload()
        page.wait_for_selector("#confirm")
        assert (page.inner_text("main"), page.inner_text("#story")) == shown
        assert own_moves(sitting) == ["keep none"]
    page.click("#confirm")
    expect(page.get_by_role("alert")).to_contain_text("The table does not answer")


def test_names_stay_text(page):
    named = Voice(MARKUP, load_agent("greedy"))
    with served(play_app(Sitting(Game(Rules(players=2), 0), 0, [named], named))) as client:
        take_a_seat(page, client)
        page.keyboard.press("h")
        expect(page.locator("#advice")).to_contain_text(MARKUP)
        expect(page.locator(".seat-1 .name")).to_have_text(MARKUP)
        assert page.locator("img").count() == 0


def test_table_talk_stays_text_at_the_table_and_in_a_replay(page, tmp_path):
    talker = TextAgent(lambda messages: f"{any_move(messages)}\nSAY: {MARKUP}")
    sitting = sit(Table(miner(), miner(), sheriff()).game, opponent=talker)
    said = f'Seat 1 says "{MARKUP}".'
    with served(play_app(sitting)) as client:
        take_a_seat(page, client)
        assert MARKUP not in page.inner_text("#story")
        page.click("#confirm")
        expect(page.locator("#story")).to_contain_text(said)
        assert page.locator("img").count() == 0
    open_replay(page, tmp_path, sitting.game, voice("greedy"))
    page.get_by_role("button", name="Last").click()
    expect(page.locator("#story")).to_contain_text(said)
    assert page.locator("img").count() == 0


def open_replay(page, tmp_path, game, policy, title="game.json", reviews=()):
    reviewed = review(game, policy, reviews)
    (path := tmp_path / "replay.html").write_text(replay_page(reviewed, title), encoding="utf-8")
    page.goto(f"{path.as_uri()}#seat=all")
    return reviewed["decisions"]


def test_a_replay_file_steps_both_ways_from_any_view(page, tmp_path):
    game = finished(sit(seed=4, players=3, **SHORT)).game
    decisions = open_replay(page, tmp_path, game, Voice(MARKUP, Opinionated()), MARKUP)
    position = page.locator("#position")
    expect(position).to_have_text(f"1 of {len(decisions)}")
    assert page.locator(".die.unknown").count() == page.locator("img").count() == 0
    assert page.locator("#chart polyline").count() == 3
    expect(page.locator("#panel .name")).to_have_text(MARKUP)

    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    expect(position).to_have_text(f"2 of {len(decisions)}")
    share = decisions[1]["probabilities"][decisions[1]["played"]]
    expect(page.locator(".odds .played .share")).to_have_text(f"{share:.0%}")
    expect(page.locator(".odds .played")).to_contain_text(decisions[1]["played"], ignore_case=True)
    expect(page.locator("#value")).to_have_text(f"{decisions[1]['value']:.2f}")

    own_decisions = sum(one["seat"] == 2 for one in decisions)
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "Home", "ArrowRight"):
        page.get_by_label("View").press(key)
    expect(position).to_have_text(f"2 of {own_decisions}")
    page.keyboard.press("ArrowLeft")
    expect(position).to_have_text(f"1 of {own_decisions}")
    assert page.locator(".die.unknown").count() == 10
    assert page.locator("#chart polyline").count() == 1
    assert "Seat 0 rolls" not in page.inner_text("#story")
    page.get_by_role("button", name="Last").click()
    assert totals(page) == sorted(game.scores(), reverse=True)


def test_a_replay_keeps_its_place_through_views_and_reloads(page, tmp_path):
    game = finished(sit(seed=4, players=3, **SHORT)).game
    game.name_seats(["a", MARKUP, "c"], 1)
    decisions = open_replay(page, tmp_path, game, voice(Opinionated()))
    position, view = page.locator("#position"), page.get_by_label("View")
    expect(page.locator("#seats .name")).to_have_text(["a", MARKUP, "c"])
    for _ in range(5):
        page.get_by_role("button", name="Next", exact=True).click()
    for seat in ("2", "1", "0", ""):
        view.select_option(seat)
    expect(position).to_have_text(f"6 of {len(decisions)}")
    view.select_option("2")
    shown = page.inner_text("main")
    assert page.url.endswith("#seat=2&index=5")
    page.reload()
    expect(view).to_have_value("2")
    assert page.inner_text("main") == shown
    page.goto(page.url.replace("seat=2&index=5", "seat=9&index=-1"))
    expect(view).to_have_value("1")
    expect(position).to_contain_text("1 of")
    assert page.locator("img").count() == 0


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    rules, path = Rules(deeds=[1] * 5), tmp_path_factory.mktemp("report") / "my report.html"
    result = evaluate("random", "expert", 2, rules, workers=1)
    result.write_report(path)
    return path, result.to_dict()["review"]


@pytest.mark.parametrize("screen", [{"width": 1366, "height": 650}, PHONE])
def test_one_click_leads_from_a_report_to_its_worst_decision(page, report, screen):
    path, found = report
    worst = found["decisions"][0]
    [game] = (game for game in found["games"] if game["game"] == worst["game"])
    page.set_viewport_size(screen)
    page.goto(path.as_uri())
    expect(page.locator("#summary")).to_contain_text(found["summary"][1])
    assert page.locator("table:is(.chart, .prose)").evaluate_all(TOO_WIDE) == []
    page.locator("#worst-decisions a").first.click()

    expect(page.locator(".seat.active .name")).to_have_text("random")
    expect(page.get_by_label("View")).to_have_value(str(game["seat"]))
    expect(page.locator(".verdict")).to_contain_text(f"Mistake. “{worst['best_label']}” gains")
    expect(page.locator(".odds .played")).to_contain_text(worst["label"])
    assert page.locator(".odds li:not(.heading) .worth").count() == 2 * len(worst["options"])
    assert_in_sight(page, "#panel h2, .verdict, .odds :is(.played, .best), #transport button")
    assert page.evaluate("document.documentElement.scrollWidth") == screen["width"]
    assert page.locator("#chart").bounding_box()["width"] > 0.33 * screen["width"]
    expect(page.locator("#about")).to_contain_text("Rings are mistakes")
    expect(page.locator("#chart .mistake")).to_have_count(game["mistakes"])
    expect(page.locator("#mistakes button")).to_have_count(game["mistakes"])

    assert not re.search(r"[-\u2212]0\.0+\b", page.inner_text("body"))

    mistakes = page.locator("#mistakes button")
    indices = mistakes.evaluate_all("items => items.map(item => Number(item.dataset.index))")
    assert indices[0] == worst["index"]
    mistakes.last.click()
    assert page.url.endswith(f"index={indices[-1]}")
    assert_in_sight(page, ".verdict")
    page.locator("#chart").evaluate("chart => chart.scrollIntoView({ block: 'center' })")
    page.locator("#chart .mistake").first.click(force=True)
    assert page.url.endswith(f"index={min(indices)}")
    page.get_by_role("button", name="Next mistake").click()
    assert page.url.endswith(f"index={sorted(indices)[1]}")


def test_a_printed_arena_of_checkpoints_fits_the_paper(page, tmp_path):
    names = [f"runs/a_long_experiment/checkpoints/step_{n:09}.safetensors" for n in range(6)]
    found = arena(dict.fromkeys(names, "random"), 2, Rules(players=2, nuggets=1), workers=1)
    found.write_report(path := tmp_path / "arena.html")
    page.set_viewport_size({"width": 703, "height": 1032})  # A4, less its margins.
    page.emulate_media(media="print")
    page.goto(path.as_uri())
    assert page.locator("table").count() > 3
    assert page.locator("table").evaluate_all(TOO_WIDE) == []
    lines_of_step_numbers = """names => names.flatMap(name => [...name.childNodes])
        .filter(text => /\\d{9}/.test(text.data)).map(text => {
            const range = new Range(), start = text.data.search(/\\d{9}/);
            range.setStart(text, start), range.setEnd(text, start + 9);
            return range.getClientRects().length;
        })"""
    assert set(page.locator(".name").evaluate_all(lines_of_step_numbers)) == {1}


def test_a_crowded_replay_keeps_its_controls_and_scores_in_sight(page, tmp_path):
    game = finished(sit(players=5, cowboys=True, **SHORT)).game
    open_replay(page, tmp_path, game, voice(Opinionated()), reviews=[judge_seat(game, 0)])
    page.wait_for_selector("#transport")
    for width in (1280, 1101, 1024, 900, 600, 420, 320):
        page.set_viewport_size({"width": width, "height": 600})
        page.keyboard.press("Home")
        page.locator("#town").evaluate("town => town.scrollIntoView()")
        assert_in_sight(page, "#transport button")
        page.keyboard.press("End")
        assert_in_sight(page, "#transport button, #scores td")


def test_a_replay_of_half_a_game_by_an_agent_with_no_opinions(page, tmp_path):
    record = finished(sit(seed=4, **SHORT)).game.record()
    game = Game.from_record(record | {"actions": record["actions"][:9]})
    open_replay(page, tmp_path, game, voice("greedy"))
    expect(page.get_by_text("its pick")).to_have_count(1)
    expect(page.locator("#side")).to_contain_text("greedy gives no values")
    page.keyboard.press("End")
    expect(page.locator("#panel")).to_contain_text("The record stops here")
