"""Whatever happens to a folder, its figures are those of one plain run, or nothing is lost.

For a long run: pytest tests/arena/test_laws_of_matches.py --hypothesis-profile=long
"""

import csv
import itertools
import json
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crazy_eights.arena import AgentError, evaluate, tournament
from crazy_eights.game import InputError, Rules
from crazy_eights.jobs.user_faults import MachineError

from classroom import write
from support import rule_sets

SOURCE = """
import errno, itertools, os, random
import numpy as np

DECISIONS = itertools.count()

class Agent:
    def __init__(self):
        self.bias = {bias}

    def reset(self, seed):
        self.rng = random.Random(seed)
        with open(os.environ["RESETS"], "a") as log:
            log.write(".")
        {scribble}

    def choose(self, view, luck):
        if next(DECISIONS) >= int(os.environ["STOP_AFTER"]):
            raise {stop}
        return view.legal_actions[int((luck + self.bias) % 1 * len(view.legal_actions))]
"""
WAYS = {
    "act": """
    def act(self, view):
        return self.choose(view, {luck})
""",
    "act_batch": """
    def act_batch(self, views):
        return [self.choose(view, {luck}) for at, view in enumerate(views)]
""",
}
LUCK = {
    "reset": "self.rng.random()",
    "random": "random.random()",
    "numpy": "np.random.random()",
    "views": "views.random()[at]",
    "game": "random.Random(int(views.game[at])).random()",
}
NEVER = 10**9


class User(NamedTuple):
    kind: str  # object, file or folder
    way: str
    luck: str


class Entrant:
    """An agent in the working folder. A user's has a `bias`, which stands for its weights."""

    def __init__(self, drawn, name, bias):
        self.drawn, self.name, self.bias = drawn, name, bias
        self.kind = drawn.kind if isinstance(drawn, User) else "built-in"
        self.own_bias = bias

    def source(self):
        _, way, luck = self.drawn
        is_object = self.kind == "object"
        text = (SOURCE + WAYS[way]).format(
            bias=self.bias if is_object else "float(open('weights').read())",
            scribble="open('weights', 'w').write('0')" if self.kind == "folder" else "",
            stop="KeyboardInterrupt" if is_object else "OSError(errno.ENOSPC, 'full')",
            luck=LUCK[luck],
        )
        # Two files that run in place and have the same code are seated by their names.
        return text + (f"# {self.own_bias}" if self.kind == "file" else "")

    def hand_in(self):
        if self.kind in ("file", "folder"):
            write(self.name, {"agent.py": self.source(), "weights": str(self.bias)})

    @property
    def shown(self):
        if self.kind == "built-in":
            return self.drawn
        return f"{self.name}/agent.py" if self.kind == "file" else self.name

    def agent(self):
        if self.kind != "object":
            return self.shown
        exec(self.source(), names := {})
        agent = names["Agent"]()
        agent.name = self.name
        return agent


