"""How a config names a user's network or trainer."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.agent_name import AgentName
from ...agents.neural.stored_code import NO_FILE
from ...game import InputError
from ...game.plumbing.errors import brief

Code = str | Callable[..., Any]  # `file.py:Name`, `module:Name`, or the class or function itself


class CodeName(NamedTuple):
    where: Path | str  # a file, or a module's name
    member: str

    @classmethod
    def of(cls, code: Code) -> "CodeName":
        if isinstance(code, str):
            name = AgentName.of(code)
            if name.class_name and not (name.argument or name.prefixes):
                where = Path(name.subject) if name.kind == "file" else name.subject
                return cls(where, name.class_name)
        elif getattr(code, "__name__", "").isidentifier():
            is_importable = getattr(sys.modules.get(code.__module__), code.__name__, None) is code
            return cls(code.__module__ if is_importable else NO_FILE, code.__name__)
        given = brief(code) if isinstance(code, str) else f"a {type(code).__name__} object"
        raise InputError(
            "give your code as file.py:Name, module:Name or the class or function itself, "
            f"not {given}"
        )

    def __str__(self) -> str:
        return f"{self.where}:{self.member}"

    @property
    def by_file(self) -> str:
        """As one would name it in the folder of its file, if that is not within a package."""
        is_at_top = self.where != NO_FILE and str(self.where).isidentifier()
        return f"{self.where}.py:{self.member}" if is_at_top else self.short

    @property
    def short(self) -> str:
        """Without the file's folder."""
        return f"{self.where.name}:{self.member}" if isinstance(self.where, Path) else str(self)


def with_file(name: str, change: Callable[[str], str]) -> str:
    """With `change` applied to the path of a `file.py:Name`. Any other name stays."""
    parsed = AgentName.of(name)
    return str(parsed.with_paths(change)) if parsed.kind == "file" else name
