"""Copies of an agent with `act`, cheap enough for it to play many games side by side."""

import io
import pickle
import random
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

_MOST_GAMES = 1024
_BYTES_FOR_ALL_COPIES = 32 * 2**20
_SMALLEST_SHARED_TABLE = 10_000  # a dict that starts with so many entries is no memory of one game
# With a true copy of a generator, all games would draw the same numbers.
_OFFSPRING: dict[type, Callable[[Any], Any]] = {
    random.Random: lambda parent: random.Random(parent.getrandbits(64)),
    np.random.Generator: lambda parent: np.random.default_rng(parent.integers(2**63)),
    np.random.RandomState: lambda parent: np.random.RandomState(parent.randint(2**31)),
}


class Copier:
    """Unpickles copies of a small agent. Any other plays one game at a time, and is built anew.

    Copies share their code, their torch parameters and their large dicts.
    `games_at_once` can change what an agent does, so it depends on sizes and never on a timing.
    """

    def __init__(self, agent: Any, build: Callable[[], Any]) -> None:
        self._unused, self._build = [agent], build
        self._apart: dict[int, Any] = {}  # what is not pickled, by its id
        pickled = _SmallFile()
        pickler = pickle.Pickler(pickled, pickle.HIGHEST_PROTOCOL)
        pickler.persistent_id = self._set_apart
        try:
            pickler.dump(agent)
            self._pickled = pickled.getvalue()
            self.games_at_once = min(_MOST_GAMES, _BYTES_FOR_ALL_COPIES // len(self._pickled))
            self()
        except Exception:  # pickling runs the user's code
            self._pickled, self.games_at_once = b"", 1

    def _set_apart(self, obj: Any) -> int | None:
        torch = sys.modules.get("torch")
        if torch and isinstance(obj, torch.optim.Optimizer):
            raise pickle.PicklingError("it may change its weights, which copies would share")
        is_knowledge = isinstance(obj, dict) and len(obj) >= _SMALLEST_SHARED_TABLE
        is_knowledge = is_knowledge or (torch and isinstance(obj, torch.nn.Parameter))
        # A closure may hold the original, so it is left for pickle to refuse.
        is_code = isinstance(obj, type | ModuleType) or (
            type(obj) is FunctionType and not obj.__closure__
        )
        if is_knowledge or is_code or type(obj) in _OFFSPRING:
            return id(self._apart.setdefault(id(obj), obj))
        return None

    def __call__(self) -> Any:
        if not self._pickled:
            return self._unused.pop() if self._unused else self._build()
        own = {
            key: _OFFSPRING[type(part)](part) if type(part) in _OFFSPRING else part
            for key, part in self._apart.items()
        }
        unpickler = pickle.Unpickler(io.BytesIO(self._pickled))
        unpickler.persistent_load = own.__getitem__
        return unpickler.load()


class _SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > _BYTES_FOR_ALL_COPIES // 2:
            raise OverflowError
        return super().write(data)
