import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from . import options
from .evaluate import AllowChanged, MemoryGb, MoveSeconds, Transfer

_SOME_WITHDRAWN = 3


def tournament(
    agents: Annotated[list[str], Argument(help=f"Two or more of: {options.AGENT_HELP}")],
    against: Annotated[
        list[str] | None,
        Option(help="Each agent meets only these, with commas.", metavar="A,B", show_default="all"),
    ] = None,
    rules: options.Rules = None,
    players: options.Players = None,
    games: Annotated[
        int | None, Option(help="Games for each pairing.", metavar="N", show_default="10000")
    ] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    out: Annotated[
        Path | None, Option(help="Write JSON, CSV and an HTML report here.", metavar="DIR")
    ] = None,
    move_seconds: MoveSeconds = None,
    memory_gb: MemoryGb = None,
    transfer: Transfer = None,
    resume: options.Resume = False,
    allow_changed: AllowChanged = None,
    drop: Annotated[
        list[str] | None,
        Option(help="With --resume, remove this entrant from the results.", metavar="NAME"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Play agents against each other and rate them. One that fails is withdrawn (exit status 3)."""
    from .. import arena
    from ..agents.agent_name import split_names
    from ..arena.reports.tournament_files import CURVE
    from .progress import reporting, resume_hint

    with resume_hint(out), reporting() as reporter:
        result = arena.tournament(
            agents,
            rules,
            games,
            seed,
            players=players,
            against=None if against is None else split_names(",".join(against)),
            out=out,
            workers=workers,
            scheduler=scheduler,
            move_seconds=move_seconds,
            memory_gb=memory_gb,
            transfer=transfer,
            resume=resume,
            allow_changed=allow_changed or (),
            drop=drop or (),
            progress=reporter.games,
            announce=reporter.say,
        )
    print(json.dumps(result.as_dict()) if as_json else result)
    if out:
        print(f"The report is {out / 'report.html'}", file=sys.stderr)
    if out and result.curves and (out / CURVE).exists():
        print(f"The curve of Elo by step is {out / CURVE}", file=sys.stderr)
    if result.withdrawn:
        raise Exit(_SOME_WITHDRAWN)
