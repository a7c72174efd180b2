"""The config of a user's trainer, whose own keys are the keywords of its function."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pydantic import ConfigDict, Field, create_model

from ..game import InputError
from ..game.plumbing.errors import require_extra
from ..game.rules import RULE_KEYS
from ..jobs.user_faults import as_user_error
from .config import Config, NetworkConfig
from .user_code.code_names import Code, CodeName
from .user_code.user_modules import modules_for

# What a key without an annotation may be, by the type of its default.
_KINDS = {int: int | float, type(None): Any} | {k: k for k in (bool, float, str, list, tuple, dict)}


class UncheckedConfig(NetworkConfig):
    """That of a stored run, read without importing its trainer. Any key may be the trainer's."""

    model_config = ConfigDict(extra="allow")

    @classmethod
    def has_key(cls, key: str) -> bool:
        return True


def config_class_of(trainer: Code) -> type[Config]:
    require_extra("train", "Training")
    with modules_for(trainer, keep=True) as modules:
        function, _ = modules.load(trainer)
        modules.sources()  # noted now, so that a later edit shows
    return config_class_for(function, CodeName.of(trainer).short)


@lru_cache(maxsize=8)
def config_class_for(function: Callable[..., Any], name: str) -> type[Config]:
    with as_user_error(f"{name} could not be read"):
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
    with as_user_error(f"{name} has a key that a config cannot hold"):
        made = create_model("UserConfig", __base__=NetworkConfig, **fields)
    made.own_keys = tuple(fields)
    return made
