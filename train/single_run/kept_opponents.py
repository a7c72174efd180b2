"""A run's own copies of the networks that it trains against, so that it can be moved."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from ...agents.agent_name import AgentName
from ...agents.neural.checkpoint import Checkpoint, load_network
from ...agents.neural.torch.sb3_zip import starts_as_zip
from ...game import InputError
from ...game.plumbing.files import write_atomically
from ..config import Config
from ..ppo_config import PpoConfig

OPPONENTS = "opponents"


def with_kept_opponents(folder: Path, config: Config) -> Config:
    """Copy their weights into the folder, and give the config that names those copies."""
    if not isinstance(config, PpoConfig):
        return config
    shares = config.opponents
    kept = {
        _kept(name, folder.resolve() / OPPONENTS / _stem_for(name, number))
        if share
        else name: share
        for number, (name, share) in enumerate(shares.items(), start=1)
    }
    return config if kept == shares else config.changed(opponents=kept)


def _stem_for(name: str, number: int) -> str:
    """The digest keeps an opponent that is added later from taking another's file."""
    return f"{number}-{zlib.crc32(os.fsencode(name)):08x}"


def _kept(name: str, stem: Path) -> str:
    """The same name, with a copy in place of the weights in it. Any other name stays."""
    parsed = AgentName.of(name)
    weights = parsed.weights
    if not weights or Path(weights).parent == stem.parent:
        return name
    path = Path(weights)
    copy = stem.with_suffix(".safetensors")
    if parsed.kind == "weights" and starts_as_zip(path):
        copy = stem.with_suffix(".zip")
        copy.parent.mkdir(exist_ok=True)
        write_atomically(copy, path.read_bytes())
        return str(parsed.with_weights(copy))
    with suppress(InputError):  # it is no network
        network = load_network(path)
        copy.parent.mkdir(exist_ok=True)
        Checkpoint(network).save(copy)
        return str(parsed.with_weights(copy))
    return name
