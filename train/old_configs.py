"""A stored run's config, from the form of any earlier release."""

from pathlib import Path
from typing import Any

from ..agents.agent_name import LATEST, AgentName
from ..agents.neural.checkpoint import Checkpoint
from ..game.plumbing.files import read_json

_STEPS_A_GAME = 20  # about that of the first release's presets, whose runs counted games
_SIZES_UP_TO_RELEASE_3 = [128, 64]
_MAX_METADATA_BYTES = 2**22
_VERSIONS_WITHOUT_LAG = (1, 2)  # of run.json


def migrated(options: dict[str, Any], run: Path) -> dict[str, Any]:
    if type(options.get("games_per_update")) is int:
        options["steps_per_update"] = _STEPS_A_GAME * options.pop("games_per_update")
    if options.get("trainer", "selfplay") != "selfplay":
        return options
    # Up to release 0.3, a run listed hidden_sizes even where they had no effect.
    has_usual_sizes = options.get("hidden_sizes") == _SIZES_UP_TO_RELEASE_3
    if options.get("start_from") or (has_usual_sizes and options.get("network")):
        options.pop("hidden_sizes", None)
    if options.get("device", "cpu") != "cpu":
        options.pop("bfloat16", None)  # release 0.4 ignored it there
    return options if "lag" in options else options | _lag_of(options, run)


def _lag_of(options: dict[str, Any], run: Path) -> dict[str, int]:
    """Release 0.4 had a lag where it had two threads, and none of the user's code played."""
    metadata = read_json(run / "run.json", _MAX_METADATA_BYTES)
    if not isinstance(metadata, dict) or metadata.get("version") not in _VERSIONS_WITHOUT_LAG:
        return {}
    latest = Checkpoint.load(run / LATEST) if (run / LATEST).exists() else None
    if latest and latest.counters.updates:
        return {"lag": int(any(name.startswith("ahead.") for name in latest.training))}
    release = str(metadata.get("versions", {}).get("crazy-eights"))
    opponents = [name for name, share in options.get("opponents", {}).items() if share]
    has_code = any(
        AgentName.of(name, run).kind not in ("built-in", "weights") for name in opponents
    )
    if options.get("threads") == 1 or has_code or not release.startswith("0.4"):
        return {"lag": 0}
    return {}
