"""The source's imports go one way. Those in functions and for type checking count too."""

import graphlib
import shutil
from pathlib import Path

import grimp
import pytest

from support import ROOT

# Each imports only from those before it.
FOLDERS = ["game", "jobs", "agents", "envs", "arena", "train", "play", "cli"]
IN_AGENTS = [
    "levels",
    "game_loop",
    "search",
    "neural",
    "master",
    "wrappers",
    "files",
    "names",
    "games",
]


@pytest.fixture
def graph(monkeypatch):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, Path("copied", folder))
    Path("copied/__init__.py").touch()
    monkeypatch.syspath_prepend(Path.cwd())
    return grimp.build_graph("copied", cache_dir=None)


def test_there_is_no_circle_of_imports(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 100


@pytest.mark.parametrize(("package", "layers"), [("copied", FOLDERS), ("copied.agents", IN_AGENTS)])
def test_each_part_imports_only_from_those_before_it(graph, package, layers):
    assert not graph.find_illegal_dependencies_for_layers(layers[::-1], containers={package})
