"""The AEC loop, with a random legal action for every player."""

from crazy_eights.envs import crazy_eights_v0

env = crazy_eights_v0.env(rules="olsen", render_mode="ansi")
env.reset(seed=1)
for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{agent} gets {reward:+.2f}")
        env.step(None)
    else:
        env.step(env.action_space(agent).sample(observation["action_mask"]))
print(env.render())
