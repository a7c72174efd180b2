"""The rules of Crazy Eights, what one seat sees of a game, and game records."""

from .cards import DRAW, NAME_SUIT, PASS, action_name, card_name, parse_action
from .errors import IllegalActionError, InputError
from .game import Game
from .imagine import imagine_deals
from .observation import observation_layout, observation_size
from .record import Record
from .rules import Rules
from .view import Move, View

__all__ = [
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
    "action_name",
    "card_name",
    "imagine_deals",
    "observation_layout",
    "observation_size",
    "parse_action",
]
