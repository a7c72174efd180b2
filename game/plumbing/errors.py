"""The errors that bad input causes, and the checks that raise them."""

import difflib
import logging
import operator
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from .values import int_if_whole, plain

Model = TypeVar("Model", bound=BaseModel)

_MOST_SHOWN_PROBLEMS = 3
_MOST_SHOWN_CHARACTERS = 60


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause."""


class IllegalActionError(InputError):
    """The rules do not allow this action now."""


def brief(value: object) -> str:
    """A value's repr, cut to a length that suits a message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    text = repr(value)
    return text if len(text) <= _MOST_SHOWN_CHARACTERS else text[:_MOST_SHOWN_CHARACTERS] + "…"


def whole_number(name: str, value: Any, lowest: int, highest: int, floats: bool = True) -> int:
    """`value` as an int, if it is a whole number within the range. NumPy's will do."""
    number = value
    if type(number) is not int and getattr(number, "ndim", 0) == 0:
        number = int_if_whole(plain(number)) if floats else plain(number)
    try:
        number = None if isinstance(number, bool) else operator.index(number)
    except TypeError:
        number = None
    if number is None or not lowest <= number <= highest:
        raise InputError(
            f"{name} must be a whole number from {lowest:,} to {highest:,}, not {brief(value)}"
        )
    return number


def validate(model: type[Model], data: Any, source: object) -> Model:
    """Check `data` against `model`; `source` (usually a path) starts the error message."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error, model.model_fields)}") from None


def explain(error: ValidationError, keys: Iterable[str]) -> str:
    problems = [_explain_one(problem, keys) for problem in error.errors()[:_MOST_SHOWN_PROBLEMS]]
    return "; ".join(problems)


def unknown_key(key: str, keys: Iterable[str]) -> str:
    keys = list(keys)
    if nearest := difflib.get_close_matches(key.lower()[:_MOST_SHOWN_CHARACTERS], keys, 1):
        return f"unknown key {brief(key)} (did you mean {nearest[0]}?)"
    return f"unknown key {brief(key)}" + (f" (valid keys: {', '.join(keys)})" if keys else "")


def _explain_one(problem: Mapping[str, Any], keys: Iterable[str]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return unknown_key(key, keys if len(problem["loc"]) == 1 else ())
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "value_error":
        reason = str(problem["ctx"]["error"])
    else:
        reason = f"{problem['msg']}, not {brief(problem['input'])}"
    return f"{key}: {reason}" if key else reason


_EXTRA_MODULES = {
    "train": ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "tomli_w"),
    "cluster": ("distributed",),
}


@contextmanager
def plot_may_fail(name: str) -> Iterator[None]:
    """A plot is never worth the results that it shows."""
    try:
        yield
    except Exception as error:
        logging.getLogger("crazy_eights").warning("%s could not be drawn: %s", name, brief(error))


def require_extra(extra: str, purpose: str) -> None:
    """Give the install line if an optional part of the package is missing."""
    if not all(find_spec(module) for module in _EXTRA_MODULES[extra]):
        raise InputError(
            f"{purpose} needs the '{extra}' extra. Install it with: "
            f'pip install "crazy-eights[{extra}]"'
        )
