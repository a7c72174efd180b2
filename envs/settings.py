"""What can be changed in an env once it is made: its opponent, and nothing else."""

from typing import Any

from ..game import InputError, Rules
from ..game.plumbing.structs import Integers
from ..game.rules import RULE_KEYS
from .opponents import Opponents
from .sub_envs import SubEnvs

_FIXED = {"rules", "reward", "autoreset_mode", "threads", "seed", "opponents", *RULE_KEYS}


def fixed_setting(name: str) -> InputError:
    return InputError(
        f"setting {name} would have no effect: make a new env with it. "
        "In this one, only the opponent can change, with set_opponent"
    )


class EnvSettings:
    """A base class of the envs that play `_rows` of some sub-environments."""

    _envs: SubEnvs
    _rows: Integers

    def __setattr__(self, name: str, value: Any) -> None:
        is_subclass = not type(self).__module__.startswith("crazy_eights.")
        if name in _FIXED and not (is_subclass and name in ("reward", "seed")):  # then its own
            raise fixed_setting(name)
        super().__setattr__(name, value)

    @property
    def rules(self) -> Rules:
        """The `Rules` of all its games."""
        return self._envs.rules

    @property
    def opponent(self) -> Opponents | None:
        """Whom the next game meets, as it was given. In a batch, that of the first game."""
        return self._envs.opponent_of(self._rows[0])

    @opponent.setter
    def opponent(self, opponent: Opponents | None) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Opponents | None) -> None:
        """Change the opponent of the games that are dealt from now on. Games in play keep theirs.

        Args:
            opponent: An agent, a list of equally likely ones, or a mapping from agents to weights.
        """
        self._envs.set_opponent(opponent, self._rows)
