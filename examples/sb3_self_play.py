"""MaskablePPO meets Easy, then Hard, then its own past selves: python sb3_self_play.py [STEPS]"""

import sys
from pathlib import Path

from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from crazy_eights.arena import evaluate
from crazy_eights.envs import make_vec_env

STAGES = 10


class Curriculum(BaseCallback):
    """Hard takes over after the first stage. From half time on, each stage adds a snapshot."""

    def __init__(self, steps: int, folder: Path) -> None:
        super().__init__()
        self.steps, self.folder, self.stage, self.snapshots = steps, folder, 0, []

    def _on_step(self) -> bool:
        if (stage := STAGES * self.num_timesteps // self.steps) > self.stage:
            self.stage = stage
            if stage >= STAGES // 2:
                self.snapshots.append(self.folder / f"stage-{stage}.zip")
                self.model.save(self.snapshots[-1])
            self.training_env.env_method("set_opponent", self.snapshots[-3:] or "hard")
        return True


if __name__ == "__main__":
    steps = int(float(sys.argv[1])) if sys.argv[1:] else 2_000_000
    env = make_vec_env(256, opponent="easy")
    settings = {"n_steps": 16, "batch_size": 512, "n_epochs": 1, "learning_rate": 3e-3}
    model = MaskablePPO("MlpPolicy", env, gamma=1.0, gae_lambda=0.5, seed=0, **settings)
    Path("snapshots").mkdir(exist_ok=True)
    model.learn(steps, Curriculum(steps, Path("snapshots")))
    for result in evaluate(model, seed=1000).results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
