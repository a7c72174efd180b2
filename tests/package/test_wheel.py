import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import crazy_eights

from support import ROOT

FOLDERS = ["agents", "arena", "cli", "configs", "envs", "game", "jobs", "play", "train"]


def test_the_wheel_holds_every_file_and_nothing_else():
    """Setuptools drops data files that are not listed, without a word."""
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, Path("source", folder), ignore=shutil.ignore_patterns("__pycache__")
        )
    files = {
        f"crazy_eights/{path.relative_to('source').as_posix()}"
        for path in Path("source").rglob("*.*")
    }
    shutil.copytree(ROOT / "package", "source/package")
    files |= {"crazy_eights/__init__.py", "crazy_eights/py.typed"}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd="source", check=True, capture_output=True)
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files


def test_the_version_is_the_changelogs_latest():
    latest = re.search(r"^## ([\d.]+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert crazy_eights.__version__ == latest[1]
