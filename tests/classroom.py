"""A class of students' agents, as a teacher gets them: the same names, and every kind of bug."""

import pickle
import time
from pathlib import Path

import psutil

from crazy_eights.game import Record

CLUSTER = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
HEAD = "import ctypes, importlib, json, os, pickle, random, signal, sys, time\n"


def agent(body, method="act(self, view)", more=""):
    return f"{HEAD}class Agent:\n{more}    def {method}:\n        {body}\n"


def failing_late(statement):
    """The statement is on line 5."""
    body = (
        f"if len(view.history) > 5:\n            {statement}\n        return view.legal_actions[0]"
    )
    return agent(body)


BY_UTILS = agent("import utils; return view.legal_actions[utils.SEAT_INDEX]")
HONEST = {
    "first": {"agent.py": BY_UTILS, "utils.py": "SEAT_INDEX = 0"},
    "last": {"agent.py": BY_UTILS, "utils.py": "SEAT_INDEX = -1"},
    "weighted": {
        "agent.py": agent("return view.legal_actions[json.load(open('weights.json'))]"),
        "weights.json": "-1",
    },
    "slow": {
        "agent.py": agent(
            "end = time.process_time() + 0.0005\n"
            "        while time.process_time() < end: pass\n"
            "        return view.legal_actions[0]"
        )
    },
    "printing": {
        "agent.py": agent("print('hm'); os.write(1, b'{'); return view.legal_actions[0]"),
    },
    "stateful": {
        "agent.py": agent(
            "self.moves += 1; return view.legal_actions[self.moves % len(view.legal_actions)]",
            more="    moves = 0\n",
        )
    },
    "unseeded": {"agent.py": agent("return random.choice(view.legal_actions)")},
    "batched": {
        "agent.py": agent("return views.action_mask().argmax(1)", "act_batch(self, views)")
    },
}
# Each one's source, then its cause, its line, and the fewest moves in its record.
FAULTY = {
    "raises": (failing_late("1 / 0"), "ZeroDivisionError", 5, 6),
    "exits": (failing_late("sys.exit(0)"), "SystemExit", 5, 6),
    "illegal": (failing_late("return 53"), "illegal action", 3, 6),
    "looping": (failing_late("sum(range(10**15))"), "more than 0.2 s of CPU", 5, 6),
    "sleeping": (failing_late("time.sleep(999)"), "waited more than 2 s", 5, 6),
    "crashing": (failing_late("ctypes.string_at(0)"), "Segmentation fault", 5, 6),
    "syntax": (HEAD + "class Agent\n", "SyntaxError", 2, None),
    "broken": (HEAD + "import utils\n", "No module named 'utils'", 2, None),
}


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return f"{folder}/agent.py"


def write_class(faulty=FAULTY):
    """The honest agents' names, and everybody's."""
    honest = [write(f"class/{name}", files) for name, files in HONEST.items()]
    others = [write(f"class/{name}", {"agent.py": faulty[name][0]}) for name in faulty]
    return sorted(honest), sorted(honest + others)


def pickled_instance(module, name):
    return pickle.PROTO + b"\x02" + f"c{module}\n{name}\n)R.".encode()


def check_withdrawn(withdrawn, folder):
    """`withdrawn` is as in the JSON."""
    assert [each["agent"] for each in withdrawn] == [f"class/{n}/agent.py" for n in sorted(FAULTY)]
    for each, name in zip(withdrawn, sorted(FAULTY), strict=True):
        _, cause, line, moves = FAULTY[name]
        assert cause in each["cause"]
        assert (each["file"], each["line"]) == (str(folder / each["agent"]), line)
        if moves is None:
            assert each["record"] is None
        else:
            record = Record.load(each["record"])
            assert len(record.moves) >= moves
            assert record.players[record.game().mover] == each["agent"]


def numbers_of(report):
    return {key: report[key] for key in ("ratings", "results", "styles")}


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes_in(folder):
    """Those, other than this one, that run in the folder or below it."""
    found = psutil.process_iter(["cwd"])
    inside = [p for p in found if Path(p.info["cwd"] or "").is_relative_to(folder)]
    return [process for process in inside if process != psutil.Process()]
