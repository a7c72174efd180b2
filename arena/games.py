"""Plays whole games between any agents: in compiled code if all are built in, else one by one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..agents.base import BatchAgent, reset_agent
from ..agents.batch import Batch, Seeds, can_batch
from ..agents.faults import AGENT_FAULTS, describe_fault
from ..agents.players import AgentLike, Player, Seats, make_player
from ..game import Game, IllegalActionError, InputError, Record, Rules
from ..game.rules import RulesLike
from ..game.state import STATE, Integers, Records
from ..game.streams import seat_seeds


class AgentError(Exception):
    """An agent raised or played illegally. `record` is the game up to that moment."""

    def __init__(self, message: str, record: Record) -> None:
        super().__init__(message, record)
        self.record = record

    def __str__(self) -> str:
        return self.args[0]


def play_game(
    agents: Sequence[AgentLike], rules: RulesLike = "classic", seed: int | None = None
) -> Record:
    """Play one game, with an agent for each seat, and return its record."""
    game = Game(rules, seed)
    seats = game.rules.players
    if isinstance(agents, str) or len(agents) != seats:
        raise InputError(f"{game.rules.name} needs a list of {seats} agents, one for each seat")
    players = [make_player(agent, game.rules).another() for agent in agents]
    names = [player.name for player in players]
    seeds = seat_seeds(np.array([game.seed], np.uint64), seats)[0].tolist()
    _play_out(game, names, [player.agent for player in players], seeds, np.zeros(1, STATE), 0)
    return Record.from_game(game, names)


def play_games(
    rules: Rules, players: Sequence[Player], seating: Integers, seeds: Seeds, agent_seeds: Seeds
) -> Records:
    """The final states. `seating` (indices into `players`) and `agent_seeds` are [games, seats]."""
    if all(can_batch(player.agent) for player in players):
        batch = Batch(rules, len(seeds), [player.agent for player in players])
        batch.play(seating, seeds, agent_seeds)
        return batch.states

    states = np.zeros(len(seeds), STATE)
    seats = Seats(players)
    for row, seed in enumerate(seeds.tolist()):
        game = Game(rules, seed)
        names = [players[index].name for index in seating[row]]
        _play_out(game, names, seats.fill(seating[row]), agent_seeds[row].tolist(), states, row)
    return states


def _play_out(
    game: Game, names: list[str], agents: list[Any], seeds: list[int], states: Records, row: int
) -> None:
    seat = 0
    try:
        for seat, agent in enumerate(agents):
            reset_agent(agent, seeds[seat])
        while not game.over:
            seat = game.mover
            agent = agents[seat]
            if not isinstance(agent, BatchAgent):
                game.step(agent.act(game.view()))
            elif len(legal := game.legal_actions) == 1:
                game.step(legal[0])
            else:
                states[row] = game.states[0]
                game.step(agent.choose(states, np.array([row]))[0])
    except AGENT_FAULTS as error:
        record = Record.from_game(game, names)
        where = f"in seat {seat} at move {len(record.moves) + 1} of the game with seed {game.seed}"
        raise AgentError(f"{names[seat]} failed {where}: {_cause(error)}", record) from error
    states[row] = game.states[0]


def _cause(error: BaseException) -> str:
    if isinstance(error, IllegalActionError):
        return f"illegal action: {error}"
    return describe_fault(error)
