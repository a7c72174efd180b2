"""The game in sentences. They are made from a View, so none of them tells a hidden card."""

from collections.abc import Iterable, Iterator, Sequence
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
from .rules import EFFECTS, Rules
from .view import View

_MOVES_DESCRIBED = 16
_EFFECT_RULES = {
    "draw_two": "makes the next player take two cards and lose the turn, unless they add another",
    "skip": "skips the next player",
    "reverse": "turns the direction of play",
    "again": "gives its player another turn",
}


def describe(view: View) -> str:
    names = [
        "You" if seat == view.seat else f"Player {seat + 1}" for seat in range(view.rules.players)
    ]
    events = narrate(view, names, max(0, len(view.history) - _MOVES_DESCRIBED), spoken=True)
    sections = {
        "Rules": rules_in_words(view.rules),
        "Latest moves": [f"{event}." for event in events] or ["Nobody has moved yet."],
        "Now": [*situation(view, names), *choices(view, names)],
    }
    return "\n\n".join("\n".join([f"{title}:", *lines]) for title, lines in sections.items())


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


def rules_in_words(rules: Rules) -> list[str]:
    wild, limit = any_of([rules.wild]), rules.max_draws
    draw = f"draw up to {count_of(limit, 'card')}, then pass" if limit else "draw until one fits"
    keep = ", but you may keep one that you have just drawn" if rules.may_keep_drawn else ""
    by_points = groupby(rules.pack_ranks, rules.rank_points.get)
    worth = [f"{'/'.join(ranks)} = {points}" for points, ranks in by_points]
    return [
        f"{rules.players} players use {len(rules.pack)} cards, from the {rules.lowest_rank}s up.",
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
        else "You may draw even if a card fits.",
        "An empty stock is refilled from the pile."
        if rules.reshuffle
        else "The stock is used once.",
        f"The first empty hand wins. If the game is stuck, the fewest {rules.blocked_winner} win.",
        f"The winner scores the points in the other hands: {', '.join(worth)}.",
    ]


def narrate(view: View, names: Sequence[str], since: int = 0, spoken: bool = False) -> list[str]:
    """A line for each move from number `since` on, for a run of draws, and for each effect."""
    suits: Sequence[str] = SUIT_NAMES if spoken else SUIT_SYMBOLS
    card = spoken_card if spoken else card_name
    history, effects = view.history, dict(_effects(view, names))
    lines = []
    if since == 0 and -1 in effects:
        lines += [f"The pile started with {card(view.starter)}", effects[-1]]
    # A seat's consecutive actions differ, unless they are draws.
    for (seat, action, penalty), run in groupby(
        range(since, len(history)),
        lambda at: (history[at].seat, history[at].action, history[at].penalty),
    ):
        numbers = list(run)
        moves = [history[at] for at in numbers]
        drawn = count_of(sum(move.cards_drawn for move in moves), "card")
        on_suit = "" if moves[0].suit is None else f" on {suits[moves[0].suit]}"
        if any(move.reshuffled for move in moves):
            lines.append("The pile was reshuffled")
        if action < CARDS:
            deed = f"played {card(action)}"
        elif action >= NAME_SUIT:
            deed = f"named {suits[action - NAME_SUIT]}"
        elif action == PASS:
            deed = f"passed{on_suit}"
        else:
            deed = f"took {drawn} as a penalty" if penalty else f"drew {drawn}{on_suit}"
        lines.append(f"{names[seat]} {deed}")
        lines += [effects[at] for at in numbers if at in effects]
    return lines


def _effects(view: View, names: Sequence[str]) -> Iterator[tuple[int, str]]:
    """What each card with an effect did, newest first, by its move's number; the starter is -1."""
    players, direction = view.rules.players, view.direction
    plays = [(at, move.seat, move.action, move.penalty) for at, move in enumerate(view.history)]
    if view.winners:
        del plays[-1:]  # the game ended before it could act
    if not view.arranged:
        plays.insert(0, (-1, players - 1, view.starter, 0))
    for at, seat, action, penalty in reversed(plays):
        role, following = view.rules.role(action), names[(seat + direction) % players]
        if role == "draw_two":
            yield at, f"{_with_verb(following, 'owe', 'owes')} {penalty + 2} cards"
        elif role == "skip":
            yield at, f"{_with_verb(following, 'are', 'is')} skipped"
        elif role == "again":
            yield at, f"{_with_verb(names[seat], 'go', 'goes')} {'first' if at < 0 else 'again'}"
        elif role == "reverse":
            direction = -direction
            if players > 2:
                yield at, "The direction of play turns"


def _with_verb(name: str, for_you: str, for_others: str) -> str:
    return f"{name} {for_you if name == 'You' else for_others}"


def situation(view: View, names: Sequence[str]) -> list[str]:
    """The pile, the others' numbers of cards in their order of play, and the hand."""
    players = view.rules.players
    rivals = [(view.seat + view.direction * step) % players for step in range(1, players)]
    sizes = [f"{names[seat]} has {count_of(view.hand_sizes[seat], 'card')}" for seat in rivals]
    if view.suit is not None:
        suit = f"the suit is {SUIT_NAMES[view.suit]}"
    else:
        suit = "its suit is to be named" if view.naming_suit else "any suit goes"
    return [
        f"On the pile is {spoken_card(view.top)}; {suit}.",
        f"{'After you, ' * (players > 2)}{', then '.join(sizes)}; the stock has {view.stock_size}.",
        f"Your hand: {codes(view.hand, view.rules) or 'empty'}",
    ]


def choices(view: View, names: Sequence[str]) -> list[str]:
    """What the seat can do now. The legal moves are in words that `parse_action` reads."""
    if view.winners:
        return [f"The game is over. Won by: {listed([names[s] for s in view.winners], 'and')}."]
    if not view.legal_actions:
        return [f"{names[view.mover]} is to move."]
    return [prompt(view), f"Legal moves: {', '.join(map(action_code, view.legal_actions))}"]


def what_fits(view: View) -> str:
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


def prompt(view: View) -> str:
    """What the mover can do now."""
    legal = view.legal_actions
    if view.naming_suit:
        return "Name a suit."
    other = "draw" if DRAW in legal else "pass" if PASS in legal else ""
    other = f"draw the {view.penalty} penalty cards" if view.penalty else other
    if legal[0] >= CARDS:
        return f"Nothing fits, so {other}."
    return f"Play {what_fits(view)}{f', or {other}' if other else ''}."
