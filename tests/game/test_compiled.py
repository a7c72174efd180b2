"""The cache of machine code, and what stays the same on another processor."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numba import types
from numba.extending import intrinsic

from crazy_eights.arena import evaluate
from crazy_eights.game.plumbing.compiled import entry

INNER = """
from crazy_eights.game.plumbing.compiled import inlined
@inlined
def inner(): return {}
"""
OUTER = """
from crazy_eights.game.plumbing.compiled import entry, on_compilation
from constants import NUMBER
from inner import inner
@entry
def outer(): return inner() + NUMBER
compiled = []
with on_compilation(lambda: compiled.append(True)):
    print(outer(), int(not compiled))
"""


def write_kernels(inner=1, constant=10):
    Path("inner.py").write_text(INNER.format(inner))
    Path("constants.py").write_text(f"NUMBER = {constant}")
    if not Path("outer.py").exists():
        Path("outer.py").write_text(OUTER)


def start(code="import outer", **settings):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())} | settings
    return subprocess.Popen([sys.executable, "-Bc", code], env=settings, stdout=subprocess.PIPE)


def output(*arguments, **settings):
    return start(*arguments, **settings).communicate()[0].decode().split()


def test_an_edit_to_an_imported_kernel_or_constant_is_noticed():
    write_kernels()
    assert [process.communicate()[0][:2] for process in [start(), start()]] == [b"11"] * 2
    assert output() == ["11", "1"]
    write_kernels(inner=2)
    assert output() == ["12", "0"]
    write_kernels(inner=2, constant=20)
    assert output() == ["22", "0"]


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("share_left", [0, 0.5])
def test_a_shortened_file_in_the_cache_is_compiled_again(kind, share_left):
    write_kernels()
    output()
    (file,) = Path("cache").rglob(f"outer*.{kind}")
    os.truncate(file, int(share_left * file.stat().st_size))
    assert (output(), output()) == (["11", "0"], ["11", "1"])


@pytest.mark.posix
def test_a_full_disk_costs_only_the_cache_and_old_caches_go():
    write_kernels()
    folders = [Path("cache", name) for name in ("0123456789abcdef", "f" * 16, "not-ours")]
    for folder, days in zip(folders, (40, 3, 40), strict=True):
        folder.mkdir(parents=True)
        os.utime(folder, (time.time() - days * 86400,) * 2)
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); import outer"
    assert output(no_room) == ["11", "0"]
    assert [folder.exists() for folder in folders] == [False, True, True]


def test_the_levels_give_the_same_numbers_on_a_processor_without_extensions():
    call = "evaluate('hard', 'medium', 'pesten', 2000, workers=1).results[0].win_rate"
    code = f"from crazy_eights.arena import evaluate; print({call})"
    elsewhere = output(code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    assert elsewhere == [str(eval(call, {"evaluate": evaluate}))]


@intrinsic
def is_counted(typing_context, array):
    def emit(context, builder, signature, arguments):
        owner = context.make_array(array)(context, builder, arguments[0]).meminfo
        return builder.icmp_unsigned("!=", owner, owner.type(None))

    return types.boolean(array), emit


def test_no_array_of_an_entry_counts_references():
    @entry
    def counted(array, pair, number):
        return is_counted(array[1:]), is_counted(pair[1][0]), is_counted(np.ones(number))

    assert counted(np.ones(2), (1, (np.ones(2),)), 2) == (False, False, True)
