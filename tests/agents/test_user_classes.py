"""Naming a class, and the process of its own that it gets."""

import copy
import gc
import os
import pickle
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from crazy_eights.agents import Hard, Master, agent_name, make_agent
from crazy_eights.agents.agent_name import split_names
from crazy_eights.agents.files.file_agent import FileAgent, Limits
from crazy_eights.agents.files.imports import imported_names
from crazy_eights.arena import evaluate
from crazy_eights.envs import BatchEnv
from crazy_eights.game import InputError, Views

from classroom import HEAD, agent, pickled_instance, processes_in, wait_until, write
from support import SAMPLES

SOURCE = """
from dataclasses import dataclass
from crazy_eights.agents import Hard
from helper_of_mine import SEAT_INDEX

@dataclass
class Mine:
    place: int = SEAT_INDEX
    def act(self, view):
        return view.legal_actions[self.place]

class NoAct: ...
"""
UTILS = "OWNER = {!r}\nclass Thing:\n    owner = OWNER"
WAYS_TO_A_NEIGHBOUR = {
    "import": "import utils; return utils.OWNER",
    "import_module": "return importlib.import_module('utils').OWNER",
    "package": "from kit.part import OWNER; return OWNER",
    "own path": "sys.path.append('lib'); import deep; return deep.OWNER",
    "unpickling": "return pickle.load(open('thing.pickle', 'rb')).owner",
    "own class": "return pickle.load(open('agent.pickle', 'rb')).owner",
    "open": "return int(open('data/name.txt').read())",
    "resolve": "import pathlib; return int(pathlib.Path('data/name.txt').resolve().read_text())",
    "__file__": "return int(open(os.path.dirname(__file__) + '/data/name.txt').read())",
    "native": "from safetensors.numpy import load_file; return load_file('w.bin')['w'][0]",
    "sqlite": "import sqlite3; db = sqlite3.connect('q.db'); db.execute('create table if not "
    "exists t (x)'); return self.owner * os.path.exists(os.path.dirname(__file__) + '/q.db')",
    "argparse": "import argparse; argparse.ArgumentParser().parse_args(); return self.owner",
}


def write_student(owner, body):
    """Its neighbours all hold its number."""
    code = dict.fromkeys(["utils.py", "kit/part.py", "lib/deep.py"], UTILS.format(owner))
    files = {
        "agent.py": agent(body, more=f"    owner = {owner!r}\n"),
        "kit/__init__.py": "",
        "thing.pickle": pickled_instance("utils", "Thing"),
        "agent.pickle": pickled_instance("agent", "Agent"),
        "data/name.txt": str(owner),
    }
    name = write(f"student{owner}", code | files)
    save_file({"w": np.array([owner])}, f"student{owner}/w.bin")
    return name


