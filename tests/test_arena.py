import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from crazy_eights.agents import make_agent
from crazy_eights.agents.players import make_player
from crazy_eights.arena import AgentError, Result, evaluate, match, tournament, workers
from crazy_eights.arena.ratings import rate
from crazy_eights.arena.tally import Habits, Tally
from crazy_eights.game import PASS, InputError, Rules

from support import HOUSE, Lowest

NO_HABITS = Habits(**dict.fromkeys(Habits.model_fields, 0))
FAULTY = """
class Raises:
    def act(self, view):
        return view.legal_actions[0] if len(view.history) < 9 else 1 / 0

class Cheats:
    def act(self, view):
        return view.legal_actions[0] if len(view.history) < 9 else 53
"""


def tally_of(wins):
    return Tally.of(420 * np.array(wins, np.int64), 0, NO_HABITS, NO_HABITS)


def test_every_deal_is_played_from_every_seat():
    """So an agent without chance in it meets itself at exactly par."""
    for rules, par in (("classic", 0.5), ("olsen", 0.25)):
        result = evaluate("champion", "champion", rules, 399).results[0]
        assert (result.games, result.win_rate) == (400, pytest.approx(par))


@pytest.mark.parametrize("agent", ["medium", "expert:2", "champion", Lowest()])
def test_numbers_depend_on_neither_workers_nor_batch_size(agent, monkeypatch):
    alone = evaluate(agent, "easy", "olsen", 600, 5, workers=1)
    monkeypatch.setattr(match, "_BATCH_GAMES", 12)
    assert evaluate(agent, "easy", "olsen", 600, 5, workers=2) == alone
    assert evaluate(agent, "easy", "olsen", 600, 6, workers=1).results != alone.results


def test_an_agent_in_several_seats_gets_a_memory_for_each():
    class Remembers(Lowest):
        def reset(self, seed):
            self.seat = None

        def act(self, view):
            assert self.seat in (None, view.seat)
            self.seat = view.seat
            return super().act(view)

    assert evaluate(Remembers(), Remembers(), "olsen", 8, workers=1).results[0].games == 8


def test_the_deal_is_the_unit_of_the_interval():
    width = {
        name: np.ptp(Result.of("", tally_of(pattern * 250)).ci95)
        for name, pattern in {
            "independent": [[0, 0], [0, 1], [1, 0], [1, 1]],
            "alike": [[0, 0], [1, 1]] * 2,
        }.items()
    }
    assert width["independent"] == pytest.approx(2 * 1.96 * 0.5 / 2000**0.5, rel=0.01)
    assert width["alike"] == pytest.approx(2 * 1.96 * 0.5 / 1000**0.5, rel=0.01)


def test_a_few_wins_are_no_certainty():
    low, high = Result.of("", tally_of([[1, 1]] * 5)).ci95
    assert (low < 0.6, high) == (True, 1)


def test_intervals_cover_the_true_rate():
    truth = evaluate("hard", "easy", games=1_000_000, seed=10**6, workers=1).results[0].win_rate
    intervals = [
        evaluate("hard", "easy", games=400, seed=seed, workers=1).results[0].ci95
        for seed in range(1000)
    ]
    assert 0.93 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.97


def test_precision():
    result = evaluate("hard", "easy", precision=0.005).results[0]
    assert 0.0045 < result.margin <= 0.005
    assert result == evaluate("hard", "easy", games=result.games).results[0]


@pytest.mark.parametrize(
    ("agent", "baseline", "verdict"),
    [("hard", "easy", "better"), ("easy", "hard", "worse"), ("hard", "hard", "cannot tell yet")],
)
def test_paired_comparison(agent, baseline, verdict):
    paired = evaluate(agent, "medium", games=2000, compare=baseline)
    alone = evaluate(baseline, "medium", games=2000).results[0]
    assert paired.comparisons[0].verdict == verdict
    assert paired.comparisons[0].difference == pytest.approx(
        paired.results[0].win_rate - alone.win_rate
    )


