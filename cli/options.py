"""Options that several commands share."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

AGENT_HELP = (
    "easy, medium, hard, expert, champion, master, a run folder, a checkpoint, "
    "file.py:Class or module:Class."
)
LEVELS = "easy,medium,hard,expert"

Rules = Annotated[
    str | None,
    Option(
        help="classic, olsen or a TOML file.",
        metavar="R",
        show_default="a trained agent's own, or classic",
    ),
]
Seed = Annotated[int, Option(help="The same seed gives the same numbers.", metavar="S")]
Workers = Annotated[int | None, Option(help="Cores to use.", metavar="W", show_default="all")]
Scheduler = Annotated[
    str | None, Option(help="Run on the Dask cluster with this scheduler.", metavar="ADDRESS")
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Minutes = Annotated[float | None, Option(help="How long to train.", metavar="M")]
Steps = Annotated[float | None, Option(help="Or this many decisions, such as 5e6.", metavar="N")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps.", metavar="D")]
RunFolder = Annotated[
    Path | None, Option(help="The new run folder.", metavar="DIR", show_default="in runs/")
]
Threads = Annotated[int | None, Option(help="CPU threads for training.", metavar="T")]
Plain = Annotated[bool, Option("--plain", help="Plain lines, for pipes and screen readers.")]


def use_lines(plain: bool) -> bool:
    has_screen = sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return plain or not has_screen
