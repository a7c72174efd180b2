"""The four levels, the trained agents, and the resolver for agents' names."""

from .base import Adviser, Agent
from .champion import Champion
from .levels import Easy, Expert, Hard, Medium
from .master import Master
from .players import make_agent

__all__ = [
    "Adviser",
    "Agent",
    "Champion",
    "Easy",
    "Expert",
    "Hard",
    "Master",
    "Medium",
    "make_agent",
]
