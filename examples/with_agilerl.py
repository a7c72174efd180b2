"""AgileRL's PPO with action masks, against Hard: make agilerl [ARGS=STEPS]

Its rollouts take the mask from `info["action_mask"]`, where our vector env puts it. The example
fails if the result does not beat Easy.
"""

import sys

import gymnasium
import numpy as np
import torch
from agilerl.algorithms import PPO
from agilerl.rollouts import collect_rollouts

from crazy_eights.arena import evaluate
from crazy_eights.game import Views

ENVS, STEPS_PER_UPDATE = 256, 4096


class Trained:
    def __init__(self, agent: PPO) -> None:
        self.agent = agent

    def act_batch(self, views: Views) -> np.ndarray:
        return self.agent.get_action(views.observation(), action_mask=views.action_mask())[0]


def train(steps: int) -> PPO:
    torch.manual_seed(0)
    env = gymnasium.make_vec(
        "crazy_eights.envs:crazy_eights/CrazyEights-v0", ENVS, autoreset_mode="SameStep"
    )
    spaces = env.single_observation_space, env.single_action_space
    settings = {"batch_size": 512, "update_epochs": 1, "lr": 3e-3, "gae_lambda": 0.5}
    agent = PPO(*spaces, num_envs=ENVS, learn_step=STEPS_PER_UPDATE, gamma=1.0, **settings)
    (observations, info), done, scores = env.reset(seed=0), np.zeros(ENVS), np.zeros(ENVS)
    for _ in range(0, steps, STEPS_PER_UPDATE):
        last = {"last_obs": observations, "last_done": done, "last_scores": scores}
        _, observations, done, scores, info = collect_rollouts(agent, env, **last, last_info=info)
        agent.learn()
    return agent


if __name__ == "__main__":
    agent = Trained(train(int(sys.argv[1]) if sys.argv[1:] else 500_000))
    results = evaluate(agent, ["easy", "hard"], seed=1000, workers=1).results
    for result in results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
    if results[0].ci95[0] < 0.55:  # an untrained network wins about 50%
        sys.exit("AgileRL did not learn: it should win over 55% against Easy")