users = st.builds(
    User,
    st.sampled_from(["object", "file", "folder"]),
    st.sampled_from(list(WAYS)),
    st.sampled_from(list(LUCK)),
).filter(lambda user: user.way == "act_batch" or user.luck not in ("views", "game"))
built_ins = st.sampled_from(["easy", "medium", "hard", "expert:1", "sampled:champion"])
fields = st.lists(
    users | users | built_ins,
    min_size=2,
    max_size=4,
    unique_by=lambda a: a if isinstance(a, str) else object(),
)
all_rules = st.sampled_from([Rules(), Rules("olsen")]) | rule_sets().map(
    lambda rules: Rules.load(rules, max_plays=12)
)
fractions = st.floats(0, 1, exclude_max=True)
steps = st.one_of(
    st.just(("finish",)),
    st.tuples(st.just("interrupt"), st.integers(0, 1500)),
    st.tuples(st.just("stop_after_blocks"), st.integers(0, 3)),
    st.tuples(st.just("raise_games"), st.integers(1, 200)),
    st.tuples(st.just("set_workers"), st.integers(1, 3)),
    st.tuples(st.sampled_from(["cut_store", "alter_store"]), fractions, fractions),
    st.tuples(st.sampled_from(["change_weights", "rename"]), st.integers(0, 3)),
    st.tuples(st.just("forget"), st.sets(st.sampled_from(["rules", "games", "seed"]), min_size=1)),
    st.sampled_from([("add_entrant",), ("ask_for_less",), ("run_the_other_command",)]),
)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def rows_of(folder):
    if not (path := Path(folder, "games.csv")).exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Session:
    """The steps that both commands share. `out` is the folder under test."""

    def __init__(self, drawn, rules, games):
        self.entrants = [Entrant(each, f"agent{at}", at / 5) for at, each in enumerate(drawn)]
        self.rules, self.games, self.workers = rules, games, 1
        self.playing = 2  # the first so many
        self.may_refuse = False
        self.unchanged_objects = {each.name for each in self.entrants if each.kind == "object"}
        for entrant in self.entrants:
            entrant.hand_in()

    def attempt(self, play):
        """The result, or None after a stop or a refusal. Neither may lose anything."""
        before = contents("out")
        try:
            return play()
        except InputError:
            assert self.may_refuse
            after = contents("out")
            assert all(after[path].startswith(content) for path, content in before.items())
        except (KeyboardInterrupt, AgentError, MachineError):
            results = Path("out/results.json")
            assert contents("out").get(results) == before.get(results)
        finally:
            for entrant in self.entrants:
                if entrant.kind == "folder":
                    assert Path(entrant.name, "weights").read_text() == str(entrant.bias)

    def resume(self, **options):
        allowed = sorted(self.unchanged_objects)
        return self.play(
            out="out", resume=True, workers=self.workers, allow_changed=allowed, **options
        )

    def finish(self, **options):
        if result := self.attempt(lambda: self.resume(**options)):
            with mock.patch.dict(os.environ, STOP_AFTER=str(NEVER)):
                self.check(result)
        return result

    def interrupt(self, decisions):
        with mock.patch.dict(os.environ, STOP_AFTER=str(decisions)):
            return self.finish()

    def stop_after_blocks(self, blocks):
        reports = itertools.count()

        def progress(*_):
            if next(reports) == blocks:
                raise KeyboardInterrupt

        self.finish(progress=progress)

    def forget(self, options):
        """A finished folder is resumed without some options, and ends as it was."""
        if finished := self.finish():
            assert self.resume(**dict.fromkeys(options)) == finished

    def asked(self, options):
        games = None if "precision" in options else self.games
        return {"rules": self.rules, "games": games, "seed": 3} | options

    def set_workers(self, count):
        self.workers = count

    def damage(self, which, change):
        files = [path for path, content in sorted(contents("out/saved").items()) if content]
        if files:
            path = files[int(which * len(files))]
            path.write_bytes(change(bytearray(path.read_bytes())))
            self.note_damage()

    def cut_store(self, which, where):
        self.damage(which, lambda content: content[: int(where * len(content))])

    def alter_store(self, which, where):
        def flipped(content):
            content[int(where * len(content))] ^= 1
            return content

        self.damage(which, flipped)

    def change_weights(self, which):
        entrant = self.entrants[which % self.playing]
        if entrant.kind != "built-in":
            entrant.bias += 0.37
            entrant.hand_in()
            self.unchanged_objects.discard(entrant.name)
            self.note_change()

    def run_the_other_command(self):
        if rows_of("out") or Path("out/results.json").exists():
            before = contents("out")
            with pytest.raises(InputError):
                self.other_command()
            assert contents("out") == before


