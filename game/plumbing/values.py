"""Values from NumPy, torch and tuning libraries, as Python's own."""

from collections.abc import Mapping, Sequence
from typing import Any

_LARGEST_EXACT_FLOAT = 2**53


def plain(value: Any) -> Any:
    """With Python's numbers, text, lists and dicts throughout. Tuples stay tuples."""
    if isinstance(value, type):
        return value
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(plain(item) for item in value)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes | range):
        return [plain(item) for item in value]
    return value


def int_if_whole(value: Any) -> Any:
    """A float such as 1e6, or the 64.0 of a tuning library, as an int. Anything else stays."""
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole and abs(value) <= _LARGEST_EXACT_FLOAT else value
