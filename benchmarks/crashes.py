"""Kills training at random moments, and fills its disk. It must go on from its last checkpoint."""

import random
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from crazy_eights.agents.agent_name import LATEST
from crazy_eights.agents.neural.checkpoint import Checkpoint

from timing import COMMAND

# Tiny updates that are each saved, so that many kills fall within a save.
_OFTEN = "steps = 1e9\nsave_seconds = 0\nmonitor_games = 0\nthreads = 1\nminibatch_size = 4096\n"
CONFIGS = {
    "selfplay": _OFTEN + "steps_per_update = 80",
    "sb3": _OFTEN + 'trainer = "sb3"\nn_envs = 8\nn_steps = 2',
}


def saved_updates(run: Path) -> int:
    """Each update is one optimiser step, so the two counts agree only if both were restored."""
    if not (run / LATEST).exists():
        return -1
    saved = Checkpoint.load(run / LATEST)
    assert saved.training.get("optimiser.0.step", 0) == saved.counters.updates
    return saved.counters.updates


def start(trainer: str, run: Path) -> "subprocess.Popen[str]":
    """Start or resume, and wait until training has gone past the last checkpoint."""
    config = run.with_suffix(".toml")
    config.write_text(CONFIGS[trainer])
    arguments = ["--resume", run] if run.exists() else [config, "--out", run]
    before = saved_updates(run)
    process = subprocess.Popen([COMMAND, "train", *arguments], stderr=subprocess.PIPE, text=True)
    while (now := saved_updates(run)) <= before:
        assert now == before
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.02)
    return process


def kill_often(trainer: str, run: Path, kills: int) -> None:
    rng, in_mid_save = random.Random(0), 0
    for _ in range(kills):
        process = start(trainer, run)
        time.sleep(rng.uniform(0, 0.3))
        process.kill()
        process.communicate()
        in_mid_save += any(run.glob(".*.partial"))
    print(f"{trainer}: {kills} kills, {in_mid_save} in mid-save; {saved_updates(run)} updates kept")


def fill_disk(trainer: str, run: Path) -> None:
    process, filler = start(trainer, run), run.with_suffix(".filler")
    with filler.open("wb", buffering=0) as file:
        while process.poll() is None:
            with suppress(OSError):
                file.write(bytes(4096))
    message = process.communicate()[1].strip()
    filler.unlink()
    kept = saved_updates(run)
    process = start(trainer, run)
    process.kill()
    process.communicate()
    print(f"{trainer}: said {message!r}; went on from update {kept}")


def main(
    kills: Annotated[int, typer.Option(help="For each trainer.")] = 25,
    small_disk: Annotated[
        Path | None, typer.Option(help="A folder on a file system of a few MB, which gets filled.")
    ] = None,
) -> None:
    for trainer in CONFIGS:
        with tempfile.TemporaryDirectory() as scratch:
            kill_often(trainer, Path(scratch, "run"), kills)
        if small_disk:
            with tempfile.TemporaryDirectory(dir=small_disk) as scratch:
                fill_disk(trainer, Path(scratch, "run"))


if __name__ == "__main__":
    typer.run(main)
