import base64
import csv
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from crazy_eights.agents import make_agent
from crazy_eights.agents.names import make_player
from crazy_eights.agents.neural.champion import WEIGHTS
from crazy_eights.arena import AgentError, evaluate, tournament
from crazy_eights.arena.matches import blocks, match
from crazy_eights.arena.reports.short_names import short_names
from crazy_eights.game import PASS, InputError, Rules

from support import HOUSE, SAMPLES, Lowest, run_command

FAULTY = """
class Raises:
    def act(self, view):
        return view.legal_actions[0] if len(view.history) < 9 else 1 / 0

class Cheats:
    def act(self, view):
        return view.legal_actions[0] if len(view.history) < 9 else 53
"""


def test_every_deal_is_played_from_every_seat():
    """So an agent without chance in it meets itself at exactly par."""
    for rules, par in (("classic", 0.5), ("olsen", 0.25)):
        result = evaluate("champion", "champion", rules, 399).results[0]
        assert (result.games, result.win_rate) == (400, pytest.approx(par))


@pytest.mark.parametrize("agent", ["medium", "expert:2", "champion", Lowest()])
def test_numbers_depend_on_neither_workers_nor_batch_size(agent, monkeypatch):
    alone = evaluate(agent, "easy", "olsen", 600, 5, workers=1)
    monkeypatch.setattr(blocks, "LARGEST_BATCH", 16)
    assert evaluate(agent, "easy", "olsen", 600, 5, workers=2) == alone
    assert evaluate(agent, "easy", "olsen", 600, 6, workers=1).results != alone.results


@pytest.mark.parametrize("opponent", ["medium", "expert:2", "champion", Lowest()])
def test_a_file_plays_the_games_of_its_object(opponent):
    Path("low.py").write_text("from support import Lowest")
    by_file, by_object = (evaluate(a, opponent, HOUSE, 30).results for a in ("low.py", Lowest()))
    assert by_file == by_object


def test_an_agent_in_several_seats_gets_a_memory_for_each():
    class Remembers(Lowest):
        def reset(self, seed):
            self.seat = None

        def act(self, view):
            assert self.seat in (None, view.seat)
            self.seat = view.seat
            return super().act(view)

    assert evaluate(Remembers(), Remembers(), "olsen", 8, workers=1).results[0].games == 8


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


def test_with_a_baseline_the_precision_is_that_of_the_difference():
    paired = evaluate("hard", "easy", precision=0.005, compare="medium")
    assert 0.0045 < paired.comparisons[0].margin <= 0.005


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
    shown = re.search(rf"medium +(\S+) +(\S+) to (\S+) +{verdict}", str(paired)).groups()
    figures = paired.comparisons[0].difference, *paired.comparisons[0].ci95
    assert [float(points) / 100 for points in shown] == pytest.approx(figures, abs=1e-4)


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


@pytest.mark.parametrize("rules", ["classic", HOUSE], ids=["classic", "house"])
def test_a_tournament(rules):
    result = tournament(["medium", "Easy", "hard"], rules, 6000)
    assert [rating.agent for rating in result.ratings] == ["hard", "medium", "easy"]
    assert result.ratings[-1].elo == 0
    assert result.matrix["hard"]["medium"] == evaluate("hard", "medium", rules, 6000).results[0]
    kept = [style.eights_kept for style in result.styles]
    assert kept[0] == 1 > kept[1] > kept[2]


def test_the_tables_and_matrix_csv_give_each_agent_its_own_win_rate():
    result = tournament(["easy", "hard"], HOUSE, 300, workers=1, out="out")
    high, low = (result.matrix[a][b].win_rate for a, b in (("hard", "easy"), ("easy", "hard")))
    assert high > low + 0.05
    shown = str(result)
    assert re.findall(r"\d (hard|easy) .* (\S+%)", shown) == [
        ("hard", f"{high:.1%}"),
        ("easy", f"{low:.1%}"),
    ]
    assert re.findall(r"\n +([AB]) +([\d.]+)\n", shown) == [
        ("A", f"{100 * high:.1f}"),
        ("B", f"{100 * low:.1f}"),
    ]
    with Path("out/matrix.csv").open(encoding="utf-8-sig") as file:
        rates = {(r["agent"], r["opponent"]): float(r["win_rate"]) for r in csv.DictReader(file)}
    assert rates == {("hard", "easy"): high, ("easy", "hard"): low}


def rows_under(heading, page):
    """The words in each row of the report's table under this heading, without its header."""
    table = page.split(f"<h2>{heading}</h2>")[1].split("</table>")[0]
    return [re.sub("<.*?>", " ", row).split() for row in table.split("<tr>")[2:]]


