"""The game in sentences. They are made from a View, so none of them tells a hidden card."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from .cards import (
    CARDS,
    DRAW,
    NAME_SUIT,
    PASS,
    RANK_NAMES,
    RANK_WORDS,
    SUIT_NAMES,
    SUIT_SYMBOLS,
    SUITS,
    action_code,
    card_name,
    spoken_card,
)
from .events import Move
from .rules import EFFECTS, Rules
from .seat_view import SeatView

YOU = "You"
RECENT_MOVES = 16
_STARTER = -1  # in place of a move's number
_EFFECT_RULES = {
    "draw_two": (
        "makes the next player draw two cards and lose the turn, "
        "unless they play another and so pass on the sum"
    ),
    "skip": "skips the next player",
    "reverse": "turns the direction of play",
    "again": "gives its player another turn",
}


def describe(view: SeatView) -> str:
    names = [
        YOU if seat == view.seat else f"Player {seat + 1}" for seat in range(view.rules.players)
    ]
    events = MoveLog(view, names, spoken=True).recent()
    sections = {
        "Rules": rules_in_words(view.rules),
        "Latest moves": [f"{event}." for event in events] or ["None are known."],
        "Clues": list(_last_draws(view, names)) or ["No other player is known to have drawn."],
        "Now": [*situation(view, names), *choices(view, names)],
    }
    return "\n\n".join("\n".join([f"{title}:", *lines]) for title, lines in sections.items())


def _last_draws(view: SeatView, names: Sequence[str]) -> Iterator[str]:
    """On which suit each other player last drew or passed, however long ago."""
    last = {
        move.seat: move
        for move in view.history
        if move.action in (DRAW, PASS) and not move.penalty and move.suit is not None
    }
    for seat in sorted(last.keys() - {view.seat}):
        verb = "drew" if last[seat].action == DRAW else "passed"
        yield f"{names[seat]} last {verb} on {SUIT_NAMES[last[seat].suit or 0]}."


def count_of(number: float, noun: str) -> str:
    return f"{number:g} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str], joint: str = "or") -> str:
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)


def any_of(ranks: Iterable[str]) -> str:
    """Such as "a 7 or an ace"."""
    spoken = [RANK_WORDS[RANK_NAMES.index(rank)] for rank in ranks]
    # The words that begin with a vowel's sound.
    return listed([f"{'an' if word[0] in '8a' else 'a'} {word}" for word in spoken])


def by_suit(cards: Iterable[int], rules: Rules) -> list[int]:
    """As people sort a hand: by suit, with the wild cards last."""
    return sorted(cards, key=lambda card: (rules.role(card) == "wild", card % SUITS, card))


def codes(cards: Iterable[int], rules: Rules) -> str:
    return " ".join(map(action_code, by_suit(cards, rules)))


def with_verb(name: str, for_you: str, for_others: str) -> str:
    return f"{name} {for_you if name == YOU else for_others}"


def rules_in_words(rules: Rules) -> list[str]:
    wild = any_of([rules.wild])
    lowest = RANK_WORDS[rules.pack[0] // SUITS]
    if rules.max_draws == 1:
        draw = "draw one card, and pass if that does not fit"
    else:
        limit = f", but at most {rules.max_draws} cards in a turn" if rules.max_draws else ""
        draw = f"draw until a card does{limit}. With no draw left, pass"
    keep = (
        ", but you may keep one that you have just drawn, and pass" if rules.may_keep_drawn else ""
    )
    special = [rank for rank in rules.pack_ranks if str(rules.rank_points[rank]) != rank]
    worth = [f"{'/'.join(ranks)} = {n}" for n, ranks in groupby(special, rules.rank_points.get)]
    if len(special) < len(rules.pack_ranks):
        worth.append("the others their number")
    return [
        f"{rules.players} players use {len(rules.pack)} cards, from the {lowest}s up. "
        f"Each is dealt {rules.hand_size}.",
        f"Match the suit or the rank, or play {wild}, which is wild, and name a suit.",
        *([] if rules.wild_on_wild else ["A wild card may not follow another that was played."]),
        *(
            f"{any_of(ranks).capitalize()} {_EFFECT_RULES[role]}."
            for role in EFFECTS
            if (ranks := rules.ranks(role))
        ),
        f"If nothing fits, {draw}.",
        f"If a card fits, you must play{keep}."
        if rules.must_play
        else "You may draw even if a card fits, and pass once no draw is left.",
        "An empty stock is refilled from the pile."
        if rules.reshuffle
        else "The stock is used once.",
        "The first empty hand wins.",
        f"If everybody passes without drawing, or after {count_of(rules.max_plays, 'play')}, "
        f"the hand with the fewest {rules.blocked_winner} wins.",
        f"The winner scores the points in the other hands: {', '.join(worth)}.",
    ]


class MoveLog:
    """What has happened in a game: a line for each move, for a run of draws, and for each effect.

    `drawn` has the cards that the reader may know of, by the number of the move that drew them.
    """

    def __init__(
        self,
        view: SeatView,
        names: Sequence[str],
        spoken: bool = False,
        drawn: Mapping[int, Sequence[int]] | None = None,
    ) -> None:
        self._view = view
        self._names = names
        self._drawn = drawn or {}
        self._suits: Sequence[str] = SUIT_NAMES if spoken else SUIT_SYMBOLS
        self._card = spoken_card if spoken else card_name
        self._effects = dict(_effects(view, names))

    def opening(self) -> list[str]:
        if self._view.arranged:
            return []
        effect = [self._effects[_STARTER]] if _STARTER in self._effects else []
        return [f"The pile began with {self._card(self._view.starter)}", *effect]

    def recent(self, moves: int = RECENT_MOVES) -> list[str]:
        """The latest moves, after the opening if they are all that there are."""
        history = self._view.history
        since = max(0, len(history) - moves)
        while since and _grouping_key(history[since - 1]) == _grouping_key(history[since]):
            since -= 1  # half a run of draws would give a wrong count
        return [*([] if since else self.opening()), *self.moves(since)]

    def moves(self, since: int, until: int | None = None) -> list[str]:
        history, lines = self._view.history, []
        for _, run in groupby(
            range(len(history))[since:until], lambda at: _grouping_key(history[at])
        ):
            numbers = list(run)
            if any(history[at].reshuffled for at in numbers):
                lines.append("The pile was reshuffled")
            lines.append(f"{self._names[history[numbers[0]].seat]} {self._did(numbers)}")
            lines += [self._effects[at] for at in numbers if at in self._effects]
        return lines

    def _did(self, numbers: list[int]) -> str:
        move = self._view.history[numbers[0]]
        on_suit = "" if move.suit is None else f" on {self._suits[move.suit]}"
        if move.action < CARDS:
            return f"played {self._card(move.action)}"
        if move.action >= NAME_SUIT:
            return f"named {self._suits[move.action - NAME_SUIT]}"
        if move.action == PASS:
            return f"passed{on_suit}"
        count = sum(self._view.history[at].cards_drawn for at in numbers)
        known = listed([self._card(c) for at in numbers for c in self._drawn.get(at, ())], "and")
        if not move.penalty:
            return f"drew {known or count_of(count, 'card') + on_suit}"
        short = f"{count} of the " if count < move.penalty else ""
        return f"took {short}{move.penalty} penalty cards{f': {known}' if known else ''}"


def _grouping_key(move: Move) -> tuple[int, ...]:
    """Alike for consecutive moves only in a run of draws."""
    return move.seat, move.action, move.penalty


def _effects(view: SeatView, names: Sequence[str]) -> Iterator[tuple[int, str]]:
    """What each card with an effect did, newest first, by its move's number."""
    players, direction = view.rules.players, view.direction
    plays = [(at, move.seat, move.action, move.penalty) for at, move in enumerate(view.history)]
    if view.winners:
        del plays[-1:]  # the game ended before it could act
    if not view.arranged:
        plays.insert(0, (_STARTER, players - 1, view.starter, 0))
    for at, seat, action, penalty in reversed(plays):
        role = view.rules.role(action)
        following = names[(seat + direction) % players]
        if role == "draw_two":
            yield at, f"{with_verb(following, 'owe', 'owes')} {penalty + 2} cards"
        elif role == "skip":
            yield at, f"{with_verb(following, 'are', 'is')} skipped"
        elif role == "again":
            when = "first" if at == _STARTER else "again"
            yield at, f"{with_verb(names[seat], 'go', 'goes')} {when}"
        elif role == "reverse":
            direction = -direction
            if players > 2:
                yield at, "The direction of play turns"


