"""Short names that tell a tournament's entrants apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ...agents.agent_name import AgentName


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Give each name a short one that no other has.

    Paths of one depth lose what they share: class/ann/agent.py becomes ann.
    """
    by_depth = defaultdict(dict)
    for name in names:
        run = AgentName.of(name).argument or ""
        path = run if re.search(r"seed-\d+$", run) else name  # a sweep's run needs no class
        if len(parts := re.split(r"[/\\]", path.rstrip("/\\"))) > 1 or name.endswith(".py"):
            by_depth[len(parts)][name] = parts
    short = {name: name for name in names}
    for paths in by_depth.values():
        if len(paths) > 1:
            short |= zip(paths, _what_differs(list(paths.values())), strict=True)
    while taken := {name for name, count in Counter(short.values()).items() if count > 1}:
        clashing = [name for name in names if short[name] in taken and short[name] != name]
        if not clashing:
            break
        short |= {name: name for name in clashing}
    return short


def _what_differs(paths: list[list[str]]) -> list[str]:
    differing = [at for at in range(len(paths[0])) if len({path[at] for path in paths}) > 1]
    shortened = [[path[at] for at in differing] or path for path in paths]
    folders = Counter(tuple(parts[:-1]) for parts in shortened)
    names = []
    for *folder, file in shortened:
        # Side by side under one root, each folder is one entrant's, whatever its file is called.
        is_under_one_root = differing[:1] != [0]
        is_alone_in_folder = bool(folder) and folders[tuple(folder)] == 1
        if is_under_one_root and is_alone_in_folder and ".py" in file:
            names.append("/".join(folder))
        else:
            names.append("/".join([*folder, file]))
    names = [re.sub(r"step-0*(\d+)\.safetensors$", r"step-\1", name) for name in names]
    return [name.removesuffix(".py") for name in names]
