"""Work on a Dask cluster, and clear messages for the ways in which a cluster fails."""

import logging
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from ..agents.faults import AgentError
from ..game import InputError
from ..game.plumbing.errors import require_extra
from ..game.plumbing.formats import versions
from .entrants import Entrant
from .jobs import Chunk, Job
from .match import check_versions, play_chunk
from .processes import Abandoned, ProcessPool

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKER_SECONDS = 60
_IDLE_SECONDS = 15  # then a Dask worker ends its processes, in case the client has died


@contextmanager
def connect(scheduler: str) -> Iterator[Any]:
    """A client for a cluster with a worker. A cluster that fails in the block is an InputError."""
    require_extra("cluster", "--scheduler")
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    with _client_of(scheduler) as client:
        try:
            wait_for_a_worker(client)
            yield client
        except KilledWorker as error:
            raise InputError(
                f"{error.allowed_failures + 1} Dask workers died on the same job, the last at "
                f"{error.last_worker.address}. Their logs say why; often it is their memory limit"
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


def wait_for_a_worker(client: Any) -> None:
    deadline = time.monotonic() + _WAIT_FOR_WORKER_SECONDS
    while not client.nthreads():
        if time.monotonic() > deadline:
            raise InputError(f"the Dask scheduler at {client.scheduler.address} has no workers")
        time.sleep(0.2)


class Cluster:
    """Each Dask thread plays a job itself, or supervises a process that does."""

    def __init__(self, client: Any) -> None:
        self._client, self._session = client, uuid.uuid4().hex
        self._packed: dict[Any, Any] = {}
        self.threads = max(1, sum(client.nthreads().values()))

    def submit(self, job: Job) -> Any:
        packed = map(self._on_the_cluster, job.entrants)
        work = self._session, versions(), job.without_agents()
        return self._client.submit(_run, *work, *packed, pure=False)

    def result(self, future: Any) -> Any:
        while True:
            try:
                error, value = future.result(timeout=1)
            except TimeoutError:
                wait_for_a_worker(self._client)
                continue
            if error:
                raise error
            return value

    def _on_the_cluster(self, entrant: Entrant) -> Any:
        """The result of a task, since scattered data is lost with its worker."""
        key = entrant.name, entrant.user_class or id(entrant.agent)
        if key not in self._packed:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._packed[key] = self._client.submit(bytes, entrant.packed(), pure=False)
        return self._packed[key]

    def close(self) -> None:
        with suppress(Exception):  # the processes end anyway, once they are idle
            if self._client.status == "running":
                self._client.run(_end_session, self._session, callback_timeout=1, on_error="ignore")


class _Session:
    """One client's processes on one Dask worker."""

    def __init__(self) -> None:
        self.processes, self.is_over = ProcessPool(), threading.Event()
        self.jobs, self.last_used = 0, time.monotonic()


_sessions: dict[str, _Session] = {}
_sessions_lock = threading.Lock()


def _run(name: str, expected: dict[str, Any], job: Job, *packed: bytes) -> tuple[Any, Any]:
    """An error or None, and the value. Dask would log an error that is raised."""
    try:
        check_versions(expected)
        if isinstance(job, Chunk) and job.match.on_threads:
            return None, play_chunk(job.match_of([*map(pickle.loads, packed)]), job.deals)
        with _session(name) as session, session.processes.borrowed() as process:
            return None, job.run_in(process, packed, session.is_over.is_set)
    except (AgentError, InputError, Abandoned) as error:
        return error, None


@contextmanager
def _session(name: str) -> Iterator[_Session]:
    with _sessions_lock:
        if name not in _sessions:
            _sessions[name] = _Session()
            threading.Thread(target=_end_when_idle, args=(name,), daemon=True).start()
        session = _sessions[name]
        session.jobs += 1
    try:
        yield session
    finally:
        with _sessions_lock:
            session.jobs, session.last_used = session.jobs - 1, time.monotonic()


def _end_when_idle(name: str) -> None:
    while True:
        time.sleep(0.1)
        with _sessions_lock:
            session = _sessions[name]
            is_idle = time.monotonic() - session.last_used > _IDLE_SECONDS
            if not session.jobs and (is_idle or session.is_over.is_set()):
                del _sessions[name]
                break
    session.processes.end()


def _end_session(name: str) -> None:
    if session := _sessions.get(name):
        session.is_over.set()
