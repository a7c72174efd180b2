"""What both trainers share around their updates: the budget, logs, checkpoints and stopping."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from ..agents.checkpoint import LATEST, Checkpoint, Counters, Tensors
from ..agents.levels import LEVELS
from ..agents.networks import Network
from ..agents.players import Player, make_player
from ..arena.evaluation import deals_for
from ..arena.match import Match
from ..arena.statistics import Result
from ..arena.workers import Workers
from ..game.streams import Purpose, derive_seed
from .config import Config
from .folder import SNAPSHOTS, TENSORBOARD
from .status import DivergedError, OnStatus, Status

Snapshot = Callable[[], tuple[Network, Tensors]]
_EXPERT_SLOWER_BY = 10


class Run:
    """A trainer calls `begin`, then `after_update` after each update while `going_on`."""

    def __init__(
        self, folder: Path, config: Config, stop: Event, on_status: OnStatus | None
    ) -> None:
        self.config = config
        self.resumed = Checkpoint.load(folder / LATEST) if (folder / LATEST).exists() else None
        self.counters = self.resumed.counters if self.resumed else Counters()
        self._folder = folder
        self._stop = stop
        self._on_status = on_status
        self._win_rates: dict[str, float] = {}
        # Points logged after the checkpoint belong to training that was lost.
        self._writer = SummaryWriter(folder / TENSORBOARD, purge_step=self.counters.steps + 1)

    @property
    def progress(self) -> float:
        """The spent share of the budget."""
        if self.config.minutes:
            return min(1.0, self.counters.seconds / (60 * self.config.minutes))
        return min(1.0, self.counters.steps / (self.config.steps or 1))

    @property
    def going_on(self) -> bool:
        return self.progress < 1 and not self._stop.is_set()

    def next_seed(self) -> int:
        """It depends on the number of the update, so a resumed run deals no game twice."""
        return derive_seed(self.config.seed, Purpose.TRAINING, self.counters.updates)

    def begin(self, snapshot: Snapshot) -> None:
        """Start the clock. `snapshot` gives the network, and all else that resuming needs."""
        self._snapshot = snapshot
        if not self.resumed:
            self._save()
            self._monitor()
        self._saved_at = self._monitored_at = self.counters.seconds
        self._clock = time.monotonic()

    def after_update(self, steps: int, metrics: Mapping[str, float]) -> None:
        if broken := [name for name, value in metrics.items() if not math.isfinite(value)]:
            raise self.diverged(f"{broken[0]} is {metrics[broken[0]]}")
        counters, now = self.counters, time.monotonic()
        elapsed, self._clock = now - self._clock, now
        counters.steps += steps
        counters.updates += 1
        counters.seconds += elapsed
        speed = {
            "time/steps_per_second": steps / max(elapsed, 1e-9),
            "time/seconds": counters.seconds,
        }
        self._log({**metrics, **speed})
        if not self.going_on or counters.seconds - self._saved_at >= self.config.save_seconds:
            self._save()
        if (
            self.progress >= 1
            or counters.seconds - self._monitored_at >= self.config.monitor_seconds
        ):
            self._monitor()
        if self._on_status:
            self._on_status(Status(self._folder, self.progress, counters.steps, self._win_rates))

    def diverged(self, cause: str) -> DivergedError:
        return DivergedError(
            f"training stopped at step {self.counters.steps:,}, because {cause}. "
            f"{self._folder / LATEST} is the last good checkpoint; a lower learning_rate may help"
        )

    def close(self) -> None:
        self._writer.close()

    def _save(self) -> None:
        Checkpoint(*self._checked_snapshot()).save(self._folder / LATEST)
        self._saved_at = self.counters.seconds

    def _checked_snapshot(self) -> tuple[Network, Counters, Tensors]:
        network, training = self._snapshot()
        if not all(np.isfinite(tensor).all() for tensor in training.values()):
            raise self.diverged("the weights are no longer finite")
        return network, self.counters, training

    def _monitor(self) -> None:
        """Keep the weights, and measure them against each level on deals of their own."""
        config = self.config
        network, counters, _ = self._checked_snapshot()
        (self._folder / SNAPSHOTS).mkdir(exist_ok=True)
        path = self._folder / SNAPSHOTS / f"step-{counters.steps:012}.safetensors"
        Checkpoint(network, counters).save(path)
        self._monitored_at = counters.seconds
        if not config.monitor_games:
            return
        learner = (Player("learner", network),)
        with Workers(config.threads) as pool:
            for level in LEVELS:
                games = math.ceil(
                    config.monitor_games / (_EXPERT_SLOWER_BY if level == "expert" else 1)
                )
                opponent = make_player(level, config.rules)
                match = Match(config.rules, learner, opponent, config.seed, Purpose.MONITORING)
                tally = pool.play(match, range(deals_for(games, config.rules))).tallies[0]
                self._win_rates[level] = Result.of(level, tally).win_rate
        self._log({f"win_rate/{level}": rate for level, rate in self._win_rates.items()})
        self._writer.flush()

    def _log(self, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._writer.add_scalar(name, value, self.counters.steps)
