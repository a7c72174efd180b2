"""One recorded game between any agents."""

from collections.abc import Sequence

import numpy as np

from ..agents.faults import AGENT_FAULTS, AgentError
from ..agents.names import AgentLike, make_player
from ..agents.players import OneSeat
from ..game import Game, InputError, Record
from ..game.plumbing.streams import seat_seeds
from ..game.rules import RulesLike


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
    seats, seat = list(map(OneSeat, players, seeds)), 0
    try:
        for seat in range(count):
            seats[seat].reset()
        while not game.over:
            seat = game.mover
            game.step(seats[seat].act(game.view()))
    except AGENT_FAULTS as error:
        raise AgentError.of(error, game, names, seat) from error
    return Record.from_game(game, names)
