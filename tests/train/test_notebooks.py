"""The tutorial, and what else users do in a notebook, in a real Jupyter kernel."""

import json
import re
import sys

import pytest
from jupyter_client.manager import start_new_kernel

from support import COMMAND, ROOT, run_command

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

    def run(code, typed=None):
        shown = []

        def keep(message):
            content = message["content"]
            shown.append(content["text"] if content.get("name") == "stdout" else "")

        hooks = {"output_hook": keep, "stdin_hook": lambda _: client.input(typed)}
        reply = client.execute_interactive(code, allow_stdin=bool(typed), timeout=300, **hooks)
        if reply["content"]["status"] == "error":
            return "Error: " + reply["content"]["evalue"]
        return "".join(shown).strip()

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


def tutorial_cells(kind):
    notebook = json.loads((ROOT / "examples" / "tutorial.ipynb").read_text(encoding="utf-8"))
    return [cell for cell in notebook["cells"] if cell["cell_type"] == kind]


def test_the_tutorial_runs_and_waits_only_for_a_reader_who_asks_to_play(run_cell):
    cells = ["".join(cell["source"]) for cell in tutorial_cells("code")]
    small_budgets = {
        "games=2000": "games=40",
        "30_000": "300",
        "500_000": "1",
        "minutes=1": "steps=1, threads=1, monitor_games=0",
        "games=500": "games=20",
    }
    for budget, small in small_budgets.items():
        assert any(budget in cell for cell in cells), budget
        cells = [cell.replace(budget, small) for cell in cells]
    for cell in cells:
        code = re.sub(r'^(evaluate\(.*")\)$', r"\1, games=40)", cell, flags=re.MULTILINE)
        assert not run_cell(code).startswith("Error"), cell
    assert "Your hand" in run_cell(cells[-1].replace("# play", "play"), typed="q")
    assert "against MaskablePPO" in run_cell("play(model)", typed="q")
    assert "from crazy_eights.play import play" in run_cell(f'!"{COMMAND}" play 2>&1')


def test_the_tutorial_is_stored_with_its_outputs():
    outputs = [output for cell in tutorial_cells("code") for output in cell["outputs"]]
    kinds = [kind for output in outputs for kind in output.get("data", ())]
    assert (kinds.count("image/png"), kinds.count("text/html")) == (4, 5)
    texts = [output.get("text") or output["data"]["text/plain"] for output in outputs]
    assert not re.search(r"Traceback|Warning|[ '\"]/\w+/", str(texts))
    assert sum(len("".join(cell["source"]).split()) for cell in tutorial_cells("markdown")) <= 1200
