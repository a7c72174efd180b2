"""`describe()`, and the account of a game that the table, line mode and replay share."""

import re

import pytest
from hypothesis import given, settings
from PIL.ImageDraw import ImageDraw

from crazy_eights.game import DRAW, Game, Rules, parse_action
from crazy_eights.game.cards import CARDS, SUIT_NAMES, parse_cards
from crazy_eights.game.rules import PRESETS
from crazy_eights.game.sentences import MoveLog, prompt, rules_in_words
from crazy_eights.play.words import tips, verdict, why_not

from support import arranged, cards, known_ending, random_positions, rule_sets, seeds

CARD = r"the \w+ of (?:clubs|diamonds|hearts|spades)|\b(?:10|[2-9JQKA])[cdhs]\b"


def some_positions(rules, seed):
    return (game for _, game in zip(range(60), random_positions(rules, seed), strict=False))


def told(game, names="ABC", **options):
    return MoveLog(game.view(), names, **options).recent()


@settings(max_examples=25)
@given(rule_sets(), seeds)
def test_a_description_names_only_known_cards_and_reads_back(rules, seed):
    for game in some_positions(rules, seed):
        public = {game.starter, *(move.action for move in game.history)}
        for seat in (game.mover, (game.mover + 1) % rules.players):
            text = game.view(seat).describe()
            assert text.isascii()
            story = text[text.index("Latest moves:") :]
            assert set(map(parse_action, re.findall(CARD, story))) <= public | {*game.hands[seat]}
            assert sorted(parse_cards(re.search("Your hand: (.*)", text)[1])) == [*game.hands[seat]]
            listed = ", ".join(re.findall("Legal moves: (.*)", text))
            legal = tuple(parse_action(move) for move in listed.split(", ") if move)
            assert legal == game.view(seat).legal_actions


@settings(max_examples=40)
@given(rule_sets(), seeds)
def test_what_is_announced_is_what_the_engine_does(rules, seed):
    players, names, announced, direction = rules.players, "ABCDEFG", [], 1
    for game in some_positions(rules, seed):
        view, moves = game.view(), len(game.history)
        account = MoveLog(view, names)
        lines = account.moves(moves - 1) if moves else account.opening()
        last_seat, action = game.history[-1][:2] if moves else (players - 1, game.starter)
        expected = []
        if action < CARDS and not view.naming_suit:
            if view.penalty:
                expected = [f"{names[view.mover]} owes {view.penalty} cards"]
            elif view.direction != direction:
                expected = ["The direction of play turns"] * (players > 2)
            elif rules.role(action) == "skip":
                expected = [f"{names[(view.mover - view.direction) % players]} is skipped"]
            elif view.mover == last_seat:
                expected = [f"{names[last_seat]} goes {'again' if moves else 'first'}"]
        if action < CARDS:
            assert lines[1:] == expected
        announced.append(lines)
        direction = view.direction
    # Told afterwards, when the direction may have turned, it is the same.
    assert [account.opening(), *(account.moves(at, at + 1) for at in range(moves))] == announced


def test_draws_are_counted_and_only_known_ones_are_named():
    game = arranged(["2c 3c", "4c 6c"], "5h", "Kc Kd 8s", "draw draw draw 8s clubs")
    assert told(game) == [
        "The pile began with 5♥",
        "A drew 3 cards on ♥",
        "A played 8♠",
        "A named ♣",
    ]
    drawn = dict(enumerate([card] for card in cards("Kc Kd 8s")))
    assert told(game, drawn=drawn)[1] == "A drew K♣, K♦ and 8♠"
    assert MoveLog(game.view(), "AB").recent(3)[1] == "A drew 3 cards on ♥"
    assert "the 8 of spades; the named suit is clubs" in game.view().describe()


def test_a_last_card_has_no_effect_and_a_short_stock_shortens_a_penalty():
    assert told(arranged(["Qh", "4c"], "5h", moves="Qh", skip="Q"))[-1] == "A played Q♥"
    rules = Rules(lowest_rank="J", wild="J", draw_two="Q", hand_size=2, reshuffle=False)
    game = Game.from_position(rules, [7, 7], "Qh", penalty=4, seed=0)
    assert "None are known" in game.view().describe()
    assert "Player 1 is to move, and owes 4 cards" in game.view(1).describe()
    game.step(parse_action("draw"))
    assert told(game) == ["A took 1 of the 4 penalty cards"]


