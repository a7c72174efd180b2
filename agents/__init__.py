"""The four levels, the trained agents, and the resolver for agents' names."""

from .games import Games, play_out
from .levels.agents import Easy, Expert, Hard, Medium
from .master import Master
from .names import make_agent
from .neural.champion import Champion
from .neural.features.moves import candidate_features, feature_names, move_features
from .protocols import Adviser, Agent, BatchAgent

__all__ = [
    "Adviser",
    "Agent",
    "BatchAgent",
    "Champion",
    "Easy",
    "Expert",
    "Games",
    "Hard",
    "Master",
    "Medium",
    "candidate_features",
    "feature_names",
    "make_agent",
    "move_features",
    "play_out",
]
