"""What every trainer shares around its updates: the budget, logs, checkpoints and measurements."""

import json
import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from ...agents.levels.agents import LEVELS
from ...agents.neural.checkpoint import LATEST, Checkpoint, Counters, ModuleWeights, Tensors
from ...agents.neural.networks import Network
from ...agents.players import Player
from ...arena.evaluation import deals_for
from ...arena.match import Match, play_chunk
from ...arena.statistics import Result
from ...arena.tally import total
from ...game.plumbing.formats import versions
from ...game.plumbing.streams import Purpose, derive_seed
from ...game.plumbing.threads import Threads
from ..config import Config, Parts
from .folder import SNAPSHOTS, TENSORBOARD, snapshots
from .status import DivergedError, OnStatus, Status
from .torch_state import torch_threads

_EXPERT_SLOWER_BY = 10
_FIRST_DEALS, _SECONDS_A_LEVEL = 16, 0.5


class Snapshot(NamedTuple):
    """A trainer's state between two updates. It must not change with later ones."""

    network: Network | ModuleWeights
    training: Tensors  # all else that resuming needs
    agent: Callable[[], Any]  # for measuring; called before the next update, if at all


def spent_share(config: Config, counters: Counters) -> float:
    if config.minutes:
        return min(1.0, counters.seconds / (60 * config.minutes))
    return min(1.0, counters.steps / (config.steps or 1))


def _win_rate(match: Match, deals: int, threads: Threads) -> float:
    """In fewer deals where games are so long that measuring would hold up the training."""
    outcomes, done, began = [], 0, time.monotonic()
    while done < deals and time.monotonic() - began < _SECONDS_A_LEVEL:
        part = range(done, min(deals, max(_FIRST_DEALS, 4 * done)))
        play = partial(play_chunk, match, expected_versions=versions())
        outcomes += (threads.map if match.on_threads else map)(play, match.chunks(part))
        done = part.stop
    return Result.of("", total(outcomes).tallies[0]).win_rate


class Run:
    """A trainer calls `begin`, then `after_update` after each update until `progress` is 1."""

    def __init__(
        self,
        folder: Path,
        config: Config,
        parts: Parts,
        resumed: Checkpoint | None,
        on_status: OnStatus | None,
    ) -> None:
        self.config, self.parts, self.resumed = config, parts, resumed
        self.counters = resumed.counters.model_copy() if resumed else Counters()
        self._folder, self._on_status = folder, on_status
        self._unsaved: Checkpoint | None = None
        self._win_rates: dict[str, float] = {}
        # Points and snapshots after the checkpoint belong to training that was lost.
        self._writer = SummaryWriter(folder / TENSORBOARD, purge_step=self.counters.steps + 1)
        for steps, path in snapshots(folder).items():
            if steps > self.counters.steps:
                path.replace(path.with_name(f"abandoned-{path.name}"))

    @property
    def progress(self) -> float:
        return spent_share(self.config, self.counters)

    def next_seed(self) -> int:
        """It depends on the number of the update, so a resumed run deals no game twice."""
        return derive_seed(self.config.seed, Purpose.TRAINING, self.counters.updates)

    def begin(self, take_snapshot: Callable[[], Snapshot]) -> None:
        """Start the clock."""
        self._take_snapshot = take_snapshot
        self._saved_at = self._monitored_at = self.counters.seconds
        self._report()
        if not self.resumed:
            self._log_settings()
            self._monitor(self._keep())
        self._clock = time.monotonic()

    def after_update(self, steps: int, metrics: Mapping[str, float]) -> None:
        if broken := [name for name, value in metrics.items() if not math.isfinite(value)]:
            raise self.diverged(f"{broken[0]} is {metrics[broken[0]]}")
        counters, now = self.counters, time.monotonic()
        elapsed, self._clock = now - self._clock, now
        counters.steps += steps
        counters.updates += 1
        counters.seconds += elapsed
        snapshot, speed = self._keep(), steps / max(elapsed, 1e-9)
        self._log({**metrics, "time/steps_per_second": speed, "time/seconds": counters.seconds})
        is_last = self.progress >= 1
        if is_last or counters.seconds - self._monitored_at >= self.config.monitor_seconds:
            self._monitor(snapshot)
        elif counters.seconds - self._saved_at >= self.config.save_seconds:
            self.save()
        self._report()

    def diverged(self, cause: str) -> DivergedError:
        return DivergedError(self._folder, self.counters.steps, cause)

    def save(self) -> None:
        """Write the state after the last whole update."""
        if self._unsaved:
            self._unsaved.save(self._folder / LATEST)
            self._saved_at, self._unsaved = self.counters.seconds, None

    def close(self) -> None:
        self._writer.close()

    def _keep(self) -> Snapshot:
        """Hold on to this state, so that Ctrl-C can stop the next update anywhere."""
        snapshot = self._take_snapshot()
        network = snapshot.network
        if isinstance(network, ModuleWeights):
            broken = any(np.isnan(tensor).any() for tensor in network.tensors.values())
        else:
            broken = not all(np.isfinite(part).all() for layer in network.layers for part in layer)
        if broken:
            raise self.diverged("the weights are no longer finite")
        self._unsaved = Checkpoint(network, self.counters.model_copy(), snapshot.training)
        return snapshot

    def _monitor(self, snapshot: Snapshot) -> None:
        """Keep the weights, and measure them against each level on deals of their own."""
        config, counters = self.config, self.counters
        self.save()  # first, so that no snapshot is newer than the checkpoint
        (self._folder / SNAPSHOTS).mkdir(exist_ok=True)
        path = self._folder / SNAPSHOTS / f"step-{counters.steps:012}.safetensors"
        Checkpoint(snapshot.network, counters).save(path)
        self._monitored_at = counters.seconds
        if not config.monitor_games:
            return
        learner = (Player("learner", snapshot.agent()),)
        with Threads(config.threads) as threads, torch_threads(1):  # the batches are small
            for name, level in LEVELS.items():
                games = math.ceil(
                    config.monitor_games / (_EXPERT_SLOWER_BY if name == "expert" else 1)
                )
                opponent = Player(name, level())
                match = Match(config.rules, learner, opponent, config.seed, Purpose.MONITORING)
                self._win_rates[name] = _win_rate(match, deals_for(games, config.rules), threads)
        self._log({f"win_rate/{name}": rate for name, rate in self._win_rates.items()})
        self._writer.flush()

    def _report(self) -> None:
        if self._on_status:
            steps = self.counters.steps
            self._on_status(Status(self._folder, self.progress, steps, self._win_rates))

    def _log(self, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._writer.add_scalar(name, value, self.counters.steps)

    def _log_settings(self) -> None:
        """Into this run's own log, where `add_hparams` would start another."""
        options = self.config.as_options()
        options |= options["rules"] | {"rules": self.config.rules.name}
        settings = {
            key: json.dumps(value) if isinstance(value, list | dict) else value
            for key, value in options.items()
        }
        file: Any = self._writer.file_writer
        for summary in hparams(settings, {f"win_rate/{name}": 0 for name in LEVELS}):
            file.add_summary(summary)
