"""The versions of what is stored, and of what a result has to name to be reproducible."""

from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from .errors import InputError, brief

# Raise these when a seed, an observation or a level's play comes to mean something else.
ENVIRONMENT = "crazy_eights_v0"
OBSERVATION_VERSION = 1
LEVELS_VERSION = 1


class NewerVersionError(InputError):
    """A file is sound, but was written by a later release."""


class Format(NamedTuple):
    """A kind of stored file. Every version up to `version` can be read."""

    noun: str
    version: int
    tag: str | None = None  # the value of "format", where the file has that key

    def header(self) -> dict[str, Any]:
        return ({"format": self.tag} if self.tag else {}) | {"version": self.version}

    def checked(self, fields: Any, source: object) -> dict[str, Any]:
        """`fields`, as read from `source`, if they are of this format and of a known version."""
        if not isinstance(fields, dict) or fields.get("format") != self.tag:
            raise InputError(f"{source}: not a crazy-eights {self.noun}")
        found = fields.get("version")
        if type(found) is not int or not 1 <= found <= self.version:
            is_newer = type(found) is int and found > self.version
            raise (NewerVersionError if is_newer else InputError)(
                f"{source}: {self.noun} version {brief(found)} is unknown; "
                f"this release reads versions up to {self.version}"
            )
        return fields


@cache
def _package_version() -> str:
    return version("crazy-eights")


def versions() -> dict[str, str | int]:
    return {
        "crazy-eights": _package_version(),
        "environment": ENVIRONMENT,
        "observation": OBSERVATION_VERSION,
        "levels": LEVELS_VERSION,
    }
