import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from . import options


def train(
    config: Annotated[
        str | None, Argument(help="selfplay, sb3 or a TOML file.", show_default="selfplay")
    ] = None,
    rules: Annotated[str | None, Option(help="classic, olsen or a TOML file.", metavar="R")] = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    seed: Annotated[int | None, Option(help="The run's seed.", metavar="S")] = None,
    out: options.RunFolder = None,
    resume: Annotated[
        Path | None,
        Option(help="Finish this run, or add --minutes or --steps to it.", metavar="DIR"),
    ] = None,
    seeds: Annotated[
        int | None, Option(help="Repeat from this many seeds; report mean and spread.", metavar="K")
    ] = None,
    device: options.Device = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    games: Annotated[
        int, Option(help="Games against each level in the final table; 0 skips it.", metavar="N")
    ] = 10_000,
) -> None:
    """Train an agent, then measure it against the four levels. Ctrl-C saves."""
    from ..arena import evaluate
    from ..arena.evaluation import MAX_GAMES
    from ..game import InputError
    from ..game.plumbing.errors import require_extra, whole_number
    from ..train import launch, load_config
    from ..train.seeds import train_seeds
    from .progress import reporting, resumable
    from .tables import show_evaluation, show_seeds

    require_extra("train", "Training")
    whole_number("games", games, 0, MAX_GAMES)
    budget: dict[str, Any] = {
        "minutes": minutes,
        "steps": steps,
        "device": device,
        "threads": threads,
    }
    with resumable(), reporting() as reporter:
        if resume:
            fixed = {"CONFIG": config, "--rules": rules, "--seed": seed, "--out": out}
            fixed |= {"--seeds": seeds}
            if given := [name for name, value in fixed.items() if value is not None]:
                raise InputError(f"a resumed run keeps its own settings: leave out {given[0]}")
            runs = _resume(resume, budget, scheduler, reporter.training)
        else:
            chosen = load_config(config or "selfplay", rules=rules, seed=seed, **budget)
            if seeds is not None or scheduler:
                count = 1 if seeds is None else seeds
                runs = train_seeds(chosen, count, out, scheduler, reporter.training)
            else:
                runs = [launch.train(chosen, out, reporter.training)]
        if resume and not scheduler and not reporter.has_trained:
            print("Its budget is spent: add --minutes or --steps to train more.", file=sys.stderr)
        print(f"Saved in {runs[0].parent if len(runs) > 1 else runs[0]}", file=sys.stderr)
        tables = [
            evaluate(run, games=games, scheduler=scheduler, progress=reporter.games)
            for run in (runs if games else [])
        ]
    if len(tables) > 1:
        show_seeds(tables)
    elif tables:
        show_evaluation(tables[0])


def _resume(run: Path, budget: dict[str, Any], scheduler: str | None, on_status: Any) -> list[Path]:
    from ..train import resume
    from ..train.folder import read_about
    from ..train.seeds import resume_seeds

    if read_about(run).get("seeds") and all(value is None for value in budget.values()):
        return resume_seeds(run, scheduler, on_status)
    return [resume(run, on_status=on_status, **budget)]
