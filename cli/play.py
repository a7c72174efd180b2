import sys
from typing import Annotated

from typer import Argument, Option

from . import options


def play(
    agents: Annotated[
        list[str] | None,
        Argument(help=f"The other seats, or one name for all: human, {options.AGENT_HELP}"),
    ] = None,
    rules: options.Rules = None,
    players: options.Players = None,
    to: Annotated[int | None, Option(help="Play a match to so many points.", metavar="P")] = None,
    seed: Annotated[int | None, Option(help="The same seed, the same deal.", metavar="S")] = None,
    go_on: Annotated[bool, Option("--continue", help="Go on with the unfinished game.")] = False,
    plain: options.Plain = False,
) -> None:
    """Play in the terminal. With no arguments, a menu opens."""
    from ..game import InputError
    from ..play import play
    from ..play.console import under_a_notebook
    from .progress import announce_compilation

    # Nobody can type into a notebook's command. It gets a terminal, or on Windows an open pipe.
    if under_a_notebook() and (sys.stdin.isatty() or sys.platform == "win32"):
        raise InputError(
            "a notebook cannot pass your moves to a command. "
            'Run this in a cell: from crazy_eights.play import play; play("hard")'
        )
    with announce_compilation():
        play(agents or None, rules, seed, players=players, to=to, resume=go_on, plain=plain)
