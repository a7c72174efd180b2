"""MaskablePPO, for readers of PettingZoo's SB3 action-mask tutorial: python with_sb3.py [STEPS]

That tutorial's wrapper strings both players' moves into one episode and pays only whoever moved
last. That is nearly always the winner, so the loser's moves are rewarded too. Here the learner has
one seat, the env plays the other, and a loss is paid like a win.
"""

import sys

from sb3_contrib import MaskablePPO

from crazy_eights.arena import evaluate
from crazy_eights.envs import make_vec_env

if __name__ == "__main__":
    env = make_vec_env(256, opponent="hard")
    settings = {"n_steps": 16, "batch_size": 512, "n_epochs": 1, "learning_rate": 3e-3}
    model = MaskablePPO("MlpPolicy", env, gamma=1.0, gae_lambda=0.5, seed=0, **settings)
    model.learn(int(sys.argv[1]) if sys.argv[1:] else 500_000)
    for result in evaluate(model, ["easy", "hard"], seed=1000).results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
