"""A TensorBoard log, written as it comes.

TensorBoard's own writer has a thread and a queue. A Ctrl-C in that queue costs two minutes.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

_events: Any = event_pb2  # their classes are made as they are imported
_summaries: Any = summary_pb2


class TensorBoardLog:
    def __init__(self, folder: Path, first_step: int) -> None:
        """Readers drop the points from `first_step` on that earlier logs in the folder have."""
        folder.mkdir(exist_ok=True)
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        path = folder / f"events.out.tfevents.{seconds}.{nanoseconds:09}"  # they are read by name
        self._records = RecordWriter(path.open("xb"))
        self._write(file_version="brain.Event:2")
        self._write(step=first_step, session_log=_events.SessionLog(status="START"))

    def add_scalars(self, values: Mapping[str, float], step: int) -> None:
        scalars = [{"tag": name, "simple_value": value} for name, value in values.items()]
        self._write(step=step, summary=_summaries.Summary(value=scalars))

    def add_settings(self, settings: Mapping[str, str | float]) -> None:
        """Only the values: given no list of columns, TensorBoard shows those of all runs."""
        self._write(summary=hparams_pb(settings, trial_id=""))

    def _write(self, **fields: Any) -> None:
        self._records.write(_events.Event(wall_time=time.time(), **fields).SerializeToString())
        self._records.flush()

    def close(self) -> None:
        self._records.close()
