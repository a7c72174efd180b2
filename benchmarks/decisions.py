"""`load_decisions` beside a user's own loop, and what a text agent gains by threads."""

import runpy
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from crazy_eights.arena import evaluate, load_decisions
from crazy_eights.game import Game, Record, parse_action

from timing import hardware, print_table

PEAK_MB = """
import re, sys
from crazy_eights.arena import load_decisions
data = load_decisions(sys.argv[1], "hard")
data.views if sys.argv[2] == "all" else data[:512].views
# Linux's getrusage would give the peak of the parent.
print(int(re.findall("VmHWM:(.*)kB", open("/proc/self/status").read())[0]) // 1024)
"""


def by_hand(path: Path) -> int:
    decisions = []
    for record in islice(Record.load_all(path), 2000):
        game, turns = Game(record.rules, record.seed), []
        for action in map(parse_action, record.moves):
            if len(game.legal_actions) > 1 and record.players[game.mover] == "hard":
                turns.append((game.view(), action))
            game.step(action)
        rewards = game.rewards
        decisions += [(view, action, rewards[view.seat]) for view, action in turns]
    return len(decisions)


def loading(games: int, folder: Path) -> list[str]:
    evaluate("hard", "medium", games=games, out=folder, records=True)
    path = folder / "games.jsonl"
    rates = []
    for load in (lambda: len(load_decisions(path, "hard").views), lambda: by_hand(path)):
        load()
        start = time.perf_counter()
        rates.append(load() / (time.perf_counter() - start))
    peaks = [
        subprocess.check_output([sys.executable, "-c", PEAK_MB, path, views], text=True).strip()
        for views in ("some", "all")
    ]
    count = len(load_decisions(path, "hard"))
    return [
        f"{count:,}",
        *(f"{rate:,.0f}" for rate in rates),
        f"{rates[0] / rates[1]:.1f}×",
        *peaks,
    ]


def text_agents_speed(games: int, at_once: int) -> float:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "text_agent.py"))

    def slow(prompt: str) -> str:
        time.sleep(0.05)
        return example["stand_in"](prompt)

    agent, start = example["TextAgent"](slow, at_once), time.perf_counter()
    evaluate(agent, "hard", games=games)
    return agent.counts["decisions"] / (time.perf_counter() - start)


if __name__ == "__main__":
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ("decisions", "a second", "by hand", "ratio", "peak MB", "with all views at once"),
            (loading(games, Path(scratch, str(games))) for games in (1000, 10_000, 100_000)),
        )
    one = text_agents_speed(20, 1)
    print_table(
        ("games", "decisions a second, 16 at a time", "over one at a time"),
        (
            (games, f"{(speed := text_agents_speed(games, 16)):.0f}", f"{speed / one:.1f}×")
            for games in (200, 2000)
        ),
    )
