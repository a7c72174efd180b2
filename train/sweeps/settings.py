"""A sweep's settings: the configs of a grid, their labels and the names of their folders."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...game.rules import RULE_KEYS
from ..config import Config
from ..config_files import load_config, load_with_ignored_keys

_LONGEST_NAME = 80


class Setting(NamedTuple):
    values: dict[str, Any]  # of the keys that the grid varies
    config: Config
    targets: dict[int, str] | None = None  # of best responses: the agent for each seed


def label_of(values: dict[str, Any]) -> str:
    """As it would be typed after --set."""
    return " ".join(f"{key}={_as_typed(value)}" for key, value in values.items())


def _as_typed(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def settings_of(
    configs: Sequence[str], grid: list[dict[str, Any]], changes: dict[str, Any]
) -> list[Setting]:
    """Each config with each of the grid's values. A key that some lack goes to those with it."""
    cells = [(config, values) for config in configs for values in grid]
    lacking = [_keys_lacking(config, values, changes) for config, values in cells]
    unknown = set.intersection(*lacking)  # to all, so that it is refused
    varied = [key for key in grid[0] if any(values[key] != grid[0][key] for values in grid)]
    settings = {}
    for (config, values), lacks in zip(cells, lacking, strict=True):
        values = {key: value for key, value in values.items() if key not in lacks - unknown}
        shown = {"config": config} if len(configs) > 1 else {}
        shown |= {key: values[key] for key in varied if key in values}
        settings[repr(shown)] = Setting(shown, load_config(config, **changes | values))
    return list(settings.values())


def _keys_lacking(config: str, values: dict[str, Any], changes: dict[str, Any]) -> set[str]:
    """Those that this setting does not have, or would ignore."""
    plain, _ = load_with_ignored_keys(config, {"trainer": values.get("trainer")})
    keys = {*type(plain).model_fields, *RULE_KEYS}
    if not (values.get("network") or "network" in plain.code):
        keys -= {"network_args"}
    unknown = {key for key in values if key.partition(".")[0] not in keys}
    known = {key: value for key, value in values.items() if key not in unknown}
    _, ignored = load_with_ignored_keys(config, changes | known)
    return unknown | (ignored.keys() & values.keys())


def folder_names(settings: Sequence[Setting]) -> list[str]:
    labels = (label_of(setting.values).replace(" ", "+") for setting in settings)
    names = [re.sub(r"[^\w.=+-]+", "_", label)[:_LONGEST_NAME].strip("_.") for label in labels]
    # Windows and macOS take names that differ only in case for the same.
    if len({name.casefold() for name in names}) == len(names):
        return names
    return [f"{number}-{name}" for number, name in enumerate(names, start=1)]
