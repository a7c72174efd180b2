"""Files, values and surroundings as people really have them."""

import errno
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

from crazy_eights.agents import make_agent
from crazy_eights.arena import evaluate, tournament
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Game, InputError, Rules, events
from crazy_eights.jobs import locks
from crazy_eights.play.art import Canvas
from crazy_eights.train import MoveNet, as_agent, load_config, resume, train
from crazy_eights.train.sweeps.settings import settings_of

from support import COMMAND, cards, run_command

SMALL = {"steps": 1, "steps_per_update": 64, "monitor_games": 0, "threads": 1}


def test_a_runs_latest_checkpoint_is_its_agent():
    run = train(load_config(**SMALL))
    assert make_agent(run / "latest.safetensors").digest == make_agent(run).digest


def test_a_resume_clears_what_a_kill_left_half_written():
    run = train(load_config(**SMALL))
    partials = [run / ".0123.partial", run / "checkpoints" / ".4567.partial"]
    for partial in partials:
        partial.touch()
    resume(run, steps=1)
    assert not any(partial.exists() for partial in partials)


def test_values_from_numpy_and_from_tuning_libraries():
    options = {"players": np.int64(3), "reshuffle": np.False_, "skip": np.array(["Q", "K"])}
    rules = Rules(**options, hand_size=5.0, wild=np.int32(7), points={"K": np.int8(4)})
    usual = {"players": 3, "reshuffle": False, "skip": ["Q", "K"], "hand_size": 5, "wild": "7"}
    assert rules == Rules(**usual, points={"K": 4})
    assert BatchEnv(np.int64(2), opponent=np.array(["easy"]), **options).rules.players == 3
    given = {
        "seed": np.int64(1),
        "hidden_sizes": (np.int32(8), 4.0),
        "learning_rate": np.float32(0.5),
        "epochs": torch.tensor(2),
        "opponents": {np.str_("hard"): np.float64(0.25)},
        "players": np.uint8(3),
    }
    expected = {"seed": 1, "hidden_sizes": [8, 4], "learning_rate": 0.5, "epochs": 2, "players": 3}
    assert load_config(**given) == load_config(**expected, opponents={"hard": 0.25})
    run = train(load_config(network_args={"hidden_sizes": np.array([8])}, **SMALL))
    assert make_agent(resume(run, steps=np.float32(1))).hidden_sizes == [8]
    levels = np.array(["easy", "medium"])
    assert evaluate("hard", levels, games=1e2, seed=np.int64(1)) == evaluate(
        "hard", ["easy", "medium"], games=100, seed=1
    )
    assert tournament(levels, games=np.int16(4), move_seconds=np.float32(1), out="out").games == 4
    for bad in ({"players": np.True_}, {"players": 2.5}, {"players": np.array([3])}):
        with pytest.raises(InputError, match="players"):
            Rules(**bad)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"start_from": "champion", "hidden_sizes": [16]}, "hidden_sizes"),
        ({"start_from": "champion", "hidden_sizes": [128, 64]}, "hidden_sizes"),
        ({"network": "networks:Small", "hidden_sizes": [16]}, "hidden_sizes"),
        ({"network_args": {"hidden_sizes": [8]}, "hidden_sizes": [16]}, "hidden_sizes"),
        ({"past_self_every": 3}, "past_self_every"),
        ({"monitor_seconds": 3}, "monitor_seconds"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, key):
    with pytest.raises(InputError, match=f"{key} would be ignored"):
        train(load_config(**SMALL | settings), "run")
    assert not Path("run").exists()


def test_a_run_records_no_sizes_that_it_does_not_have():
    run = train(load_config(start_from="champion", **SMALL))
    assert "hidden_sizes" not in (run / "config.toml").read_text()
    assert make_agent(resume(run, steps=1)).hidden_sizes == [160, 64]


def test_in_a_grid_a_key_goes_to_the_settings_that_use_it():
    grid = [{"past_selves": share, "past_self_every": 3} for share in (0, 0.5)]
    assert [each.config.past_self_every for each in settings_of(["selfplay"], grid, {})] == [4, 3]


