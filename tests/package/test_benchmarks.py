"""The benchmarks use private names, and must keep up with the source."""

import runpy
import subprocess
import sys

import jinja2
import pytest

from support import ROOT


def test_each_error_has_one_place_and_tests_that_exist(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    errors = runpy.run_path(str(ROOT / "benchmarks" / "planted.py"))["ERRORS"]
    for file, right, wrong, tests in errors:
        source = (ROOT / file).read_text(encoding="utf-8")
        assert source.count(right) == 1, (file, right)
        planted = source.replace(right, wrong)
        if file.endswith(".jinja"):  # in either case, a syntax error would pass as caught
            jinja2.Template(planted)
        else:
            compile(planted, file, "exec")
        assert all(any(ROOT.glob(f"tests/*/test_{name}.py")) for name in tests.split()), tests


@pytest.mark.posix
def test_every_benchmark_imports():
    # In a process of their own, since some set the threads of a library. Peers need an extra.
    names = ", ".join(path.stem for path in ROOT.glob("benchmarks/*.py"))
    script = f"import sys; sys.modules['peers'] = sys; import {names}"
    assert (
        subprocess.run([sys.executable, "-B", "-c", script], cwd=ROOT / "benchmarks").returncode
        == 0
    )


@pytest.mark.posix
def test_a_short_soak_finds_no_fault():
    line = [sys.executable, ROOT / "benchmarks" / "soak.py", "--games", "2000"]
    assert "no fault" in subprocess.check_output(line, text=True)
