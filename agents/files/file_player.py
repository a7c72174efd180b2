"""A player whose agent was named by its file."""

import hashlib
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...game import Rules
from ...game.plumbing.files import relative_path
from ...jobs.threads import without_loop_lock
from ...jobs.user_faults import FaultError, FaultInRow, SourceLocation
from ..game_loop.players import ITSELF, Manifest, Player, ProcessReport
from ..game_loop.runner import Seated
from ..game_loop.turns import TurnTaker
from ..protocols import Traits
from .file_agent import FileAgent, Limits
from .host import AgentInfo
from .last_writes import last_writes
from .submissions import Submission

ProbeResult = tuple[AgentInfo, dict[Rules, Traits]]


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
        return self.agent.user_class.source, self.agent.user_class.class_name

    @property
    def sibling_modules(self) -> Manifest:
        return self.agent.submission.digests if self.agent.submission else self.imports

    @property
    def place(self) -> SourceLocation | None:
        return self.agent.info.place

    @property
    def folder(self) -> Path:
        return self.agent.user_class.folder

    @property
    def imports(self) -> Manifest:
        return self.agent.info.imports

    def manifest(self, rules: Rules, left_out: Container[Path]) -> Manifest:
        found, submission = self.agent.user_class, self.agent.submission
        files = dict(submission.digests) if submission else last_writes(self.folder, left_out)
        if found.attachment:
            attached = found.attachment.path.resolve()
            for name, stamp in last_writes(attached, left_out).items():
                files[relative_path(attached / name, self.folder)] = stamp
        if weights := self.traits(rules).weights:
            path = found.argument if found.weights else None
            files[relative_path(Path(path).resolve(), self.folder) if path else ITSELF] = weights
        if found.home:
            files[found.module] = hashlib.sha256(found.source).hexdigest()
        return files | self.imports

    def limited(self, limits: Limits) -> Player:
        return replace(self, agent=self.agent.limited(limits))

    def with_private_copy(self, scratch: Callable[[], Path], left_out: Container[Path]) -> Player:
        found = self.agent.user_class
        if not found.is_folder:
            return self
        submission = Submission.of(found.folder, scratch(), left_out)
        return replace(self, agent=FileAgent(found, self.agent.limits, submission=submission))

    def probe(self, rules: Rules | None, report: ProcessReport) -> ProbeResult:
        with closing(self._reporting_to(report)) as agent:
            return agent.info, {rules: agent.traits_for(rules)} if rules else {}

    def with_probe_result(self, probe: ProbeResult) -> Player:
        agent = self.agent
        return replace(
            self, agent=FileAgent(agent.user_class, agent.limits, *probe, agent.submission)
        )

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
