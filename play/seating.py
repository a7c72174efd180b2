"""Who sits at the table: people and agents, their names and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..agents.agent_name import BUILT_IN_PREFIX, as_built_in
from ..agents.game_loop.players import Player
from ..agents.names import AgentLike, holds_agent, make_player
from ..agents.protocols import as_actions, has_method, reset_agent
from ..game import IllegalActionError, InputError, Rules, View, Views
from ..game.cards import MAX_PLAYERS, as_set
from ..game.game import check_action, refusal
from ..game.sentences import YOU
from ..game.views import RunnerContext
from ..jobs.safe_text import printable
from ..jobs.user_faults import as_user_error

HUMAN = "human"
_PERSON = Player(HUMAN, None, built_in=True)
_COMPASS = ("South", "West", "North", "East")


@dataclass
class Participant:
    """A place at the table. It stays while the lead, and with it the seats' numbers, move round."""

    player: Player
    name: str
    points: float = 0.0
    wins: int = 0

    @property
    def is_person(self) -> bool:
        return self.player is _PERSON

    @property
    def note(self) -> str:
        """Which agent it is, where the name does not say."""
        if self.is_person or self.name.lower() == self.player.name:
            return ""
        return printable(self.player.title)


class Opponent:
    """An agent in one seat of one game. Its faults become errors that name it."""

    def __init__(self, player: Player, seed: int) -> None:
        self._name = player.name
        self._seed = seed
        self._context = RunnerContext(MAX_PLAYERS)
        self._by_view = has_method(player.agent, "act")
        self._agent = player.fresh_agent() if self._by_view else player.agent
        self.missed: list[View] = []  # its turns before the game was continued
        with as_user_error(f"{player.name} failed in reset(seed)"):
            reset_agent(self._agent, seed)

    def act(self, view: View) -> int:
        while self.missed:  # so that it has the memory and the random numbers that it had
            self._act(self.missed.pop(0))
        return self._act(view)

    def _act(self, view: View) -> int:
        with as_user_error(f"{self._name} failed at move {len(view.history) + 1}"):
            if self._by_view:
                action = self._agent.act(view)
            elif len(view.legal_actions) == 1:
                action = view.legal_actions[0]
            else:
                views = Views.of([view], self._seed, self._context)
                action = as_actions(self._agent.act_batch(views), 1)[0]
            if (action := check_action(action)) not in view.legal_actions:
                raise IllegalActionError(refusal(view.seat, action, as_set(view.legal_actions)))
            return action


def never_a_path(name: str) -> str:
    """For a name that is known to mean a person or a built-in agent, if it spells one."""
    return BUILT_IN_PREFIX + HUMAN if name == HUMAN else as_built_in(name)


def person_or_agent(name: AgentLike) -> Player:
    if not isinstance(name, str):
        return make_player(name, None)
    spelling = name.strip().lower()
    if spelling == HUMAN and holds_agent(Path(name)):
        raise InputError(
            f"{name} is a person and also a path here: "
            f"write {never_a_path(HUMAN)} for the first, or ./{name} for the second"
        )
    return _PERSON if spelling in (HUMAN, never_a_path(HUMAN)) else make_player(name, None)


def seat_participants(opponents: Sequence[Player], rules: Rules) -> list[Participant]:
    """A person has the first. `opponents` has a player for each other seat, or one for all."""
    others = rules.players - 1
    if len(opponents) not in (1, others):
        raise InputError(
            f"{rules.name} has {rules.players} seats, and the first is yours: name one opponent"
            f"{f' or {others}' if others > 1 else ''}, not {len(opponents)}, or give --players"
        )
    for opponent in opponents:
        if opponent is not _PERSON:
            opponent.traits(rules)
    players = [_PERSON, *list(opponents) * (others // len(opponents))]
    numbered = [f"Player {number + 1}" for number in range(rules.players)]
    names: list[str] = list(_COMPASS) if rules.players == len(_COMPASS) else numbered
    if _PERSON not in opponents:
        names[0] = YOU
        if others == 1:
            names[1] = opponents[0].name.capitalize() if opponents[0].built_in else "Rival"
    return [Participant(player, name) for player, name in zip(players, names, strict=True)]


def opponents_name(names: Sequence[str]) -> str:
    names = [name.replace(BUILT_IN_PREFIX, "", 1) for name in names]
    return names[0] if len(set(names)) == 1 else ", ".join(names)
