"""One game at a time, between any agents."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..agents.faults import AGENT_FAULTS, AgentError
from ..agents.names import AgentLike, make_player
from ..agents.players import OneSeat
from ..game import Game, InputError, Record, View
from ..game.plumbing.streams import seat_seeds
from ..game.rules import RulesLike


class Chair(NamedTuple):
    name: str
    begin: Callable[[Game, int], object]  # gets the game and its seat
    act: Callable[[View], Any]
    every_turn: bool = True  # or only where there is a choice


def play_game(
    agents: Sequence[AgentLike], rules: RulesLike = "classic", seed: int | None = None
) -> Record:
    """Play one game, with an agent for each seat, and return its record."""
    game = Game(rules, seed)
    count = game.rules.players
    if isinstance(agents, str) or len(agents) != count:
        raise InputError(f"{game.rules.name} needs a list of {count} agents, one for each seat")
    players = [make_player(agent, game.rules) for agent in agents]
    names = [player.name for player in players]
    seeds = seat_seeds(np.array([game.seed], np.uint64), count)[0].tolist()
    seats = list(map(OneSeat, players, seeds))

    def begin(_: Game, seat: int) -> None:
        seats[seat].reset()

    play_to_end(game, [Chair(n, begin, seat.act) for n, seat in zip(names, seats, strict=True)])
    return Record.from_game(game, names)


def play_to_end(game: Game, chairs: Sequence[Chair]) -> None:
    seat = 0
    try:
        for seat, chair in enumerate(chairs):
            chair.begin(game, seat)
        while not game.over:
            _, _, act, every_turn = chairs[seat := game.mover]
            if every_turn or len(legal := game.legal_actions) > 1:
                game.step(act(game.view()))
            else:
                game.step(*legal)
    except AGENT_FAULTS as error:
        raise AgentError.of(error, game, [chair.name for chair in chairs], seat) from error
