"""Tianshou's PettingZoo wrapper: a DQN in seat 0 learns against a random player."""

from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

from crazy_eights.envs import crazy_eights_v0
from crazy_eights.game import Rules, observation_size


def make_env() -> PettingZooEnv:
    return PettingZooEnv(crazy_eights_v0.env())


env = make_env()
network = Net(state_shape=observation_size(Rules()), action_shape=58, hidden_sizes=[64])
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.1)
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=1.0)
rival = MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)
table = MultiAgentOffPolicyAlgorithm(algorithms=[learner, rival], env=env)

buffer = VectorReplayBuffer(20_000, 4)
collector = Collector(table, DummyVectorEnv([make_env] * 4), buffer, exploration_noise=True)
with policy_within_training_step(table.policy):
    games = collector.collect(n_episode=12, reset_before_collect=True)
    table.update(buffer, sample_size=256)
print(f"{games.n_collected_steps} actions, mean rewards {games.returns.mean(axis=0)}")
