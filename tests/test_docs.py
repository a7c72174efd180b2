"""The examples, and the code in the README and the docs, run as written."""

import io
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from crazy_eights.cli.main import main
from crazy_eights.game import Rules, observation_layout

from support import ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL_BUDGETS = {
    "train": "--steps 1 --games 0 --threads 1",
    "exploit": "--steps 1 --games 2 --threads 1",
    "evaluate": "--games 2 --workers 1",
    "tournament": "--games 2 --workers 1",
}


def run_small(line, monkeypatch):
    """The command, with a tiny budget and no cluster."""
    line = re.sub(r"--(minutes|steps|games|precision|scheduler) \S+", "", line)
    words = shlex.split(line, comments=True)
    words += SMALL_BUDGETS.get(words[1], "").split()
    monkeypatch.setattr(sys, "argv", words)
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {}
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", text):
        assert (page.parent / target).exists(), target
    shutil.copy(SAMPLES / "record-v1.json", "game.json")
    shutil.copy(ROOT / "examples" / "my_agent.py", ".")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path(code.split()[1]).write_text(code)  # its first line is "# name.toml"
        elif language == "sh":
            for line in re.findall(r"^crazy-eights .*", code, re.MULTILINE):
                run_small(line, monkeypatch)


def test_every_rule_and_every_part_of_the_observation_is_documented():
    rules, environments = (
        (ROOT / "docs" / name).read_text(encoding="utf-8")
        for name in ("rules.md", "environments.md")
    )
    assert [key for key in Rules.model_fields if f"`{key}`" not in rules] == []
    assert [part for part in observation_layout(Rules()) if f"`{part}`" not in environments] == []


@pytest.mark.parametrize(
    ("example", "needs", "says"),
    [
        ("random_play", "pettingzoo", "won by player_"),
        ("my_agent", "numba", r"against easy: [56]\d"),
        ("maskable_ppo", "sb3_contrib", "New best mean reward.*in_parallel.zip against easy"),
        ("with_torchrl", "torchrl", r"'player_0': -?1.0, 'player_1': -?1.0"),
        ("with_tianshou", "tianshou", r"\d+ actions, mean rewards"),
    ],
)
def test_an_example(example, needs, says):
    if not find_spec(needs):
        pytest.skip("needs the interop extra")
    script = ROOT / "examples" / f"{example}.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(says, done.stdout, re.DOTALL)
    assert "forfeits" not in done.stderr
