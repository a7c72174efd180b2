import sys
from typing import Annotated

from typer import Argument, Option

from . import options


def play(
    agents: Annotated[
        list[str] | None,
        Argument(help=f"A rival for each other seat, or one for all: human, {options.AGENT_HELP}"),
    ] = None,
    rules: options.Rules = None,
    seed: Annotated[int | None, Option(help="The same seed, the same deal.", metavar="S")] = None,
    plain: options.Plain = False,
) -> None:
    """Play in the terminal. With no arguments, a menu opens."""
    from ..agents import Easy
    from ..game import Game
    from ..play.sitting import Sitting
    from ..play.store import Preferences, Store
    from .progress import announce_compilation

    store = Store()
    in_lines = options.use_lines(plain)
    no_arguments = not agents and rules is None and seed is None
    usual = store.read().preferences if no_arguments else Preferences()
    with announce_compilation():
        sitting = None
        if in_lines or not no_arguments:
            chosen_rules = usual.rules if no_arguments else rules
            sitting = Sitting(agents or [usual.opponent], chosen_rules, seed, store)
        if sitting and in_lines:
            from ..play.plain import play_in_lines

            return play_in_lines(sitting)
        # Compile before the screen is taken over.
        game = Game()
        game.step(Easy().act(game.view()))

    from ..play.app import PlayApp

    app = PlayApp(store, sitting)
    app.run_to_end()
    sys.exit(app.return_code)
