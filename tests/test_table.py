"""The terminal game, played through Textual's Pilot."""

import asyncio
import functools
import re
import threading

import pytest

from crazy_eights.game import DRAW, InputError, Record, Rules, card_name
from crazy_eights.game.cards import RANK_NAMES, SUIT_SYMBOLS
from crazy_eights.play import art
from crazy_eights.play.app import PlayApp
from crazy_eights.play.dialogs import Cover, Help, Result, SuitPicker
from crazy_eights.play.menu import Menu
from crazy_eights.play.replay import ReplayApp
from crazy_eights.play.review import Review
from crazy_eights.play.sitting import Sitting
from crazy_eights.play.store import Store
from crazy_eights.play.table import TableScreen
from crazy_eights.play.widgets import Hand, Stock

from support import HOUSE, SAMPLES, arranged, cards

SIZE = (80, 24)


def in_event_loop(test):
    return functools.wraps(test)(lambda **arguments: asyncio.run(test(**arguments)))


def table_for(rivals, rules="classic", seed=1, game=None):
    sitting = Sitting(rivals, game.rules if game else rules, seed, Store())
    sitting.game = game or sitting.game
    return PlayApp(sitting.store, sitting, pause=0), sitting


def screen_lines(app):
    return [strip.text for strip in app.screen._compositor.render_strips()]


def screen_text(app):
    return "\n".join(screen_lines(app))


async def until_asked(pilot):
    async with asyncio.timeout(120):
        await pilot.pause()
        while isinstance(pilot.app.screen, TableScreen) and not pilot.app.screen.awaits_move:
            await pilot.pause()
    return pilot.app.screen


async def click_card(pilot, card):
    place = pilot.app.screen.query_one(Hand).places()[card]
    await pilot.click(Hand, offset=(place.x + 1, place.y + 1))


async def play_to_the_end(pilot, sitting, by_mouse):
    covers = 0
    while not isinstance(screen := await until_asked(pilot), Result):
        game = sitting.game
        if isinstance(screen, Cover):
            covers += 1
            assert not re.search(f"[{SUIT_SYMBOLS}]", screen_text(pilot.app))
            await (pilot.click("#reveal") if by_mouse else pilot.press("space"))
            continue
        if isinstance(screen, SuitPicker):
            await (pilot.click("#hearts") if by_mouse else pilot.press("right", "enter"))
            continue
        assert sorted(screen.query_one(Hand).cards) == list(game.view().hand)
        written = set(re.findall(f"(?:10|[2-9JQKA])[{SUIT_SYMBOLS}]", screen_text(pilot.app)))
        assert written <= {card_name(move.action) for move in game.history if move.action < 52}
        action = game.legal_actions[0]
        if by_mouse:
            await (click_card(pilot, action) if action < 52 else pilot.click(Stock))
        else:
            await pilot.press("d" if action == DRAW else "enter")
    return covers


@pytest.mark.parametrize("by_mouse", [False, True], ids=["keys", "mouse"])
@pytest.mark.parametrize(
    ("rules", "rivals"),
    [("classic", ["hard"]), ("olsen", ["human", "easy", "expert"])],
    ids=["classic", "olsen"],
)
@in_event_loop
async def test_whole_games(rules, rivals, by_mouse):
    app, sitting = table_for(rivals, rules)
    async with app.run_test(size=SIZE) as pilot:
        covers = await play_to_the_end(pilot, sitting, by_mouse)
        game, shown = sitting.game, screen_text(app)
        assert (covers > 3) == ("human" in rivals)
        assert f"{sitting.names[game.winners[0]]} win" in shown
        assert all(card_name(card) in shown for hand in game.hands for card in hand)
        assert Record.load(sitting.record_path).game().history == game.history
        assert sitting.points == list(game.scores)
        await (pilot.click("#again") if by_mouse else pilot.press("n"))
        await until_asked(pilot)
        assert (sitting.game.seed, sitting.game.over) == (2, False)


@in_event_loop
async def test_house_rules():
    app, sitting = table_for(["medium"], Rules(**HOUSE.model_dump() | {"hand_size": 3}), seed=3)
    async with app.run_test(size=SIZE) as pilot:
        await play_to_the_end(pilot, sitting, by_mouse=False)
        assert sitting.game.over