@pytest.mark.parametrize(
    "options",
    [
        {"games": 0},
        {"games": 10**12},
        {"games": 10, "precision": 0.1},
        {"precision": 0},
        {"precision": float("nan")},
        {"workers": 0},
        {"seed": -1},
        {"against": []},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        evaluate("easy", **options)


@pytest.mark.parametrize(
    ("name", "cause", "count"), [("Raises", "ZeroDivisionError", 1), ("Cheats", "illegal", 2)]
)
def test_a_failing_agent_is_named_with_the_seed_and_a_record(name, cause, count):
    Path("faulty.py").write_text(FAULTY)
    with pytest.raises(AgentError, match=f"faulty.py:{name} failed .*{cause}.*seed 77") as failure:
        evaluate("hard", f"faulty.py:{name}", seed=77, workers=count)
    record = failure.value.record
    game = record.game()
    assert record.players[game.mover] == f"faulty.py:{name}"
    assert len(game.history) >= 9
    assert PASS not in game.legal_actions


@pytest.mark.parametrize("seats", [2, 4])
def test_ratings_recover_known_strengths(seats):
    rng, elos = np.random.default_rng(0), np.array([0, 100, 250])
    strength = 10 ** (elos / 400)
    tallies = {
        (a, b): tally_of(
            rng.random((20_000, seats)) < strength[a] / (strength[a] + (seats - 1) * strength[b])
        )
        for a, b in [(0, 1), (2, 0), (1, 2)]
    }
    ratings = rate(list("abc"), tallies, anchor=0)
    assert (ratings[0].elo, ratings[0].ci95) == (0, (0, 0))
    for rating, elo in zip(ratings[1:], elos[1:], strict=True):
        assert rating.elo == pytest.approx(elo, abs=6)
        assert rating.ci95[0] < rating.elo < rating.ci95[1] < rating.ci95[0] + 10


def test_a_perfect_score_has_a_finite_rating():
    ratings = rate(["a", "b"], {(0, 1): tally_of([[1, 1]] * 10)}, anchor=None)
    assert 100 < ratings[0].elo == pytest.approx(-ratings[1].elo)
    assert ratings[0].elo < 1000


@pytest.mark.parametrize("rules", ["classic", HOUSE], ids=["classic", "house"])
def test_a_tournament(rules):
    result = tournament(["medium", "Easy", "hard"], rules, 6000)
    assert [rating.agent for rating in result.ratings] == ["hard", "medium", "easy"]
    assert result.ratings[-1].elo == 0
    assert result.matrix["medium"]["hard"] == evaluate("medium", "hard", rules, 6000).results[0]
    kept = [style.eights_kept for style in result.styles]
    assert kept[0] == 1 > kept[1] > kept[2]


def test_the_mirror_image_of_a_two_player_tally():
    wins = np.random.default_rng(0).integers(2, size=(300, 2))
    assert tally_of(wins).mirrored() == tally_of(1 - wins[:, ::-1])


def test_habits_are_those_of_the_recorded_moves():
    seen = []

    class Watches(Lowest):
        def act(self, view):
            seen.append(view)
            return super().act(view)

    easy = make_player("easy", None)
    played = match.Match(Rules(), (make_player(Watches(), None),), easy, 0)
    habits = workers.Workers(1).play(played, range(20)).tallies[0].agent
    ranks = [[action // 4 for action in view.legal_actions if action < 52] for view in seen]
    choices = [playable for playable in ranks if 6 in playable and set(playable) != {6}]
    assert habits.cards_drawn == sum(view.legal_actions == (52,) for view in seen)
    assert habits.eight_choices == len(choices)
    assert habits.eights_kept == sum(playable[0] != 6 for playable in choices)


def test_names_stay_text_in_the_report():
    names = ['=HYPERLINK("x")', "<script>alert(1)</script> $x^$ 試"]
    agents = [type("Named", (Lowest,), {"name": name})() for name in names]
    tournament([*agents, "easy"], games=20, out="out", workers=1)

    tags, texts, links = [], [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: (
        tags.append(tag)
        or links.extend(value for key, value in attributes if key in ("src", "href"))
    )
    parser.handle_data = texts.append
    parser.feed(Path("out/report.html").read_text(encoding="utf-8"))
    assert "script" not in tags
    assert set(names) <= set(texts)
    assert [link[:5] for link in links] == ["data:"] * 4
    for table in ("matrix", "ratings"):
        with Path(f"out/{table}.csv").open(encoding="utf-8-sig") as file:
            assert {row["agent"] for row in csv.DictReader(file)} == {
                "'" + names[0],
                names[1],
                "easy",
            }
    assert json.loads(Path("out/results.json").read_text())["versions"]["levels"] == 1
    with pytest.raises(InputError, match="exists already"):
        tournament(["easy", "hard"], out="out")


def test_an_interrupted_tournament_goes_on_but_replays_a_changed_agent():
    source = "class Mine:\n    def act(self, view):\n        return view.legal_actions[{}]"
    Path("mine.py").write_text(source.format(0))

    def play(out, stop_at=None):
        reports = []

        def progress(_, played, planned):
            reports.append(played)
            if played == stop_at:
                raise KeyboardInterrupt

        agents = ["mine.py:Mine", "easy", "hard"]
        return tournament(agents, games=100, out=out, workers=1, progress=progress), reports

    whole, _ = play("whole")
    for out in ("resumed", "changed"):
        with pytest.raises(KeyboardInterrupt):
            play(out, stop_at=300)
    assert play("resumed") == (whole, [300])
    assert not Path("resumed/unfinished").exists()
    Path("mine.py").write_text(source.format(-1))
    assert play("changed")[1] == [100, 200, 300]


@pytest.mark.parametrize("agents", [["easy"], ["easy", "EASY"], "easy", ["easy"] * 33])
def test_bad_fields(agents):
    with pytest.raises(InputError):
        tournament(agents)


def test_agents_of_one_class_are_told_apart():
    result = tournament([make_agent("expert:1"), make_agent("expert:2")], games=4, workers=1)
    assert set(result.matrix) == {"Expert", "Expert 2"}
