"""An agent's opinion of each legal move, for hints, reviews and `advise`."""

from collections.abc import Callable
from typing import NamedTuple

from ..agents.faults import blamed
from ..agents.names import as_built_in, make_player
from ..agents.players import Player
from ..agents.protocols import has_method, reset_agent
from ..game import Game, InputError, View, action_name
from ..game.cards import SUIT_NAMES

USUAL_ADVISER = "champion"


class Advice(NamedTuple):
    action: int
    suit: int | None  # to name, after a wild card
    chance: float  # of winning

    def move(self, name: Callable[[int], str] = action_name) -> str:
        return name(self.action) + ("" if self.suit is None else f", {SUIT_NAMES[self.suit]}")


def usual_adviser() -> Player:
    return make_player(as_built_in(USUAL_ADVISER), None)


def gives_chances(player: Player) -> bool:
    return has_method(player.agent, "estimates")


def advise(player: Player, game: Game, seed: int = 0) -> list[Advice]:
    """For each legal action of the mover, from the mover's view alone. The best comes first."""
    if not gives_chances(player):
        raise InputError(
            f"{player.name} gives no chances of winning: name expert, champion, master, "
            "a trained network, or a class with estimates(view)"
        )
    agent, view = player.fresh_agent(), game.view()
    with blamed(f"{player.name} failed in estimates(view)"):
        reset_agent(agent, seed)
        chances = {int(action): float(chance) for action, chance in agent.estimates(view).items()}
    if sorted(chances) != list(view.legal_actions) or not all(
        0 <= c <= 1 for c in chances.values()
    ):
        raise InputError(f"{player.name} must estimate each legal action, from 0 to 1: {chances}")
    suits: dict[int, int] = {}
    wilds = [action for action in chances if game.rules.role(action) == "wild"]
    if wilds and (naming := view_for_naming(game, wilds[0])):
        with blamed(f"{player.name} failed to name a suit"):
            # An agent that searches remembers the suit that it meant with the card.
            acts = has_method(agent, "act")
            named = agent.act(naming) if acts else next(iter(agent.estimates(naming)))
            suits = dict.fromkeys(wilds, naming.legal_actions.index(named))
    return [Advice(action, suits.get(action), chance) for action, chance in chances.items()]


def view_for_naming(game: Game, action: int) -> View | None:
    """The mover's view after this action, if a suit would then have to be named."""
    trial = game.copy()
    trial.step(action)
    return view if (view := trial.view(game.mover)).naming_suit else None
