"""The rules of Crazy Eights, what one seat sees of a game, and game records."""

from .cards import ACTIONS, DRAW, NAME_SUIT, PASS, action_name, card_name, parse_action
from .events import Move
from .game import Game
from .imagine import imagine_deals
from .knowledge.observation import observation_layout, observation_size
from .plumbing.errors import IllegalActionError, InputError
from .record import Record
from .rules import Rules
from .view import View
from .views import Views

__all__ = [
    "ACTIONS",
    "DRAW",
    "NAME_SUIT",
    "PASS",
    "Game",
    "IllegalActionError",
    "InputError",
    "Move",
    "Record",
    "Rules",
    "View",
    "Views",
    "action_name",
    "card_name",
    "imagine_deals",
    "observation_layout",
    "observation_size",
    "parse_action",
]
