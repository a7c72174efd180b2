"""An evaluation's folder, and which resumes it takes."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from ...agents.game_loop.players import Player
from ...game import InputError, Rules
from ...jobs.safe_text import command_line, some_of
from ..matches.entrants import AdmittedPlayers
from ..matches.match import Match
from .manifests import full_name
from .old_folders import OldEvaluation
from .out_folder import OutFolder
from .requests import EvaluationRequest
from .saved_matches import SavedMatches


class EvaluationFolder(OutFolder):
    command = "evaluation"

    def __init__(self, path: Path, resume: bool, cleanup: ExitStack) -> None:
        super().__init__(path, resume, cleanup)
        self._old = None if self.settings else OldEvaluation.at(path)
        if self._old:
            self.settings = self._old.settings
        if self.holds_work and not self.settings:
            raise InputError(
                f"{path} holds no evaluation to resume, or {path / 'saved'} is damaged and no "
                "longer says what was played: choose another folder"
            )

    def begin(
        self,
        admitted: AdmittedPlayers,
        matches: Sequence[Match],
        request: EvaluationRequest,
        allow_changed: Sequence[str],
    ) -> SavedMatches:
        """Store the request, and give the saved games. Any other evaluation is refused."""
        names = {
            "agents": [player.name for player in matches[0].agents],
            "opponents": [match.opponent.name for match in matches],
        }
        if self.holds_work:
            self._refuse_other_players(names)
            self.refuse_another(request)
        earlier = self._old.players(admitted) if self._old else self.earlier_players
        saved = SavedMatches(self.store, admitted, request, earlier, allow_changed)
        if self.holds_work and self.settings["versions"] != saved.asked["versions"]:
            raise self._refusal_as("from another version of the environment or the levels")
        if saved.changes:
            raise self._refusal_of(saved.changes, admitted.rules)
        if self._old:
            self._old.move_into(saved, matches)
        if not request.precision:
            refuse_fewer(saved, matches, dict.fromkeys(matches, request.deals))
        self.save_settings(request, saved, **names)
        return saved

    def _refuse_other_players(self, now: Mapping[str, list[str]]) -> None:
        for key, word, comma in (("agents", "of", " and "), ("opponents", "against", ",")):
            then = self.settings[key]
            if len(then) != len(now[key]) or not all(map(self._is_same_name, then, now[key])):
                raise self._refusal_as(f"{word} {comma.join(then)}")

    def _is_same_name(self, then: str, now: str) -> bool:
        return then == now or self.earlier_full_name(then) == full_name(now)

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


def refuse_fewer(saved: SavedMatches, matches: Sequence[Match], ends: Mapping[Match, int]) -> None:
    """Refuse to end those matches after so many deals, if that would leave saved games out."""
    if any(saved.deals_begun(match) > deals for match, deals in ends.items()):
        games = max(map(saved.deals_begun, matches)) * matches[0].rules.players
        raise InputError(
            f"{saved.folder} has more games than this asks for, and --resume can only raise "
            f"--games: give --games {games} or more, a finer --precision, or another folder"
        )