def in_percent(result):
    return f"{100 * result.win_rate:.1f}", "{:.1f}–{:.1f}".format(*100 * np.array(result.ci95))


def test_the_figures_of_ratings_csv_and_the_report_are_each_agents_own():
    result = tournament(["easy", "hard"], HOUSE, 300, workers=1, out="out")
    with Path("out/ratings.csv").open(encoding="utf-8-sig") as file:
        rows = [
            (row["agent"], *(float(row[key]) for key in ("elo", "ci95_low", "ci95_high")))
            for row in csv.DictReader(file)
        ]
    assert rows == [(each.agent, each.elo, *each.ci95) for each in result.ratings]

    page = Path("out/report.html").read_text(encoding="utf-8")
    cells = {"hard": result.matrix["hard"]["easy"], "easy": result.matrix["easy"]["hard"]}
    assert rows_under("Win rates", page) == [[name, *in_percent(cells[name])] for name in cells]
    for rank, (name, *elos) in enumerate(rows, start=1):
        elo, low, high = (str(round(each)) for each in elos)
        rates = [f"{100 * r:.1f}" for r in (cells[name].win_rate, *cells[name].win_rate_by_seat)]
        assert rows_under("Ratings", page)[rank - 1] == [
            str(rank),
            name,
            elo,
            low,
            "to",
            high,
            *rates,
        ]

    plot = base64.b64decode(re.findall(r'base64,([^"]+)', page)[-1]).decode()
    texts = re.findall(r">([^<>]+)</text>", plot)
    titles = {"cards drawn a game": "cards_drawn", "actions a game": "game_length"}
    for title, field in titles.items():  # a panel's bars are labelled just before its title
        labels = texts[: texts.index(title)][-2:]
        assert labels == [f"{getattr(style, field):.1f}" for style in result.styles]


def test_the_figures_of_the_reports_grades_are_the_entrants():
    result = tournament(["hard"], games=300, against=["easy", "medium"], workers=1, out="out")
    (row,) = rows_under("Grades", Path("out/report.html").read_text(encoding="utf-8"))
    easy, medium = (in_percent(result.matrix["hard"][name]) for name in ("easy", "medium"))
    assert [word.strip("()") for word in row] == ["hard", *easy, *medium]


