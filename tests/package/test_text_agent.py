"""examples/text_agent.py, with functions and with a stand-in server."""

import json
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from crazy_eights.arena import evaluate
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Game, Views, parse_action

from support import ROOT

PATH = str(ROOT / "examples" / "text_agent.py")
example = SimpleNamespace(**runpy.run_path(PATH))


def ask(*answers, after=()):
    """The agent's move, and the prompts that it sent."""
    game = Game.from_position("classic", hands=["As Qs 10s 5h 8h Kd", 4], top="5s", seed=0)
    for move in after:
        game.step(parse_action(move))
    prompts = []
    agent = example.TextAgent(lambda prompt: prompts.append(prompt) or answers[len(prompts) - 1])
    return agent.act_batch(Views.of([game.view(0)]))[0], prompts


@pytest.mark.parametrize(
    "prose",
    ["As an AI, I cannot play cards", "5h. As a result he must draw", "as", "Kd", "", None, "[1]"],
)
def test_only_an_option_is_a_move(prose):
    assert ask(prose, prose, " Qs\n")[0] == parse_action("Qs")
    with pytest.raises(ValueError, match="The last answer was") as raised:
        ask("no", "no", prose)
    assert str(raised.value).endswith(repr(prose))


def test_a_suit_is_asked_for_with_the_options_last():
    action, prompts = ask("Play the 8 of hearts", '{"move": "spades"}', after=["8h"])
    assert action == parse_action("spades")
    assert prompts[0].endswith("Options: clubs, diamonds, hearts, spades\nAnswer:")


def test_it_can_ask_side_by_side():
    all_asked = threading.Barrier(16, timeout=20)
    agent = example.TextAgent(lambda prompt: (all_asked.wait(), example.stand_in(prompt))[1], 16)
    agent.act_batch(BatchEnv(32, seed=0).reset())
    assert agent.counts["decisions"] == agent.counts["answers"] == 32


@pytest.fixture
def server(monkeypatch, capsys):
    """`reply` gives a status, a content and why it ended. `run` plays the example against it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.requests.append(request | {"key": self.headers["Authorization"]})
            status, content, ending = served.reply(request)
            choice = {"message": {"content": content}, "finish_reason": ending}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            body = {"choices": [choice]} if status == 200 else {"error": content}
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    def run(*more, model="tiny"):
        url = f"http://127.0.0.1:{http.server_port}/v1"
        monkeypatch.setattr(sys, "argv", ["", "4", "out", "--url", url, "--model", model, *more])
        served.requests.clear()
        runpy.run_path(PATH, run_name="__main__")
        return json.loads(Path("out/results.json").read_text())

    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    served = SimpleNamespace(requests=[], reply=sound, run=run)
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield served
        http.shutdown()


def sound(request):
    return 200, example.stand_in(request["messages"][0]["content"]), "stop"


def the_stand_ins_win_rate():
    agent = example.TextAgent(example.stand_in)
    return evaluate(agent, "easy", games=4, seed=1000).results[0].win_rate


def test_a_server_is_told_the_options_and_asked_nothing_twice(server):
    results = server.run()
    assert results["results"][0]["win_rate"] == the_stand_ins_win_rate()
    log = pd.read_json("out/decisions.jsonl", lines=True)
    assert len(log.merge(pd.read_csv("out/games.csv"), on="game")) == results["decisions"]
    for request, line in zip(server.requests, log.itertuples(), strict=True):
        move = request["response_format"]["json_schema"]["schema"]["properties"]["move"]
        assert (request["messages"][0]["content"], request["key"]) == (
            line.prompt,
            "Bearer secret-key",
        )
        assert line.action in move["enum"] == example.options_in(line.prompt)
    assert not any("secret" in path.read_text("utf-8") for path in Path("out").iterdir())

    cut = Path("out/decisions.jsonl").read_bytes()[:-20]
    Path("out/decisions.jsonl").write_bytes(cut)
    assert (server.run()["results"], len(server.requests)) == (results["results"], 1)
    assert server.run(model="other")["decisions"] == len(server.requests)


@pytest.mark.parametrize("fault", ["no content", "cut off"])
def test_random_moves_are_counted_and_never_reused(server, fault):
    server.reply = lambda request: (
        (200, None, "stop") if fault == "no content" else (*sound(request)[:2], "length")
    )
    with pytest.raises(SystemExit, match="no move in 3 tries"):
        server.run()
    assert (len(server.requests), Path("out/results.json").exists()) == (3, False)
    guessed = server.run("--random-fallbacks")
    assert guessed["random_fallbacks"] == guessed["decisions"] == guessed["unusable_answers"] / 3
    assert guessed["agent"] == f"tiny, with {guessed['decisions']} random moves"
    server.reply = sound
    mended = server.run("--random-fallbacks")
    assert (mended["random_fallbacks"], mended["decisions"]) == (0, len(server.requests))
    assert mended["results"][0]["win_rate"] == the_stand_ins_win_rate()


def test_a_server_with_a_rate_limit_that_cannot_restrict_answers(server):
    def reply(request):
        if "response_format" in request:
            return 400, None, None
        return (429, None, None) if 5 < len(server.requests) < 15 else sound(request)

    server.reply = reply
    results = server.run()
    assert (results["unusable_answers"], len(server.requests)) == (0, results["decisions"] + 10)


def test_a_later_refusal_stops_the_run_and_never_shows_the_key(server):
    server.reply = lambda request: (
        sound(request) if server.requests[1:] == [] else (400, "secret-key", "")
    )
    with pytest.raises(SystemExit, match=r"\[the key\]"):
        server.run()
    assert ["response_format" in request for request in server.requests] == [True, True]
