"""A pairing's result depends on its two agents, the rules and the seed, and on nothing else."""

import pytest

from crazy_eights.arena import evaluate, tournament

from classroom import agent, write

CACHE = """
if not os.path.exists('cache.pkl'): pickle.dump({place}, open('cache.pkl', 'wb'))
SEAT_INDEX = pickle.load(open('cache.pkl', 'rb'))
"""
LOWEST = "return view.legal_actions[0]"
# What the first agent does to its process, and a second one that would notice.
MEDDLERS = {
    "cache": [
        agent("return view.legal_actions[SEAT_INDEX]") + CACHE.format(place=at) for at in (0, -1)
    ],
    "seterr": [
        agent(f"import numpy; numpy.seterr(all='raise'); {LOWEST}"),
        agent(f"import numpy; numpy.exp(-1e9 * numpy.ones(1)); {LOWEST}"),
    ],
    "dtype": [
        agent(LOWEST) + "import torch; torch.set_default_dtype(torch.float64)",
        agent(f"import torch; torch.ones(1) @ torch.ones(1, dtype=torch.float32); {LOWEST}"),
    ],
    "seed": [agent(f"random.seed(0); {LOWEST}"), agent("return random.choice(view.legal_actions)")],
}


@pytest.mark.parametrize("kind", MEDDLERS)
def test_one_entrant_cannot_touch_another(kind, tmp_path, monkeypatch):
    meddler, other = MEDDLERS[kind]
    tables = []
    for folder, first in (("touched", meddler), ("untouched", agent(LOWEST))):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        names = [write(n, {"agent.py": f"#{n}\n{s}"}) for n, s in (("a", first), ("b", other))]
        result = tournament([*names, "hard"], games=40, workers=1)
        assert result.withdrawn == []
        tables.append([result.matrix[names[1]][n].win_rate_by_seat for n in (names[0], "hard")])
    assert tables[0] == tables[1]


def test_importing_torch_within_a_move_needs_no_classmate():
    name = write("a", {"agent.py": agent(f"import torch; {LOWEST}")})
    assert evaluate(name, "easy", games=4, move_seconds=0.2).results[0].games == 4


def test_state_in_a_module_gives_the_same_results_for_any_workers_and_opponents():
    body = "return view.legal_actions[RNG.integers(len(view.legal_actions))]"
    name = write("a", {"agent.py": agent(body) + "import numpy\nRNG = numpy.random.default_rng(0)"})
    alone = evaluate(name, "hard", games=1200, workers=1).results[0]
    assert evaluate(name, ["easy", "hard"], games=1200, workers=2).results[1] == alone
    assert tournament(["hard", "easy", name], games=1200).matrix[name]["hard"] == alone


def test_the_order_and_the_spelling_of_names_change_nothing():
    bodies = [
        "return random.choice(view.legal_actions)",
        "return random.choice([*view.legal_actions])",
    ]
    ann, bob = (write(name, {"agent.py": agent(b)}) for name, b in zip("ab", bodies, strict=True))
    names = ["medium", ann, "easy", bob, "hard"]
    forwards, backwards = (tournament(order, games=60) for order in (names, names[::-1]))
    assert forwards == backwards
    respelt = tournament([ann, "./b"], games=60).matrix[ann]["./b"]
    assert respelt.win_rate_by_seat == forwards.matrix[ann][bob].win_rate_by_seat
