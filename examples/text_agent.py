"""An agent made of any function from text to text: python text_agent.py [GAMES]

Give TextAgent a function that calls your language model. This file runs with a scripted stand-in.
The agent takes the last legal move that the answer names. If there is none it asks once more, and
then plays at random.
"""

import random
import re
import sys
from collections.abc import Callable
from contextlib import suppress

from crazy_eights.arena import evaluate
from crazy_eights.game import InputError, View, Views, parse_action

REQUEST = "\n\nYou are playing Crazy Eights. End your answer with one of the legal moves."
TRIES = 2


class TextAgent:
    def __init__(self, answer: Callable[[str], str]) -> None:
        self.answer = answer
        self.decisions = self.guesses = 0

    def act_batch(self, views: Views) -> list[int]:
        # Unlike `act`, this is not asked at forced moves, and the model is never copied.
        return [self.choose(view, luck) for view, luck in zip(views, views.random(), strict=True)]

    def choose(self, view: View, luck: float) -> int:
        self.decisions += 1
        prompt = view.describe() + REQUEST
        for _ in range(TRIES):
            answer = self.answer(prompt)
            if legal := [action for action in actions_in(answer) if action in view.legal_actions]:
                return legal[-1]  # reasons come before the verdict
            prompt += f"\n\nYou said: {answer}\nThat names no legal move. Try again."
        self.guesses += 1
        return view.legal_actions[int(luck * len(view.legal_actions))]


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
    if random.random() < 0.1:
        return "What a hand! I fold."
    hand = re.findall(r"Your hand: (.*)", prompt)[0].split()
    moves = re.findall(r"Legal moves: (.*)", prompt)[0].split(", ")
    suits = [card[-1] for card in hand]
    best = max(moves, key=lambda move: suits.count(move[-1] if move in hand else move[0]))
    return f"I could go for {moves[0]}, but as things stand my move is **{best}**."


if __name__ == "__main__":
    random.seed(0)
    agent, budget = TextAgent(stand_in), int(sys.argv[1]) if sys.argv[1:] else 2000
    results = evaluate(agent, ["easy", "hard"], games=budget, seed=1000).results
    print(f"{agent.guesses:,} of {agent.decisions:,} moves were random, for want of a legal answer")
    for result in results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
