"""Matches between agents, their statistics, tournaments and reports."""

from ..agents.faults import AgentError
from .evaluation import Evaluation, evaluate
from .games import play_game
from .statistics import Comparison, Result
from .tournaments import Tournament, tournament

__all__ = [
    "AgentError",
    "Comparison",
    "Evaluation",
    "Result",
    "Tournament",
    "evaluate",
    "play_game",
    "tournament",
]
