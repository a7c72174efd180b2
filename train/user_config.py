"""The config of a user's trainer, whose own keys are the keywords of its function."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pydantic import Field, create_model

from ..agents.faults import blamed
from ..game import InputError
from ..game.rules import RULE_KEYS
from .config import Config, NetworkConfig
from .running import sources

# What a key without an annotation may be, by the type of its default.
_KINDS = {int: int | float, type(None): Any} | {k: k for k in (bool, float, str, list, tuple, dict)}


def config_class_of(trainer: sources.Code) -> type[Config]:
    if not isinstance(trainer, str):
        return _with_keywords_of(trainer, sources.name_in_copy(trainer))
    return _of_source(sources.name_in_copy(trainer), tuple(sources.files_of(trainer).items()))


@lru_cache(maxsize=8)
def _of_source(name: str, files: tuple[tuple[str, bytes], ...]) -> type[Config]:
    with (
        sources.scratch_folder() as scratch,
        sources.importing_from(copy := scratch / sources.SOURCE),
    ):
        sources.write_files(copy, dict(files))
        return _with_keywords_of(sources.load(name, copy), name)


def _with_keywords_of(function: Callable[..., Any], name: str) -> type[Config]:
    with blamed(f"{name} could not be read"):
        parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        raise InputError(f"{name} must take the run first, as in def train(run, epsilon=0.1)")
    fields: dict[str, Any] = {}
    for each in parameters[1:]:
        if each.name in {*RULE_KEYS, *NetworkConfig.model_fields, *dir(NetworkConfig)}:
            raise InputError(
                f"{name}: {each.name} already means something in a config, "
                "so give your key another name, or read ours from run.config"
            )
        if each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            raise InputError(f"{name}: the key {each.name} needs a default")
        if kind := _KINDS.get(type(each.default)):  # others cannot be written in TOML
            is_annotated = each.annotation is not each.empty and type(each.annotation) is not str
            default = Field(each.default, strict=False) if kind is tuple else each.default
            fields[each.name] = each.annotation if is_annotated else kind, default
    with blamed(f"{name} has a key that a config cannot hold"):
        made = create_model("UserConfig", __base__=NetworkConfig, **fields)
    made.own_keys = tuple(fields)
    return made
