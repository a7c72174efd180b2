"""The game in words, for the table and for line mode. All of it is public knowledge."""

from collections.abc import Callable, Sequence

from ..game import NAME_SUIT, PASS, Game, Rules, View, card_name
from ..game.cards import CARDS
from ..game.words import any_of, count_of, what_fits
from .store import Standing


def why_not(view: View, action: int, card: Callable[[int], str] = card_name) -> str:
    """Put the engine's refusal of an action into words."""
    if action >= NAME_SUIT:
        return "A suit is named only after a wild card."
    if action < CARDS:
        if action not in view.hand:
            return f"You do not hold {card(action)}."
        return f"You cannot play {card(action)}: it must be {what_fits(view)}."
    if view.penalty:
        return f"You cannot pass: add {what_fits(view)} or take the penalty."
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


def hand_value(hand: Sequence[int], rules: Rules) -> str:
    return count_of(rules.hand_points(hand), "point") if hand else "out"


def standing_line(standing: Standing, opponents: str) -> str:
    streak = f"{abs(standing.streak)} {'won' if standing.streak > 0 else 'lost'} in a row"
    results = f"{standing.wins} won, {standing.losses} lost"
    return f"Against {opponents}: {results}; {streak}, best streak {standing.best_streak}."


def tips(rules: Rules) -> list[str]:
    certainty = "had none of it" if rules.must_play else "probably had none of it"
    return [
        f"Keep {any_of([rules.wild])} for when nothing else fits.",
        f"A rival who draws on a suit {certainty}, but may draw some.",
        "Match the rank to steer the game into a suit that you hold.",
    ]
