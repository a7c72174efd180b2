"""The terminal game, played through Textual's Pilot."""

import asyncio
import functools
import re
import shutil
import threading

import pytest
from numba.core import event

from crazy_eights.game import DRAW, InputError, Record, Rules, card_name
from crazy_eights.game.cards import RANK_NAMES, SUIT_SYMBOLS
from crazy_eights.play import art, background, table
from crazy_eights.play.app import PlayApp, ReplayApp
from crazy_eights.play.data_folder import DataFolder
from crazy_eights.play.dialogs import (
    ContinueDialog,
    GiveUp,
    HandoverScreen,
    Help,
    Result,
    SuitPicker,
)
from crazy_eights.play.menu import Menu
from crazy_eights.play.replay_screen import ReplayScreen
from crazy_eights.play.review import Review
from crazy_eights.play.screens import KeyBar, KeyedScreen
from crazy_eights.play.series import GameSeries
from crazy_eights.play.widgets import Hand, Pile, Seat, Stock

from support import SAMPLES, arranged, cards

SIZE = (80, 24)


def in_event_loop(test):
    return functools.wraps(test)(lambda **arguments: asyncio.run(test(**arguments)))


def table_for(rivals, rules="classic", seed=1, game=None, target=None):
    series = GameSeries(rivals, game.rules if game else rules, seed, DataFolder(), target)
    series.game = game or series.game
    return PlayApp(series.data_folder, series, pause=0), series


def screen_lines(app):
    return [strip.text for strip in app.screen._compositor.render_strips()]


def screen_text(app):
    return "\n".join(screen_lines(app))


def bottom_line(app):
    return screen_lines(app)[-1]


async def until(pilot, holds):
    async with asyncio.timeout(240):
        await pilot.pause()
        while not holds():
            await pilot.pause(0.01)
        await pilot.pause()


async def until_shown(pilot, text):
    await until(pilot, lambda: text in screen_text(pilot.app))


async def until_asked(pilot):
    def is_asking():
        screen = pilot.app.screen
        return isinstance(screen, KeyedScreen) and getattr(screen, "awaits_move", True)

    await until(pilot, is_asking)
    return pilot.app.screen


async def click_card(pilot, card):
    place = pilot.app.screen.query_one(Hand).places()[card]
    await pilot.click(Hand, offset=(place.x + 1, place.y + 1))


async def play_to_the_end(pilot, series, by_mouse):
    covers = 0
    while not isinstance(screen := await until_asked(pilot), Result):
        game = series.game
        if isinstance(screen, HandoverScreen):
            covers += 1
            assert not re.search(f"[{SUIT_SYMBOLS}]", screen_text(pilot.app))
            await (pilot.click("#key-space") if by_mouse else pilot.press("space"))
            continue
        if isinstance(screen, SuitPicker):
            await (pilot.click("#key-h") if by_mouse else pilot.press("enter"))
            continue
        assert sorted(screen.query_one(Hand).cards) == list(game.view().hand)
        written = set(re.findall(f"(?:10|[2-9JQKA])[{SUIT_SYMBOLS}]", screen_text(pilot.app)))
        played = {move.action for move in game.history if move.action < 52}
        assert written <= set(map(card_name, {game.starter, *played, *game.view().hand}))
        action = game.legal_actions[0]
        if by_mouse:
            await (click_card(pilot, action) if action < 52 else pilot.click(Stock))
        else:
            await pilot.press("d" if action == DRAW else "enter")
    return covers


@pytest.mark.parametrize(
    ("rules", "rivals", "by_mouse"),
    [
        (Rules(hand_size=3), ["hard"], False),
        (Rules("mau-mau", hand_size=3), ["human", "easy", "expert"], True),
        (Rules("pesten", players=7, hand_size=2), ["medium"], False),
    ],
    ids=["classic", "mau-mau", "pesten"],
)
@in_event_loop
async def test_whole_games(rules, rivals, by_mouse):
    app, series = table_for(rivals, rules)
    async with app.run_test(size=SIZE) as pilot:
        covers = await play_to_the_end(pilot, series, by_mouse)
        game, shown = series.game, screen_text(app)
        assert (covers > 1) == ("human" in rivals)
        assert f"{series.names[game.winners[0]]} win" in shown
        assert all(card_name(card) in shown for hand in game.hands for card in hand)
        assert Record.load(series.record_path).game().history == game.history
        assert [participant.points for participant in series.participants] == list(game.scores)
        await (pilot.click("#key-n") if by_mouse else pilot.press("enter"))
        await until_asked(pilot)
        assert (series.game.seed, series.game.over) == (2, False)


