"""A language model as an agent: any OpenAI-compatible server, or any function from text to text.

    python text_agent.py 200 FOLDER --url http://127.0.0.1:8080/v1 --model NAME

That needs `pip install openai`, and any key in OPENAI_API_KEY. Without --url, a stand-in plays.
FOLDER/decisions.jsonl has each prompt, with the `game` of FOLDER/games.csv. The same command
reuses that model's answers that were moves. It asks the others again, so those games may change.
"""

import argparse
import json
import logging
import os
import re
import shutil
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from crazy_eights.arena import AgentError, evaluate
from crazy_eights.game import View, Views, parse_action

PROMPT = """You are playing Crazy Eights.

{position}

Answer with exactly one of these options, and nothing else.
Options: {options}
Answer:"""
TRIES = 3
KEY = os.getenv("OPENAI_API_KEY", "").strip() or "no-key"


class TextAgent:
    def __init__(
        self,
        answer: Callable[[str], str],
        at_once: int = 1,
        log: Path | None = None,
        random_fallbacks: bool = False,
        name: str = "TextAgent",  # the log keeps each name's answers apart
    ) -> None:
        self.answer, self.at_once, self.log, self.name = answer, at_once, log, name
        self.random_fallbacks, self.lock = random_fallbacks, threading.Lock()
        self.counts, self.earlier = Counter(), {}
        if log and log.exists():
            os.truncate(log, log.read_bytes().rfind(b"\n") + 1)  # a full disk may have cut a line
            for line in map(json.loads, log.read_bytes().splitlines()):
                if line.get("agent") == name and line["action"] and not line["fallback"]:
                    self.earlier[line["game"], line["prompt"]] = line["answers"]

    def act_batch(self, views: Views) -> list[int]:
        # Unlike `act`, this is not asked at forced moves, and the model is never copied.
        with ThreadPoolExecutor(self.at_once) as threads:
            each_of = threads.map if self.at_once > 1 else map
            return list(each_of(self.choose, views.game.tolist(), views, views.random()))

    def choose(self, game: int, view: View, luck: float) -> int:
        position, options = view.describe().split("\nLegal moves: ")
        prompt = PROMPT.format(position=position, options=options)
        is_new = (game, prompt) not in self.earlier
        answers = [self.answer(prompt)] if is_new else self.earlier[game, prompt]
        while not (move := move_in(answers[-1], prompt)) and len(answers) < TRIES:
            answers.append(self.answer(prompt))
        fallback = not move and self.random_fallbacks
        unusable = len(answers) - bool(move)
        if fallback:
            move = options_in(prompt)[int(luck * len(view.legal_actions))]
        with self.lock:
            self.counts.update(decisions=1, answers=len(answers), reused=int(not is_new))
            self.counts.update(unusable_answers=unusable, random_fallbacks=int(fallback))
            if self.log and is_new:  # at once, as it is paid for
                line = {"agent": self.name, "game": game, "move": len(view.history)}
                line |= {"prompt": prompt, "answers": answers, "action": move, "fallback": fallback}
                with self.log.open("a", encoding="utf-8") as log:
                    log.write(json.dumps(line) + "\n")
        if not move:
            raise ValueError(f"no move in {TRIES} tries. The last answer was {answers[-1]!r}")
        return parse_action(move)


def options_in(prompt: str) -> list[str]:
    return re.findall("Options: (.*)", prompt)[-1].split(", ")


def move_in(answer: str | None, prompt: str) -> str | None:
    """The answer, if it is exactly an option. A server that restricts it wraps it in JSON."""
    with suppress(ValueError, TypeError, KeyError):
        answer = json.loads(answer)["move"]
    return answer.strip() if str(answer).strip() in options_in(prompt) else None


def server(url: str, model: str, restrict: bool = True) -> Callable[[str], str]:
    import openai

    # The pauses between so many retries outlast a limit on the requests in a minute.
    client, has_answered = openai.OpenAI(base_url=url, api_key=KEY, max_retries=14), False

    def answer(prompt: str) -> str:
        nonlocal restrict, has_answered
        schema = {"type": "object", "required": ["move"], "additionalProperties": False}
        schema["properties"] = {"move": {"type": "string", "enum": options_in(prompt)}}
        form = {"name": "move", "strict": True, "schema": schema}
        asked = {"type": "json_schema", "json_schema": form} if restrict else openai.omit
        try:
            choice = client.chat.completions.create(
                model=model, messages=[{"role": "user", "content": prompt}], response_format=asked
            ).choices[0]
        except openai.APIStatusError as error:
            if has_answered or not asked or error.status_code not in (400, 422, 500):
                raise ConnectionError(f"status {error.status_code}: {error.body}") from None
            restrict = False
            logging.warning("This server cannot restrict its answers to the options.")
            return answer(prompt)
        has_answered = True
        return (choice.message.content or "") + " [cut off]" * (choice.finish_reason == "length")

    return answer


def stand_in(prompt: str) -> str:
    """Goes for the suit that it holds most of."""
    hand = re.findall("Your hand: (.*)", prompt)[0].split()
    suits = [card[-1] for card in hand]
    return max(options_in(prompt), key=lambda move: suits.count(move[-1 if move in hand else 0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", type=int, nargs="?", default=200)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--url", help="the server's address, which usually ends in /v1")
    parser.add_argument("--model", help="the model's name there")
    parser.add_argument("--against", nargs="+", default="easy", help="the opponents (easy)")
    parser.add_argument("--at-once", type=int, default=1, help="questions side by side (1)")
    parser.add_argument("--unrestricted", action="store_true", help="let the model say anything")
    parser.add_argument("--random-fallbacks", action="store_true", help="guess, and do not stop")
    given = parser.parse_args()
    if bool(given.url) != bool(given.model):
        parser.error("--url and --model go together")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("openai").setLevel(logging.INFO)  # which shows its retries
    model = server(given.url, given.model, not given.unrestricted) if given.url else stand_in
    name = f"{given.model or 'the stand-in'}{' unrestricted' * given.unrestricted}"
    if folder := given.folder:
        folder.mkdir(parents=True, exist_ok=True)
    log = folder and folder / "decisions.jsonl"
    agent = TextAgent(model, given.at_once, log, given.random_fallbacks, name)
    # All games are played again from the log, since saved ones might hold random moves.
    with tempfile.TemporaryDirectory() as out:
        try:
            evaluation = evaluate(agent, given.against, games=given.games, seed=1000, out=out)
        except (AgentError, KeyboardInterrupt) as stop:
            sys.exit(f"{stop}\nStopped. --help says how to go on.".replace(KEY, "[the key]"))
        if guesses := agent.counts["random_fallbacks"]:
            evaluation = replace(evaluation, agent=f"{name}, with {guesses:,} random moves")
        if folder:
            shutil.copy(Path(out, "games.csv"), folder)
            (folder / "results.json").write_text(json.dumps(evaluation.as_dict() | agent.counts))
    print(evaluation, json.dumps(agent.counts), sep="\n")
