"""Goes on with an `exploit`, if its folder holds responses to the very agents that are named."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..agents.agent_name import AgentName
from ..agents.neural.checkpoint import load_network
from ..agents.neural.stored_code import edited_and_gone, read_originals
from ..arena.saving.manifests import full_name
from ..game import InputError
from ..jobs.safe_text import command_line
from .config import Config
from .single_run import launch
from .single_run.folder import (
    agent_from,
    change_metadata,
    is_run,
    locked,
    read_config,
    read_metadata,
)
from .single_run.status import OnStatus
from .sweeps.settings import Setting
from .sweeps.sweep import Sweep, resume_sweep, runs_in, seed_folders
from .user_code.named_agents import AGENTS

HARDWARE = ("threads", "device")  # the keys that a resume may change
_NOT_COMPARED = (*HARDWARE, "opponents")  # a run names its own copy of those


def resume_responses(
    out: Path,
    settings: Sequence[Setting],
    job: dict[str, Any],
    scheduler: str | None,
    on_status: OnStatus | None,
    hardware: dict[str, Any],
) -> Sweep:
    metadata = read_metadata(out)
    if not metadata.exploits:
        raise InputError(f"{out} holds a training, and no exploit: choose another --out")
    if full_name(metadata.exploits) != full_name(job["exploits"]):
        raise _refusal(out, f"responds to {metadata.exploits}")
    for key in ("games", "search_games"):
        if getattr(metadata, key) != job[key]:
            raise _refusal(out, f"has {key} = {getattr(metadata, key)}")
    if len(folders := list(seed_folders(out))) != len(settings):
        raise _refusal(out, f"has {len(folders)} settings")
    for folder, setting in zip(folders, settings, strict=True):
        _refuse_other_keys(out, read_config(folder), setting.config)
        for run, seed in runs_in(folder).items() if setting.targets else [(out, 0)]:
            target = setting.targets.get(seed) if setting.targets else job["exploits"]
            if is_run(run):
                _refuse_other_weights(run, target)
                _refuse_other_code(run)
    if not metadata.holds_runs:
        return Sweep(launch.resume(out, on_status=on_status, **hardware), [])
    with locked(out):
        for folder, setting in zip(folders, settings, strict=True):
            targets = {seed: agent_from(folder, n) for seed, n in (setting.targets or {}).items()}
            change_metadata(folder, targets=targets, seeds=len(targets))
    return resume_sweep(out, scheduler, on_status, **hardware)


def _refusal(out: Path, difference: str) -> InputError:
    finish = command_line("crazy-eights", "train", "--resume", out)
    return InputError(
        f"{out} {difference}: resume with the same, or choose another --out. "
        f"To finish it as it is: {finish}"
    )


def _refuse_other_keys(out: Path, stored: Config, asked: Config) -> None:
    then, now = stored.as_options(), asked.as_options()
    for key in sorted(then.keys() | now.keys()):
        if key in _NOT_COMPARED or _spelling(key, then.get(key)) == _spelling(key, now.get(key)):
            continue
        if key in ("steps", "minutes"):
            longer = command_line("crazy-eights", "train", "--resume", out, "--steps", "N")
            budget = f"--steps {stored.steps}" if stored.steps else f"--minutes {stored.minutes}"
            raise InputError(f"{out} has {budget}: give the same. To train longer: {longer}")
        shown = stored.rules.name if key == "rules" else then.get(key)
        raise _refusal(out, f"has {key} = {shown}")


def _spelling(key: str, value: Any) -> Any:
    return full_name(value) if value and key in ("network", "start_from") else value


def _refuse_other_weights(run: Path, target: str | None) -> None:
    """The run keeps a copy of the network that it responds to."""
    (kept,) = read_config(run).as_options()["opponents"]
    if target is None or _digest(kept) != _digest(target):
        raise InputError(
            f"{run} responds to weights that {read_metadata(run).exploits} no longer has: "
            "choose another --out"
        )


def _refuse_other_code(run: Path) -> None:
    listed = {name: file for name, file in read_originals(run).items() if name.startswith(AGENTS)}
    if edited := edited_and_gone(run, listed)[0]:
        raise InputError(f"{run} responds to {edited[0]} before an edit: choose another --out")


def _digest(name: str) -> str | None:
    weights = AgentName.of(name).weights
    try:
        return load_network(Path(weights)).digest if weights else None
    except InputError:  # it is a user's own kind of file
        return None
