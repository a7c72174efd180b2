"""An agent's name, taken apart. This is the one place that knows how names are written."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

AGENT_FILE = "agent.py"  # in an agent's folder
LATEST = "latest.safetensors"  # in a run folder
SNAPSHOTS = "checkpoints"  # likewise
BUILT_IN_PREFIX = "builtin:"
SAMPLED, SEARCH = "sampled:", "search:"
BUILT_IN_NAMES = ("easy", "medium", "hard", "expert", "champion", "master")

_PREFIXES = re.compile(rf"(?:\s*(?:{SAMPLED}|{SEARCH}))*", re.IGNORECASE)
_BUILT_IN = re.compile(rf"(?:{'|'.join(BUILT_IN_NAMES)})|(?:expert|master):\d{{1,19}}")
_CLASS_AND_ARGUMENT = re.compile(r"(?::([^\W\d]\w*))?(?:@(.+))?", re.DOTALL)

# Path's own methods raise on over-long names.
exists, is_file = os.path.exists, os.path.isfile


def typed_path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for unknown users)


@dataclass(frozen=True)
class AgentName:
    """`PREFIXES SUBJECT :CLASS @ARGUMENT`, as in `sampled:net.py:Net@runs/mine`."""

    kind: Literal["built-in", "weights", "file", "folder", "module"]
    subject: str  # a built-in's name with any budget, a path as it was typed, or a module's name
    prefixes: tuple[str, ...] = ()
    class_name: str = ""
    argument: str | None = None
    is_explicit: bool = False  # it is a built-in that was written with BUILT_IN_PREFIX

    @classmethod
    def of(cls, given: str | os.PathLike[str], folder: Path = Path()) -> "AgentName":
        """Take a name apart.

        Paths start in `folder`. What has no other form counts as weights, found or not.
        """
        text, prefixes = os.fspath(given), ()
        if isinstance(given, str):
            written = _PREFIXES.match(text)
            assert written  # it matches no prefix too
            prefixes = tuple(re.findall(r"\w+:", written[0].lower()))
            text = text[written.end() :]
        spelling = text.strip().lower()
        if _BUILT_IN.fullmatch(built_in := spelling.removeprefix(BUILT_IN_PREFIX)):
            if isinstance(given, str):
                return cls("built-in", built_in, prefixes, is_explicit=built_in != spelling)
            text = f"./{text}"
        path = folder / typed_path(text)
        is_code = (is_file(path) and path.suffix.lower() == ".py") or is_file(path / AGENT_FILE)
        # Windows drops a part that stands before `..` unseen, such as `net.py:Net@..`.
        is_there = all(map(exists, (path, *path.parents)))
        user_class = None if is_there and not is_code else cls._of_class(text, folder)
        return replace(user_class or cls("weights", text), prefixes=prefixes)

    @classmethod
    def _of_class(cls, text: str, folder: Path) -> "AgentName | None":
        """Read the text as the name of a user's class, if it can be one.

        A path may hold a colon or an @ itself, so each is tried as the end of the subject.
        """
        ends = [found.start() for found in re.finditer("[:@]", text)]
        for end in [*ends, len(text)]:
            rest = _CLASS_AND_ARGUMENT.fullmatch(text, end)
            if not (rest and end):
                continue
            subject = text[:end]
            class_name = rest[1] or ""
            argument = rest[2]
            if is_file(folder / typed_path(subject) / AGENT_FILE):
                return cls("folder", subject, (), class_name, argument)
            if typed_path(subject).suffix.lower() == ".py":
                return cls("file", subject, (), class_name, argument)
            if class_name:
                return cls("module", subject, (), class_name, argument)
        return None

    def __str__(self) -> str:
        explicit = BUILT_IN_PREFIX if self.is_explicit else ""
        class_name = f":{self.class_name}" if self.class_name else ""
        argument = f"@{self.argument}" if self.argument else ""
        return f"{''.join(self.prefixes)}{explicit}{self.subject}{class_name}{argument}"

    @property
    def is_built_in(self) -> bool:
        return self.kind == "built-in"

    @property
    def weights(self) -> str | None:
        """The path that holds its weights, if it has any."""
        return self.subject if self.kind == "weights" else self.argument

    @property
    def steps(self) -> int | None:
        """The steps of a run's checkpoint, which its file is named after."""
        found = re.fullmatch(r"step-(\d{12})\.safetensors", Path(self.weights or "").name)
        return int(found[1]) if found else None

    def with_weights(self, path: str | Path) -> "AgentName":
        if self.kind == "weights":
            return replace(self, subject=str(path))
        return replace(self, argument=str(path))

    def with_paths(self, change: Callable[[str], str]) -> "AgentName":
        """The same name, with `change` applied to each part that may be a path."""
        subject = self.subject if self.kind in ("built-in", "module") else change(self.subject)
        return replace(self, subject=subject, argument=self.argument and change(self.argument))

    def resolved(self, folder: Path = Path()) -> "AgentName":
        """The same name with absolute paths. Relative ones start in `folder`."""
        return self.with_paths(lambda path: str((folder / typed_path(path)).resolve()))


def as_built_in(name: str) -> str:
    """Put BUILT_IN_PREFIX on a built-in's name. The name must not be a relative path."""
    parsed = AgentName.of(name)
    return str(replace(parsed, is_explicit=True)) if parsed.is_built_in else name


def split_names(text: str) -> list[str]:
    """Split names at the commas, but for those within the path of something that exists."""
    parts, names = text.split(","), []
    while parts:
        count = len(parts)
        while count > 1 and not _leads_somewhere(",".join(parts[:count])):
            count -= 1
        names.append(",".join(parts[:count]).strip())
        del parts[:count]
    return [name for name in names if name]


def _leads_somewhere(text: str) -> bool:
    name = AgentName.of(text.strip())
    paths = [part for part in (name.subject, name.argument or "") if "," in part]
    return all(exists(typed_path(path)) for path in paths)