def test_a_users_class_by_file_by_folder_and_by_module():
    Path("helper_of_mine.py").write_text("SEAT_INDEX = -1")
    Path("my_agents.py").write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    Path("two.py").write_text(SOURCE + "class Other(Mine): ...")
    several = SOURCE + "class Agent(Mine): ...\nclass Other(Mine):\n    act = None"
    write("ann", {"agent.py": several, "helper_of_mine.py": "SEAT_INDEX = -1"})
    Path("child.py").write_text(
        "from base import Agent\n" + SOURCE.replace("Mine:", "Mine(Agent):")
    )
    Path("base.py").write_text("class Agent:\n    def act(self, view): 1 / 0")
    view = BatchEnv(1, seed=0).reset()[0]
    names = "my_agents.py my_agents.py:Mine my_agents:Mine two.py:Other ann ann/ ann:Mine child.py"
    for name in (*names.split(), Path("ann")):
        assert make_agent(name).act(view) == view.legal_actions[-1] != view.legal_actions[0]
    for name, cause in [
        ("my_agents.py:NoAct", "those that are: Hard, Mine"),
        ("two.py", r"several agents \(Mine, Other\): name the class too, as in two.py:Other"),
        ("helper_of_mine.py", "^helper_of_mine.py defines no class with act.*__name__ == "),
        ("missing.py:Mine", "missing.py: no such file"),
        ("missing:Mine", "ModuleNotFoundError"),
        ("hrad", "easy, medium, hard, expert, champion, master"),
        ("", "unknown agent"),
        (".", "has no agent.py.*one folder too deep"),
        (Hard, "an object with act"),
        (Holder(inputs=None), "for a torch module, use .*as_agent"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_agent(name)
    with pytest.raises(AttributeError, match="import its class"):
        _ = make_agent("ann").place


@pytest.mark.parametrize("way", WAYS_TO_A_NEIGHBOUR)
def test_each_agent_runs_as_if_started_in_its_folder(way, monkeypatch):
    monkeypatch.setitem(sys.modules, "utils", pytest)  # the program's own
    before = list(sys.path), Path.cwd()
    agents = [make_agent(write_student(owner, WAYS_TO_A_NEIGHBOUR[way])) for owner in (1, 2)]
    assert [each.act(None) for each in agents * 2] == [1, 2] * 2
    assert (sys.path, Path.cwd()) == before


def test_a_relative_path_starts_in_the_agents_folder_and_the_error_says_so(tmp_path):
    Path("q.json").write_text("7")
    name = write("a", {"agent.py": "open('q.json')"})
    folder = re.escape(str(tmp_path / "a"))
    with pytest.raises(InputError, match=f"starts in the agent's folder, {folder} .*line 1"):
        make_agent(name)


def test_a_path_after_the_at_sign_is_the_callers():
    init = "    def __init__(self, given): self.given = given\n"
    name = write("a@b", {"agent.py": agent("return int(self.given)", more=init), "w.txt": "1"})
    assert make_agent(f"{name}@3").act(None) == 3
    Path("w.txt").write_text("2")
    write("a@b", {"agent.py": agent("return int(open(self.given).read())", more=init)})
    assert make_agent(f"{name}:Agent@w.txt").act(None) == make_agent("a@b@w.txt").act(None) == 2


def test_a_pickle_made_by_running_the_file_loads():
    source = HEAD + (
        "class Table:\n    move = 5\n"
        "if __name__ == '__main__': pickle.dump(Table(), open('q.pkl', 'wb'))\n"
        "PUBLIC_STATE = os.path.getsize('q.pkl') and pickle.load(open('q.pkl', 'rb'))\n"
    )
    name = write("a", {"agent.py": source + agent("return PUBLIC_STATE.move")})
    subprocess.run([sys.executable, "agent.py"], cwd="a", check=True)
    assert make_agent(name).act(None) == 5
    Path("a/q.pkl").write_bytes(pickled_instance("__main__", "InTrainPy"))
    with pytest.raises(InputError, match=r"InTrainPy.*import them in this file"):
        make_agent(name)


def test_a_file_may_have_the_name_of_a_standard_module():
    write("a", {"random.py": agent("return random.choice([4])")})
    assert make_agent("a/random.py").act(None) == 4


def test_a_copy_gets_a_fresh_process_and_a_forgotten_one_ends(tmp_path):
    name = write("a", {"agent.py": agent("sys.calls += 1; return sys.calls") + "sys.calls = 0"})
    first = make_agent(name)
    Path(name).write_text("1 / 0")  # what was named plays on
    copies = [first, first, copy.deepcopy(first), pickle.loads(pickle.dumps(first))]
    assert [each.act(None) for each in copies] == [1, 2, 1, 1]
    assert len(processes_in(tmp_path)) == 3
    del first, copies
    wait_until(lambda: not processes_in(tmp_path))


def test_a_copy_keeps_the_limit_on_a_move():
    """A cluster's workers get pickles, and would wait for ever for an agent that loops."""
    body = "end = time.process_time() + 3\n        while time.process_time() < end: pass"
    body += "\n        return 0"
    first = make_agent(write("a", {"agent.py": agent(body)}))
    first = FileAgent(first.file._replace(limits=Limits(move_seconds=0.1)))
    for each in (copy.deepcopy(first), pickle.loads(pickle.dumps(first))):
        with pytest.raises(InputError, match=r"more than 0\.1 s of CPU"):
            each.act(None)


def test_an_edited_neighbour_is_not_mixed_into_a_result():
    name = write("a", {"agent.py": "import utils\n" + agent("return utils.X"), "utils.py": "X = 1"})
    first = make_agent(name)
    Path("a/utils.py").write_text("X = 22")
    assert (make_agent(name).act(None), first.act(None)) == (22, 1)
    with pytest.raises(InputError, match="has changed meanwhile"):
        copy.deepcopy(first).act(None)


def test_opponents_in_an_env_keep_a_memory_for_each_game_and_repeat_with_the_seed():
    more = "    def reset(self, seed): self.seen = ()\n"
    body = (
        "assert view.history[: len(self.seen)] == self.seen; self.seen = view.history\n"
        "        import utils; return random.choice(view.legal_actions[utils.FROM :])"
    )
    files = [{"agent.py": agent(body, more=more), "utils.py": f"FROM = {at}"} for at in (0, -1)]
    names = [write(f"s{at}", each) for at, each in enumerate(files)]

    def play():
        env = BatchEnv(16, "olsen", opponent=names, seed=0)
        views = env.reset()
        for _ in range(30):
            views, _, _ = env.step(views.action_mask().argmax(axis=1))
        return views.game.tolist(), list(views)

    first = play()
    assert max(first[0]) > 16
    assert first == play()


@pytest.mark.posix
def test_a_fork_of_the_caller_gets_its_own_process():
    counter = make_agent(write("a", {"agent.py": agent("sys.n += 1; return sys.n") + "sys.n = 0"}))
    assert counter.act(None) == 1
    if not (child := os.fork()):
        os._exit(counter.act(None))
    assert (os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), counter.act(None)) == (1, 2)


def test_a_network_passes_on_its_policy_rules_and_weights():
    name = f"networks:Small@{SAMPLES / 'run-v2-module'}"
    network = make_agent(name)
    views = BatchEnv(8, network.rules, seed=0).reset()
    probabilities, value = network.policy(views)
    assert (network.rules.name, probabilities.shape, value.shape) == ("tschau-sepp", (8, 58), (8,))
    assert probabilities.argmax(axis=1).tolist() == network.act_batch(views).tolist()
    assert evaluate(name, "easy", games=4).weights == {name: network.weights.digest}
    adviser = write("a", {"agent.py": agent("...", more="    estimates = lambda *_: {3: 0.5}\n")})
    assert make_agent(adviser).estimates(None) == {3: 0.5}
    assert not hasattr(make_agent(adviser), "policy")


def test_a_notebooks_class_is_an_object_here(monkeypatch):
    class InCell(Hard): ...

    monkeypatch.setattr(sys.modules["__main__"], "InCell", InCell, raising=False)
    assert type(make_agent("__main__:InCell")) is InCell


MIXED = """
import numpy as np
class Mixed:
    def act_batch(self, views): return self.policy(views)[0].argmax(1)
    def policy(self, views):
        weights = views.action_mask() * np.arange(1, 59)
        return weights / weights.sum(1, keepdims=True), np.zeros(len(views))
"""


def test_sampled_draws_from_the_policy():
    Path("mixed.py").write_text(MIXED)
    view = next(v for v in BatchEnv(64, seed=0).reset() if len(v.legal_actions) == 3)
    views = Views.of([view] * 20_000)
    for name in ("mixed.py", "champion"):
        counts = np.bincount(make_agent(f"sampled:{name}").act_batch(views), minlength=58)
        expected = make_agent(name).policy(views[:1])[0][0]
        assert counts / len(views) == pytest.approx(expected, abs=0.012)
        assert not counts[expected == 0].any()
    sampled = make_agent("sampled:mixed.py", seed=2**64 - 1)
    assert {sampled.act(view) for _ in range(200)} == set(view.legal_actions)


def test_search_on_a_file_plays_as_master_on_its_agent():
    name = f"networks:Small@{SAMPLES / 'run-v2-module'}"
    views = BatchEnv(2, "tschau-sepp", seed=0).reset()
    inside, outside = make_agent(f"search:{name}"), Master(network=make_agent(name))
    assert inside.act_batch(views).tolist() == outside.act_batch(views).tolist()
    assert inside.estimates(views[0]).keys() == set(views[0].legal_actions)
    views = BatchEnv(4, seed=0).reset()
    by_prefix, master = (make_agent(each) for each in ("search:champion", "master"))
    assert by_prefix.act_batch(views).tolist() == master.act_batch(views).tolist()


@pytest.mark.parametrize("name", ["Sampled:Champion", "sampled:mixed.py"])
def test_sampled_repeats_for_any_workers(name):
    Path("mixed.py").write_text(MIXED)
    one, two = (evaluate(name, "hard", games=5000, workers=count) for count in (1, 2))
    assert (one, one.agent) == (two, name.lower())
    assert one.results != evaluate(name[8:], "hard", games=5000).results


def test_prefixes_keep_a_networks_rules_and_need_a_policy():
    run = SAMPLES / "run-v1-selfplay"
    for prefix in ("sampled:", "search:"):
        assert make_agent(f"{prefix}{run}").rules == make_agent(run).rules
        for name in ("hard", write("a", {"agent.py": agent("...")})):
            with pytest.raises(InputError, match="has no policy"):
                make_agent(prefix + name)


def test_a_comma_within_a_path_does_not_part_names():
    write("Doe, Jane", {"agent.py": "", "a,b.txt": ""})
    names = [
        "Doe, Jane",
        "hard",
        "sampled:Doe, Jane/agent.py:Agent",
        "mine.py@Doe, Jane/a,b.txt",
        "mine.py@3",
        "easy",
        "other.py:Agent",
    ]
    assert split_names(",".join(names)) == split_names(" , ".join(names) + ",") == names


class Holder:
    def __init__(self, **parts):
        vars(self).update(parts)


def test_weights_two_folders_up_keep_their_class_where_paths_are_read_as_on_windows(monkeypatch):
    monkeypatch.setattr(agent_name, "exists", lambda path: Path(os.path.normpath(path)).exists())
    Path("runs/mine").mkdir(parents=True)
    name = agent_name.AgentName.of("net.py:Net@../../runs/mine")
    assert (name.kind, name.class_name, name.weights) == ("file", "Net", "../../runs/mine")


def test_threads_can_read_agents_imports_at_once():
    def read(depth):  # the fault of Python 3.11 shows only between stacks of different depths
        return read(depth - 1) if depth else set(imported_names(b"import torch\n" * 3000))

    def let_another_thread_run(*_):
        time.sleep(0.001)

    gc.callbacks.append(let_another_thread_run)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(read, range(8))) == [{"torch"}] * 8
    finally:
        gc.callbacks.remove(let_another_thread_run)
