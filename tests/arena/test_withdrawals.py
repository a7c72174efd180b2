"""Tournaments and evaluations with agents that fail, and the processes that they run in."""

import ctypes
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from crazy_eights.arena import AgentError, evaluate, tournament
from crazy_eights.cli.progress import reporting
from crazy_eights.game import InputError
from crazy_eights.jobs.processes.launcher import AT_NO_KNOWN_LINE
from crazy_eights.jobs.user_faults import MachineError

from classroom import (
    FAULTY,
    HEAD,
    agent,
    check_withdrawn,
    failing_late,
    numbers_of,
    processes_in,
    wait_until,
    write,
    write_class,
)
from support import COMMAND, Lowest, run_command


@pytest.mark.posix
def test_a_class_gets_the_table_of_its_honest_agents(tmp_path):
    honest, everybody = write_class()
    options = ["--games", 8, "--move-seconds", 0.2, "--workers", 2, "--out", "results", "--json"]
    done = run_command("tournament", "hard", *everybody, *options)
    assert (done.returncode, processes_in(tmp_path)) == (3, []), done.stderr
    report = json.loads(done.stdout)
    assert report == json.loads(Path("results/results.json").read_text())
    check_withdrawn(report["withdrawn"], tmp_path)
    page = Path("results/report.html").read_text(encoding="utf-8")
    assert all(f">{name}<" in page for name in FAULTY)

    without = tournament(["hard", *honest], games=8, workers=1)
    assert without.withdrawn == []
    wait_until(lambda: not processes_in(tmp_path))
    assert numbers_of(report) == numbers_of(json.loads(json.dumps(without.as_dict())))

    def against_hard(name):
        return without.matrix[f"class/{name}/agent.py"]["hard"].win_rate_by_seat

    lowest = evaluate(Lowest(), "hard", games=8).results[0]
    assert against_hard("first") == lowest.win_rate_by_seat
    assert against_hard("first") == against_hard("batched") != against_hard("last")
    assert against_hard("last") == against_hard("weighted")
    assert without.seconds_per_move["class/slow/agent.py"] > 0.0003


@pytest.mark.posix
def test_rarer_faults_and_a_field_that_ends_with_one_entrant():
    late = "if views.history(9)[0].all(0).any(): os._exit(7)\n"
    late += "        return views.action_mask().argmax(1)"
    causes = {
        "batch": (agent(late, "act_batch(self, views)"), "exit status 7", 3),
        "killed": (failing_late("os.kill(os.getpid(), 9)"), "killed from outside", 3),
        "interrupts": (failing_late("raise KeyboardInterrupt"), "KeyboardInterrupt", 5),
        "asks": (failing_late("input()"), "EOFError", 5),
        "dies-loading": (HEAD + "os.abort()", "could not be loaded", 2),
        "unbuilt": (agent("1 / 0", "__init__(self)", "    act = print\n"), "could not be built", 5),
        "resets": (agent("1 / 0", "reset(self, seed)", "    act = print\n"), "ZeroDivision", 5),
        "empty": ("", "defines no class", None),
    }
    names = [write(name, {"agent.py": source}) for name, (source, *_) in causes.items()]
    Path("cut.safetensors").write_text("cut short")
    result = tournament(["easy", *names, "cut.safetensors"], games=8, workers=1, out="out")
    *found, damaged = result.withdrawn
    for withdrawal, (_, cause, line) in zip(found, causes.values(), strict=True):
        assert (cause in withdrawal.cause, withdrawal.line) == (True, line), withdrawal
    assert found[0].record.players[found[0].record.game().mover] == "batch/agent.py"
    assert (damaged.agent, result.ratings) == ("cut.safetensors", [])
    assert "no ratings" in Path("out/report.html").read_text(encoding="utf-8")


