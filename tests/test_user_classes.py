"""Naming a class, and what lies beside its file."""

import os
import pickle
import shutil
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from safetensors.numpy import save_file

from crazy_eights.agents import Hard, make_agent
from crazy_eights.agents.loading import agent_files
from crazy_eights.agents.loading.user_classes import UserClass
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Game, InputError

from classroom import agent, pickled_instance, write

SOURCE = """
from dataclasses import dataclass
from crazy_eights.agents import Hard
from helper_of_mine import PLACE

@dataclass
class Mine:
    place: int = PLACE
    def act(self, view):
        return view.legal_actions[self.place]

class NoAct: ...
"""
UTILS = "OWNER = {!r}\nclass Thing:\n    owner = OWNER"
WAYS_TO_A_NEIGHBOUR = {
    "import": "import utils; return utils.OWNER",
    "import_module": "return importlib.import_module('utils').OWNER",
    "package": "from kit.part import OWNER; return OWNER",
    "own path": "sys.path.append(__file__[:-8] + 'lib'); import deep; return deep.OWNER",
    "namespace": "from lib import deep; return deep.OWNER",
    "unpickling": "return pickle.load(open('thing.pickle', 'rb')).owner",
    "own class": "return pickle.load(open('agent.pickle', 'rb')).owner",
    "open": "return os.path.exists('data/name.txt') and open('data/name.txt').read()",
    "pathlib": "import pathlib; return pathlib.Path('data', 'name.txt').read_text()",
    "__file__": "return open(os.path.dirname(__file__) + '/data/name.txt').read()",
}


def write_student(owner, body):
    code = dict.fromkeys(["utils.py", "kit/part.py", "lib/deep.py"], UTILS.format(owner))
    files = {
        "agent.py": agent(body, more=f"    owner = {owner!r}\n"),
        "kit/__init__.py": "",
        "thing.pickle": pickled_instance("utils", "Thing"),
        "agent.pickle": pickled_instance("agent", "Agent"),
        "data/name.txt": owner,
    }
    return write(owner, code | files)