def test_a_compiled_module_plays_and_trains():
    def trainer(run):
        network = torch.compile(run.network(), backend="eager")
        for _ in run.updates(network):
            run.log(1)

    net, views = MoveNet.pretrained("champion", "classic"), BatchEnv(16, seed=0).reset()
    agent = as_agent(torch.compile(net, backend="eager"), "classic")
    assert agent.act_batch(views).tolist() == as_agent(net, "classic").act_batch(views).tolist()
    assert evaluate(agent, "easy", games=4).agent == "MoveNet"
    assert (
        make_agent(train(load_config(trainer=trainer, steps=1, monitor_games=0))).rules == Rules()
    )


def test_without_numbas_compiler_it_says_so_in_one_line():
    done = run_command("evaluate", "hard", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "NUMBA_DISABLE_JIT" in done.stderr


HOLDS_A_LEASE_AND_DIES = """
import errno, fcntl, os, pathlib
from crazy_eights.jobs.locks import try_lock
def refuse(*_): raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = refuse
lock = try_lock(pathlib.Path("lock"))
os._exit(0 if lock else 1)
"""


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
@pytest.mark.posix
def test_a_file_system_without_locks(number, monkeypatch):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    subprocess.run([sys.executable, "-c", HOLDS_A_LEASE_AND_DIES], check=True)
    lock = locks.try_lock(Path("lock"))
    assert lock
    assert not locks.try_lock(Path("lock"))
    lock.release()
    assert resume(train(load_config(**SMALL)), steps=1)
    assert tournament(["easy", "hard"], games=4, out="out").ratings


@pytest.mark.posix
def test_a_lease_from_another_machine_ends_by_itself(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 2)
    lock, lease = locks.try_lock(Path("lock")), Path("lock-lease")
    elsewhere = lease.read_text().replace(socket.gethostname(), "another-machine")
    lock.release()
    lease.write_text(elsewhere)
    assert not locks.try_lock(Path("lock"))
    os.utime(lease, (time.time() - locks.LEASE_SECONDS,) * 2)
    locks.try_lock(Path("lock")).release()


def test_a_history_decodes_only_the_moves_that_are_read(monkeypatch):
    game = Game("classic", 0)
    for _ in range(20):
        game.step(game.legal_actions[0])
    history, moves = game.view().history, tuple(game.history)
    assert (history, hash(history), history[-3:], history + moves[:1]) == (
        moves,
        hash(moves),
        moves[-3:],
        moves + moves[:1],
    )
    assert (list(reversed(history)), repr(history)) == (list(moves[::-1]), repr(moves))
    decoded = []
    monkeypatch.setattr(events, "as_move", decoded.append)
    assert (len(game.view().history), game.view().history[-1], len(decoded)) == (20, None, 1)


@pytest.mark.parametrize(("width", "height"), [(7, 5), (5, 4)])
def test_a_covered_ten_never_shows_as_a_one(width, height):
    for pitch in range(2, width + 1):
        canvas = Canvas(20, height)
        canvas.card(cards("10h")[0], 0, 0, width, height, "plain", covered=width - pitch)
        canvas.card(cards("Kh")[0], pitch, 0, width, height, "plain")
        assert set(re.findall(r"\d+|T", canvas.text().plain)) in ({"10"}, {"T"})


@pytest.mark.posix
def test_ctrl_c_again_and_again_ends_without_a_traceback():
    line = [COMMAND, "evaluate", "slow.py", "--workers", "1"]
    Path("slow.py").write_text(
        "import time\nclass A:\n  def act(self, view): print('on'); time.sleep(50)"
    )
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as command:
        while "on" not in command.stderr.readline().split():
            assert command.poll() is None
        while command.poll() is None:
            command.send_signal(signal.SIGINT)
            time.sleep(0.02)
        errors = command.stderr.read()
    assert "Traceback" not in errors and "Exception" not in errors
