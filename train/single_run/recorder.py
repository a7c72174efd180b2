"""What is written while a run trains: checkpoints, TensorBoard's log, and measurements."""

import json
import math
import statistics
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ...agents.agent_name import LATEST, SNAPSHOTS
from ...agents.game_loop.players import Player
from ...agents.levels.agents import LEVELS
from ...agents.neural.checkpoint import Checkpoint, Counters
from ...agents.neural.torch.seeding import seeded
from ...arena.matches.blocks import play_block
from ...arena.matches.match import Match
from ...arena.saving.requests import Request
from ...arena.statistics.intervals import Result
from ...arena.statistics.tally import total
from ...game.plumbing.files import FileInUse
from ...game.plumbing.streams import Purpose
from ...jobs.threads import Threads
from ..config import Config
from .folder import MARGIN, RESULTS, TENSORBOARD, options_in, snapshots
from .status import OnStatus, Status
from .tensorboard_log import TensorBoardLog
from .torch_state import torch_threads

_EXPERT_SLOWER_BY = 10
_MEASURING = "measurement-due"  # a file, which tells a resume that one was broken off
_FIRST_DEALS = 4
_LONG_GAME = 120  # actions; the presets' games have fewer on average


class Recorder:
    """In a resumed run, it writes nothing until an update has succeeded."""

    def __init__(self, folder: Path, config: Config, on_status: OnStatus | None) -> None:
        self.folder, self._config, self._on_status = folder, config, on_status
        self._log: TensorBoardLog | None = None
        self._unsaved: Checkpoint | None = None
        self._win_rates: dict[str, float] = {}

    def begin(self, start: Checkpoint, agent_of: Callable[[Any], Any], is_new: bool) -> None:
        """`agent_of` makes an agent of a checkpoint's network."""
        self._agent_of, self._start = agent_of, start
        self._saved = self._measured = start.counters
        if is_new:
            (self.folder / _MEASURING).touch()
            self._unsaved = start
            self._open_log()
        self._report(start.counters)

    def _open_log(self) -> TensorBoardLog:
        # Points and snapshots after the checkpoint belong to training that was lost.
        steps = self._start.counters.steps
        self._log = log = TensorBoardLog(self.folder / TENSORBOARD, steps + 1)
        for later, path in snapshots(self.folder).items():
            if later > steps:
                path.replace(path.with_name(f"abandoned-{path.name}"))
        if (self.folder / _MEASURING).exists():
            if not steps:
                log.add_settings(self._settings())
            self._measure(self._start, log)
        return log

    def record(self, checkpoint: Checkpoint, metrics: Mapping[str, float]) -> None:
        """After each update."""
        log, spent = self._log or self._open_log(), checkpoint.counters
        if is_due := self._is_time_to_measure(spent):
            (self.folder / _MEASURING).touch()
        self._unsaved = checkpoint
        log.add_scalars(metrics, spent.steps)
        if is_due:
            self._measure(checkpoint, log)
        elif spent.seconds - self._saved.seconds >= self._config.save_seconds:
            self._save_if_free()
        self._report(spent)

    def close(self) -> None:
        """Write the state after the last whole update."""
        try:
            self._save()
        finally:
            if self._log:
                self._log.close()

    def _save(self) -> None:
        if checkpoint := self._unsaved:
            (self.folder / RESULTS).unlink(missing_ok=True)  # they are about the weights before
            checkpoint.save(self.folder / LATEST)
            self._saved, self._unsaved = checkpoint.counters, None

    def _save_if_free(self) -> None:
        """A program that has the checkpoint open does not stop the training."""
        try:
            self._save()
        except FileInUse:
            assert self._unsaved
            self._saved = self._unsaved.counters  # it is beside the file; try again when next due

    def _is_time_to_measure(self, spent: Counters) -> bool:
        config = self._config
        if config.progress(spent) >= 1:
            return True
        if config.steps or config.monitor_steps:
            return config.last_monitor_step(spent.steps) > self._measured.steps
        return spent.seconds - self._measured.seconds >= config.monitor_seconds

    def _measure(self, checkpoint: Checkpoint, log: TensorBoardLog) -> None:
        """Keep the weights, and measure them against each level on deals of their own."""
        config, spent = self._config, checkpoint.counters
        self._save_if_free()  # first, so that no snapshot is newer than the checkpoint
        (self.folder / SNAPSHOTS).mkdir(exist_ok=True)
        path = self.folder / SNAPSHOTS / f"step-{spent.steps:012}.safetensors"
        Checkpoint(checkpoint.network, spent).save(path)
        self._measured = spent
        if config.monitor_games:
            with Threads(config.threads) as threads, torch_threads(1), seeded(config.seed):
                learner = Player("learner", self._agent_of(checkpoint.network))
                results = [_against(level, learner, config, threads) for level in LEVELS]
            self._win_rates = {result.opponent: result.win_rate for result in results}
            rates = {f"win_rate/{name}": rate for name, rate in self._win_rates.items()}
            margin = statistics.mean(result.margin for result in results)
            log.add_scalars(rates | {MARGIN: margin}, config.last_monitor_step(spent.steps))
        (self.folder / _MEASURING).unlink(missing_ok=True)

    def _report(self, spent: Counters) -> None:
        if self._on_status:
            progress = self._config.progress(spent)
            self._on_status(Status(self.folder, progress, spent.steps, self._win_rates))

    def _settings(self) -> dict[str, str | float]:
        options = options_in(self.folder, self._config)
        options |= options["rules"] | {"rules": self._config.rules.name}
        options |= {f"network_args.{k}": v for k, v in options.pop("network_args", {}).items()}
        return {
            key: value if isinstance(value, str | float | int) else json.dumps(value)
            for key, value in options.items()
        }


def _against(level: str, learner: Player, config: Config, threads: Threads) -> Result:
    """In fewer games where they are so long that measuring would hold up the training."""
    games = math.ceil(config.monitor_games / (_EXPERT_SLOWER_BY if level == "expert" else 1))
    opponent = Player(level, LEVELS[level]())
    match = Match(config.rules, (learner,), opponent, config.seed, Purpose.MONITORING)
    deals = wanted = Request(config.rules, games=games).deals
    outcomes, done = [], 0
    while done < wanted:
        part = range(done, min(wanted, max(_FIRST_DEALS, 8 * done)))
        play, done = partial(play_block, match), part.stop
        outcomes += (threads.map if match.on_threads else map)(play, match.blocks(part))
        habits = total(outcomes).tallies[0].agent
        # Expert's time for a game grows as the square of its length.
        wanted = int(deals * min(1, _LONG_GAME * habits.seats / habits.game_actions) ** 2)
    return Result.of(level, total(outcomes).tallies[0])
