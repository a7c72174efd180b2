import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from . import options

_RESUME_HELP = (
    "Finish this run or sweep. With --minutes or --steps, a run trains that much from where it "
    "stands, and a sweep adds that much to each run's budget."
)


def train(
    configs: Annotated[
        list[str] | None,
        Argument(
            help="selfplay, sb3, champion or a TOML file. Several are compared.",
            metavar="[CONFIG]...",
            show_default="selfplay",
        ),
    ] = None,
    rules: Annotated[str | None, Option(help=options.RULES_HELP, metavar="R")] = None,
    players: options.Players = None,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    seed: options.Seed = None,
    assignments: options.Set = None,
    seeds: Annotated[
        int | None,
        Option(help="Repeat from this many seeds. With --resume, raise their number.", metavar="K"),
    ] = None,
    out: options.RunFolder = None,
    resume: Annotated[
        Path | None,
        Option(help=_RESUME_HELP, metavar="DIR"),
    ] = None,
    code: Annotated[
        str | None,
        Option(help="To resume after an edit of your file: original or copy.", metavar="WHICH"),
    ] = None,
    device: options.Device = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    games: Annotated[
        int | None,
        Option(
            help="Games against each level in the final table; 0 skips it.",
            metavar="N",
            show_default="10000",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Train an agent, then measure it against the four levels. Ctrl-C saves."""
    from ..arena.saving.requests import MAX_GAMES
    from ..game import InputError
    from ..game.plumbing.errors import require_extra, whole_number
    from ..train.config_files import read_grid
    from ..train.single_run import launch
    from ..train.single_run.folder import read_metadata
    from ..train.sweeps import sweep as sweeps
    from ..train.sweeps.settings import settings_of
    from .closing import evaluate_job, show_results
    from .progress import reporting, resumable

    require_extra("train", "Training")
    games = None if games is None else whole_number("games", games, 0, MAX_GAMES)
    changes: dict[str, Any] = {
        "minutes": minutes,
        "steps": steps,
        "device": device,
        "threads": threads,
    }
    grid = read_grid(assignments or [], seeds or 1)
    with resumable(), reporting() as reporter:
        report = reporter.training
        if resume:
            changes["code"] = code
            named = {key: value for key, value in grid[0].items() if key in ("network", "trainer")}
            fixed = {"CONFIG": configs, "--rules": rules, "--players": players, "--seed": seed}
            fixed |= {"--out": out, "--set": None if grid == [named] else grid}
            if given := [name for name, value in fixed.items() if value is not None]:
                raise InputError(f"a resumed run keeps its own settings: leave out {given[0]}")
            if not read_metadata(resume).holds_runs:
                if scheduler or seeds is not None:
                    option = "--scheduler" if scheduler else "--seeds"
                    raise InputError(f"{resume} is one run, and {option} is for a sweep")
                job = sweeps.Sweep(launch.resume(resume, on_status=report, **changes, **named), [])
            elif named:
                raise InputError(f"{resume} holds several runs: --set is for one of them")
            else:
                job = sweeps.resume_sweep(resume, scheduler, report, seeds=seeds, **changes)
            if not reporter.has_trained:
                print("Its budget is spent: add --minutes or --steps for more.", file=sys.stderr)
        elif code:
            raise InputError("--code goes with --resume")
        else:
            changes |= {"rules": rules, "players": players, "seed": seed}
            options.merge_options(changes, grid[0])  # refuses what is given twice
            settings = settings_of(configs or ["selfplay"], grid, changes)
            if len(settings) == 1 and seeds is None and not scheduler:
                run = launch.train_job(settings[0].config, out, report, games=games)
                job = sweeps.Sweep(run, [])
            else:
                count = 1 if seeds is None else seeds
                job = sweeps.train_sweep(settings, count, out, scheduler, report, games=games)
        print(f"Saved in {job.folder}", file=sys.stderr)
        results, show = evaluate_job(job, games, scheduler=scheduler, progress=reporter.games)
    show_results(job, results, show, as_json)
