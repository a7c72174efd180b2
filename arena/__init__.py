"""Matches between agents, their statistics, tournaments and reports."""

from ..agents.faults import AgentError
from .decisions import Decisions, load_decisions
from .evaluation import evaluate
from .matches.blocks import play_game
from .reports.results import Evaluation
from .reports.tournament_results import Tournament, Withdrawal
from .statistics.intervals import Comparison, Result
from .tournaments import tournament

__all__ = [
    "AgentError",
    "Comparison",
    "Decisions",
    "Evaluation",
    "Result",
    "Tournament",
    "Withdrawal",
    "evaluate",
    "load_decisions",
    "play_game",
    "tournament",
]
