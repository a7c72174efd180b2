from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options


def replay(
    file: Annotated[Path, Argument(help="A game record.")],
    agent: Annotated[
        str | None, Option(help="Mark the moves that this agent would not make.", metavar="NAME")
    ] = None,
    plain: options.Plain = False,
) -> None:
    """Step through a recorded game with the hands open."""
    from ..game import Record
    from ..play.review import Review
    from .progress import announce_compilation

    with announce_compilation():
        review = Review(Record.load(file), agent)
    if options.use_lines(plain):
        return review.print_all()

    from ..play.replay import ReplayApp

    ReplayApp(review).run_to_end()
