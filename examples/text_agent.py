"""An agent made of any function from text to text: python text_agent.py [GAMES] [FOLDER]

Give TextAgent a function that calls your language model. It is called from several threads at once.
This file runs with a scripted stand-in.

The agent takes the last legal move that the answer names. After a timeout, an error or an answer
without one, it asks again. If that fails too, it falls back on a random move, and counts that.

With a FOLDER, every finished game is saved there, and the same command goes on after a stop.
FOLDER/decisions.jsonl has a line for each decision, whose `game` is that of FOLDER/games.csv.
A game that was broken off is played again, so keep the lines of each game's highest `attempt`.
"""

import json
import re
import sys
import threading
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from crazy_eights.arena import evaluate
from crazy_eights.game import InputError, View, Views, parse_action

REQUEST = "\n\nYou are playing Crazy Eights. End your answer with one of the legal moves."
TRIES = 3
MOST_FAILURES_IN_A_ROW = 20  # of decisions without any answer. Then the model is taken to be down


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
        self.decisions = self.fallbacks = self.failures_in_a_row = self.attempt = 0

    def reset(self, seed: int) -> None:
        self.attempt = time.time_ns()

    def act_batch(self, views: Views) -> list[int]:
        # Unlike `act`, this is not asked at forced moves, and the model is never copied.
        with ThreadPoolExecutor(self.at_once) as threads:
            choices = threads.map(self.choose, views, views.random())
            try:
                return list(map(self.note, views.game.tolist(), choices))
            finally:
                threads.shutdown(cancel_futures=True)  # so that Ctrl-C pays for no more answers

    def choose(self, view: View, luck: float) -> dict[str, Any]:
        prompt, answers, errors = view.describe() + REQUEST, [], []
        choice = {"move": len(view.history), "answers": answers, "errors": errors}
        for _ in range(TRIES):
            try:
                answers.append(self.ask(prompt))
            except Exception as error:
                time.sleep(self.pause * 2 ** len(errors))
                errors.append(repr(error))
                continue
            if legal := [move for move in actions_in(answers[-1]) if move in view.legal_actions]:
                return choice | {"action": legal[-1], "fallback": False}  # reasons come first
            prompt += f"\n\nYou said: {answers[-1]}\nThat names no legal move. Try again."
        guess = view.legal_actions[int(luck * len(view.legal_actions))]
        return choice | {"action": guess, "fallback": True}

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

    def note(self, game: int, choice: dict[str, Any]) -> int:
        self.decisions += 1
        self.fallbacks += choice["fallback"]
        if self.log:
            with self.log.open("a", encoding="utf-8") as log:
                print(json.dumps({"game": game, "attempt": self.attempt} | choice), file=log)
        self.failures_in_a_row = 0 if choice["answers"] else self.failures_in_a_row + 1
        if self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            raise ConnectionError(f"the model no longer answers: {choice['errors'][-1]}")
        return choice["action"]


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
    print(f"{agent.fallbacks:,} of this run's {agent.decisions:,} moves were random fallbacks")
    for result in results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
