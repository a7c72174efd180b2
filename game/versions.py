"""What a result or a stored file has to name to be reproducible."""

from functools import cache
from importlib.metadata import version

# Raise these when a seed, an observation or a level's play comes to mean something else.
ENVIRONMENT = "crazy_eights_v0"
OBSERVATION_VERSION = 1
LEVELS_VERSION = 1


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