@in_event_loop
async def test_in_a_later_round_each_player_keeps_their_place_and_their_cards():
    app, series = table_for(["easy"], Rules(players=3, hand_size=2), target=500)
    series.games_played = 1
    series.deal()
    series.game = arranged(["4h 6c", "Kc Qc", "2h 3s"], "5h", "9h", "4h draw 9h", max_plays=3)
    async with app.run_test(size=SIZE) as pilot:
        screen = await until_asked(pilot)
        assert not isinstance(screen, HandoverScreen)
        assert sorted(screen.query_one(Hand).cards) == cards("2h 3s")
        seats = {seat.place: " ".join(seat.content.plain.split()) for seat in screen.query(Seat)}
        assert seats == {
            0: "▸ You · 2 cards",
            1: "Player 2 easy 1 card ▮",
            2: "Player 3 easy 2 cards ▮▮",
        }
        await pilot.press("enter")
        await until_shown(pilot, "Next round")
        for row in ("You +3♠ +3 points +26 +1", "Player 2 +6♣ +6 points +0 +0"):
            assert re.search(row, screen_text(app))


@in_event_loop
async def test_choosing_refusals_and_back():
    app, series = table_for(["human"], game=arranged(["2h 8c Ks 9h", "3d 4d 6d 7d"], "5h"))
    async with app.run_test(size=SIZE) as pilot:
        await until_asked(pilot)
        await pilot.press("enter")
        assert isinstance(app.screen, HandoverScreen)
        await pilot.press("space")
        await until_asked(pilot)
        hand = app.screen.query_one(Hand)
        for key, card in [("right", "9h"), ("tab", "8c"), ("right", "2h"), ("left", "8c")]:
            await pilot.press(key)
            assert hand.selected == cards(card)[0]
        await pilot.press("d")
        assert "you must play" in screen_text(app)
        await click_card(pilot, cards("Ks")[0])
        assert "hearts, a 5 or an 8" in screen_text(app)
        pile = app.screen.query_one("Pile")
        for go_back in (lambda: pilot.press("q"), lambda: pilot.click("#key-escape")):
            await pilot.press("enter")
            assert isinstance(app.screen, SuitPicker)
            await pilot.pause()
            assert re.search("Enter . Hearts.*I Hint", bottom_line(app))
            box = app.screen.query_one(".dialog").region
            assert not any(box.overlaps(each.region) for each in (hand, pile))
            await pilot.press("i")
            await until_shown(pilot, "Champion would name")
            await go_back()
            assert (series.game.history, len(hand.cards)) == ((), 4)
        await pilot.press("enter", "s")
        assert [move.action for move in series.game.history] == cards("8c spades")


@in_event_loop
async def test_a_hint_covers_each_legal_move_and_leaves_with_the_turn(monkeypatch):
    release, advise = threading.Event(), table.advise
    monkeypatch.setattr(table, "advise", lambda *given: release.wait(240) and advise(*given))
    app, _ = table_for(["human"], game=arranged(["2h 8c Ks", "3h 4d 6d"], "5h"))
    async with app.run_test(size=SIZE) as pilot:
        await until_asked(pilot)
        await pilot.press("space")
        await until_asked(pilot)
        await pilot.press("i")
        await until_shown(pilot, "Thinking about a hint")
        release.set()
        await until_shown(pilot, "Chance to win")
        assert sorted(re.findall(r"(\S+) +\d+%", screen_text(app))) == ["2♥", "8♣"]
        await click_card(pilot, cards("2h")[0])
        await until_asked(pilot)
        await pilot.press("space")
        await until_shown(pilot, "▸ Player 2  · 3 cards")
        assert re.search(r"Player 1 .*\n +2 cards", screen_text(app))  # the table has turned
        assert "8♣" not in screen_text(app)


