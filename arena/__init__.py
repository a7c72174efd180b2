"""Matches between agents, their statistics, tournaments and reports."""

from ..agents.faults import AgentError
from .evaluation import evaluate
from .games import play_game
from .results import Evaluation, Tournament, Withdrawal
from .statistics import Comparison, Result
from .tournaments import tournament

__all__ = [
    "AgentError",
    "Comparison",
    "Evaluation",
    "Result",
    "Tournament",
    "Withdrawal",
    "evaluate",
    "play_game",
    "tournament",
]
