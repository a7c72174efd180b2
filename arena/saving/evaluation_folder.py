"""An evaluation's folder: which resumes it takes, and when its files are written."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ...agents.files.file_agent import Limits
from ...agents.game_loop.players import Player
from ...game import InputError, Rules
from ...game.plumbing.files import write_atomically
from ...jobs.safe_text import command_line, some_of
from ..matches.entrants import AdmittedPlayers
from ..matches.match import Match
from ..reports.game_files import write_games
from ..reports.results import Evaluation
from .manifests import full_name
from .old_folders import OldEvaluation
from .saved_matches import SavedMatches


class EvaluationFolder:
    def __init__(self, path: Path, records: bool, resume: bool, cleanup: ExitStack) -> None:
        self.path = path
        self.saved = saved = SavedMatches(path, "evaluation", resume, cleanup, records)
        self._old = None if saved.earlier else OldEvaluation.at(path)
        self._earlier = self._old.settings if self._old else saved.earlier
        self._matches: Sequence[Match] = ()
        if not (saved.is_new or self._earlier):
            raise InputError(
                f"{path} holds no evaluation to resume, or {path / 'saved'} is damaged and no "
                "longer says what was played: choose another folder"
            )

    def begin(
        self,
        admitted: AdmittedPlayers,
        matches: Sequence[Match],
        limits: Limits,
        allow_changed: Sequence[str],
        deals: int | None,
    ) -> None:
        """Refuses to resume any but the same evaluation. `deals` is None for a precision."""
        saved = self.saved
        settings = {
            "agents": [player.name for player in matches[0].agents],
            "opponents": [match.opponent.name for match in matches],
            "records": saved.has_moves,
            "transferred": sorted(admitted.transferred.values()),
        }
        if self._earlier:
            self._refuse_other_players(settings)
        if self._old:
            saved.earlier_players = self._old.players(saved, admitted)
        changes = saved.enter(admitted, matches[0].seed, limits, allow_changed)
        if self._earlier:
            self._refuse_other_settings(settings | saved.asked)
        if changes:
            raise self._refusal_of(changes, admitted.rules)
        if self._old:
            self._old.move_into(saved, matches)
        self._matches = matches
        if deals:
            self.refuse_fewer(matches, deals)
        saved.save_settings(**settings)

    def _refuse_other_players(self, now: Mapping[str, Any]) -> None:
        for key, word, comma in (("agents", "of", " and "), ("opponents", "against", ",")):
            then = self._earlier[key]
            if len(then) != len(now[key]) or not all(map(self._is_same_name, then, now[key])):
                raise self._refusal_as(f"{word} {comma.join(then)}")

    def _is_same_name(self, then: str, now: str) -> bool:
        return then == now or self.saved.earlier_full_name(then) == full_name(now)

    def _refuse_other_settings(self, now: Mapping[str, Any]) -> None:
        then = dict(now) | self._earlier
        differences = {
            "seed": f"with --seed {then['seed']}",
            "rule_options": f"under the rules {Rules.load(then['rule_options']).name}",
            "records": f"{'with' if then['records'] else 'without'} --records",
            "transferred": f"{'with' if then['transferred'] else 'without'} --transfer",
            "versions": "from another version of the environment or the levels",
        }
        for key, difference in differences.items():
            if then[key] != now[key]:
                raise self._refusal_as(difference)

    def _refusal_as(self, difference: str) -> InputError:
        return InputError(
            f"{self.path} holds an evaluation {difference}: resume with the same, "
            "or choose another folder"
        )

    def _refusal_of(self, changes: Mapping[Player, list[str]], rules: Rules) -> InputError:
        player, files = next(iter(changes.items()))
        every_file = list(dict.fromkeys(file for each in changes.values() for file in each))
        if not (player.has_own_process or player.traits(rules).weights):
            return InputError(
                f"{player.name} is a Python object, so it cannot be checked against the games in "
                f"{self.path}. If it still plays as it did, pass allow_changed={every_file}. "
                "If not, choose another folder"
            )
        options = [word for file in every_file[:5] for word in ("--allow-changed", file)]
        return InputError(
            f"{player.name} has changed since it played the games in {self.path}"
            + ("" if files == [player.name] else f", in {some_of(files)}")
            + ". Put it back, or choose another folder. If the change does not affect its moves, "
            + f"add {command_line(*options)}"
            + (", and so on. A folder or a pattern stands for many files" if every_file[5:] else "")
        )

    def reaches(self, match: Match, deals: int) -> bool:
        return self.saved.deals_begun(match) >= deals

    def refuse_fewer(self, matches: Sequence[Match], deals: int) -> None:
        """The results would leave saved games out."""
        if any(self.reaches(match, deals + 1) for match in matches):
            begun = max(map(self.saved.deals_begun, self._matches))
            raise InputError(
                f"{self.path} has more games than this asks for, and --resume can only raise "
                f"--games: give --games {begun * matches[0].rules.players} or more, a finer "
                "--precision, or another folder"
            )

    def write_games(self, is_finished: bool) -> None:
        write_games(self.saved, self._matches, is_finished)

    def write_results(self, evaluation: Evaluation) -> None:
        text = json.dumps(evaluation.as_dict(), indent=1)
        write_atomically(self.path / "results.json", text.encode())
