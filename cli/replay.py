from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options


def replay(
    file: Annotated[
        Path | None, Argument(help="A game record.", show_default="your last finished game")
    ] = None,
    game: Annotated[
        int | None, Option(help="Which game of a games.jsonl, counted from 0.", metavar="N")
    ] = None,
    agent: Annotated[
        str | None, Option(help="Mark the moves that this agent would not make.", metavar="NAME")
    ] = None,
    plain: options.Plain = False,
) -> None:
    """Step through a recorded game with the hands open."""
    from ..game import Record
    from ..play.console import use_lines
    from ..play.data_folder import DataFolder
    from ..play.review import Review
    from .progress import announce_compilation

    with announce_compilation():
        review = Review(Record.load(file or DataFolder().last_record(), game), agent)
    if use_lines(plain):
        return review.print_all()

    from ..play.app import ReplayApp

    ReplayApp(review).run_to_end()
