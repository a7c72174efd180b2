"""What crazy_eights_v0 and the levels do with one seed. Run this file to record it anew.

A recording may change only together with the version of the environment or of the levels.
"""

import json

import numpy as np

from crazy_eights.agents import make_agent
from crazy_eights.arena import evaluate
from crazy_eights.envs import crazy_eights_v0, make_vec_env, single
from crazy_eights.game import Rules, observation_layout
from crazy_eights.game.cards import action_code

from support import SAMPLES

LEVELS = ["easy", "medium", "hard", "expert"]
SEEDS = {"classic": 13, "olsen": 7}  # the classic game has a reshuffle


def playthrough(preset):
    env, layout = crazy_eights_v0.env(preset), observation_layout(Rules.load(preset))
    levels = [make_agent(level, seed=0) for level in LEVELS]
    env.reset(seed=SEEDS[preset])
    for turn, agent in enumerate(env.agent_iter()):
        seen, reward, terminated, _, _ = env.last()
        moves = [] if terminated else [level.act(env.unwrapped.view(agent)) for level in levels]
        yield {
            "agent": agent,
            "mask": [action_code(action) for action in np.flatnonzero(seen["action_mask"])],
            "levels": [action_code(move) for move in moves],
            "reward": reward,
            "observation": {name: nonzero(seen["observation"][at]) for name, at in layout.items()},
        }
        env.step(moves[turn % len(moves)] if moves else None)

    results = evaluate("medium", LEVELS, preset, 40, workers=1).results
    yield {"evaluate": [result.win_rate for result in results]}
    yield {"gymnasium": nonzero(single.CrazyEightsEnv(preset).reset(seed=0)[0])}
    yield {"batched": nonzero(make_vec_env(2, preset, seed=0).reset()[1])}


def nonzero(numbers):
    return {str(at): round(float(numbers[at]), 4) for at in np.flatnonzero(numbers)}


def recording(preset):
    return SAMPLES / f"playthrough-{preset}.jsonl"


if __name__ == "__main__":
    for preset in SEEDS:
        lines = (json.dumps(step, separators=(",", ":")) + "\n" for step in playthrough(preset))
        recording(preset).write_text("".join(lines))