def test_an_object_stays_here_while_a_file_beside_it_is_timed():
    seen = []

    class Here:
        def act_batch(self, views):
            seen.append(os.getpid())
            return views.action_mask().argmax(axis=1)

    lowest = write("low", {"agent.py": agent("return view.legal_actions[0]")})
    stuck = write("stuck", {"agent.py": failing_late("while True: pass")})
    result = tournament([Here(), lowest, stuck], games=4, workers=2, move_seconds=0.2)
    assert set(seen) == {os.getpid()}
    assert (result.matrix["Here"][lowest].win_rate, set(result.seconds_per_move)) == (
        0.5,
        {"Here", lowest},
    )
    assert [(each.agent, each.line) for each in result.withdrawn] == [(stuck, 5)]


def test_evaluate_stops_with_the_cause_the_line_the_seed_and_a_record():
    name = write("é", {"agent.py": failing_late("while True: pass")})
    message = rf"{name} failed .*0.2 s of CPU.*é.agent.py, line 5.*seed 77"
    with pytest.raises(AgentError, match=message) as failure:
        evaluate("hard", name, "olsen", seed=77, workers=1, move_seconds=0.2)
    record = failure.value.record
    assert (record.players[record.game().mover], len(record.moves) > 5) == (name, True)


def test_loading_and_building_are_not_moves():
    busy = "end = time.process_time() + 0.15\nwhile time.process_time() < end: pass"
    init = f"    def __init__(self): exec({busy!r})\n"
    source = agent("view.observation(); return view.legal_actions[0]", more=init) + busy
    result = evaluate(write("a", {"agent.py": source}), "easy", "classic", 4, move_seconds=0.1)
    assert result.results[0].games == 4


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), "1", True])
def test_bad_limits(seconds):
    with pytest.raises(InputError, match="move_seconds"):
        evaluate("easy", move_seconds=seconds)
    with pytest.raises(InputError, match="memory_gb"):
        evaluate("easy", memory_gb=seconds)


def test_an_agent_that_hoards_memory_is_withdrawn(command):
    hoard = (
        "self.all = []\n            while True: self.all.append(b'x' * 10**7); time.sleep(0.002)"
    )
    write("a", {"agent.py": failing_late(hoard)})
    code, out, _ = command("tournament a easy hard --games 4 --memory-gb 0.5 --json")
    (found,) = json.loads(out)["withdrawn"]
    assert (code, found["cause"], found["line"]) == (3, "used more than 0.5 GB of memory", 6)


@pytest.mark.parametrize("fault", ["1 / 0", "os._exit(1)", "sum(range(10**15))"])
def test_the_record_is_of_the_game_that_failed_among_many(fault):
    body = f"if view.hand[:3] == (0, 1, 2): {fault}\n        return view.legal_actions[0]"
    with pytest.raises(AgentError) as failure:
        evaluate(write("a", {"agent.py": agent(body)}), "easy", move_seconds=0.2, workers=1)
    assert failure.value.record.game().view().hand[:3] == (0, 1, 2)


def test_the_limit_is_for_each_move_and_not_for_all_the_games_in_hand():
    spin = "end = time.process_time() + {}\n        while time.process_time() < end: pass\n"
    spin += "        return view.legal_actions[0]"
    quick, slow = (write(f"a{s}", {"agent.py": agent(spin.format(s))}) for s in (0.0005, 0.06))
    result = tournament([quick, slow, "easy"], games=100, move_seconds=0.04)
    assert [each.agent for each in result.withdrawn] == [slow]


@pytest.mark.parametrize("name_of_signal", ["SIGINT", "SIGKILL"])
@pytest.mark.posix
def test_no_process_outlives_the_command(name_of_signal, tmp_path):
    stop = signal.Signals[name_of_signal]
    body = "os.system('sleep 999 &'); open('stuck', 'w'); sum(range(10**15))"
    name = write(".", {"agent.py": agent(body)})
    with subprocess.Popen(
        [COMMAND, "evaluate", name, "--workers", "1"], stderr=subprocess.PIPE, text=True
    ) as command:
        wait_until(Path("stuck").exists)
        time.sleep(2 if stop == signal.SIGINT else 0)  # for it to count as a long call
        command.send_signal(stop)
        errors = command.communicate(timeout=60)[1]
    wait_until(lambda: not processes_in(tmp_path))
    if stop == signal.SIGINT:
        assert command.returncode == 130
        assert f"{name} was still in a long call ({tmp_path}/agent.py, line 4)" in errors


