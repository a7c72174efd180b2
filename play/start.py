"""Starts a game, at the table or in line mode."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..agents.names import AgentLike, with_players
from ..game import InputError
from ..game.rules import RulesLike
from .console import how_to_continue, use_lines
from .data_folder import DataFolder
from .plain import play_in_lines
from .seating import never_a_path
from .series import GameSeries
from .statistics import Preferences


def play(
    agents: AgentLike | Sequence[AgentLike] | None = None,
    rules: RulesLike | None = None,
    seed: int | None = None,
    *,
    players: int | None = None,
    to: int | None = None,
    resume: bool = False,
    plain: bool = False,
) -> None:
    """Play against agents yourself, until you quit. In a notebook, you type your moves.

    Args:
        agents: An agent's name or object for all the other seats, or a list with one for each.
            "human" is another person. With no arguments at all, a terminal shows the menu.
        rules: A preset, a rules file or a `Rules`. The default is a trained agent's own.
        seed: The same seed gives the same deal.
        players: The number of seats, if it is not that of the rules.
        to: Play a match to so many points.
        resume: Continue the unfinished game. One against an object cannot be continued.
        plain: Type the moves in a terminal too.
    """
    data_folder, series = DataFolder(), None
    has_arguments = any(given is not None for given in (agents, rules, players, to, seed))
    if resume and has_arguments:
        raise InputError("--continue keeps the game's players, rules and score: give it alone")
    with contextlib.chdir(Path.cwd()):  # a continued game changes the working folder
        if resume:
            series = _continued(data_folder)
        elif has_arguments:
            named = never_a_path(Preferences().opponent) if agents is None else agents
            opponents: Any = named if isinstance(named, list | tuple) else [named]
            series = GameSeries(opponents, with_players(rules, players), seed, data_folder, to)
        in_lines = use_lines(plain)
        if (in_lines or has_arguments) and not resume and data_folder.last_unfinished():
            data_folder.notice("An earlier game is kept", f"{how_to_continue()} opens the latest")
        if in_lines:
            chosen = data_folder.read().preferences
            return play_in_lines(series or GameSeries.preferred(chosen, data_folder))

        from .app import PlayApp

        PlayApp(data_folder, series).run_to_end()


def _continued(data_folder: DataFolder) -> GameSeries:
    if not (unfinished := data_folder.last_unfinished()):
        missing = f"there is no unfinished game in {data_folder.folder}, or it is open elsewhere"
        raise InputError(". ".join([missing, *data_folder.take_notices()]))
    return GameSeries.continued(unfinished[0], data_folder)
