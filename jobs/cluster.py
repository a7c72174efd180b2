"""Work on a Dask cluster, and clear messages for the ways in which a cluster fails."""

import io
import logging
import math
import pickle
import time
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from ..game import InputError
from ..game.plumbing.errors import require_extra
from ..game.plumbing.formats import versions
from .scratch import scratch_folder
from .shipped_folders import ShippedFolder, read_folder, write_folder
from .threads import Threads
from .user_faults import as_user_error

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 0.5  # workers come and go
_POLL_SECONDS = 0.05
_SMALLEST_SHARED_BYTES = 2**16


@contextmanager
def connect(scheduler: str) -> Iterator[Any]:
    """A client for the cluster. A cluster that fails in the block is an InputError."""
    require_extra("cluster", "--scheduler")
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    with _client_of(scheduler) as client:
        try:
            yield client
        except KilledWorker as error:
            raise InputError(
                f"{error.allowed_failures + 1} Dask workers died on the same job, the last at "
                f"{error.last_worker.address}. Their logs say why; often it is their limit "
                "on memory or time"
            ) from None
        except Exception as error:
            was_cut_off = isinstance(error, CancelledError | CommClosedError)
            if was_cut_off or (client.status != "running" and not isinstance(error, InputError)):
                raise InputError(
                    f"the connection to the Dask scheduler at {scheduler} was lost"
                ) from None
            if "during deserialization of the task graph" in str(error):
                raise InputError(
                    f"the Dask scheduler at {scheduler} cannot read the work: "
                    "install the same version of crazy-eights there and on its workers"
                ) from None
            raise


@contextmanager
def _client_of(scheduler: str) -> Iterator[Any]:
    from distributed import Client

    class ClosedByUs(Client):
        def __del__(self) -> None:
            """Dask's waits 20 s at exit for a client that never connected."""

    client: Any = ClosedByUs.__new__(ClosedByUs)
    logger = logging.getLogger("distributed.client")
    logger.addFilter(_has_no_traceback)
    try:
        try:
            client.__init__(scheduler, timeout=f"{_CONNECT_SECONDS}s", set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            if scheduler.startswith(("tls:", "wss:")) and not isinstance(error, OSError):
                raise InputError(
                    f"{scheduler} needs Dask's TLS settings: set the variables "
                    "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ...__CLIENT__CERT and ...__CLIENT__KEY"
                ) from None
            raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        yield client
    finally:
        with suppress(Exception):
            client.close(timeout=1)
        if getattr(client, "status", "closed") == "closed":
            logger.removeFilter(_has_no_traceback)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    """Dask logs one about a scheduler that is gone, which the InputError says in a line."""
    return not record.exc_info


class Cluster:
    """Folders and large arrays, such as weights, are sent once for all the jobs that hold them."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[int, Any] = {}  # futures, by the id of what they hold
        self._threads, self._counted_at = 1, -math.inf

    def count_threads(self) -> int:
        """Those that its workers have now. It says so when there are none any more."""
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            had_some, self._threads = self._threads > 0, sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
            if had_some and not self._threads:
                logging.getLogger("crazy_eights").warning(
                    f"Waiting for a worker: {self._client.scheduler.address} has none now."
                )
        return self._threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> "ClusterJob":
        work, large = io.BytesIO(), {}

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, obj: Any) -> int | None:
                is_large = type(obj) is np.ndarray and obj.nbytes >= _SMALLEST_SHARED_BYTES
                if not (is_large or type(obj) is ShippedFolder):
                    return None
                large[id(obj)] = obj
                return id(obj)

        with as_user_error(
            "an object cannot be sent to a cluster, so name its class's file instead"
        ):
            Pickler(work).dump((function, arguments))
        parts = versions(), work.getvalue(), list(large), *map(self._send, large.values())
        return ClusterJob(self, self._client.submit(_on_worker, *parts, pure=False))

    def _send(self, part: Any) -> Any:
        """As the result of a task, since scattered data is lost with its worker."""
        if id(part) not in self._sent:
            content = part
            if type(part) is ShippedFolder:
                content = part.original or part.path, read_folder(part)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                future = self._client.submit(bytes, pickle.dumps(content), pure=False)
            self._sent[id(part)] = future
            weakref.finalize(part, self._sent.pop, id(part))
        return self._sent[id(part)]


class ClusterJob:
    def __init__(self, cluster: Cluster, future: Any) -> None:
        self._cluster, self._future = cluster, future

    def done(self) -> bool:
        self._cluster.count_threads()  # which also notices a scheduler that is gone
        return self._future.done()

    def ends_soon(self) -> bool:
        """Wait for it, until it is time to count the workers again."""
        with suppress(TimeoutError):
            self._future.exception(timeout=_RECOUNT_SECONDS)
        return self.done()

    def cancel(self) -> None:
        self._future.cancel()

    def result(self) -> Any:
        while not self.ends_soon():
            pass
        error, value = self._future.result()
        if error:
            raise error
        return value


def _on_worker(
    expected: dict[str, Any], work: bytes, ids: list[int], *parts: bytes
) -> tuple[Exception | None, Any]:
    """An error or None, and the value. Dask would log an error that is raised."""
    from distributed import get_worker

    if versions() != expected:
        return InputError(f"a worker has {versions()}, but the client has {expected}"), None
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with scratch_folder() as scratch:
        received = {
            key: _received(pickle.loads(part), scratch / str(key))
            for key, part in zip(ids, parts, strict=True)
        }

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, pid: int) -> Any:
                return received[pid]

        try:
            with as_user_error("a Dask worker cannot read the work"):
                function, arguments = Unpickler(io.BytesIO(work)).load()
            with Threads(1) as thread:
                job = thread.submit(function, *arguments)
                while not wait([job.future], _POLL_SECONDS).done:
                    if task.state == "cancelled":
                        break
            return None, job.future.result()
        except Exception as error:
            error.add_note(f"On a Dask worker:\n{traceback.format_exc()}")
            return error, None


def _received(part: Any, folder: Path) -> Any:
    if isinstance(part, np.ndarray):
        return part
    original, files = part
    write_folder(folder / original.name, files)
    return ShippedFolder(folder / original.name, original)
