"""Line mode, for pipes and screen readers: plain sentences, and typed moves."""

import sys

from ..game import DRAW, NAME_SUIT, PASS, InputError, View, parse_action
from ..game.cards import CARDS, SUIT_LETTERS, SUIT_NAMES, SUIT_SYMBOLS, action_code, spoken_card
from ..game.plumbing.text import printable
from ..game.words import codes, count_of, narrate, prompt, rules_in_words
from . import words
from .sitting import Sitting

_COMMANDS = (
    "Type a card (qh, 10s), or d to draw, p to pass, h for a hint, n for a new game, ? or q."
)
_SHORT_MOVES = {"d": DRAW, "p": PASS}
_SUITS = {
    spelling: NAME_SUIT + suit
    for suit, name in enumerate(SUIT_NAMES)
    for spelling in (name, name[:-1], SUIT_LETTERS[suit], SUIT_SYMBOLS[suit])
}
_CLEAR_SCREEN_AND_SCROLLBACK = "\x1b[H\x1b[2J\x1b[3J"


class _Quit(Exception):
    pass


def play_in_lines(sitting: Sitting) -> None:
    print(f"Crazy Eights, {sitting.rules.name} rules, against {printable(sitting.opponents)}.")
    print(_COMMANDS)
    try:
        while True:
            _play_game(sitting)
            if sitting.game.over:
                _show_result(sitting)
                while _ask("Enter for another game, q to quit") not in ("", "y", "yes", "new"):
                    pass
            sitting.deal()
    except (_Quit, EOFError, KeyboardInterrupt):
        print("\nGoodbye.")


def _play_game(sitting: Sitting) -> None:
    game = sitting.game
    print(f"\nNew game, seed {game.seed}.")
    told = dict.fromkeys(sitting.people, 0)
    at_keyboard = sitting.people[0] if len(sitting.people) == 1 else None
    while not game.over:
        if not sitting.persons_turn:
            sitting.step(sitting.think(game.view()))
            continue
        if game.mover != at_keyboard:
            at_keyboard = game.mover
            print(_CLEAR_SCREEN_AND_SCROLLBACK if sys.stdout.isatty() else "", end="")
            # A word, so that the last player's second Enter shows nothing.
            while _ask(f"Pass the keyboard to {sitting.names[at_keyboard]}, who types ok") != "ok":
                pass
        _tell(sitting, told[game.mover])
        told[game.mover] = len(game.history)
        if not _take_turn(sitting, game.view()):
            return
    _tell(sitting, max(told.values()))


def _tell(sitting: Sitting, since: int) -> None:
    for line in narrate(sitting.game.view(), sitting.names, since, spoken=True):
        print(f"{line}.")


def _take_turn(sitting: Sitting, view: View) -> bool:
    """Ask until a move is made. False if a new game is wanted instead."""
    others = [
        f"{name} has {count_of(size, 'card')}"
        for seat, (name, size) in enumerate(zip(sitting.names, view.hand_sizes, strict=True))
        if seat != view.seat
    ]
    suit = "any suit goes" if view.suit is None else f"the suit is {SUIT_NAMES[view.suit]}"
    print(f"\nOn the pile is {spoken_card(view.top)}; {suit}.")
    print(f"{', '.join(others)}; the stock has {view.stock_size}.")
    print(f"Your hand: {codes(view.hand, view.rules)}")
    playable = codes((a for a in view.legal_actions if a < CARDS), view.rules)
    print(prompt(view) + (f" Playable: {playable}" if playable else ""))
    while (answer := _ask("Your move")) not in ("n", "new"):
        if answer in ("h", "hint"):
            adviser, advice, estimates = sitting.hint(sitting.game.copy())
            odds = ", ".join(f"{action_code(a)} {chance:.0%}" for a, chance in estimates.items())
            print(f"{adviser} suggests {', '.join(map(action_code, advice))}. Win chances: {odds}.")
        elif answer in ("?", "help"):
            print(_COMMANDS, *rules_in_words(view.rules), *words.tips(view.rules), sep="\n")
        elif _try_move(sitting, view, answer):
            return True
    return False


def _try_move(sitting: Sitting, view: View, answer: str) -> bool:
    try:
        action = _SHORT_MOVES.get(answer) or parse_action(answer)
    except InputError:
        print(f"That is not a move. {_COMMANDS}")
        return False
    if action not in view.legal_actions:
        print(words.why_not(view, action, spoken_card))
        return False
    actions = [action]
    if sitting.needs_suit(action):
        while (suit := _ask("Name a suit (c, d, h, s), or b to go back")) not in _SUITS:
            if suit in ("b", "back"):
                return False
        actions.append(_SUITS[suit])
    for action in actions:
        sitting.step(action)
    if drawn := set(sitting.game.view(view.seat).hand).difference(view.hand):
        print(f"You get {', '.join(map(spoken_card, sorted(drawn)))}.")
    return True


def _show_result(sitting: Sitting) -> None:
    print("", *words.verdict(sitting.game, sitting.names), sep="\n")
    for seat, (name, hand) in enumerate(zip(sitting.names, sitting.game.hands, strict=True)):
        left = (
            f"{codes(hand, sitting.rules)} ({words.hand_value(hand, sitting.rules)})"
            if hand
            else "no cards"
        )
        score = count_of(round(sitting.points[seat], 1), "point")
        print(f"{name}: {left}. In all: {score}, {count_of(sitting.wins[seat], 'win')}.")
    if sitting.standing:
        print(printable(words.standing_line(sitting.standing, sitting.opponents)))
    if sitting.record_path:
        print(printable(f"The game is saved as {sitting.record_path}"))
    for notice in sitting.store.take_notices():
        print(printable(notice), file=sys.stderr)


def _ask(question: str) -> str:
    answer = input(f"{question}> ").strip(" \t\r\ufeff\ufe0e\ufe0f").lower()
    if not sys.stdin.isatty():
        print()  # a terminal would have echoed the line's end
    if answer in ("q", "quit", "exit"):
        raise _Quit
    return answer
