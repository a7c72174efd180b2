"""The same training from several seeds, here or on a Dask cluster."""

import io
import shutil
import tempfile
import threading
import zipfile
from pathlib import Path

from ..arena.workers import connect
from ..game.plumbing.errors import whole_number
from .config import Config
from .folder import PathLike, created, is_run, locked, new_folder, read_about, read_config
from .launch import check_config, resume, train
from .status import Interrupted, OnStatus

MAX_SEEDS = 1000
_one_training_a_process = threading.Lock()  # torch's threads and SB3's seeds are global


def train_seeds(
    config: Config,
    seeds: int,
    out: PathLike | None = None,
    scheduler: str | None = None,
    on_status: OnStatus | None = None,
) -> list[Path]:
    """Train from `config.seed` and the seeds after it, each into a folder of its own in `out`."""
    configs = _configs(config, seeds)
    check_config(config)
    folder = new_folder(config.trainer) if out is None else Path(out)
    with created(folder, config, seeds):
        return _train_all(folder, configs, scheduler, on_status)


def resume_seeds(
    run: PathLike, scheduler: str | None = None, on_status: OnStatus | None = None
) -> list[Path]:
    folder = Path(run)
    configs = _configs(read_config(folder), read_about(folder).get("seeds"))
    with locked(folder):
        return _train_all(folder, configs, scheduler, on_status)


def _configs(config: Config, seeds: object) -> list[Config]:
    offsets = range(whole_number("seeds", seeds, 1, MAX_SEEDS))
    return [config.changed(seed=config.seed + offset) for offset in offsets]


def _train_all(
    folder: Path, configs: list[Config], scheduler: str | None, on_status: OnStatus | None
) -> list[Path]:
    runs = {folder / f"seed-{config.seed}": config for config in configs}
    try:
        if scheduler:
            _train_on_cluster({run: c for run, c in runs.items() if not is_run(run)}, scheduler)
        for run, config in runs.items():
            if is_run(run):
                resume(run, on_status=on_status)
            else:
                train(config, run, on_status)
    except KeyboardInterrupt:
        raise Interrupted(folder) from None
    return list(runs)


def _train_on_cluster(runs: dict[Path, Config], scheduler: str) -> None:
    with connect(scheduler) as client:
        from distributed import as_completed

        folders = {client.submit(_train_and_zip, c, pure=False): run for run, c in runs.items()}
        for future in as_completed(list(folders), loop=client.loop):
            run = folders[future]
            with tempfile.TemporaryDirectory(dir=run.parent) as scratch:
                zipfile.ZipFile(io.BytesIO(future.result())).extractall(Path(scratch, "run"))
                Path(scratch, "run").rename(run)


def _train_and_zip(config: Config) -> bytes:
    """The worker may share no disk with the client, so the run folder travels back as bytes."""
    with tempfile.TemporaryDirectory() as scratch, _one_training_a_process:
        run = train(config, Path(scratch, "run"))
        return Path(shutil.make_archive(str(run), "zip", run)).read_bytes()