def situation(view: SeatView, names: Sequence[str]) -> list[str]:
    """The pile, the others' numbers of cards in their order of play, and the hand."""
    players = view.rules.players
    others = [(view.seat + view.direction * step) % players for step in range(1, players)]
    sizes = [f"{names[seat]} has {count_of(view.hand_sizes[seat], 'card')}" for seat in others]
    if view.suit is None:
        suit = "its suit is to be named" if view.naming_suit else "any card may follow"
    else:
        is_named = view.rules.role(view.top) == "wild" and view.suit != view.top % SUITS
        suit = f"the {'named suit' if is_named else 'suit'} is {SUIT_NAMES[view.suit]}"
    order = "In playing order after you, " if players > 2 else ""
    under = codes(set(view.pile) - {view.top}, view.rules)
    return [
        f"On the pile is {spoken_card(view.top)}; {suit}.",
        f"Discarded under it, by suit: {under or 'nothing'}",
        f"{order}{', '.join(sizes)}; the stock has {view.stock_size}.",
        f"Your hand: {codes(view.hand, view.rules) or 'empty'}",
    ]


def choices(view: SeatView, names: Sequence[str]) -> list[str]:
    """What the seat can do now. The legal moves are in words that `parse_action` reads."""
    if view.winners:
        return [f"The game is over. Won by: {listed([names[s] for s in view.winners], 'and')}."]
    if not view.legal_actions:
        owing = f", and owes {view.penalty} cards" if view.penalty else ""
        return [f"{names[view.mover]} is to move{owing}."]
    return [prompt(view), f"Legal moves: {', '.join(map(action_code, view.legal_actions))}"]


