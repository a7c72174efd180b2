"""A network from a notebook's cell, in a real Jupyter kernel."""

import json
import sys

import pytest
from jupyter_client.manager import start_new_kernel

from support import run_command

CELL = """
from crazy_eights.train import MoveNet, as_agent, load_config, resume, train
from crazy_eights.arena import evaluate
SCALE = 2
class Mine(MoveNet):
    def forward(self, features, mask):
        return super().forward(SCALE * features, mask)
"""


@pytest.fixture
def run_cell(monkeypatch, tmp_path):
    """Gives what the cell printed, or else its error."""
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    manager, client = start_new_kernel()

    def run(code):
        shown = []

        def keep(message):
            content = message["content"]
            shown.append(content["text"] if content.get("name") == "stdout" else "")

        reply = client.execute_interactive(code, output_hook=keep, timeout=300)["content"]
        return reply.get("evalue") or "".join(shown).strip()

    assert run("import sys; print(sys.prefix)") == sys.prefix
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_class_from_a_cell_is_trained_resumed_and_evaluated(run_cell):
    def result_of(name, workers=1):
        options = f"'easy', games=40, workers={workers}"
        return run_cell(f"print(evaluate({name}, {options}).results[0].win_rate)")

    assert run_cell(CELL) == ""
    options = "steps=1, steps_per_update=200, threads=1, monitor_games=0"
    assert run_cell(f"print(train(load_config(network=Mine, {options}), 'run'))") == "run"
    assert run_cell("print(resume('run', steps=1))") == "run"

    assert "no stored source" in result_of("'run'")
    results = {
        result_of("as_agent(Mine.pretrained('run'), 'classic')", workers=2),
        result_of("'__main__:Mine@run'", workers=2),
    }
    (win_rate,) = map(float, results)
    assert "Writing mine.py" in run_cell("%%writefile mine.py" + CELL)
    line = "evaluate", "mine.py:Mine@run", "--against", "easy", "--games", 40, "--json"
    assert json.loads(run_command(*line).stdout)["results"][0]["win_rate"] == win_rate

    assert run_cell("SCALE = 3") == ""
    assert "no longer computes what was trained" in result_of("'__main__:Mine@run'")
