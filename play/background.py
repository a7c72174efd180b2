"""Slow work, off the screen's thread: thinking, and compiling what will soon be needed."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from threading import Thread
from typing import Any, TypeVar

from ..agents.agent_name import as_built_in
from ..agents.names import make_agent
from ..game import Game, Rules
from ..game.plumbing.compiled import on_compilation
from .advice import advise, usual_adviser

Value = TypeVar("Value")

_REHEARSED_MOVES = 12
_compiling: set[Future[Any]] = set()


def start(function: Callable[..., Value], *arguments: Any) -> Future[Value]:
    """On a daemon thread: `asyncio.to_thread` would make quitting wait for a slow agent."""
    future: Future[Value] = Future()
    future.set_running_or_notify_cancel()
    future.add_done_callback(_compiling.discard)

    def run() -> None:
        try:
            with on_compilation(lambda: _compiling.add(future)):
                value = function(*arguments)
            future.set_result(value)
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def in_background(function: Callable[..., Value], *arguments: Any) -> "asyncio.Future[Value]":
    return asyncio.wrap_future(start(function, *arguments))


def is_compiling() -> bool:
    return any(not future.done() for future in _compiling.copy())


def warm_up(built_ins: Iterable[str]) -> None:
    """Compile the engine, then hints, then these agents, before anybody has to wait for them."""
    _play_a_little("easy")
    advise(usual_adviser(), Game(Rules(), seed=0))
    for name in built_ins:
        _play_a_little(name)


def _play_a_little(name: str) -> None:
    game = Game(Rules(), seed=0)
    agent = make_agent(as_built_in(name), seed=0)
    for _ in range(_REHEARSED_MOVES):
        game.step(agent.act(game.view()))
