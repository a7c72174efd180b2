"""How long users wait for commands, and their peak memory. Needs Linux, and an idle machine."""

import os
import pty
import statistics
import subprocess
import tempfile
import time
import timeit
from functools import partial

from crazy_eights.agents import Champion, Hard, Master
from crazy_eights.game import Game

from timing import COMMAND, hardware, print_table

LEVELS = "easy medium hard expert"


def run(line: str, **settings: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(
        [COMMAND, *line.split()], env=os.environ | settings, stdin=quiet, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, line
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def until_prompt(line: str, **settings: str) -> float:
    """Seconds until the table asks for a move, in a pseudo-terminal."""
    screen, terminal = pty.openpty()
    home = tempfile.TemporaryDirectory()  # or the game before would be offered
    settings["CRAZY_EIGHTS_HOME"] = home.name
    start = time.perf_counter()
    process = subprocess.Popen(
        [COMMAND, *line.split()],
        env=os.environ | {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"} | settings,
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    shown = b""
    while b"Nothing fits" not in shown and b"Play " not in shown:
        shown += os.read(screen, 65536)
    elapsed = time.perf_counter() - start
    process.kill()
    process.wait()
    os.close(screen)
    home.cleanup()
    return elapsed


def masters_thinking(games: int) -> list[float]:
    """The seconds for each of its real choices against Hard."""
    seconds = []
    for seed in range(games):
        game, agents = Game("classic", seed), (Master(seed), Hard(seed))
        while not game.over:
            view, start = game.view(), time.perf_counter()
            game.step(agents[view.seat].act(view))
            if view.seat == 0 and len(view.legal_actions) > 1:
                seconds.append(time.perf_counter() - start)
    return seconds


def rows() -> list[tuple[str, str, str]]:
    measured = []

    def add(label: str, seconds: float, megabytes: float | None = None) -> None:
        measured.append((label, f"{seconds:.2f}", f"{megabytes:.0f}" if megabytes else ""))

    add("`--help`", statistics.median(run("--help")[0] for _ in range(5)))
    with tempfile.TemporaryDirectory() as empty:
        add(
            "first ever `play hard`, to the prompt",
            until_prompt("play hard", NUMBA_CACHE_DIR=empty),
        )
    with tempfile.TemporaryDirectory() as empty:
        line = "evaluate master --games 4"
        add(f"first ever `{line}`", *run(f"{line} --workers 1", NUMBA_CACHE_DIR=empty))
    for opponent in ("hard", "champion"):
        waits = [until_prompt(f"play {opponent}") for _ in range(5)]
        add(f"`play {opponent}`, to the prompt", statistics.median(waits))
    run(f"tournament {LEVELS} --games 4")
    for line in (
        "evaluate hard --against expert",
        "evaluate master --against champion --games 512",
        f"tournament {LEVELS}",
        f"tournament {LEVELS}:2",
        f"tournament {LEVELS}:2 --games 100000",
    ):
        add(f"`{line}`", *run(line))
    masters_thinking(2)
    thinking = masters_thinking(50)
    add("a choice of `master`, on average", statistics.mean(thinking))
    add(f"the slowest of its {len(thinking)} choices", max(thinking))
    hint = [
        timeit.timeit(partial(Champion().estimates, Game(seed=n).view()), number=1)
        for n in range(9)
    ]
    add("a hint for a first move", statistics.median(hint))
    return measured


if __name__ == "__main__":
    print(hardware())
    print_table(("command", "seconds", "peak MB"), rows())