def test_habits_are_those_of_the_recorded_moves():
    seen = []

    class Watches(Lowest):
        def act(self, view):
            seen.append(view)
            return super().act(view)

    easy = make_player("easy", None)
    played = match.Match(Rules(), (make_player(Watches(), None),), easy, 0)
    habits = blocks.play_block(played, range(20)).tallies[0].agent
    ranks = [[action // 4 for action in view.legal_actions if action < 52] for view in seen]
    choices = [playable for playable in ranks if 6 in playable and set(playable) != {6}]
    assert habits.cards_drawn == sum(view.legal_actions == (52,) for view in seen)
    assert habits.wild_choices == len(choices)
    assert habits.wilds_held_back == sum(playable[0] != 6 for playable in choices)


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
    assert [link[:5] for link in links] == ["data:"] * 2
    for table in ("matrix", "ratings", "entrants"):
        with Path(f"out/{table}.csv").open(encoding="utf-8-sig") as file:
            assert {row["agent"] for row in csv.DictReader(file)} == {
                "'" + names[0],
                names[1],
                "easy",
            }
    assert json.loads(Path("out/results.json").read_text())["versions"]["levels"] == 1
    with pytest.raises(InputError, match="exists already"):
        tournament(["easy", "hard"], out="out")


@pytest.mark.parametrize(
    "agents", [["easy"], ["easy", "EASY"], "easy", [f"expert:{n + 1}" for n in range(129)]]
)
def test_bad_fields(agents):
    with pytest.raises(InputError):
        tournament(agents)


def test_agents_of_one_class_are_told_apart():
    result = tournament([make_agent("expert:1"), make_agent("expert:2")], games=4, workers=1)
    assert set(result.matrix) == {"Expert", "Expert 2"}


def test_the_first_releases_keys_and_numbers_remain():
    old = json.loads((SAMPLES / "tournament-v1.json").read_text())
    result = tournament(["easy", "hard"], Rules(**old["rule_options"]), old["games"])
    new = json.loads(json.dumps(result.as_dict()))
    assert (old.keys() - new.keys(), new["format"], new["version"]) == (set(), old["format"], 2)
    assert new["styles"] == old["styles"]
    for was, now in zip(old["results"], new["results"], strict=True):
        assert now == was | {"ci95": pytest.approx(was["ci95"], abs=1e-9)}
    for was, now in zip(old["ratings"], new["ratings"], strict=True):
        assert (now.keys(), now["elo"]) == (was.keys(), pytest.approx(was["elo"], abs=0.001))


def test_results_name_the_weights_that_played(capsys):
    digest = make_agent("champion").traits_for(Rules()).weights
    evaluation = evaluate("hard", "champion", games=4)
    result = tournament(["hard", "champion"], games=4, out="out")
    assert evaluation.as_dict()["weights"] == result.as_dict()["weights"] == {"champion": digest}
    print(evaluation, result)
    assert capsys.readouterr().out.count(f"champion {digest}") == 2
    for name in ("results.json", "matrix.csv", "ratings.csv", "report.html"):
        assert digest in Path("out", name).read_text(encoding="utf-8")


@pytest.mark.parametrize("prefix", ["", "sampled:"])
@pytest.mark.parametrize("name", ["net.safetensors", f"networks:Small@{SAMPLES / 'run-v2-module'}"])
def test_transfer_plays_other_rules_and_the_results_say_so(prefix, name, command):
    shutil.copy(WEIGHTS / "classic.safetensors", "net.safetensors")
    name = prefix + name
    own = make_agent(name).rules
    Path("house.toml").write_text(f'base = "{own.name}"\nhand_size = 4')
    line = f"evaluate {name} --against champion --rules house.toml --games 8"
    assert "was trained for the rules" in command(line)[2]
    assert f"transferred: {name} (trained for {own.name})" in command(f"{line} --transfer")[1]
    assert json.loads(command(f"{line} --transfer --json")[1])["transferred"] == {name: own.name}
    assert evaluate(name, "easy", games=4, transfer=True).transferred == {}
    result = tournament([name, "easy"], "house.toml", 4, transfer=True, out="out")
    assert result.as_dict()["transferred"] == {name: own.name}
    assert "transferred" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_folder_of_seeds_enters_each_run():
    for seed in (0, 1):
        Path(f"many/seed-{seed}").mkdir(parents=True)
        shutil.copy(WEIGHTS / "classic.safetensors", f"many/seed-{seed}/latest.safetensors")
    Path("many/run.json").touch()
    assert list(tournament(["many"], games=4).short_names.values()) == ["seed-0", "seed-1"]


def test_a_pairings_game_numbers_depend_on_its_two_entrants_alone():
    def numbers_seen(others):
        class Notes:
            def act_batch(self, views):
                numbers.update(views.game.tolist())
                return views.action_mask().argmax(axis=1)

        numbers = set()
        tournament([Notes(), *others], games=4, workers=1)
        return numbers

    assert numbers_seen(["easy", "hard"]) == numbers_seen(["easy"]) | numbers_seen(["hard"])
    assert len(numbers_seen(["easy", "hard"])) == 8


def test_the_default_opponents_are_the_levels_whatever_the_folder_holds():
    Path("hard").touch()
    done = run_command("evaluate", "easy", "--players", 3, "--games", 6, "--json")
    found = json.loads(done.stdout)
    assert [result["opponent"] for result in found["results"]] == [
        "easy",
        "medium",
        "hard",
        "expert",
    ]
    assert found["rule_options"]["players"] == 3


@pytest.mark.parametrize(
    ("names", "short"),
    [
        ("hard class/ann/agent.py class/bob/bot.py:Bot", "hard ann bob"),
        ("class/ann.py class/bob.py runs/x/y", "ann bob runs/x/y"),
        ("../mine.py nets/gru.py@run", "../mine nets/gru.py@run"),
        ("c/ann/a.py c/ann/b.py c/bob/a.py", "ann/a ann/b bob"),
        ("s/a=1/seed-0 s/a=1/seed-1 s/a=2/seed-0", "a=1/seed-0 a=1/seed-1 a=2/seed-0"),
        ("s/n=/seed-0 s/n=x/seed-0/source/x.py:X@s/n=x/seed-0", "n= n=x"),
        ("hard class/hard/agent.py class/bob/agent.py", "hard class/hard/agent.py bob"),
    ],
)
def test_short_names(names, short):
    assert list(short_names(names.split()).values()) == short.split()


def test_results_print_as_the_commands_tables_and_names_stay_text_in_html(command):
    evaluation = evaluate("hard", "easy", games=40)
    assert command("evaluate hard --against easy --games 40")[1] == f"{evaluation}\n"
    rated = tournament(["hard", "easy"], games=40)
    assert command("tournament hard easy --games 40")[1] == f"{rated!r}\n"
    marked_up = Lowest()
    marked_up.name = "[red]<i>x"
    for result in (evaluate(marked_up, "easy", games=4), tournament([marked_up, "easy"], games=4)):
        assert "[red]<i>x" in repr(result)
        assert "[red]&lt;i&gt;x" in result._repr_html_()
        assert "<i>" not in result._repr_html_()
