"""Gathers the commands, and turns expected failures into short messages."""

import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from .advise import advise
from .evaluate import evaluate
from .exploit import exploit
from .interrupts import responsive_ctrl_c
from .play import play
from .replay import replay
from .tournament import tournament
from .train import train

app = typer.Typer(
    help="Train, evaluate and play Crazy Eights agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _without_false_aborts(command: Callable[..., None]) -> Callable[..., None]:
    """Typer takes any EOFError for Ctrl-D, and would say only "Aborted."."""

    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except EOFError as error:
            raise RuntimeError("a file or a connection ended too early") from error

    return run


for command in (train, evaluate, tournament, exploit, play, advise, replay):
    app.command()(_without_false_aborts(command))


def main() -> None:
    # By default torch's threads spin for long as they wait, and crawl beside any other work. Torch
    # reads this once, when it is imported.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", "300")  # about as long as it takes to wake a thread
    os.environ["MPLBACKEND"] = "agg"  # a notebook's may not be installed here, and no plot is shown
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does
    try:
        with responsive_ctrl_c():
            app()
    except ImportError as error:
        if error.name != "crazy_eights":
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        from .failures import describe

        if (message := describe(error)) is None:
            raise
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(1)
