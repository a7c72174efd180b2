"""An agent with only `act` gets the same grade wherever it keeps its memory."""

import threading
from pathlib import Path

import pytest

from crazy_eights.arena import AgentError, evaluate, play_game, tournament
from crazy_eights.envs import BatchEnv
from crazy_eights.game import DRAW, InputError

from classroom import agent, write
from support import Lowest

COUNTS_ITS_TURNS = """
MEMORY = {{}}
class Agent:
    memory = dict.fromkeys(range(10_000))
    def reset(self, seed):
        self.own = {{}}
        {place}["turns"] = 0
    def act(self, view):
        {place}["turns"] += 1
        assert {place}["turns"] == 1 + sum(move.seat == view.seat for move in view.history)
        return view.legal_actions[{place}["turns"] % len(view.legal_actions)]
"""


@pytest.mark.parametrize("rules", ["classic", "olsen"])
def test_it_makes_no_difference_where_the_memory_is(rules):
    results = []
    for place in ("self.own", "Agent.memory", "MEMORY"):
        name = write("a", {"agent.py": COUNTS_ITS_TURNS.format(place=place)})
        results.append(evaluate(name, ["hard", name], rules, games=24).results)
    assert results[0] == results[1] == results[2]


def test_an_object_is_asked_every_turn_of_one_game_after_another_and_meets_no_deal_twice():
    calls = {}

    class Noting(Lowest):
        def reset(self, seed):
            calls.setdefault(self, []).append([])

        def act(self, view):
            calls[self][-1].append(view)
            return super().act(view)

    evaluate(Noting(), "expert:1", games=20)
    assert [len(games) for games in calls.values()] == [10, 10]
    for seat, games in enumerate(calls.values()):
        for views in games:
            own = [at for at, move in enumerate(views[-1].history) if move.seat == seat]
            assert [len(view.history) for view in views[:-1]] == own


@pytest.mark.parametrize("as_file", [False, True])
def test_a_wrong_answer_to_a_forced_turn_is_found_with_its_move(as_file):
    source = agent("return 53 if view.legal_actions == (52,) else view.legal_actions[0]")
    exec(source, names := {})
    named = write("a", {"agent.py": source}) if as_file else names["Agent"]()
    with pytest.raises(AgentError, match="illegal action") as failure:
        evaluate(named, "hard", games=20)
    game = failure.value.record.game()
    assert (game.mover, game.legal_actions) == (failure.value.seat, (DRAW,))
    assert not any(move[:2] == (game.mover, DRAW) for move in game.history)


def test_a_long_run_of_forced_turns_is_all_asked():
    asked = []

    class Drawing:
        def act(self, view):
            asked.append(len(view.history))
            return view.legal_actions[-1]

    record = play_game([Drawing(), Drawing()], {"hand_size": 1, "max_plays": 300}, seed=2)
    assert sorted(asked) == list(range(len(record.moves)))


def test_an_agent_that_cannot_be_copied():
    locked = Lowest()
    locked.lock = threading.Lock()
    with pytest.raises(InputError, match=r"cannot be copied .* act_batch"):
        evaluate(locked, "easy", games=4)
    with pytest.raises(AgentError, match=r"cannot be copied .* act_batch"):
        BatchEnv(4, opponent=locked).reset()
    init = "    def __init__(self): self.file = open(__file__)\n"
    name = write("a", {"agent.py": agent("return view.legal_actions[0]", more=init)})
    assert evaluate(name, "easy", games=4).results[0].games == 4
    with pytest.raises(AgentError, match=r"cannot be copied .* act_batch"):
        BatchEnv(4, opponent=name).reset()


LEARNS = """
import os
class Agent:
    def __init__(self):
        self.place = -1 if os.path.exists("table") or open("data/.start").read() != "0" else 0
    def act(self, view):
        open("table", "w").close()
        open("data/.start", "w").write("1")
        return view.legal_actions[self.place]
"""


def test_what_an_entrant_saves_in_its_folder_reaches_no_other_pairing():
    write("ann", {"agent.py": LEARNS, "data/.start": "0"})
    alone = evaluate(Lowest(), "hard", games=40).results[0]
    for workers in (1, 2):
        result = tournament(["ann", "easy", "medium", "hard"], games=40, workers=workers)
        assert result.matrix["ann"]["hard"] == alone
    assert (sorted(p.name for p in Path("ann").iterdir()), Path("ann/data/.start").read_text()) == (
        ["agent.py", "data"],
        "0",
    )
