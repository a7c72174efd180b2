"""An agent's opinion of each legal move, for hints, reviews and `advise`."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from ..agents.agent_name import as_built_in
from ..agents.estimates import Estimates, as_estimates
from ..agents.game_loop.players import Player
from ..agents.names import make_player
from ..agents.protocols import has_method, reset_agent
from ..game import Game, InputError, View, action_name
from ..game.cards import SUIT_NAMES
from ..jobs.user_faults import as_user_error

USUAL_ADVISER = "champion"
_FEW_DEALS = 200  # then a figure's margin is over 7 points

Verdict = Literal["choice", "better", "worse", "too close"]


class Advice(NamedTuple):
    action: int
    suit: int | None  # to name, after a wild card
    chance: float  # of winning
    verdict: Verdict  # beside the agent's own choice
    margin: float  # of the difference from that choice's chance, at 95%
    deals: int | None  # that the chance was measured in

    def move(self, name: Callable[[int], str] = action_name) -> str:
        return name(self.action) + ("" if self.suit is None else f", {SUIT_NAMES[self.suit]}")


def usual_adviser() -> Player:
    return make_player(as_built_in(USUAL_ADVISER), None)


def advise(player: Player, game: Game, seed: int = 0) -> list[Advice]:
    """Rate each legal action, from the mover's view alone. The agent's own choice is first."""
    agent = player.fresh_agent()
    chances = estimates_of(player.name, agent, game.view(), seed)
    wilds = [action for action in chances if game.rules.role(action) == "wild"]
    suit = None
    if wilds and (naming := game_for_naming(game, wilds[0])):
        view = naming.view()
        with as_user_error(f"{player.name} failed to name a suit"):
            # An agent that searches remembers the suit that it meant with the card.
            acts = has_method(agent, "act")
            named = agent.act(view) if acts else next(iter(agent.estimates(view)))
            suit = view.legal_actions.index(named)
    return [
        Advice(
            action,
            suit if action in wilds else None,
            chance,
            _verdict(chances, action),
            chances.margin(action, chances.own_move),
            chances.deals,
        )
        for action, chance in chances.items()
    ]


def estimates_of(name: str, agent: Any, view: View, seed: int = 0) -> Estimates:
    """The agent's `estimates`, checked."""
    if not has_method(agent, "estimates"):
        raise InputError(
            f"{name} gives no chances of winning: name expert, champion, master, "
            "a trained network, or a class with estimates(view)"
        )
    with as_user_error(f"{name} failed in estimates(view)"):
        reset_agent(agent, seed)
        chances = as_estimates(agent.estimates(view))
    are_chances = all(0 <= chance <= 1 for chance in chances.values())
    if sorted(chances) != list(view.legal_actions) or not are_chances:
        raise InputError(f"{name} must estimate each legal action, from 0 to 1: {chances}")
    return chances


def _verdict(chances: Estimates, action: int) -> Verdict:
    if action == chances.own_move:
        return "choice"
    if chances.is_better(action, chances.own_move):
        return "better"
    return "worse" if chances.is_better(chances.own_move, action) else "too close"


def comparisons(advice: list[Advice], name: Callable[[int], str] = action_name) -> list[str]:
    """Sentences on the moves that did better than the agent's own, or about as well."""
    sentences = []
    for verdict, heading in (("better", "Did better"), ("too close", "Too close to tell")):
        if moves := [name(each.action) for each in advice if each.verdict == verdict]:
            sentences.append(f"{heading}: {' '.join(moves)}.")
    if (deals := advice[0].deals) and deals < _FEW_DEALS:
        sentences.append(f"Rough: only {deals} deals.")
    return sentences


def game_for_naming(game: Game, action: int) -> Game | None:
    """A copy of the game after this action, if a suit would then have to be named."""
    trial = game.copy()
    trial.step(action)
    return trial if trial.view().naming_suit else None