class Evaluating(Session):
    def play(self, **options):
        agent, *against = (entrant.agent() for entrant in self.entrants[: self.playing])
        return evaluate(agent, against, records="out" in options, **self.asked(options))

    def check(self, result):
        assert result == self.play(workers=1)
        shutil.rmtree("fresh", ignore_errors=True)
        self.play(out="fresh", workers=2)
        for name in ("games.csv", "games.jsonl"):
            assert Path("out", name).read_bytes() == Path("fresh", name).read_bytes()

    def interrupt(self, decisions):
        Path(os.environ["RESETS"]).write_text("")
        before = len(rows_of("out"))
        if super().interrupt(decisions) or self.may_refuse:
            return
        rows = len(rows_of("out"))
        records = Path("out/games.jsonl").read_text().count("\n") if rows else 0
        assert records == rows >= before
        agent, opponent = self.entrants[:2]
        if self.playing == 2 and opponent.kind == "built-in" and agent.drawn[1] == "act":
            begun = len(Path(os.environ["RESETS"]).read_text())
            assert rows - before >= begun - self.workers

    def raise_games(self, more):
        self.games += more

    def ask_for_less(self):
        if Path("out/results.json").exists():
            games = json.loads(Path("out/results.json").read_text())["results"][0]["games"]
            with mock.patch.multiple(self, may_refuse=True, games=games // 2):
                fewer = self.attempt(self.resume)
                assert not fewer or fewer.results[0].games == games or self.is_damaged
            if games > 1100:
                with mock.patch.object(self, "may_refuse", True):
                    assert not self.attempt(lambda: self.resume(precision=0.2)) or self.is_damaged

    is_damaged = False

    def note_damage(self):
        self.is_damaged = self.may_refuse = True

    def note_change(self):
        self.may_refuse = True

    def add_entrant(self):
        self.playing = min(self.playing + 1, len(self.entrants))
        self.may_refuse = True

    def rename(self, which):
        """An evaluation's agents keep their names."""

    def other_command(self):
        tournament(["easy", "hard"], games=4, out="out", resume=True)


class Competing(Session):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.cells = {}

    def play(self, **options):
        entrants = self.entrants[: self.playing]
        results = Path("out/results.json")
        earlier = json.loads(results.read_text())["short_names"] if results.exists() else []
        drop = [name for name in earlier if name not in [each.shown for each in entrants]]
        agents = [each.agent() for each in entrants][:: -1 if self.workers > 1 else 1]
        return tournament(agents, drop=drop, **self.asked(options))

    def check(self, result):
        """Each cell is that of its two entrants alone, under their first names."""
        assert not result.withdrawn
        for agent, opponent in itertools.permutations(self.entrants[: self.playing], 2):
            key = self.cell_key(agent, opponent)
            if key not in self.cells:
                self.cells[key] = self.alone(agent, opponent)
            cell = result.matrix[agent.shown][opponent.shown]
            assert (cell.ci95, cell.win_rate_by_seat) == self.cells[key]

    def cell_key(self, *pair):
        # At an object's table, names number the games.
        has_object = any(each.kind == "object" for each in pair)
        return tuple((each.own_bias, each.bias, has_object and each.name) for each in pair)

    def alone(self, agent, opponent):
        pair = agent.agent(), opponent.agent()
        if opponent.kind == "built-in" != agent.kind:
            cell = evaluate(*pair, **self.asked({})).results[0]
        else:
            cell = tournament(pair, **self.asked({})).matrix[agent.shown][opponent.shown]
        return cell.ci95, cell.win_rate_by_seat

    def add_entrant(self):
        self.playing = min(self.playing + 1, len(self.entrants))

    def rename(self, which):
        entrant = self.entrants[which % self.playing]
        if entrant.kind in ("file", "folder"):
            name = f"{'A' if which % 2 else 'z'}{entrant.name}"
            Path(entrant.name).rename(name)
            entrant.name = name

    def raise_games(self, more):
        if not Path("out/results.json").exists():
            self.games += more
            self.cells.clear()

    def ask_for_less(self):
        """Finished results are only resumed with their own number of games."""

    def note_damage(self):
        """It is played again."""

    def note_change(self):
        """It plays again."""

    def other_command(self):
        evaluate("easy", "hard", games=4, out="out", resume=True)


def follow(command, drawn, rules, games, steps):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        variables = {"RESETS": str(Path("resets").absolute()), "STOP_AFTER": str(NEVER)}
        with mock.patch.dict(os.environ, variables):
            session = command(drawn, rules, games)
            for name, *arguments in steps:
                getattr(session, name)(*arguments)
            assert session.finish() or session.may_refuse


@settings(max_examples=settings().max_examples // 4)
@given(
    st.sampled_from([Evaluating, Competing]),
    fields,
    all_rules,
    st.integers(4, 300),
    st.lists(steps, min_size=2, max_size=7),
)
def test_any_sequence_of_steps(command, drawn, rules, games, steps):
    follow(command, drawn, rules, games, steps)


FILE = User("file", "act", "reset")
BATCHES = User("file", "act_batch", "reset")
FINISH = ("finish",)
SEQUENCES = {
    "new weights": (FILE, 40, [("interrupt", 200), ("change_weights", 0)]),
    "a changed object": (User("object", "act", "reset"), 40, [FINISH, ("change_weights", 0)]),
    "a seed for each batch": (BATCHES, 200, []),
    "a short batch": (BATCHES, 200, [FINISH, ("raise_games", 6)]),
    "global generators": (User("object", "act_batch", "numpy"), 40, []),
    "a changed byte": ("medium", 40, [FINISH, ("alter_store", 0, 0.51)]),
    "lost moves": ("medium", 40, [FINISH, ("cut_store", 0.6, 0.7), ("stop_after_blocks", 0)]),
    "a coarser precision": ("medium", 2000, [FINISH, ("ask_for_less",)]),
    "a fault": (FILE, 200, [("interrupt", 1500)]),
    "a folder that is written to": (User("folder", "act", "random"), 40, []),
    "the other command": ("medium", 600, [("stop_after_blocks", 0), ("run_the_other_command",)]),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_an_evaluation_with(name):
    agent, games, steps = SEQUENCES[name]
    follow(Evaluating, [agent, "hard"], Rules(), games, steps)


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_a_renamed_entrant_keeps_its_games(kind):
    pair = [User(kind, "act_batch", "game"), User(kind, "act_batch", "game")]
    follow(Competing, pair, Rules(), 40, [FINISH, ("rename", 0)])
