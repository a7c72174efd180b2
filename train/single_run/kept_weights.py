"""A folder's own copies of the networks that its config names.

With them it can be moved, and it does not change when one of those networks trains on.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from ...agents.agent_name import AgentName, typed_path
from ...agents.neural.checkpoint import Checkpoint, load_network
from ...agents.neural.torch.sb3_zip import load_sb3_zip, starts_as_zip
from ...game import InputError
from ...game.plumbing.files import write_atomically
from ..config import Config
from ..config_files import NAMED_WEIGHTS
from ..ppo_config import PpoConfig

OPPONENTS = "opponents"


def with_kept_weights(folder: Path, config: Config) -> Config:
    """Copy the networks into a new folder, and give the config that names those copies."""
    home = folder.resolve() / NAMED_WEIGHTS
    kept = {
        key: _kept(name, home / key / _stem_of(name))
        for key, name in config.possible_agents.items()
    }
    return with_kept_opponents(folder, config.changed(**kept))


def with_kept_opponents(folder: Path, config: Config) -> Config:
    """Copy the opponents' networks, and give the config that names those copies.

    A user may add to the opponents between two resumes.
    """
    if not isinstance(config, PpoConfig):
        return config
    kept = {}
    for number, (name, share) in enumerate(config.opponents.items(), start=1):
        # The digest keeps an opponent that is added later from taking another's file.
        stem = folder.resolve() / OPPONENTS / f"{number}-{zlib.crc32(os.fsencode(name)):08x}"
        kept[_kept(name, stem) if share else name] = share
    return config.changed(opponents=kept)


def digest_of_weights(name: str | Path) -> str | None:
    """The digest of the network in an agent's name, if it has one."""
    weights = AgentName.of(name).weights
    with suppress(InputError, OSError):
        return load_network(typed_path(weights)).digest if weights else None
    return None


def _kept(name: str, stem: Path) -> str:
    """The same name, with a copy in place of the weights in it. Any other name stays."""
    parsed = AgentName.of(name)
    path = typed_path(parsed.weights or "")
    if not parsed.weights or path.parent == stem.parent:
        return name
    try:
        is_zip = parsed.kind == "weights" and starts_as_zip(path)
        network = load_sb3_zip(path) if is_zip else load_network(path)
    except (InputError, OSError):  # it is no network
        return name
    copy = stem.with_name(f"{stem.name}.{'zip' if is_zip else 'safetensors'}")
    copy.parent.mkdir(parents=True, exist_ok=True)
    if is_zip:
        write_atomically(copy, path.read_bytes())
    else:
        Checkpoint(network).save(copy)
    return str(parsed.resolved().with_weights(copy))


def _stem_of(name: str) -> str:
    """What to call the copy, so that results still say which network it was."""
    return Path(AgentName.of(name).weights or "").stem.strip(".") or "network"
