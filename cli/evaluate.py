import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options

MoveSeconds = Annotated[
    float | None,
    Option(help="CPU seconds for one call of a file's agent.", metavar="S", show_default="60"),
]
MemoryGb = Annotated[
    float | None, Option(help="Gigabytes for a file's agent.", metavar="G", show_default="8")
]
Transfer = Annotated[
    bool | None, Option(help="Let networks play rules that they were not trained for.")
]
AllowChanged = Annotated[
    list[str] | None,
    Option(
        help="With --resume, keep the games though this file, folder or pattern has changed.",
        metavar="PATH",
    ),
]


def evaluate(
    agent: Annotated[str, Argument(help=options.AGENT_HELP)],
    against: Annotated[
        list[str] | None,
        Option(help="Opponents, with commas.", metavar="A,B", show_default="the levels"),
    ] = None,
    rules: options.Rules = None,
    players: options.Players = None,
    games: Annotated[
        int | None, Option(help="Games for each opponent.", metavar="N", show_default="10000")
    ] = None,
    precision: Annotated[
        float | None, Option(help="Play enough games for this margin, such as 0.005.", metavar="P")
    ] = None,
    compare: Annotated[
        str | None, Option(help="Compare with this agent on the same deals.", metavar="AGENT")
    ] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    move_seconds: MoveSeconds = None,
    memory_gb: MemoryGb = None,
    transfer: Transfer = None,
    out: Annotated[
        Path | None, Option(help="Write the results and a row a game here.", metavar="DIR")
    ] = None,
    records: Annotated[
        bool | None, Option("--records", help="Write each game's record to --out too.")
    ] = None,
    resume: options.Resume = False,
    allow_changed: AllowChanged = None,
    as_json: options.Json = False,
) -> None:
    """Measure an agent's win rates, playing every deal from every seat."""
    from .. import arena
    from ..agents.agent_name import split_names
    from ..agents.names import THE_LEVELS
    from .progress import reporting, resume_hint

    with resume_hint(out), reporting() as reporter:
        evaluation = arena.evaluate(
            agent,
            THE_LEVELS if against is None else split_names(",".join(against)),
            rules,
            games,
            seed,
            players=players,
            precision=precision,
            compare=compare,
            workers=workers,
            scheduler=scheduler,
            move_seconds=move_seconds,
            memory_gb=memory_gb,
            transfer=transfer,
            out=out,
            records=records,
            resume=resume,
            allow_changed=allow_changed or (),
            progress=reporter.games,
        )
    print(json.dumps(evaluation.as_dict()) if as_json else evaluation)
