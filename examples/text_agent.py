"""An agent made of any function from text to text: python text_agent.py [GAMES] [FOLDER]

Give TextAgent a function that calls your language model. It is called from several threads at once.
This file runs with a scripted stand-in.

The agent takes the last legal move that the answer names. After a timeout, an error or an answer
without one, it asks again. If that fails too, it falls back on a random move, and counts that.
If the model does not answer a test prompt either, it is down, and the evaluation stops.

With a FOLDER, the same command goes on after a stop, and asks nothing that was answered before.
FOLDER/decisions.jsonl has a line for each decision, whose `game` is that of FOLDER/games.csv.
That number has 62 bits: pandas reads it whole, but jq and JavaScript round it.
"""

import json
import os
import re
import sys
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from crazy_eights.arena import evaluate
from crazy_eights.game import Game, InputError, View, Views, parse_action

REQUEST = "\n\nYou are playing Crazy Eights. End your answer with one of the legal moves."
TRIES, TEST_TRIES = 3, 6

Choice = dict[str, Any]  # a line of the log


class TextAgent:
    def __init__(
        self,
        answer: Callable[[str], str],
        at_once: int = 16,
        timeout: float = 60,
        pause: float = 1,  # in seconds, after a first error. It doubles with each further one
        log: Path | None = None,
    ) -> None:
        self.answer, self.at_once, self.log = answer, at_once, log
        self.timeout, self.pause = timeout, pause
        self.choices = {(each["game"], each["move"], each["view"]): each for each in read_log(log)}
        self.writing = threading.Lock()

    @property
    def decisions(self) -> int:
        return len(self.choices)

    @property
    def fallbacks(self) -> int:
        return sum(choice["fallback"] for choice in self.choices.values())

    def act_batch(self, views: Views) -> list[int]:
        # Unlike `act`, this is not asked at forced moves, and the model is never copied.
        threads, stop = ThreadPoolExecutor(self.at_once), threading.Event()
        questions = views.game.tolist(), views, views.random()
        try:
            choices = list(threads.map(partial(self.choose, stop), *questions))
        finally:  # after Ctrl-C, nothing more is asked
            stop.set()
            threads.shutdown(wait=False, cancel_futures=True)
        return [choice["action"] for choice in choices]

    def choose(self, stop: threading.Event, game: int, view: View, luck: float) -> Choice:
        prompt, answers, errors, legal = view.describe() + REQUEST, [], [], []
        # Other seeds and rules have the same game numbers, so the key has a checksum of the view.
        key = game, len(view.history), zlib.crc32(prompt.encode())
        if self.log and key in self.choices:
            return self.choices[key]
        for attempt in range(TRIES + 1):
            if attempt < TRIES:
                rest(stop, self.pause * 2 ** (len(errors) - 1) if errors else 0)
            elif not errors:
                break
            elif self.is_down(stop):  # if not, it may just have come back, and gets one more try
                raise ConnectionError(f"the model no longer answers: {errors[-1]}")
            try:
                answers.append(self.ask(prompt))
            except Exception as error:
                errors.append(repr(error))
                continue
            if legal := [move for move in actions_in(answers[-1]) if move in view.legal_actions]:
                break
            prompt += f"\n\nYou said: {answers[-1]}\nThat names no legal move. Try again."
        guess = view.legal_actions[int(luck * len(view.legal_actions))]
        self.choices[key] = choice = {
            "game": key[0],
            "move": key[1],
            "view": key[2],
            "answers": answers,
            "errors": errors,
            "action": legal[-1] if legal else guess,  # reasons come first, and the move last
            "fallback": not legal,
        }
        if self.log:  # at once, as it is paid for
            with self.writing, self.log.open("a", encoding="utf-8") as log:
                log.write(json.dumps(choice) + "\n")
        return choice

    def is_down(self, stop: threading.Event) -> bool:
        """Random moves during an outage would spoil the win rate."""
        for attempt in range(TEST_TRIES):
            rest(stop, self.pause * attempt)
            with suppress(Exception):
                self.ask(Game(seed=0).view().describe() + REQUEST)
                return False
        return True

    def ask(self, prompt: str) -> str:
        """On a thread of its own, which can be left behind if it hangs."""
        reply: Future[str] = Future()

        def call() -> None:
            try:
                reply.set_result(str(self.answer(prompt)))
            except Exception as error:
                reply.set_exception(error)

        threading.Thread(target=call, daemon=True).start()
        return reply.result(self.timeout)


def rest(stop: threading.Event, seconds: float) -> None:
    if stop.wait(seconds):
        raise CancelledError


def read_log(log: Path | None) -> list[Choice]:
    if not (log and log.exists()):
        return []
    os.truncate(log, log.read_bytes().rfind(b"\n") + 1)  # a full disk may have cut the last line
    return [json.loads(line) for line in log.read_bytes().splitlines()]


def actions_in(text: str) -> list[int]:
    """Every action that the text names, as `Qh`, `Q♥`, `queen of hearts` or `draw`, in order."""
    words, actions = re.findall(r"\w+[♣♦♥♠]?", text), []
    for at, word in enumerate(words):
        if word in ("as", "ah", "ad") and len(words) > 1:
            continue  # in a sentence these are English, not aces
        is_spelt_out = " ".join(words[at + 1 : at + 2]).lower() == "of"
        for phrase in [word, " ".join(words[at : at + 3])][: 1 + is_spelt_out]:
            with suppress(InputError):
                actions.append(parse_action(phrase))
    return actions


def stand_in(prompt: str) -> str:
    """Goes for the suit that it holds most of. It chatters, and one answer in ten is no move."""
    if zlib.crc32(prompt.encode()) % 10 == 0:
        return "What a hand! I fold."
    hand = re.findall(r"Your hand: (.*)", prompt)[0].split()
    moves = re.findall(r"Legal moves: (.*)", prompt)[0].split(", ")
    suits = [card[-1] for card in hand]
    best = max(moves, key=lambda move: suits.count(move[-1] if move in hand else move[0]))
    return f"I could go for {moves[0]}, but as things stand my move is **{best}**."


if __name__ == "__main__":
    budget = int(sys.argv[1]) if sys.argv[1:] else 2000
    folder = Path(sys.argv[2]) if sys.argv[2:] else None
    agent = TextAgent(stand_in, log=folder and folder / "decisions.jsonl")
    # An object cannot be checked, so this is your word that the model is still the same.
    saving = {"out": folder, "resume": True, "allow_changed": "TextAgent"} if folder else {}
    results = evaluate(agent, ["easy", "hard"], games=budget, seed=1000, **saving).results
    print(f"{agent.fallbacks:,} of {agent.decisions:,} moves were random fallbacks")
    for result in results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