@in_event_loop
async def test_choosing_refusals_and_back():
    app, sitting = table_for(["human"], game=arranged(["2h 8c Ks 9h", "3d 4d 6d 7d"], "5h"))
    async with app.run_test(size=SIZE) as pilot:
        await until_asked(pilot)
        await pilot.press("enter")
        assert isinstance(app.screen, Cover)
        await pilot.press("space")
        hand = app.screen.query_one(Hand)
        for key, card in [("right", "9h"), ("tab", "8c"), ("right", "2h"), ("left", "8c")]:
            await pilot.press(key)
            assert hand.selected == cards(card)[0]
        await pilot.press("d")
        assert "you must play" in screen_text(app)
        await click_card(pilot, cards("Ks")[0])
        assert "hearts, a 5 or an 8" in screen_text(app)
        for go_back in (lambda: pilot.press("escape"), lambda: pilot.click("#back")):
            await pilot.press("enter", "enter")
            assert isinstance(app.screen, SuitPicker)
            await go_back()
            assert (sitting.game.history, len(hand.cards)) == ((), 4)
        await pilot.press("enter", "s")
        assert [move.action for move in sitting.game.history] == cards("8c spades")


@in_event_loop
async def test_a_hint_covers_each_legal_move_and_leaves_with_the_turn():
    app, sitting = table_for(["human"], game=arranged(["2h 8c Ks", "3h 4d 6d"], "5h"))
    async with app.run_test(size=SIZE) as pilot:
        await until_asked(pilot)
        await pilot.press("space", "h")
        await app.workers.wait_for_complete()
        await pilot.pause()
        assert sorted(re.findall(r"(\S+) +\d+%", screen_text(app))) == ["2♥", "8♣"]
        await click_card(pilot, cards("2h")[0])
        await until_asked(pilot)
        await pilot.press("space")
        assert sitting.game.mover == 1
        assert "8♣" not in screen_text(app)


@pytest.mark.parametrize("size", [30, 50])
@in_event_loop
async def test_a_huge_hand_fits_and_survives_resizing_without_colour(size, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    game = arranged(["2h", "3h"], "5h", moves="draw " * (size - 1), must_play=False)
    app, _ = table_for(["easy"], game=game)
    async with app.run_test(size=SIZE) as pilot:
        for terminal in [(20, 5), (140, 45), SIZE]:
            await pilot.resize_terminal(*terminal)
            await until_asked(pilot)
        lines, hand = screen_lines(app), app.screen.query_one(Hand)
        assert len(hand.cards) == size
        for card, place in hand.places().items():
            x, y = place.offset + hand.region.offset
            assert lines[y + 1][x + 1 :].startswith(RANK_NAMES[card // 4])
            assert lines[y + 2][x + 1] == SUIT_SYMBOLS[card % 4]
        assert all(part in screen_text(app) for part in ("stock", "hearts", "1 card", "Quit"))


@in_event_loop
async def test_the_screen_answers_while_a_rival_thinks_and_a_failure_is_reported():
    release = threading.Event()
    app, sitting = table_for(["easy"], game=arranged(["2h 3h", "3d 4d"], "5h", moves="2h"))
    sitting._agents[1].act = lambda view: release.wait(60) and 57
    async with app.run_test(size=SIZE) as pilot:
        await pilot.press("question_mark")
        assert isinstance(app.screen, Help)
        assert "Tips" in screen_text(app)
        release.set()
        await app.workers.wait_for_complete()
    assert isinstance(app.return_value, InputError)
    assert "easy chose the illegal action 57" in str(app.return_value)


@in_event_loop
async def test_the_menu_remembers():
    for keys in (["down", "left", "down", "enter"], ["enter"]):
        app = PlayApp(Store(), None)
        async with app.run_test(size=SIZE) as pilot:
            assert isinstance(app.screen, Menu)
            await pilot.press(*keys)
            sitting = app.screen.sitting
            assert (sitting.rules.name, sitting.opponents) == ("olsen", "hard")
            assert re.search(r"North.*West.*East.*South", screen_text(app), re.DOTALL)


@in_event_loop
async def test_replay_steps_both_ways_and_jumps_to_marks():
    review = Review(Record.load(SAMPLES / "record-v1.json"), "champion")
    app = ReplayApp(review)
    async with app.run_test(size=SIZE) as pilot:
        for keys, position in [
            (["left"], 0),
            (["right"] * 3 + ["left"], 2),
            (["end", "right"], 134),
        ]:
            await pilot.press(*keys)
            assert app.position == position
            hands = review.positions[position].hands
            assert all(card_name(card) in screen_text(app) for hand in hands for card in hand)
        await pilot.press("m")
        assert app.position == min(review.marks)
        assert "champion prefers" in screen_text(app)


def test_each_suit_is_readable_on_each_face():
    def luminance(colour):
        channels = (int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5))
        linear = [((c + 0.055) / 1.055) ** 2.4 if c > 0.04045 else c / 12.92 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    for face in (art.FACE, art.DIMMED_FACE):
        assert min((luminance(face) + 0.05) / (luminance(ink) + 0.05) for ink in art.INKS) >= 4.5
