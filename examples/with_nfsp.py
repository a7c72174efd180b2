"""OpenSpiel's NFSP, with one agent for each seat of the AEC env: python with_nfsp.py [STEPS]

OpenSpiel's PyTorch agents import dm-tree, which OpenSpiel does not install.
"""

import sys

import torch
from open_spiel.python.pytorch.nfsp import NFSP
from open_spiel.python.rl_environment import StepType, TimeStep

from crazy_eights.arena import evaluate
from crazy_eights.envs import crazy_eights_v0
from crazy_eights.game import Views, observation_size

SETTINGS = {
    "hidden_layers_sizes": [64],
    "anticipatory_param": 0.5,  # the usual 0.1 gives the average policy too little to learn from
    "reservoir_buffer_capacity": 50_000,
    "replay_buffer_capacity": 30_000,
    "optimizer_str": "adam",
    "rl_learning_rate": 1e-3,
    "sl_learning_rate": 3e-3,
    "batch_size": 256,
    "learn_every": 64,
    "update_target_network_every": 500,
    "epsilon_start": 0.1,
    "epsilon_end": 0.1,
}


class AveragePolicy:
    """Plays the likeliest move of an agent's average policy, in any seat."""

    def __init__(self, agent: NFSP) -> None:
        self.network = agent._avg_network  # NFSP has no public call for a batch

    @torch.no_grad()
    def act_batch(self, views: Views) -> torch.Tensor:
        logits = self.network(torch.from_numpy(views.observation()))
        return logits.masked_fill(~torch.from_numpy(views.action_mask()), -1e9).argmax(dim=1)


def train(steps: int) -> NFSP:
    env = crazy_eights_v0.raw_env()
    seats = {name: seat for seat, name in enumerate(env.possible_agents)}
    size = observation_size(env.rules)
    agents = [NFSP(seat, size, 58, seed=seat, **SETTINGS) for seat in seats.values()]
    env.reset(seed=0)
    while sum(agent.step_counter for agent in agents) < steps:
        for name in env.agent_iter():
            seat, legal = seats[name], env.game.legal_actions
            if len(legal) == 1:  # most moves are forced, and would only dilute the reward
                env.step(legal[0])
                continue
            # At the end this loop visits every seat, so the loser's agent gets its reward too.
            observation, reward, over, _, _ = env.last()
            known = {
                "current_player": seat,
                "info_state": {seat: observation["observation"]},
                "legal_actions": {seat: list(legal)},
            }
            kind = StepType.LAST if over else StepType.MID
            output = agents[seat].step(TimeStep(known, {seat: reward}, None, kind))
            env.step(None if over else output.action)
        env.reset()
    return agents[0]


if __name__ == "__main__":
    policy = AveragePolicy(train(int(sys.argv[1]) if sys.argv[1:] else 500_000))
    for result in evaluate(policy, ["easy", "hard"], seed=1000, workers=1).results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
