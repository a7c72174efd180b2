"""Results as tables and lines: as text for a terminal, and as HTML for a notebook."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import NamedTuple

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from ...jobs.safe_text import printable


class Table(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


class Printable:
    """A result that prints as its command's tables, and that a notebook shows as HTML."""

    def parts(self) -> Iterable[Table | str]:
        """The tables and the lines between them, in order."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(*self.parts())

    def _repr_html_(self) -> str:
        return "\n".join(map(_as_html, self.parts()))


def as_text(*parts: Table | str) -> str:
    """Lay the parts out for the width and the encoding of standard output."""
    console = Console(color_system=None, force_jupyter=False)
    with console.capture() as captured:
        for part in parts:
            console.print(_text(part if isinstance(part, str) else part.title), soft_wrap=True)
            if isinstance(part, Table):
                console.print(_laid_out(part))
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def line_by_agent(what: str, by_agent: Mapping[str, str]) -> Iterator[str]:
    """Yield one line with each agent's entry, if there are any."""
    if by_agent:
        yield f"{what}: " + ", ".join(map(" ".join, by_agent.items()))


def _laid_out(table: Table) -> rich.table.Table:
    columns = (
        rich.table.Column(_text(header), justify="right" if place else "left", overflow="fold")
        for place, header in enumerate(table.headers)
    )
    laid_out = rich.table.Table(*columns, box=box.SIMPLE_HEAD)
    for row in table.rows:
        laid_out.add_row(*map(_text, row))
    return laid_out


def _text(text: str) -> Text:
    return Text(printable(text))


def _as_html(part: Table | str) -> str:
    def cells(tag: str, *texts: str) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    if isinstance(part, str):
        return cells("div", part)
    rows = [cells("th", *part.headers), *(cells("td", *row) for row in part.rows)]
    return f"{cells('b', part.title)}<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"
