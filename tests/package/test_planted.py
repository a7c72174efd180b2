"""The errors of benchmarks/planted.py must keep up with the source."""

import runpy

from support import ROOT


def test_each_error_has_one_place_and_tests_that_exist(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    errors = runpy.run_path(str(ROOT / "benchmarks" / "planted.py"))["ERRORS"]
    for file, right, wrong, tests in errors:
        source = (ROOT / file).read_text(encoding="utf-8")
        assert source.count(right) == 1, (file, right)
        compile(source.replace(right, wrong), file, "exec")  # a syntax error would pass as caught
        assert all(any(ROOT.glob(f"tests/*/test_{name}.py")) for name in tests.split()), tests
