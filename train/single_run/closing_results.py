"""A run's closing results, and the agent that plays them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...agents.agent_name import AGENT_FILE, LATEST, AgentName
from ...agents.game_loop.players import Player
from ...agents.names import make_player
from ...agents.neural.checkpoint import ModuleWeights, load_network
from ...agents.neural.stored_code import class_at, edited_and_gone
from ...agents.wrappers import wrapped
from ...arena import Evaluation, evaluate
from ...game import InputError
from ...game.plumbing.files import read_json
from ...game.plumbing.formats import Format
from ..user_code.code_names import CodeName
from ..user_code.user_modules import UserModules
from .folder import RESULTS, read_config, write_json

_FORMAT = Format("run's results", 1, "crazy-eights-run-results")
_MAX_BYTES = 2**20


def agent_name_of(run: Path) -> AgentName:
    """A class of the user's comes from its file, or else from the run's copy."""
    network = load_network(run)
    if not isinstance(network, ModuleWeights):
        return AgentName.of(run / LATEST if (run / AGENT_FILE).exists() else run)
    named = read_config(run).code.get("network")
    where = named and CodeName.of(named).where
    # A module of a package runs by its own name, where that can be imported from here.
    is_here = isinstance(where, str) and "." in where and Path(where.partition(".")[0]).is_dir()
    if named and (not network.with_copy or (is_here and not any(edited_and_gone(run)))):
        return AgentName.of(f"{named}@{run}")
    return AgentName.of(class_at(network.class_name, run))


@contextmanager
def player_of(run: Path, name: AgentName, is_here: bool = True) -> Iterator[Player]:
    """`name` is one of the run's agents. A module plays on the run's device, if `is_here`.

    It is then built in this process, since each process of a file would have to start the device.
    """
    from .torch_state import has_device

    device = read_config(run).device
    if device == "cpu" or name.kind == "weights" or not (is_here and has_device(device)):
        yield make_player(str(name), None)
        return
    from ...agents.neural.torch.modules import ModuleAgent

    with UserModules() as modules:
        module_class, _ = modules.load(f"{name.subject}:{name.class_name}")
        weights: Any = load_network(Path(name.argument or run))
        agent = ModuleAgent.at_weights(module_class, weights, str(name))
        agent.module.to(device)
        yield Player(str(name), wrapped(agent, str(name), name.prefixes))


def against_levels(
    run: Path, games: int, seed: int = 0, prefixes: tuple[str, ...] = (), **options: Any
) -> Evaluation:
    """`options` are those of `evaluate`."""
    name = replace(agent_name_of(run), prefixes=prefixes)
    with player_of(run, name, not options.get("scheduler")) as player:
        return evaluate(player, rules=read_config(run).rules, games=games, seed=seed, **options)


def save_results(run: Path, results: dict[str, Any]) -> dict[str, Any]:
    saved = _FORMAT.header() | {"run": str(run)} | results
    write_json(run / RESULTS, saved)
    return saved


def saved_results(run: Path, **asked: Any) -> dict[str, Any] | None:
    """If they are for what is `asked`. More training removes them, so they still hold."""
    with suppress(InputError):
        results = _FORMAT.checked(read_json(run / RESULTS, _MAX_BYTES), run)
        if all(results.get(key) == value for key, value in asked.items()):
            return results | {"run": str(run)}
    return None
