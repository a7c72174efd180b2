"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

AGENT_HELP = (
    "easy, medium, hard, expert, champion, master, a run folder, a checkpoint, model.zip, file.py, "
    "a folder with agent.py, file.py:Class, module:Class, sampled:NAME or search:NAME."
)
RULES_HELP = "A preset, such as classic, family, olsen or mau-mau, or a TOML file."
SEED_HELP = "The same seed gives the same numbers."

Rules = Annotated[
    str | None,
    Option(
        help=RULES_HELP,
        metavar="R",
        show_default="a trained agent's own, or classic",
    ),
]
Players = Annotated[
    int | None,
    Option(help="The number of players, 2 to 7.", metavar="N", show_default="the rules'"),
]
Seed = Annotated[int | None, Option(help=SEED_HELP, metavar="S", show_default="0")]
Resume = Annotated[
    bool, Option("--resume", help="Go on in --out. Options that you leave out keep their values.")
]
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
Set = Annotated[
    list[str] | None,
    Option(
        "--set",
        help="Change a config key or a rule. Several values, with commas, make a grid.",
        metavar="KEY=VALUE",
    ),
]
Plain = Annotated[bool, Option("--plain", help="Plain lines, for pipes and screen readers.")]


def merge_options(flags: dict[str, Any], assigned: dict[str, Any]) -> dict[str, Any]:
    """The config keys that options such as `--seed` gave, and those that `--set` gave."""
    from ..game import InputError

    given = {key: value for key, value in flags.items() if value is not None}
    if twice := sorted(given.keys() & assigned.keys()):
        raise InputError(f"--{twice[0]} and --set {twice[0]} are both given: keep one")
    return given | assigned
