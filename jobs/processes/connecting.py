"""Connects a caller with a process that it has started: it listens, and the process calls in.

No handle is passed, since that does not work alike on all systems.
"""

import os
import secrets
import select
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener, answer_challenge, deliver_challenge
from typing import Any, NamedTuple, Self

from ..threads import stop_if_asked, without_loop_lock

_POLL_SECONDS = 0.1
_MOST_WAITING = 16
_SECONDS_AWAKE = 100e-6
_LONG_YIELD_SECONDS = 1e-3  # another program has had the core
_SLEEP_FACTOR = 20  # so that finding out whether it is still busy costs a twentieth


class ListenerAddress(NamedTuple):
    socket: Any
    key: bytes

    def connect(self) -> Any:
        return Client(self.socket, authkey=self.key)


def receiver(connection: Any) -> Callable[[], bytes]:
    """The connection's `recv_bytes`, but on Linux it stays awake for a moment first.

    Waking a core takes several times as long as a simple agent's move. But on a busy machine, a
    process that stays awake loses its core for milliseconds, while a sleeper is served at once.
    """
    if sys.platform != "linux":
        return partial(without_loop_lock, connection.recv_bytes)
    arrivals = select.poll()
    arrivals.register(connection, select.POLLIN)
    busy_until = 0.0

    def receive() -> bytes:
        nonlocal busy_until
        began = time.perf_counter()
        while not arrivals.poll(0):
            now = time.perf_counter()
            if now > began + _SECONDS_AWAKE or now < busy_until:
                return without_loop_lock(connection.recv_bytes)
            os.sched_yield()
            if (lost := time.perf_counter() - now) > _LONG_YIELD_SECONDS:
                busy_until = now + _SLEEP_FACTOR * lost
        return connection.recv_bytes()

    return receive


class ProcessListener:
    """Accepts the one process that knows the key in its `address`."""

    def __init__(self) -> None:
        key = secrets.token_bytes(32)
        # Linux has sockets that need no file, so that a kill leaves none behind.
        address = f"\0crazy-eights-{secrets.token_hex(16)}" if sys.platform == "linux" else None
        self._listener = Listener(address, backlog=_MOST_WAITING)
        self.address = ListenerAddress(address or self._listener.address, key)
        self._arrival: Future[Any] = Future()
        self._is_closed = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept_all, daemon=True).start()
        return self

    def _accept_all(self) -> None:
        """Each is asked for the key on a thread of its own, since a stray one may never answer."""
        try:
            while not self._is_closed:
                connection = self._listener.accept()
                threading.Thread(target=self._check_key, args=(connection,), daemon=True).start()
        except OSError as error:
            with suppress(InvalidStateError):  # the process has come already
                self._arrival.set_exception(error)
        finally:
            self._listener.close()

    def _check_key(self, connection: Any) -> None:
        try:
            deliver_challenge(connection, self.address.key)
            answer_challenge(connection, self.address.key)
            self._arrival.set_result(connection)
        except (OSError, EOFError, AuthenticationError, InvalidStateError):
            connection.close()

    def wait_for(self, is_alive: Callable[[], bool]) -> Any:
        """The connection. It raises EOFError if the process ends first."""
        while not wait([self._arrival], _POLL_SECONDS).done:
            stop_if_asked()
            if not is_alive():
                raise EOFError
        return self._arrival.result()

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        with suppress(OSError):
            Client(self.address.socket).close()  # nothing else ends an `accept`
