"""Records as a dataset: each real choice, with what its player saw and got in the end."""

import os
from array import array
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..agents.game_loop.replaying import NO_CHOICE, RECORDED, RecordedGames
from ..game import InputError, Rules, Views
from ..game.plumbing.errors import brief
from ..game.plumbing.structs import Floats, Integers
from ..game.record_files import RecordFiles
from ..game.rules import RulesLike
from ..game.views import as_index
from ..jobs.safe_text import some_of


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """Views, with the action that was taken in each.

    It holds the moves alone, and plays a game again when its views are asked for.
    """

    rewards: Floats  # [n]: what the mover got in the end
    points: Floats  # [n]: the same, in points
    unfinished: int  # the games that were left out
    _recorded: RecordedGames
    _games: Integers  # [n]: each one's among the recorded games
    _places: Integers  # [n]: and its place among their actions

    @property
    def rules(self) -> Rules:
        return self._recorded.rules

    @cached_property
    def views(self) -> Views:
        """What the mover knew at each decision. Slice first: all of them can take much memory."""
        return self._recorded.views(self._games, self._places)

    @property
    def actions(self) -> Integers:
        """The action that was taken at each decision, [n]."""
        return self._recorded.actions[self._places].astype(np.int64)

    @property
    def records(self) -> Integers:
        """[n]: the number of the game's record, from 0."""
        return self._recorded.games["number"][self._games]

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return f"<Decisions: {len(self):,} under {self.rules.name}>"

    def __getitem__(self, which: Any) -> "Decisions":
        """For a number, a list of numbers, a slice or a mask."""
        index = as_index(which)
        names = "rewards", "points", "_games", "_places"
        picked = {name: getattr(self, name)[index].flatten() for name in names}
        return replace(self, **picked)


def load_decisions(
    path: str | os.PathLike[str], player: str | None = None, rules: RulesLike | None = None
) -> Decisions:
    """Read records of finished games as a dataset of decisions.

    Args:
        path: A .jsonl file, one record, or a folder of either.
        player: Keep only the decisions of the seats with this name.
        rules: Keep only the games under these rules.

    Returns:
        The `Decisions`, which can be indexed as an array is.
    """
    if not isinstance(player, str | None):
        raise InputError(f"player is one name, not {brief(player)}")
    files = RecordFiles(Path(path))
    recorded, is_wanted = _read(files, player, None if rules is None else Rules.load(rules))
    illegal, is_over, rewards, choosers = recorded.played()
    if illegal is not None:
        files.refuse(int(recorded.games["number"][illegal]))
    places = np.flatnonzero(choosers != NO_CHOICE)
    games = recorded.games["end"].searchsorted(places, side="right")
    is_kept = is_over[games] & is_wanted[games, choosers[places]]
    games, places = games[is_kept], places[is_kept]
    for_the_win, in_points = rewards[games, choosers[places]].T.astype(np.float32, order="C")
    return Decisions(for_the_win, in_points, int((~is_over).sum()), recorded, games, places)


def _read(
    files: RecordFiles, player: str | None, only: Rules | None
) -> tuple[RecordedGames, NDArray[np.bool_]]:
    """The games, and [games, players]: which seats are the player's."""
    fields, actions, is_wanted = array("Q"), bytearray(), bytearray()
    first, names = None, set[str]()
    for number, game in enumerate(files):
        table = game.table
        if only and table.rules != only:
            continue
        first = first or game
        if table.rules != first.table.rules:
            raise InputError(
                f"{game.source} has the rules {table.rules.name}, but {first.source} has "
                f"{first.table.rules.name}: choose one with rules="
            )
        start = len(actions)
        actions += game.deck + game.actions
        fields.extend((game.seed, number, start, start + len(game.deck), len(actions)))
        is_wanted.extend([player in (None, name) for name in table.players])
        names.update(table.players)
    if not first:
        under = "" if only is None else f" under the rules {only.name}"
        advice = "" if only else ". evaluate writes them with --out and --records"
        raise InputError(f"{files.path} holds no game record{under}{advice}")
    if player is not None and player not in names:
        raise InputError(
            f"{files.path} has no player {brief(player)}, only {some_of(sorted(names), 20)}"
        )
    rules = first.table.rules
    recorded = RecordedGames(
        rules, np.frombuffer(fields, RECORDED), np.frombuffer(actions, np.int8)
    )
    return recorded, np.frombuffer(is_wanted, bool).reshape(-1, rules.players)