@in_event_loop
async def test_a_huge_hand_fits_and_survives_resizing_without_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    game = arranged(["2h", "3h"], "5h", moves="draw " * 49, must_play=False)
    app, _ = table_for(["easy"], game=game)
    async with app.run_test(size=SIZE) as pilot:
        for terminal in [(20, 5), (140, 45), SIZE]:
            await pilot.resize_terminal(*terminal)
        await until_asked(pilot)
        lines, hand = screen_lines(app), app.screen.query_one(Hand)
        assert len(hand.cards) == 50
        for card, place in hand.places().items():
            x, y = place.offset + hand.region.offset
            assert lines[y + 1][x + 1 :].startswith(RANK_NAMES[card // 4])
            assert lines[y + 2][x + 1] == SUIT_SYMBOLS[card % 4]
        assert all(
            part in screen_text(app) for part in ("stock", "hearts", "1 card", "50 cards", "Quit")
        )


@in_event_loop
async def test_the_screen_answers_while_a_rival_thinks_and_a_failure_is_reported():
    release = threading.Event()
    app, series = table_for(["easy"], game=arranged(["2h 3h", "3d 4d"], "5h", moves="2h"))
    series._agents[1]._agent.act = lambda view: release.wait(240) and 57
    async with app.run_test(size=SIZE) as pilot:
        await until_shown(pilot, "Waiting for Easy")
        assert "Hint" not in bottom_line(app)
        await pilot.press("question_mark")
        assert isinstance(app.screen, Help)
        assert "Tips" in screen_text(app)
        release.set()
        async with asyncio.timeout(240):
            while app.return_value is None:
                await asyncio.sleep(0.01)
    assert isinstance(app.return_value, InputError)
    assert re.search("seed \\d, easy failed at move 2.*action 57", str(app.return_value))


@in_event_loop
async def test_the_menu_describes_and_remembers_and_shows_the_statistics():
    DataFolder().folder.mkdir()
    shutil.copy(SAMPLES / "statistics-v1.json", DataFolder().folder / "statistics.json")
    for keys in (["down", "left", "up", "left", "left", "down"], []):
        app = PlayApp(DataFolder(), None)
        async with app.run_test(size=SIZE) as pilot:
            await until_shown(pilot, "Opponent")
            await pilot.press(*keys, "s")
            assert re.search(r"olsen +hard +2 +5 +29% +1 won +1", screen_text(app))
            await pilot.press("q")
            assert re.search(r"The German game.*\n.*Works out what", screen_text(app))
            await pilot.press("enter")
            await until_shown(pilot, "To 100 │ You: 0 · West: 0 · North: 0 · East: 0 │ mau-mau")
            assert app.series.opponents == "expert"


@in_event_loop
async def test_the_menu_says_that_it_compiles_and_deals_to_seven():
    def compiling():
        with event.trigger_event("numba:compile"):
            release.wait(240)

    release, app = threading.Event(), PlayApp(DataFolder(), None)
    background.start(compiling)
    async with app.run_test(size=SIZE) as pilot:
        await until_shown(pilot, "Compiling")
        release.set()
        await until(pilot, lambda: "Compiling" not in screen_text(app))
        await pilot.press("right", "end")
        await pilot.press("enter")
        await until(pilot, lambda: not isinstance(app.screen, Menu))
        assert (app.series.rules.players, app.series.rules.hand_size) == (7, 6)
    assert background.start(background.warm_up, ["expert"]).result(240) is None


@in_event_loop
async def test_no_key_loses_a_game_without_asking():
    app, series = table_for(["easy"], "classic", seed=42)
    async with app.run_test(size=SIZE) as pilot:
        await until_asked(pilot)
        await pilot.press("enter")
        await until_asked(pilot)
        game, before = series.game, screen_text(app)
        for opens, dialog, closes in [
            ("n", GiveUp, "enter"),
            ("N", GiveUp, "Q"),
            ("question_mark", Help, "q"),
            ("question_mark", Help, "escape"),
        ]:
            await pilot.press(opens)
            assert isinstance(app.screen, dialog)
            await pilot.press(closes)
            assert (app.screen.awaits_move, series.game) == (True, game)
        await pilot.press("m")
        await until_shown(pilot, "Continue (C)")
        await pilot.press("q")
    app = PlayApp(DataFolder(), None, pause=0)
    async with app.run_test(size=SIZE) as pilot:
        assert isinstance(await until_asked(pilot), ContinueDialog)
        await pilot.press("enter")
        await until(pilot, lambda: screen_text(app) == before)
        await pilot.press("n", "y")
        await until_shown(pilot, "seed 43")
    assert not list(DataFolder().folder.glob("unfinished/*"))


@in_event_loop
async def test_a_kept_game_can_be_put_off_and_thrown_away():
    (DataFolder().folder / "unfinished").mkdir(parents=True)
    shutil.copy(SAMPLES / "unfinished-v1.json", DataFolder().folder / "unfinished")
    app = PlayApp(DataFolder(), None)
    async with app.run_test(size=SIZE) as pilot:
        await until_shown(pilot, "Round 2 of a match to 500, after 9 moves")
        await pilot.press("escape")
        await until_shown(pilot, "C Continue")
        await pilot.press("c")
        await until_shown(pilot, "Throw it away")
        await pilot.press("x")
        await until(pilot, lambda: "Continue" not in screen_text(app))
    assert DataFolder().last_unfinished() is None


@in_event_loop
async def test_the_table_says_what_happened_and_which_keys_work():
    game = arranged(["2c 3c", "8h 6c"], "5d", "Kc Ks Qs 4s 4c 9s", "draw", max_draws=1)
    for action in cards("pass 8h diamonds"):
        game.step(action)
    app, _ = table_for(["easy"], game=game)
    async with app.run_test(size=SIZE) as pilot:
        pile = (await until_asked(pilot)).query_one(Pile).content.plain
        assert (pile.count("♥"), pile.count("♦")) == (1, 7)
        assert "Easy played 8♥. Easy named ♦." in screen_text(app)
        assert "Nothing fits (you need diamonds or an 8), so draw." in screen_text(app)
        assert re.search("D Draw(?!.*Pass)", bottom_line(app))
        await pilot.click(KeyBar, offset=(bottom_line(app).index("D Draw"), 0))
        await until_shown(pilot, "You drew K♠.")
        assert (app.screen.query_one(Hand).new, screen_text(app).count("new")) == (cards("Ks"), 1)
        assert ("P Pass" in bottom_line(app), "Draw" in bottom_line(app)) == (True, False)


@in_event_loop
async def test_a_small_window_takes_no_moves():
    app, series = table_for(["human"], game=arranged(["8h 3h", "3d 4d"], "5h"))
    async with app.run_test(size=SIZE) as pilot:
        await until_asked(pilot)
        for opening in (["space"], ["right", "enter"]):  # the table, then the suit picker
            await pilot.press(*opening)
            await until_asked(pilot)
            await pilot.resize_terminal(79, 24)
            await until_shown(pilot, "too small")
            await pilot.press("enter", "h")
            await pilot.click(offset=(38, 18))
            assert (series.game.history, bottom_line(app).strip()) == ((), "Q Quit")
            await pilot.resize_terminal(*SIZE)
        await pilot.press("h")
        assert [move.action for move in series.game.history] == cards("8h hearts")


@in_event_loop
async def test_the_result_of_a_match_leads_to_the_costliest_move_and_to_the_menu():
    app, series = table_for(["hard"], target=1)
    while not (game := series.game).over:
        series.step(game.legal_actions[-1] if series.persons_turn else series.think(game.view()))
    async with app.run_test(size=SIZE) as pilot:
        await until_shown(pilot, "New match (N)")
        assert "the match to 1!" in screen_text(app)
        await pilot.press("right", "enter")
        await until_shown(pilot, "Costly move 1 of")
        assert isinstance(app.screen, ReplayScreen)
        assert app.screen.position == Review(series.record()).costliest[0]
        assert re.search(r"Chance to win after +\S+ \d+%", screen_text(app))
        await pilot.press("c")
        await until_shown(pilot, "Costly move 2 of")
        await pilot.press("q")
        await until_shown(pilot, "Review (R)")
        await pilot.press("q")
        assert "Enter Result" in bottom_line(app)
        await pilot.press("enter", "m")
        await until_shown(pilot, "Opponent")


@in_event_loop
async def test_replay_steps_both_ways_and_jumps_to_marks(quick_hints):
    review = Review(Record.load(SAMPLES / "record-v1.json"), "champion")
    app = ReplayApp(review)
    async with app.run_test(size=SIZE) as pilot:
        for keys, position in [
            (["left"], 0),
            (["right"] * 3 + ["left"], 2),
            (["end", "right"], 134),
        ]:
            await pilot.press(*keys)
            assert app.screen.position == position
            hands = review.positions[position].hands
            assert all(card_name(card) in screen_text(app) for hand in hands for card in hand)
        await pilot.press("m")
        assert app.screen.position == min(review.marks)
        assert "champion prefers" in screen_text(app)


def test_each_suit_is_readable_on_each_face():
    def luminance(colour):
        channels = (int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5))
        linear = [((c + 0.055) / 1.055) ** 2.4 if c > 0.04045 else c / 12.92 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    for face in (art.FACE, art.DIMMED_FACE):
        assert min((luminance(face) + 0.05) / (luminance(ink) + 0.05) for ink in art.INKS) >= 4.5


@in_event_loop
async def test_help_has_the_keys_on_its_first_screen_and_says_what_is_dealt():
    app, _ = table_for(["easy"], "family")
    async with app.run_test(size=SIZE) as pilot:
        await until_asked(pilot)
        await pilot.press("question_mark")
        await until_shown(pilot, "Each is dealt 7")
        assert re.search("Keys.*hint.*quit.*Each is dealt", screen_text(app), re.S | re.I)
