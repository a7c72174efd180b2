import json
from typing import Annotated

from typer import Argument, Option

from . import options


def evaluate(
    agent: Annotated[str, Argument(help=options.AGENT_HELP)],
    against: Annotated[str, Option(help="Opponents, with commas.", metavar="A,B")] = options.LEVELS,
    rules: options.Rules = None,
    games: Annotated[
        int | None, Option(help="Games for each opponent.", metavar="N", show_default="10000")
    ] = None,
    precision: Annotated[
        float | None, Option(help="Play enough games for this margin, such as 0.005.", metavar="P")
    ] = None,
    compare: Annotated[
        str | None, Option(help="Compare with this agent on the same deals.", metavar="AGENT")
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Measure an agent's win rates, playing every deal from every seat."""
    from .. import arena
    from .progress import reporting
    from .tables import show_evaluation

    opponents = [name.strip() for name in against.split(",") if name.strip()]
    with reporting() as reporter:
        evaluation = arena.evaluate(
            agent,
            opponents,
            rules,
            games,
            seed,
            precision=precision,
            compare=compare,
            workers=workers,
            scheduler=scheduler,
            progress=reporter.games,
        )
    if as_json:
        print(json.dumps(evaluation.as_dict()))
    else:
        show_evaluation(evaluation)
