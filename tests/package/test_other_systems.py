"""What Windows and macOS do differently, as far as any system can imitate it."""

import json
import os
import re
import runpy
import subprocess
import sys
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path

import pytest
import torch

from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.arena import tournament
from crazy_eights.envs import BatchEnv
from crazy_eights.game import InputError
from crazy_eights.game.plumbing import files
from crazy_eights.jobs.processes.connecting import ProcessListener
from crazy_eights.jobs.safe_text import command_line
from crazy_eights.train import load_config, train

from classroom import agent, failing_late, write
from support import COMMAND, ROOT, run_command

SMALL = {"steps": 600, "steps_per_update": 200, "monitor_games": 0, "save_seconds": 0}


@pytest.fixture
def open_elsewhere(monkeypatch):
    """The names of files that cannot be replaced, as on Windows while a program has them open."""
    names, replace = set(), Path.replace

    def as_on_windows(self, target):
        if Path(target).name in names and Path(target).exists():
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(files, "_PAUSES", (0, 0))
    return names


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "ascii"])
def test_no_result_is_lost_to_an_encoding(encoding):
    write("Łukasz", {"agent.py": agent("print('Ł♣'); return view.legal_actions[0]")})
    options = {"env": os.environ | {"PYTHONIOENCODING": encoding}, "encoding": encoding}
    for line in ("tournament easy Łukasz", "evaluate Łukasz --against easy --compare hard"):
        done = run_command(*line.split(), "--games", 4, **options)
        assert (done.returncode, "\\u0141ukasz" in done.stdout) == (0, True), done.stderr


def test_a_command_to_paste_suits_the_shell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line("replay", r"C:\My Games\a.json") == r'replay "C:\My Games\a.json"'
    monkeypatch.setattr(sys, "platform", "darwin")
    assert command_line("replay", "my games/$a") == "replay 'my games/$a'"


def test_a_training_goes_on_while_its_checkpoint_is_open(open_elsewhere):
    def open_it_for_a_while(status):
        open_elsewhere.clear()
        if status.progress < 0.9:
            open_elsewhere.add("latest.safetensors")

    run = train(load_config(**SMALL), "run", open_it_for_a_while)
    assert Checkpoint.load(run / "latest.safetensors").counters.steps >= 600
    assert not list(run.glob("*.pending"))


def test_a_checkpoint_that_stays_open_has_the_last_one_beside_it(open_elsewhere):
    open_elsewhere.add("latest.safetensors")
    with pytest.raises(InputError, match=r"Close any.*latest\.safetensors\.pending"):
        train(load_config(**SMALL), "run")
    assert Checkpoint.load(Path("run/latest.safetensors.pending")).counters.steps >= 600


@pytest.mark.parametrize("name", ["entrants.csv", "results.json"])
def test_a_tournament_names_the_file_to_close_and_loses_no_game(name, open_elsewhere):
    def play(*names):
        return tournament(names, games=4, out="out", resume=True)

    play("easy", "hard")
    open_elsewhere.add(name)
    with pytest.raises(InputError, match=f"finished and saved.*{name}"):
        play("easy", "hard", "medium")
    assert "medium" in Path("out/ratings.csv").read_text("utf-8-sig")
    open_elsewhere.clear()
    assert play("easy", "hard", "medium").pairings_reused == 3
    assert "medium" in Path("out/entrants.csv").read_text("utf-8-sig")
    assert not list(Path("out").glob("*.pending"))


def differ_in_more_than_case(paths):
    return len({path.name.casefold() for path in paths}) == 2


def test_withdrawn_records_differ_in_more_than_case():
    source = failing_late("1 / 0")
    write(".", {"a.py": source + "class AGENT(Agent): pass"})
    tournament(["a.py:Agent", "a.py:AGENT", "easy"], games=4, out="out")
    assert differ_in_more_than_case(Path("out/withdrawn").iterdir())


def test_settings_differ_in_more_than_case(command):
    small = "--steps 1 --games 0 --threads 1 --set monitor_games=0 --set steps_per_update=99"
    Path("net.py").write_text(
        "from crazy_eights.train import MoveNet\nclass Net(MoveNet): pass\nclass NET(Net): pass"
    )
    assert command(f"train {small} --set network=net.py:Net,net.py:NET --out sweep")[0] == 0
    assert differ_in_more_than_case(path.parent for path in Path("sweep").glob("*/seed-0"))