def what_fits(view: SeatView) -> str:
    rules = view.rules
    if view.penalty:
        return any_of(rules.draw_two)
    if view.suit is None:
        return "any card"
    if rules.role(view.top) != "wild":
        ranks = [RANK_NAMES[view.top // SUITS], rules.wild]
    elif rules.wild_on_wild:
        ranks = [rules.wild]
    else:
        return f"{SUIT_NAMES[view.suit]} other than {any_of([rules.wild])}"
    return listed([SUIT_NAMES[view.suit], *(any_of([rank]) for rank in ranks)])


def next_draw(view: SeatView) -> str:
    """Such as "2 of 3". Empty unless a turn has several draws, but not any number."""
    limit = view.rules.max_draws or 0
    return f"{view.draws_this_turn + 1} of {limit}" if limit > 1 and not view.penalty else ""


def prompt(view: SeatView) -> str:
    """What the mover can do now, and if no card fits, why."""
    legal, fits = view.legal_actions, what_fits(view)
    if view.naming_suit:
        return "Name a suit."
    if view.penalty:
        other = f"draw the {view.penalty} penalty cards"
    elif DRAW in legal:
        other = f"take draw {next_draw(view)}" if next_draw(view) else "draw"
    else:
        other = "pass" if PASS in legal else ""
    if legal[0] >= CARDS:
        return f"Nothing fits (you need {fits}), so {other}."
    if PASS in legal and view.rules.must_play:
        return f"Play {spoken_card(legal[0])}, which you drew, or pass to keep it."
    return f"Play {fits}{f', or {other}' if other else ''}."
