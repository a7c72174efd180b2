"""The game in words, for the table and for line mode. All of it is public knowledge."""

from collections.abc import Callable, Sequence
from itertools import groupby

from ..game import DRAW, NAME_SUIT, PASS, Game, Move, Rules, View, card_name
from ..game.cards import CARDS, EIGHT, RANK_NAMES, SUIT_NAMES, SUIT_SYMBOLS, SUITS, points
from .store import Standing

_FACES = {"J": "jack", "Q": "queen", "K": "king", "A": "ace"}


def spoken_card(card: int) -> str:
    rank = RANK_NAMES[card // SUITS]
    return f"the {_FACES.get(rank, rank)} of {SUIT_NAMES[card % SUITS]}"


def by_suit(cards: Sequence[int]) -> list[int]:
    """As people sort a hand: by suit, with the 8s last."""
    return sorted(cards, key=lambda card: (card // SUITS == EIGHT, card % SUITS, card))


def count_of(number: float, noun: str) -> str:
    return f"{number:g} {noun}{'' if number == 1 else 's'}"


def narrate(history: Sequence[Move], names: Sequence[str], spoken: bool = False) -> list[str]:
    """A line for each move, and one for a run of draws."""
    suits: Sequence[str] = SUIT_NAMES if spoken else SUIT_SYMBOLS
    card: Callable[[int], str] = spoken_card if spoken else card_name
    lines = []
    # A seat's consecutive actions differ, unless they are draws.
    for (seat, action, penalty), run in groupby(history, lambda m: (m.seat, m.action, m.penalty)):
        moves = list(run)
        drawn = sum(move.cards_drawn for move in moves)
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
            deed = f"took {drawn} for the 2s" if penalty else f"drew {drawn}{on_suit}"
        lines.append(f"{names[seat]} {deed}")
    return lines


def what_fits(view: View) -> str:
    if view.penalty:
        return "a 2"
    if view.suit is None:
        return "any card"
    rank = RANK_NAMES[view.top // SUITS]
    same_rank = "" if rank == "8" else f", {'an' if rank == 'A' else 'a'} {_FACES.get(rank, rank)}"
    return f"{SUIT_NAMES[view.suit]}{same_rank} or an 8"


def prompt(view: View) -> str:
    """What the mover can do now."""
    legal = view.legal_actions
    other = "draw" if DRAW in legal else "pass" if PASS in legal else ""
    other = f"take the {view.penalty} penalty cards" if view.penalty else other
    if legal[0] >= CARDS:
        return f"Nothing fits, so {other}."
    return f"Play {what_fits(view)}{f', or {other}' if other else ''}."


def why_not(view: View, action: int, card: Callable[[int], str] = card_name) -> str:
    """Put the engine's refusal of an action into words."""
    if action >= NAME_SUIT:
        return "A suit is named only after an 8."
    if action < CARDS:
        if action not in view.hand:
            return f"You do not hold {card(action)}."
        return f"You cannot play {card(action)}: it must be {what_fits(view)}."
    if view.penalty:
        return "You cannot pass: add a 2 or take the penalty."
    if view.rules.must_play and view.legal_actions[0] < CARDS:
        return "You hold a card that fits, so you must play."
    if action == PASS:
        return "You cannot pass while you may still draw."
    if view.draws_this_turn == view.rules.max_draws:
        return "You have drawn all that a turn allows."
    return "There is nothing left to draw."


def verdict(game: Game, names: Sequence[str]) -> tuple[str, str]:
    """Who won, and why."""
    winners = " and ".join(names[seat] for seat in game.winners)
    verb = "share the win" if len(game.winners) > 1 else "win" if winners == "You" else "wins"
    gained = count_of(round(max(game.scores), 1), "point")
    if game.ending == "out":
        why = "First to play every card"
    else:
        stop = "Nobody could move" if game.ending == "blocked" else "The limit of plays was reached"
        why = f"{stop}, so the fewest {game.rules.blocked_winner} win"
    return f"{winners} {verb}!", f"{why}: {gained}."


def hand_value(hand: Sequence[int]) -> str:
    return count_of(points(hand), "point") if hand else "out"


def standing_line(standing: Standing, opponents: str) -> str:
    streak = f"{abs(standing.streak)} {'won' if standing.streak > 0 else 'lost'} in a row"
    results = f"{standing.wins} won, {standing.losses} lost"
    return f"Against {opponents}: {results}; {streak}, best streak {standing.best_streak}."


def tips(rules: Rules) -> list[str]:
    certainty = "had none of it" if rules.must_play else "probably had none of it"
    return [
        "An 8 fits anywhere, so it makes a safe last card.",
        f"A rival who draws on a suit {certainty}, but may draw some.",
        "Match the rank to steer the game into a suit that you hold.",
    ]


def rules_in_words(rules: Rules) -> list[str]:
    limit = rules.max_draws
    draw = f"draw up to {count_of(limit, 'card')}, then pass" if limit else "draw until one fits"
    lines = [
        "Match the suit or the rank, or play an 8 and name a suit.",
        f"If nothing fits, {draw}.",
        "If a card fits, you must play." if rules.must_play else "You may draw even if one fits.",
        "An empty stock is refilled from the pile."
        if rules.reshuffle
        else "The stock is used once.",
        f"The first empty hand wins. If the game is stuck, the fewest {rules.blocked_winner} win.",
        "The winner scores the other hands: 8s 50, faces 10, aces 1, others as shown.",
    ]
    house = {
        "A 2 makes the next player take two cards, or add another 2.": rules.draw_two,
        "A queen skips the next player.": rules.skip_queen,
        "An ace turns the direction of play.": rules.reverse_ace,
    }
    return lines + [line for line, in_force in house.items() if in_force]
