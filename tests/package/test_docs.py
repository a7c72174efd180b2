"""The examples, and the code in the README and the docs, run as written."""

import io
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from crazy_eights.cli.main import main
from crazy_eights.game import Rules, observation_layout
from crazy_eights.train.sweeps import parallel_runs

from support import ROOT, SAMPLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL_BUDGETS = {
    "train": "--steps 1 --games 0 --threads 1 --set monitor_games=0 --set steps_per_update=99",
    "exploit": "--steps 1 --games 2 --threads 1",
    "evaluate": "--games 2 --workers 1",
    "tournament": "--games 2 --workers 1",
}


def run_small(line, monkeypatch):
    """The command, with a tiny budget and no cluster."""
    line = re.sub(r"--(minutes|steps|games|precision|scheduler) \S+", "", line).replace(
        "--seeds 3", "--seeds 1"
    )
    words = shlex.split(line, comments=True)
    words += SMALL_BUDGETS.get(words[1], "").split()
    if "--resume" in words or "sb3" in words:
        words = words[: words.index("--set")] if words[1] == "train" else words
    monkeypatch.setattr(sys, "argv", words)
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code, line


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub("[',:]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, monkeypatch, quick_hints, quick_expert):
    monkeypatch.setattr(parallel_runs, "all_cores", lambda: 1)  # so no process imports torch anew
    text = page.read_text(encoding="utf-8")
    for file, heading in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not heading or heading in anchors(target), f"{file}#{heading}"
    shutil.copy(SAMPLES / "record-v1.json", "game.json")
    shutil.copytree(ROOT / "examples", "examples")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python" and (name := re.match(r"# (\w+\.py)\n", code)):
            Path(name[1]).write_text(code)
        if language == "python":
            code = re.sub(r"learn\([\d_]+", "learn(4096", code)
            monkeypatch.setattr(sys, "stdin", io.StringIO())
            exec(code, {"__name__": "__main__"})  # each on its own, as a reader would paste it
        elif language == "json":
            json.loads(code)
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
