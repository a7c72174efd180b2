import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from . import options

_GAMES = 10_000


def train(
    config: Annotated[
        str | None, Argument(help="selfplay, sb3 or a TOML file.", show_default="selfplay")
    ] = None,
    rules: Annotated[str | None, Option(help=options.RULES_HELP, metavar="R")] = None,
    players: options.Players = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    seed: Annotated[int | None, Option(help="The run's seed.", metavar="S")] = None,
    assignments: options.Set = None,
    seeds: Annotated[
        int | None, Option(help="Repeat from this many seeds; report mean and spread.", metavar="K")
    ] = None,
    out: options.RunFolder = None,
    resume: Annotated[
        Path | None,
        Option(help="Finish this run or sweep, or add --minutes or --steps to it.", metavar="DIR"),
    ] = None,
    device: options.Device = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    games: Annotated[
        int | None,
        Option(
            help="Games against each level in the final table; 0 skips it.",
            metavar="N",
            show_default=str(_GAMES),
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Train an agent, then measure it against the four levels. Ctrl-C saves."""
    from ..arena.evaluation import MAX_GAMES
    from ..game import InputError
    from ..game.plumbing.errors import require_extra, whole_number
    from ..train.running.folder import read_about
    from .closing import close_job
    from .progress import reporting, resumable

    require_extra("train", "Training")
    games = None if games is None else whole_number("games", games, 0, MAX_GAMES)
    changes = {"minutes": minutes, "steps": steps, "device": device, "threads": threads}
    with resumable(), reporting() as reporter:
        if resume:
            fixed = {"CONFIG": config, "--rules": rules, "--players": players, "--seed": seed}
            fixed |= {"--out": out, "--seeds": seeds, "--set": assignments}
            if given := [name for name, value in fixed.items() if value is not None]:
                raise InputError(f"a resumed run keeps its own settings: leave out {given[0]}")
            job = _resume(resume, changes, scheduler, reporter.training)
            if not reporter.has_trained:
                print("Its budget is spent: add --minutes or --steps for more.", file=sys.stderr)
        else:
            changes |= {"rules": rules, "players": players, "seed": seed}
            settings = _settings(config or "selfplay", changes, assignments or [], seeds or 1)
            job = _start(settings, seeds, out, scheduler, reporter.training, games)
        print(f"Saved in {job.folder}", file=sys.stderr)
        games = next(n for n in (games, read_about(job.folder).games, _GAMES) if n is not None)
        results, show = close_job(job, games, scheduler=scheduler, progress=reporter.games)
    print(json.dumps(results)) if as_json else show()
    for error in job.diverged:
        print(f"Error: {error}", file=sys.stderr)
    if job.diverged:
        raise Exit(1)


def _settings(config: str, changes: dict[str, Any], assignments: list[str], seeds: int) -> Any:
    from ..train import load_config
    from ..train.config_files import read_grid
    from ..train.running.sweeps import Setting

    grid = read_grid(assignments, seeds)
    varied = [key for key in grid[0] if any(values[key] != grid[0][key] for values in grid)]
    return [
        Setting(
            {key: values[key] for key in varied},
            load_config(config, **options.together(changes, values)),
        )
        for values in grid
    ]


def _start(
    settings: Any,
    seeds: int | None,
    out: Path | None,
    scheduler: str | None,
    on_status: Any,
    games: int | None,
) -> Any:
    from ..train import train
    from ..train.running.sweeps import Sweep, train_sweep

    if len(settings) == 1 and seeds is None and not scheduler:
        return Sweep(train(settings[0].config, out, on_status, games=games), [])
    count = 1 if seeds is None else seeds
    return train_sweep(settings, count, out, scheduler, on_status, games=games)


def _resume(folder: Path, changes: dict[str, Any], scheduler: str | None, on_status: Any) -> Any:
    from ..train import resume
    from ..train.running.folder import read_about
    from ..train.running.sweeps import Sweep, resume_sweep

    if read_about(folder).holds_runs:
        return resume_sweep(folder, scheduler, on_status, **changes)
    return Sweep(resume(folder, on_status=on_status, **changes), [])
