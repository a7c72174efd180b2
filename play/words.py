"""What the table and line mode say beyond game/sentences.py: refusals, results and tips."""

from collections.abc import Callable, Sequence

from ..game import NAME_SUIT, PASS, Game, Rules, View, card_name
from ..game.cards import CARDS
from ..game.sentences import any_of, count_of, listed, what_fits, with_verb
from .statistics import Standing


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
        if PASS in view.legal_actions:
            return "The card that you drew fits, so play it or pass."
        return "You hold a card that fits, so you must play."
    if action == PASS:
        return "You cannot pass while you may still draw."
    if view.draws_this_turn == view.rules.max_draws:
        return "You have drawn all that a turn allows."
    return "There is nothing left to draw."


def score(points: float) -> str:
    """A shared win can leave a fraction."""
    return f"{points:.1f}".removesuffix(".0")


def victory(winners: Sequence[str], what: str = "") -> str:
    if len(winners) > 1:
        return f"{listed(winners, 'and')} share {what or 'the win'}!"
    return f"{with_verb(winners[0], 'win', 'wins')} {what}".rstrip() + "!"


def verdict(game: Game, names: Sequence[str]) -> tuple[str, str]:
    """Who won, and why."""
    who = victory([names[seat] for seat in game.winners])
    gained = count_of(round(max(game.scores), 1), "point")
    award = f"The winners score {gained} each." if game.winners[1:] else f"That scores {gained}."
    if game.ending == "out":
        return who, f"First to play every card. {award}"
    rules = game.rules
    stop = "Nobody could move" if game.ending == "blocked" else "The limit of plays was reached"
    measure = len if rules.blocked_winner == "cards" else rules.hand_points
    held = [f"{name} had {measure(hand)}" for name, hand in zip(names, game.hands, strict=True)]
    return who, f"{stop}, so the fewest {rules.blocked_winner} win: {', '.join(held)}. {award}"


def place_in_series(games_played: int, target: int | None) -> str:
    number = games_played + 1
    return f"Round {number} of a match to {target}" if target else f"Game {number}"


def hand_value(hand: Sequence[int], rules: Rules) -> str:
    return count_of(rules.hand_points(hand), "point") if hand else "out"


def streak(standing: Standing) -> str:
    return f"{abs(standing.streak)} {'won' if standing.streak > 0 else 'lost'}"


def standing_line(standing: Standing, opponents: str) -> str:
    results = f"{standing.wins} won, {standing.losses} lost; {streak(standing)} in a row"
    return f"Against {opponents}: {results}, best streak {standing.best_streak}."


def tips(rules: Rules) -> list[str]:
    """Those that hold under these rules."""
    wild = any_of([rules.wild])
    attackers = any_of([*rules.draw_two, *rules.skip])
    holds = {
        f"Save {wild} for when nothing else fits.": True,
        "A wild card fits anywhere, so it makes a safe last card.": (
            rules.wild_on_wild and not rules.draw_two
        ),
        "Match the rank, or name a suit, to steer into a suit that you hold.": True,
        "An opponent who draws on a suit had none of it, but may draw some.": rules.must_play,
        "Watch an opponent's last cards: leave the suit that they chose.": True,
        f"Save {attackers} for when the next player is nearly out.": bool(attackers),
        f"Play {any_of(rules.again)} with another card of its suit, to shed both.": bool(
            rules.again
        ),
        "When an opponent is nearly out, shed the cards that are worth most.": (
            len({rules.rank_points[rank] for rank in rules.pack_ranks}) > 1
        ),
        "Count the suits: played cards never come back.": not rules.reshuffle,
        "Count the suits: a reshuffled stock holds only cards that were played.": rules.reshuffle,
    }
    return [tip for tip, is_true in holds.items() if is_true]