@pytest.mark.posix
def test_ctrl_c_stops_a_first_compilation(tmp_path):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    line = [COMMAND, "evaluate", "expert", "--against", "expert", "--workers", "2"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=settings) as command:
        assert "Compiling" in command.stderr.readline()
        command.send_signal(signal.SIGINT)
        assert command.wait(60) == 130
    assert not list(tmp_path.glob("cache/**/*expert_actions*"))


@pytest.mark.posix
def test_native_output_within_a_command_goes_to_standard_error(capfd):
    with reporting():
        os.write(1, b"raw ")
        ctypes.CDLL(None).printf(b"buffered")
    os.write(1, b"{}")
    out, err = capfd.readouterr()
    assert (out, err.strip()) == ("{}", "raw buffered")


def test_control_characters_do_not_reach_the_terminal():
    write("a", {"agent.py": agent("print('\\x1b[2J'); raise ValueError('\\x1b]0;title\\a')")})
    done = run_command("tournament", "a", "easy", "--games", 4, "--out", "out")
    shown = run_command("tournament", "a", "easy", "--games", 4).stderr
    shown += done.stdout + done.stderr + Path("out/entrants.csv").read_text("utf-8-sig")
    assert ("\x1b" in shown, "\\x1b[2J" in shown, "\\x1b]0;title" in shown) == (False, True, True)


@pytest.mark.posix
def test_too_few_descriptors_are_never_an_entrants_fault():
    import resource

    names = [write(name, {"agent.py": agent("return view.legal_actions[0]")}) for name in "ab"]
    line = "tournament", "a", names[1], "easy", "--games", 4, "--out", "out", "--resume"
    statuses = set()
    for limit in (11, 13, 15, 17, 20, 64):

        def lower(limit=limit):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

        done = run_command(*line, preexec_fn=lower)
        statuses.add(done.returncode)
        assert not done.returncode or "Too many open files" in done.stderr, done.stderr
    assert statuses == {0, 1}


@pytest.mark.linux
def test_a_full_disk_stops_the_run_and_a_greedy_entrant_does_not():
    write("full", {"agent.py": failing_late("open('/dev/full', 'wb', 0).write(b'1')")})
    with pytest.raises(MachineError, match=r"No space left.*while full was running"):
        tournament(["full", "easy"], games=4)
    write("greedy", {"agent.py": failing_late("bytearray(10**15)")})
    assert "MemoryError" in tournament(["greedy", "easy"], games=4).withdrawn[0].cause


@pytest.mark.posix
def test_a_kill_that_does_not_happen_again_withdraws_nobody(tmp_path):
    once = f"os.path.exists({str(tmp_path / 'killed')!r}) or "
    once += f"(open({str(tmp_path / 'killed')!r}, 'w'), os.kill(os.getpid(), 9))"
    write("a", {"agent.py": failing_late(once)})
    result = tournament(["a", "easy"], games=4)
    assert (result.withdrawn, Path("killed").exists()) == ([], True)


DETACHES = """
if not os.fork():
    os.setsid()
    if not os.fork():
        os.chdir({folder!r})
        hoard = b'x' * {size}
        time.sleep(999)
    os._exit(0)
"""


@pytest.mark.parametrize(
    ("size", "causes"), [(1, []), (10**9, ["used more than 0.6 GB of memory"])]
)
@pytest.mark.linux
def test_an_entrants_detached_processes_share_its_limit_and_its_end(size, causes, tmp_path):
    source = agent("time.sleep(0.02 * (SIZE > 1)); return view.legal_actions[0]")
    source += f"SIZE = {size}" + DETACHES.format(folder=str(tmp_path), size=size)
    write("a", {"agent.py": source})
    result = tournament(["a", "easy"], games=20, memory_gb=0.6)
    # The limit may be passed between two moves, and then no line is at fault.
    found = [each.cause.removesuffix(AT_NO_KNOWN_LINE) for each in result.withdrawn]
    assert (found, processes_in(tmp_path)) == (causes, [])