def test_the_imitation_example_follows_torchs_default_device():
    example = runpy.run_path(str(ROOT / "examples" / "imitate_expert.py"))
    views = BatchEnv(2, seed=0).reset()
    with torch.device("meta"):
        student = example["MoveNet"]("classic")
        student.forward = lambda features, mask: (
            mask + features.sum(),
            None,
        )  # meta has no nonzero
        assert example["logits_of"](student, views).device.type == "meta"


def test_the_commands_in_the_docs_quote_what_a_shell_would_read():
    """Zsh expands brackets, and PowerShell reads commas, brackets and `&`."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    programs = "crazy-eights|python|pip|dask|tensorboard"
    commands = re.findall(rf"(?:^|`|^\$ )((?:{programs}) [^`#\n]*)", text, re.MULTILINE)
    assert len(commands) > 50
    for command in commands:
        unquoted = re.sub(r'"[^"$`]*"', "", command)
        assert re.fullmatch(r"[\w .:/=@*+-]*", unquoted), command


def test_without_sigusr1_a_fault_has_its_true_line_or_none():
    write("windows", {"sitecustomize.py": "import signal\nvars(signal).pop('SIGUSR1', None)"})
    statements = {"a": "while True: pass", "b": "time.sleep(999)", "c": "sum(range(10**15))"}
    for name, statement in statements.items():
        write(name, {"agent.py": failing_late(statement)})
    line = "tournament a b c --against easy --games 4 --move-seconds 0.1 --json"
    path = os.pathsep.join([str(Path("windows").absolute()), os.environ.get("PYTHONPATH", "")])
    done = run_command(*line.split(), env=os.environ | {"PYTHONPATH": path})
    assert [each["line"] for each in json.loads(done.stdout)["withdrawn"]] == [5, 5, None]


def test_a_notebooks_backend_costs_neither_plots_nor_results():
    settings = os.environ | {"MPLBACKEND": "not_installed_here"}
    assert not run_command(
        "tournament", "easy", "hard", "--games", 4, "--out", "a", env=settings
    ).returncode
    assert "<img" in Path("a/report.html").read_text("utf-8")
    code = (
        "from crazy_eights.arena import tournament; tournament(['easy', 'hard'], games=4, out='b')"
    )
    done = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True)
    assert (done.returncode, b"could not be drawn" in done.stderr) == (0, True)
    assert Path("a/entrants.csv").read_bytes() == Path("b/entrants.csv").read_bytes()


def test_a_clusters_thread_settings_do_not_reach_an_entrant():
    write(
        "a",
        {
            "agent.py": "import torch\nassert torch.get_num_threads() == 1\n"
            + agent("return view.legal_actions[0]")
        },
    )
    settings = os.environ | {"MKL_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    assert not run_command(
        "evaluate", "a", "--against", "easy", "--games", 4, env=settings
    ).returncode


def test_stray_connections_keep_no_process_out():
    with ProcessListener() as listener, Client(listener.address.socket):
        Client(listener.address.socket).close()
        with pytest.raises(AuthenticationError):
            Client(listener.address.socket, authkey=b"wrong")
        with listener.address.connect() as theirs, listener.wait_for(lambda: True) as ours:
            theirs.send("hello")
            assert ours.recv() == "hello"


@pytest.mark.parametrize("line", ["evaluate hard", "play hard --plain"])
def test_no_error_of_ours_passes_for_ctrl_d(line, command, monkeypatch):
    def end_early(*_, **__):
        raise EOFError

    monkeypatch.setattr("crazy_eights.arena.evaluate", end_early)
    monkeypatch.setattr("crazy_eights.play.plain._play_game", end_early)
    with pytest.raises(RuntimeError, match="ended too early"):
        command(line)


def test_nothing_is_said_to_be_saved_unless_it_is(command):
    Path("file").touch()
    write("a", {"agent.py": agent("1 / 0")})
    for line in (
        "evaluate easy --out file/out",
        "evaluate a --out out",
        "tournament easy hard --out file",
    ):
        code, _, error = command(line)
        assert (code, "saved" in error) == (1, False)


@pytest.mark.posix
def test_play_ends_when_its_terminal_vanishes_without_a_signal():
    ours, its = os.openpty()
    settings = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [COMMAND, "play", "easy"], stdin=its, stdout=its, stderr=its, env=settings
    ) as game:
        try:
            shown = b""
            while b"Quit" not in shown and b"too small" not in shown:
                shown += os.read(ours, 4096)
            os.close(its)
            os.close(ours)
            assert game.wait(30) == 129
        finally:
            game.kill()
