import os
import signal
import sys

import pytest
from hypothesis import HealthCheck, Phase, settings

# As the commands set them, and as the manual advises beside other work.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "300")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("first_fault", settings.get_profile("seeded"), phases=[Phase.generate])
settings.register_profile("long", settings.get_profile("seeded"), max_examples=4000)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("needs POSIX")
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("CRAZY_EIGHTS_HOME", str(tmp_path / "saved"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _usual_ctrl_c():
    """A shell's background job has it ignored, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def command(monkeypatch, capfd):
    """Runs a command line in this process, and gives its exit status, output and errors."""
    from crazy_eights.cli.main import main

    def run(line):
        monkeypatch.setattr(sys, "argv", ["crazy-eights", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capfd.readouterr()

    return run


@pytest.fixture
def dealt_seeds(monkeypatch):
    """A list that gets the seed of every game that a runner deals."""
    from crazy_eights.agents.game_loop.runner import Runner

    seeds, deal = [], Runner.deal

    def noted(runner, rows, game_seeds, *rest):
        seeds.extend(game_seeds.tolist())
        deal(runner, rows, game_seeds, *rest)

    monkeypatch.setattr(Runner, "deal", noted)
    return seeds


@pytest.fixture
def quick_hints(monkeypatch):
    """Few play-outs, for tests of how a hint is shown. Its accuracy has tests of its own."""
    from crazy_eights.agents.search import win_chances

    monkeypatch.setattr(win_chances, "_MOST_DEALS", 32)


@pytest.fixture
def quick_expert(monkeypatch):
    """One deal a decision, for tests that play Expert in passing, and read no figure of it."""
    from crazy_eights.agents.levels.agents import LEVELS, Expert
    from crazy_eights.agents.names import BUILT_IN

    for agents in (BUILT_IN, LEVELS):
        monkeypatch.setitem(agents, "expert", lambda: Expert(deals=1))
