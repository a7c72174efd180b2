"""Threads that stop soon after Ctrl-C, which Python delivers to the main thread alone."""

import threading
from concurrent.futures import ThreadPoolExecutor

_this_thread = threading.local()


class Threads(ThreadPoolExecutor):
    """Leaving the `with` block ends the work in hand at its next `stop_if_asked`."""

    def __init__(self, count: int) -> None:
        self._stop = threading.Event()
        super().__init__(count, initializer=setattr, initargs=(_this_thread, "stop", self._stop))

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self.shutdown(cancel_futures=True)


def stop_if_asked() -> None:
    if (stop := getattr(_this_thread, "stop", None)) and stop.is_set():
        raise KeyboardInterrupt
