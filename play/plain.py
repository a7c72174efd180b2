"""Line mode, for pipes and screen readers: plain sentences, and typed moves."""

import sys
from contextlib import suppress

from ..game import DRAW, NAME_SUIT, PASS, Game, InputError, View, parse_action
from ..game.cards import action_code, parse_suit, spoken_card
from ..game.sentences import choices, codes, count_of, rules_in_words, situation
from ..jobs.safe_text import printable
from . import words
from .advice import advise, comparisons, game_for_naming, usual_adviser
from .console import Quit, ask, say
from .series import GameSeries

_COMMANDS = (
    "Type a card (qh, 10s), or d to draw, p to pass, i for a hint, n for a new game, ? or q."
)
_SHORT_MOVES = {"d": DRAW, "p": PASS}
_HINT = ("i", "hint")  # h names hearts
_YES = ("y", "yes")
_CLEAR_SCREEN_AND_SCROLLBACK = "\x1b[H\x1b[2J\x1b[3J"


def play_in_lines(series: GameSeries) -> None:
    say(f"Crazy Eights, {series.rules.name} rules, against {printable(series.opponents)}.")
    say(_COMMANDS)
    _show_notices(series)
    with suppress(Quit, KeyboardInterrupt):
        while True:
            _play_game(series)
            if series.game.over:
                _show_result(series)
                question = f"{series.what_follows}? Enter for yes, q to quit"
                while ask(question) not in ("", "new", *_YES):
                    pass
            series.deal()
    _show_notices(series)
    say("")
    if series.farewell:
        say(series.farewell)
    say("Goodbye.")
    series.leave()


def _play_game(series: GameSeries) -> None:
    game = series.game
    what = (
        words.place_in_series(series.games_played, series.target) if series.target else "New game"
    )
    say("", f"{'Continued game' if game.history else what}, seed {game.seed}.")
    if series.target and game.history:
        say(f"{what}.")
    told: dict[int, int] = {}  # the number of moves that each person has heard of
    at_keyboard = series.people[0] if len(series.people) == 1 else None
    while not game.over:
        if not series.persons_turn:
            series.step(series.think(game.view()))
            continue
        if game.mover != at_keyboard:
            at_keyboard = game.mover
            print(_CLEAR_SCREEN_AND_SCROLLBACK if sys.stdout.isatty() else "", end="")
            # A word, so that the last player's second Enter shows nothing.
            while ask(f"Pass the keyboard to {series.names[at_keyboard]}, who types ok") != "ok":
                pass
        _tell(series, game.mover, told)
        if not _take_turn(series, game.view()):
            return
    _tell(series, series.people[0] if at_keyboard is None else at_keyboard, told)


def _tell(series: GameSeries, seat: int, told: dict[int, int]) -> None:
    account = series.account(seat, spoken=True)
    for line in account.moves(told[seat]) if seat in told else account.recent():
        say(f"{line}.")
    told[seat] = len(series.game.history)
    _show_notices(series)


def _take_turn(series: GameSeries, view: View) -> bool:
    """Ask until a move is made. False if a new game is wanted instead."""
    say("", *situation(view, series.names), *choices(view, series.names))
    if series.target:
        say(f"Score. {', '.join(series.score_lines)}.")
    while True:
        answer = ask("Your move")
        if answer in ("n", "new"):
            # A script means what it types, and expects no question.
            if not sys.stdin.isatty() or ask("Give up this game? Type y or n") in _YES:
                return False
        elif answer in _HINT:
            _show_hint(series.game)
        elif answer in ("?", "help"):
            say(_COMMANDS, *rules_in_words(view.rules), *words.tips(view.rules))
        elif _try_move(series, view, answer):
            return True


def _show_hint(game: Game) -> None:
    adviser = usual_adviser()
    advice = advise(adviser, game)
    odds = ", ".join(f"{action_code(one.action)} {one.chance:.0%}" for one in advice)
    say(f"{adviser.name.capitalize()} suggests {advice[0].move(action_code)}. Win chances: {odds}.")
    for sentence in comparisons(advice, action_code):
        say(sentence)


def _try_move(series: GameSeries, view: View, answer: str) -> bool:
    try:
        action = _SHORT_MOVES.get(answer) or parse_action(answer)
    except InputError:
        say(f"That is not a move. {_COMMANDS}")
        return False
    if action not in view.legal_actions:
        say(words.why_not(view, action, spoken_card))
        return False
    if not (naming := game_for_naming(series.game, action)):
        series.step(action)
        return True
    while (answer := ask("Name a suit (c, d, h, s), or b to go back")) not in ("b", "back"):
        if answer in _HINT:
            _show_hint(naming)
            continue
        try:
            suit = parse_suit(answer)
        except InputError:
            continue
        series.step(action, NAME_SUIT + suit)
        return True
    return False


def _show_result(series: GameSeries) -> None:
    say("", *series.outcome())
    rules = series.rules
    for participant, hand in zip(series.seated, series.game.hands, strict=True):
        left = f"{codes(hand, rules)} ({words.hand_value(hand, rules)})" if hand else "no cards"
        score = count_of(round(participant.points, 1), "point")
        say(f"{participant.name}: {left}. In all: {score}, {count_of(participant.wins, 'win')}.")
    if series.standing:
        say(printable(words.standing_line(series.standing, series.opponents)))
    if series.record_path:
        say(printable(f"The game is saved as {series.record_path}"))
        say("To go through it with all hands open: crazy-eights replay")


def _show_notices(series: GameSeries) -> None:
    for notice in series.data_folder.take_notices():
        print(notice, file=sys.stderr)