def test_a_users_class_by_file_and_by_module(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("helper_of_mine.py").write_text("PLACE = -1")
    Path("my_agents.py").write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    Path("two.py").write_text(SOURCE + "class Other(Mine): ...")
    view = Game(seed=1).view()
    for name in ("my_agents.py", "my_agents.py:Mine", "my_agents:Mine", "two.py:Other"):
        assert make_agent(name).act(view) == view.legal_actions[-1]
    for name, cause in [
        ("my_agents.py:NoAct", "those that are: Hard, Mine"),
        ("two.py", r"several agents \(Mine, Other\): name the class too, as in two.py:Other"),
        ("helper_of_mine.py", "defines no class with act"),
        ("missing.py:Mine", "missing.py: no such file"),
        ("missing:Mine", "ModuleNotFoundError"),
        ("hrad", "easy, medium, hard, expert, champion, master"),
        ("", "unknown agent"),
        (".", "not a run folder"),
        (Hard, "an object with act"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_agent(name)


@pytest.mark.parametrize("way", WAYS_TO_A_NEIGHBOUR)
def test_each_agent_has_its_own_neighbours_here_and_after_travelling(way, monkeypatch):
    monkeypatch.setitem(sys.modules, "utils", pytest)  # the program's own
    before = list(sys.path), Path.cwd(), open, os.stat
    names = [write_student(owner, WAYS_TO_A_NEIGHBOUR[way]) for owner in ("ann", "bob")]
    agents = [make_agent(name) for name in names]
    assert [each.act(None) for each in agents * 2] == ["ann", "bob"] * 2

    sent = [pickle.dumps(UserClass.named(name)) for name in names]
    shutil.rmtree("ann")
    shutil.rmtree("bob")
    arrived = [pickle.loads(each).build() for each in sent]
    assert [each.act(None) for each in arrived * 2] == ["ann", "bob"] * 2
    assert (sys.path, Path.cwd(), open, os.stat) == before
    assert (sys.modules["utils"], {"kit", "deep", "agent"} & set(sys.modules)) == (pytest, set())


def test_opponents_in_an_env_have_their_own_modules():
    body = "import utils; assert utils.OWNER == self.owner; return view.legal_actions[0]"
    env = BatchEnv(16, opponent=[write_student(owner, body) for owner in ("ann", "bob")], seed=0)
    views, ended = env.reset(), 0
    for _ in range(30):
        views, _, done = env.step(views.action_mask().argmax(axis=1))
        ended += done.sum()
    assert 0 < ended < 16 * 5  # a forfeit would end each game at once


def test_paths_from_the_working_folder_and_native_readers_both_work():
    Path("shared.txt").write_text("shared")
    init = "    def __init__(self):\n        self.w = load_file('w.safetensors')['w'][0]\n"
    body = "open('log.txt', 'w').close(); return open('shared.txt').read(), self.w"
    name = write("a", {"agent.py": "from safetensors.numpy import *\n" + agent(body, more=init)})
    save_file({"w": np.array([7])}, "a/w.safetensors")
    assert (make_agent(name).act(None), Path("log.txt").exists()) == (("shared", 7), True)


def test_a_module_that_the_program_can_import_too_is_shared(monkeypatch):
    name = write("a", {"agent.py": agent("import tallies; tallies.CALLS += 1")})
    Path("a/tallies.py").write_text("CALLS = 0")
    monkeypatch.syspath_prepend("a")
    make_agent(name).act(None)
    assert sys.modules.pop("tallies").CALLS == 1


def test_an_installation_under_the_agents_folder_is_not_its_own(monkeypatch):
    name = write("home", {"agent.py": agent("import installed"), "python/installed.py": ""})
    monkeypatch.syspath_prepend("home/python")
    make_agent(name).act(None)
    assert sys.modules.pop("installed").__name__ == "installed"


def test_a_file_may_have_the_name_of_a_standard_module():
    write("a", {"random.py": agent("return random.choice([4])")})
    assert make_agent("a/random.py").act(None) == 4


def test_a_changed_neighbour_is_read_again_and_an_agent_pickles():
    name = write_student("ann", WAYS_TO_A_NEIGHBOUR["import"])
    first = make_agent(name)
    assert [pickle.loads(way.dumps(first)).act(None) for way in (pickle, cloudpickle)] == [
        "ann"
    ] * 2
    Path("ann/utils.py").write_text("OWNER = 'someone else'")
    assert (make_agent(name).act(None), first.act(None)) == ("someone else", "ann")


def test_an_argument_is_passed_and_travels_if_it_is_a_file():
    init = "    def __init__(self, given): self.given = given\n"
    name = write("a@b", {"agent.py": agent("return self.given", more=init), "w.txt": "beside"})
    Path("w.txt").write_text("named")
    assert make_agent(f"{name}@3").act(None) == "3"
    name = write("a@b", {"agent.py": agent("return open(self.given).read()", more=init)})
    assert make_agent(f"{name}:Agent@w.txt").act(None) == "named"
    sent = pickle.dumps(UserClass.named(f"{name}@w.txt"))
    Path("w.txt").unlink()
    assert pickle.loads(sent).build().act(None) == "named"


def test_from_a_large_folder_only_what_the_code_names_travels(monkeypatch, tmp_path):
    monkeypatch.setattr(agent_files, "MAX_TRAVELLING_BYTES", 2000)
    files = {"utils.py": "W = open('w.txt').read()", "w.txt": "7", "diary.txt": "private " * 300}
    small = write("a", files | {"agent.py": "import utils\n" + agent("return utils.W")})
    large = write("b", files | {"agent.py": "open('diary.txt')"})
    sent = [pickle.dumps(UserClass.named(name)) for name in (small, large)]
    shutil.rmtree("a")
    shutil.rmtree("b")
    assert (pickle.loads(sent[0]).build().act(None), b"private" in sent[0]) == ("7", False)
    with pytest.raises(
        InputError, match=rf"not all of its folder.*\({tmp_path}/b/agent.py, line 1"
    ):
        pickle.loads(sent[1]).build()
