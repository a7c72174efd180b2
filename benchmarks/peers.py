"""Other card-game environments, each driven as quickly as its Python API allows."""

import random
from typing import Any

import pyspiel
import rlcard

from timing import Work

_LIKE_CLASSIC = {"players": 2, "reshuffle": True, "max_draw_cards": 52, "max_turns": 1000}
_DRAW = 52


def open_spiel_games(observe: bool) -> Work:
    """Games in which each player plays a random card whenever there is one."""
    game, choice = pyspiel.load_game("crazy_eights", _LIKE_CLASSIC), random.Random(0).choice

    def play() -> int:
        state = game.new_initial_state()
        while actions := state.legal_actions():
            if not state.is_chance_node():
                if observe:
                    state.observation_tensor()
                if actions[0] < _DRAW:
                    actions = [action for action in actions if action < _DRAW]
            state.apply_action(choice(actions))
        return 1

    return play


def open_spiel_state(moves: int) -> Any:
    """A game in which the players have made so many moves."""
    state = pyspiel.load_game("crazy_eights", _LIKE_CLASSIC).new_initial_state()
    while moves:
        moves -= not state.is_chance_node()
        state.apply_action(state.legal_actions()[0])
    return state


def rlcard_uno_steps() -> Work:
    env, choice = rlcard.make("uno", {"seed": 0}), random.Random(0).choice

    def play() -> int:
        state, _ = env.reset()
        steps = 0
        while not env.is_over():
            state, _ = env.step(choice(list(state["legal_actions"])))
            steps += 1
        return steps

    return play


def aec_steps(env: Any) -> Work:
    """The usual AEC loop with random legal actions, for our env and for theirs."""
    choice = random.Random(0).choice
    env.reset(seed=0)

    def play() -> int:
        env.reset()
        steps = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            done = terminated or truncated
            env.step(None if done else choice(observation["action_mask"].nonzero()[0]))
            steps += 1
        return steps

    return play
