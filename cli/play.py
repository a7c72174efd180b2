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
    from ..agents.names import with_players
    from ..game import InputError
    from ..play.console import can_draw_cards
    from ..play.data_folder import DataFolder
    from ..play.seating import never_a_path
    from ..play.series import GameSeries
    from ..play.statistics import Preferences
    from ..play.words import HOW_TO_CONTINUE
    from .progress import announce_compilation

    data_folder, series = DataFolder(), None
    in_lines = options.use_lines(plain) or not can_draw_cards()
    has_arguments = bool(agents) or any(given is not None for given in (rules, players, to, seed))
    if go_on and has_arguments:
        raise InputError("--continue keeps the game's players, rules and score: give it alone")
    with announce_compilation():
        if go_on:
            if not (unfinished := data_folder.last_unfinished()):
                missing = (
                    f"there is no unfinished game in {data_folder.folder}, or it is open elsewhere"
                )
                raise InputError(". ".join([missing, *data_folder.take_notices()]))
            series = GameSeries.continued(unfinished[0], data_folder)
        elif has_arguments:
            opponents = agents or [never_a_path(Preferences().opponent)]
            series = GameSeries(opponents, with_players(rules, players), seed, data_folder, to)
        if in_lines:
            from ..play.plain import play_in_lines

            if not go_on and data_folder.last_unfinished():
                print(HOW_TO_CONTINUE, file=sys.stderr)
            return play_in_lines(
                series or GameSeries.preferred(data_folder.read().preferences, data_folder)
            )

    from ..play.app import PlayApp

    app = PlayApp(data_folder, series, offer=not go_on)
    app.run_to_end()
    if app.series and app.series.is_kept:
        print(HOW_TO_CONTINUE)
    sys.exit(app.return_code)
