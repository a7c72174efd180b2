"""What it costs that each agent's file has a process of its own, beside another release.

    python benchmarks/file_agents.py /path/to/other/bin/python

Each row is a whole command, as a user types it. The two releases take turns. Needs Linux or macOS.

    act                an agent that takes its first legal action, against Hard
    act-levels         the same against the four levels
    act-champion       the same against the champion, which then gets one position a call
    object             the same as an object, through `evaluate` in a script, against Hard
    thinker            a file that thinks for 1 ms a move, against Hard
    act_batch          a torch MLP, against the four levels
    long-act_batch     the same against Hard alone, in enough games to hide the start
    class              a tournament of agents like the first that import torch
    class-of-networks  one of torch MLPs with only `act`, which takes half an hour a round
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import hardware, print_table

TRIVIAL = """
class Agent:
    def act(self, view):
        return view.legal_actions[0]
"""
THINKER = """
import time

class Agent:
    def act(self, view):
        end = time.process_time() + 0.001
        while time.process_time() < end:
            pass
        return view.legal_actions[0]
"""
AS_COMMAND = "from crazy_eights.cli.main import main; main()"
AS_OBJECT = f"""{TRIVIAL}
import sys
from crazy_eights.arena import evaluate
evaluate(Agent(), "hard", games=int(sys.argv[-1]))
"""
NETWORK = """
import torch
from torch import nn

class Agent:
    def __init__(self):
        self.net = nn.Sequential(
            nn.Linear(211, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 58)
        )
        self.net.load_state_dict(torch.load("weights.pt"))

    @torch.no_grad()
    def {method}(self, view):
        logits = self.net(torch.from_numpy(view.observation()))
        illegal = torch.from_numpy(view.action_mask() == 0)
        return logits.masked_fill(illegal, -torch.inf).argmax(-1)
"""


def hand_in(folder: Path, source: str, seed: int = 0) -> str:
    import torch
    from torch import nn

    torch.manual_seed(seed)
    layers = nn.Linear(211, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 58)
    folder.mkdir(parents=True)
    torch.save(nn.Sequential(*layers).state_dict(), folder / "weights.pt")
    (folder / "agent.py").write_text(source)
    return str(folder / "agent.py")


def seconds(python: str, line: list[str]) -> tuple[float, float]:
    """On the clock, and of CPU time in all its processes."""
    command = [python, "-P", "-c", AS_OBJECT if line[0] == "object" else AS_COMMAND, *line]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def compare(other: str, line: list[str], games: int, rounds: int) -> list[str]:
    pythons = sys.executable, other
    for python in pythons:  # to compile
        seconds(python, [*line[:4], "--games", "4"])
    line = [*line, "--games", str(games)]
    turns = [[seconds(python, line) for python in pythons] for _ in range(rounds)]
    cells = []
    for kind in range(2):
        ours, theirs = (statistics.median(turn[at][kind] for turn in turns) for at in range(2))
        cells += [f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}×"]
    return [f"{games:,}", *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the Python that has the other release")
    parser.add_argument("--only", help="some rows' names, with commas")
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trivial = hand_in(Path(scratch, "trivial"), TRIVIAL)
        thinker = hand_in(Path(scratch, "thinker"), THINKER)
        network = hand_in(Path(scratch, "network"), NETWORK.format(method="act_batch"))
        importers, networks = (
            [hand_in(Path(scratch, kind, str(n)), source, n) for n in range(options.students)]
            for kind, source in (
                ("a", "import torch" + TRIVIAL),
                ("b", NETWORK.format(method="act")),
            )
        )
        works = {
            "act": (["evaluate", trivial, "--against", "hard"], 40_000),
            "act-levels": (["evaluate", trivial], 10_000),
            "act-champion": (["evaluate", trivial, "--against", "champion"], 10_000),
            "object": (["object"], 40_000),
            "thinker": (["evaluate", thinker, "--against", "hard"], 512),
            "act_batch": (["evaluate", network], 10_000),
            "long-act_batch": (["evaluate", network, "--against", "hard"], 200_000),
            "class": (["tournament", *importers], 200),
            "class-of-networks": (["tournament", *networks], 200),
        }
        print(hardware())
        print_table(
            ("work", "games", "seconds", "other's", "ratio", "CPU seconds", "other's", "ratio"),
            (
                [name, *compare(options.other, line, games, options.rounds)]
                for name, (line, games) in works.items()
                if not options.only or name in options.only.split(",")
            ),
        )


if __name__ == "__main__":
    main()