@pytest.mark.parametrize(
    ("moves", "options", "says"),
    [
        ("", {}, "Play hearts, a 5 or an 8."),
        ("", {"must_play": False}, "Play hearts, a 5 or an 8, or draw."),
        ("8h", {}, "Name a suit."),
        ("8h diamonds", {}, "Play diamonds or an 8."),
        (
            "8h diamonds",
            {"wild_on_wild": False},
            "Nothing fits (you need diamonds other than an 8), so draw.",
        ),
        ("2h", {"draw_two": "2"}, "Nothing fits (you need a 2), so draw the 2 penalty cards."),
        (
            "2h draw",
            {"wild": "A", "max_draws": 3},
            "Nothing fits (you need hearts, a 2 or an ace), so take draw 2 of 3.",
        ),
        (
            "2h draw draw",
            {"wild": "A", "may_keep_drawn": True},
            "Play the king of hearts, which you drew, or pass to keep it.",
        ),
    ],
)
def test_the_prompt(moves, options, says):
    game = arranged(["2h 8h 3s", "4c 6c 8c"], "5h", "Kc Kh", moves, **options)
    assert prompt(game.view()) == says


@settings(max_examples=15)
@given(rule_sets(), seeds)
def test_a_refused_draw_or_pass_gets_a_true_reason(rules, seed):
    for game in some_positions(rules, seed):
        view = game.view()
        for action in {*cards("draw pass")} - {*view.legal_actions} if not view.naming_suit else ():
            reason = why_not(view, action)
            assert ("must play." in reason) <= ({*view.legal_actions} <= {*view.hand})
            assert ("may still draw" in reason) <= (cards("draw")[0] in view.legal_actions)
            assert ("nothing left" in reason) <= (view.stock_size == 0)


@pytest.mark.parametrize("preset", PRESETS)
def test_only_the_ranks_that_act_are_named(preset):
    rules = Rules(preset)
    text = " ".join([*rules_in_words(rules)[1:-1], *tips(rules)])
    named = {
        word[0].upper() + word[1:] * word.isdigit()
        for word in re.findall(r"\b[Aa]n? (\d+|jack|queen|king|ace)\b", text)
    }
    assert named == {rules.wild, *rules.draw_two, *rules.skip, *rules.reverse, *rules.again}


@pytest.mark.parametrize(
    ("tip", "false_under"),
    [
        ("safe last card", {"wild_on_wild": False}),
        ("safe last card", {"draw_two": "2"}),
        ("had none of it", {"must_play": False}),
        ("reshuffled", {"reshuffle": False}),
    ],
)
def test_a_tip_is_dropped_where_it_is_false(tip, false_under):
    usual, changed = (" ".join(tips(Rules(**options))) for options in ({}, false_under))
    assert (tip in usual, tip in changed, "opponent's last cards" in changed) == (True, False, True)


def test_a_shared_win_in_words():
    game = arranged(["2h 9c", "4c 5c", "Kc Kd"], "5h", moves="2h", max_plays=1)
    assert verdict(game, "ABC") == (
        "A and B share the win!",
        "The limit of plays was reached, so the fewest points win: A had 9, B had 9, C had 20. "
        "The winners score 10 points each.",
    )


def test_a_blocked_game_gives_the_counts_before_the_award():
    game = known_ending("Kc Qc", "2c 3c 4c", "5h", blocked_winner="cards")
    for action in cards("pass pass"):
        game.step(action)
    assert verdict(game, "AB")[1] == (
        "Nobody could move, so the fewest cards win: A had 2, B had 3. That scores 9 points."
    )


def test_a_picture_of_a_view_is_the_same_whatever_the_hidden_cards():
    games = [Game.from_position("classic", ["2h 3h", other], "5h") for other in ("4c 6c", "Kd Qs")]
    assert games[0]._repr_png_() != games[1]._repr_png_()
    assert games[0].view(0)._repr_png_() == games[1].view(0)._repr_png_()
    assert games[0].view(1)._repr_png_() != games[1].view(1)._repr_png_()


def test_a_picture_shows_the_top_card_and_the_movers_name_in_yellow(monkeypatch):
    game, written = Game.from_position("classic", ["2h 3s", "4c 6c"], "5h"), {}
    game.step(cards("2h")[0])
    monkeypatch.setattr(
        ImageDraw, "text", lambda _, at, text, ink, *__: written.update({text: ink})
    )
    game.view(0)._repr_png_()
    assert list(written) == [
        "pile",
        "2\n♥",
        "suit hearts, stock 47",
        "player_0",
        "3\n♠",
        "player_1",
    ]
    assert (written["player_0"], written["player_1"]) == ("white", "#fde047")


def test_the_description_has_the_whole_pile():
    game = Game.from_position("classic", ["2h 3h", 4], "5h", "Kd 9c 8s")
    assert "under it, by suit: 9c Kd 8s\n" in game.view().describe()


def test_the_description_keeps_the_last_draw_however_old_it_is():
    drew = 0
    for seed in range(20):
        for game in random_positions(Rules(players=3, draw_two="2"), seed):
            text, history = game.view(0).describe(), game.history
            for seat in (1, 2):
                suits = [
                    m.suit for m in history if (m.seat, m.action, m.penalty) == (seat, DRAW, 0)
                ]
                said = re.findall(rf"Player {seat + 1} last drew on (\w+)", text)
                if f"Player {seat + 1} last passed" not in text:
                    assert said == [SUIT_NAMES[suit] for suit in suits[-1:]]
                    drew += len(said)
    assert drew > 1000
