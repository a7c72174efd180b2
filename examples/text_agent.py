"""A language model as an agent. Without --url, a scripted stand-in plays.

    pip install openai
    python text_agent.py 200 results --url http://127.0.0.1:8080/v1 --model NAME

Any OpenAI-compatible server will do. Its key comes from OPENAI_API_KEY. From Python, give
TextAgent any function from text to text.

FOLDER/decisions.jsonl has each decision's prompt, answers and move, and its `game` is that of
FOLDER/games.csv. After a stop, the same command reuses the answers that were moves.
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
from pathlib import Path

from crazy_eights.arena import AgentError, evaluate
from crazy_eights.game import View, Views, action_name, parse_action

PROMPT = """You are playing Crazy Eights.

{position}

Answer with exactly one of these options, and nothing else.
Options: {options}
Answer:"""
TRIES = 3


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
        self.counts = Counter(decisions=0, answers=0, unusable_answers=0, random_fallbacks=0)
        self.earlier = {}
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
            move = action_name(view.legal_actions[int(luck * len(view.legal_actions))])
        with self.lock:
            self.counts.update(decisions=1, answers=len(answers))
            self.counts.update(unusable_answers=unusable, random_fallbacks=fallback)
            if self.log and is_new:  # at once, as it is paid for
                line = {"agent": self.name, "game": game, "move": len(view.history)}
                line |= {"prompt": prompt, "answers": answers, "action": move, "fallback": fallback}
                with self.log.open("a", encoding="utf-8") as log:
                    log.write(json.dumps(line) + "\n")
        if not move:
            raise ValueError(
                f"{TRIES} answers were none of {options}. The last was {answers[-1]!r}"
            )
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
    client = openai.OpenAI(base_url=url, api_key=os.getenv("OPENAI_API_KEY", "-"), max_retries=14)

    def answer(prompt: str) -> str:
        nonlocal restrict
        schema = {"type": "object", "required": ["move"], "additionalProperties": False}
        schema["properties"] = {"move": {"type": "string", "enum": options_in(prompt)}}
        form = {"name": "move", "strict": True, "schema": schema}
        asked = {"type": "json_schema", "json_schema": form} if restrict else openai.omit
        try:
            choice = client.chat.completions.create(
                model=model, messages=[{"role": "user", "content": prompt}], response_format=asked
            ).choices[0]
        except (openai.BadRequestError, openai.UnprocessableEntityError):
            if not asked:
                raise
            restrict = False  # this server cannot
            return answer(prompt)
        cut_off = " [cut off]" if choice.finish_reason == "length" else ""
        return (choice.message.content or "") + cut_off

    return answer


def stand_in(prompt: str) -> str:
    """Goes for the suit that it holds most of."""
    hand = re.findall("Your hand: (.*)", prompt)[0].split()
    suits = [card[-1] for card in hand]
    return max(options_in(prompt), key=lambda move: suits.count(move[-1 if move in hand else 0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("games", type=int, nargs="?", default=200)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--url", help="the server's address, which usually ends in /v1")
    parser.add_argument("--model", help="the model's name there")
    parser.add_argument("--against", default="easy", help="opponents, with commas (easy)")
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
    agent = TextAgent(
        model, given.at_once, folder and folder / "decisions.jsonl", given.random_fallbacks, name
    )
    # All games are played again from the log, since saved ones might hold random moves.
    with tempfile.TemporaryDirectory() as out:
        try:
            evaluation = evaluate(
                agent, given.against.split(","), games=given.games, seed=1000, out=out
            )
        except AgentError as error:
            sys.exit(str(error))
        if folder:
            shutil.copy(Path(out, "games.csv"), folder)
            (folder / "results.json").write_text(json.dumps(evaluation.as_dict() | agent.counts))
    print(evaluation)
    print(", ".join(f"{what.replace('_', ' ')} {count:,}" for what, count in agent.counts.items()))
