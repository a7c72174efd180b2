"""Goes on with an `exploit`, if its folder holds responses to the very agents that are named."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..agents.agent_name import as_built_in
from ..agents.neural.stored_code import edited_and_gone, read_originals
from ..arena.saving.manifests import full_name
from ..game import InputError, Rules
from ..game.rules import RulesLike, preset_named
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
from .single_run.kept_weights import digest_of_weights
from .single_run.status import OnStatus
from .sweeps.plan import runs_in, seed_folders
from .sweeps.settings import Setting
from .sweeps.sweep import Sweep, resume_sweep
from .user_code.named_agents import AGENTS

_HARDWARE = ("threads", "device")  # the only keys that a resume may change


def rules_on_top_of(own: Rules, given: RulesLike | None) -> Rules:
    """The given rules. A mapping only changes `own`."""
    return (
        Rules.load(own, **given or {}) if isinstance(given, Mapping | None) else Rules.load(given)
    )


def check_responses(
    out: Path,
    agent: str,
    settings: Sequence[Setting],
    rules: RulesLike | None,
    changes: dict[str, Any],
) -> None:
    """Refuse to resume `out` against another agent, or with a config key that differs."""
    exploits = read_metadata(out).exploits
    if not exploits:
        raise InputError(f"{out} holds a training, and no exploit: choose another --out")
    if full_name(exploits) != full_name(agent):
        raise _refusal(out, f"responds to {exploits}")
    if len(folders := list(seed_folders(out))) != len(settings):
        raise _refusal(out, f"has {len(folders)} settings")
    for folder, setting in zip(folders, settings, strict=True):
        stored = read_config(folder)
        # A preset's name says nothing about --players, which then keeps its value.
        is_preset = isinstance(rules, str) and preset_named(rules)
        players = stored.rules.players if is_preset else None
        named = stored.changed(rules=rules_on_top_of(stored.rules, rules), players=players)
        _refuse_other_keys(out, stored, named.changed(**changes))
        for run, seed in runs_in(folder).items() if setting.targets else [(out, 0)]:
            if is_run(run):
                _refuse_other_target(run, setting.targets.get(seed) if setting.targets else agent)


def resume_responses(
    out: Path,
    settings: Sequence[Setting],
    sizes: dict[str, int],
    scheduler: str | None,
    on_status: OnStatus | None,
    changes: dict[str, Any],
) -> Sweep:
    """Store the numbers of games and any new seeds, and finish the training."""
    hardware: dict[str, Any] = {key: changes.get(key) for key in _HARDWARE}
    with locked(out):
        for folder, setting in zip(seed_folders(out), settings, strict=True):
            for each in filter(is_run, {out, folder, *runs_in(folder)}):
                change_metadata(each, **sizes)
            if setting.targets:
                targets = {seed: agent_from(folder, name) for seed, name in setting.targets.items()}
                change_metadata(folder, targets=targets, seeds=len(targets))
    if read_metadata(out).holds_runs:
        return resume_sweep(out, scheduler, on_status, **hardware)
    return Sweep(launch.resume(out, on_status=on_status, **hardware), [])


def _refusal(out: Path, difference: str) -> InputError:
    finish = command_line("crazy-eights", "train", "--resume", out)
    return InputError(
        f"{out} {difference}: resume with the same, or choose another --out. "
        f"To finish it as it is: {finish}"
    )


def _refuse_other_keys(out: Path, stored: Config, asked: Config) -> None:
    then, now = stored.as_options(), asked.as_options()
    for key in sorted((then.keys() | now.keys()) - {*_HARDWARE}):
        if _meaning(key, then.get(key)) == _meaning(key, now.get(key)):
            continue
        if key in ("steps", "minutes"):
            longer = command_line("crazy-eights", "train", "--resume", out, "--steps", "N")
            budget = f"--steps {stored.steps}" if stored.steps else f"--minutes {stored.minutes}"
            raise InputError(f"{out} has {budget}: leave that out. To train longer: {longer}")
        raise _refusal(out, f"has {key} = {stored.rules.name if key == 'rules' else then.get(key)}")


def _meaning(key: str, value: Any) -> Any:
    """The value to compare for a key. It is the same for two ways to name one network."""
    if value and key in ("network", "start_from"):
        return digest_of_weights(value) or full_name(as_built_in(str(value)))
    return value


def _refuse_other_target(run: Path, target: str | None) -> None:
    """Compare the target with the run's copies of its weights and its code."""
    (kept,) = read_config(run).as_options()["opponents"]
    if target is None or digest_of_weights(kept) != digest_of_weights(target):
        raise InputError(
            f"{run} responds to weights that {read_metadata(run).exploits} no longer has: "
            "choose another --out"
        )
    listed = {name: file for name, file in read_originals(run).items() if name.startswith(AGENTS)}
    if edited := edited_and_gone(run, listed)[0]:
        raise InputError(f"{run} responds to {edited[0]} before an edit: choose another --out")
