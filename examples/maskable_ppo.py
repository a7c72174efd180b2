"""Stock MaskablePPO on the Gymnasium env: alone, then in subprocesses with masked evaluation."""

import gymnasium
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv

import crazy_eights.envs  # noqa: F401 (registers the id)
from crazy_eights.arena import evaluate

STEPS = 1024  # enough to show the parts working; a good agent takes millions


def make_env() -> gymnasium.Env:
    return Monitor(gymnasium.make("crazy_eights/CrazyEights-v0", opponent="hard"))


if __name__ == "__main__":
    model = MaskablePPO("MlpPolicy", make_env(), n_steps=256, gamma=1.0, seed=0)
    model.learn(STEPS).save("alone.zip")

    envs, evaluation_env = SubprocVecEnv([make_env] * 2), SubprocVecEnv([make_env])
    callback = MaskableEvalCallback(evaluation_env, n_eval_episodes=20, eval_freq=256)
    model = MaskablePPO("MlpPolicy", envs, n_steps=256, gamma=1.0, seed=0)
    model.learn(STEPS, callback).save("in_parallel.zip")
    envs.close()
    evaluation_env.close()

    for file in ("alone.zip", "in_parallel.zip"):
        print(f"{file} against easy: {evaluate(file, 'easy', games=1000).results[0].win_rate:.1%}")
