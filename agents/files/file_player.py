"""A player whose agent was named by its file."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...game import Rules
from ...game.plumbing.files import relative_path
from ...jobs.threads import without_loop_lock
from ...jobs.user_faults import FaultError, FaultInRow, SourceLocation
from ..game_loop.players import Player, ProcessReport
from ..game_loop.runner import Seated
from ..game_loop.turns import TurnTaker
from .file_agent import AgentFile, FileAgent


@dataclass(frozen=True, eq=False)
class FilePlayer(Player):
    """One whose agent has a process of its own. Each copy gets another."""

    agent: FileAgent
    has_own_process = True

    def on_threads(self, rules: Rules) -> bool:
        return True

    @property
    def has_only_act(self) -> bool:
        return "act_batch" not in self.agent.info.methods

    @property
    def title(self) -> str:
        return self.agent.info.class_name

    @property
    def code(self) -> tuple[Any, ...]:
        return self.file.user_class.source, self.file.user_class.class_name

    @property
    def place(self) -> SourceLocation | None:
        return self.agent.info.place

    @property
    def file(self) -> AgentFile:
        return self.agent.file

    @property
    def folder(self) -> Path:
        return self.file.user_class.folder

    @property
    def imports(self) -> dict[str, str]:
        """The digests of its modules, by their paths from its folder."""
        modules = self.agent.info.checked_modules.values()
        return {
            relative_path(self.folder / each.file, self.folder): each.digest for each in modules
        }

    def with_file(self, **changes: Any) -> "FilePlayer":
        """The same player, with other values for fields of its `AgentFile`."""
        return replace(self, agent=FileAgent(self.file._replace(**changes)))

    def seated(self, rules: Rules) -> Seated:
        agent = self.agent
        return Seated(
            self.name, self.traits(rules), agent.act_batch, self.has_only_act, agent.begin
        )

    def turn_taker(self, rules: Rules) -> TurnTaker:
        return _SeatInProcess(self._reporting_to(self.agent.report), rules)

    @contextmanager
    def for_a_block(self, report: ProcessReport) -> Iterator[Player]:
        with closing(self._reporting_to(report)) as agent:
            yield replace(self, agent=agent)

    def cpu_seconds(self) -> float:
        return self.agent.cpu_seconds

    def _reporting_to(self, report: ProcessReport) -> FileAgent:
        agent = self.fresh_agent()
        agent.report = report
        return agent


class _SeatInProcess:
    """The process starts with the first game, so that a fault in loading has a game to show."""

    is_elsewhere = True

    def __init__(self, agent: FileAgent, rules: Rules) -> None:
        self._agent, self._rules, self._is_seated = agent, rules, False

    @property
    def cpu_seconds(self) -> float:
        return self._agent.cpu_seconds

    def take_turns(self, seed: int | None, turns: bytes, events: bytes) -> int:
        if not self._is_seated:
            try:
                without_loop_lock(self._agent.take_a_seat, self._rules)
            except FaultError as error:
                raise FaultInRow(error.fault, 0) from None
            self._is_seated = True
        return self._agent.take_turns(seed, turns, events)

    def close(self) -> None:
        self._agent.close()
