import json
import re
from typing import Annotated

from typer import Option

from . import options


def advise(
    hand: Annotated[str, Option(help='Your cards, such as "8s 5h Kd".', metavar="CARDS")],
    starter: Annotated[
        str | None, Option(help="The card that began the pile.", metavar="CARD")
    ] = None,
    moves: Annotated[
        str, Option(help='Everybody\'s moves since, such as "5h draw 8s hearts".', metavar="TEXT")
    ] = "",
    top: Annotated[
        str | None, Option(help="Or, without the moves: the card on the pile.", metavar="CARD")
    ] = None,
    rivals: Annotated[
        str | None,
        Option(
            help="With --top, each opponent's number of cards, in playing order: 4 or 4,2,6.",
            metavar="COUNTS",
        ),
    ] = None,
    pile: Annotated[str, Option(help="The cards under the top one.", metavar="CARDS")] = "",
    suit: Annotated[
        str | None, Option(help="The suit named for a wild top card.", metavar="S")
    ] = None,
    penalty: Annotated[int, Option(help="The cards that you owe.", metavar="N")] = 0,
    agent: Annotated[
        str | None,
        Option(
            help="expert, champion, master, a trained network, or a class with estimates(view).",
            metavar="A",
            show_default="champion",
        ),
    ] = None,
    rules: options.Rules = None,
    players: options.Players = None,
    seed: Annotated[int, Option(help=options.SEED_HELP, metavar="S")] = 0,
    as_json: options.Json = False,
) -> None:
    """Give each legal move in a position its chance of winning."""
    from ..agents.names import make_player, rules_for, with_players
    from ..game import Game, InputError
    from ..game.cards import SUIT_NAMES, action_code
    from ..game.sentences import count_of, prompt
    from ..jobs.safe_text import printable
    from ..play import advice
    from ..play.console import say
    from .progress import announce_compilation, output_to_stderr

    position = top is not None or rivals is not None or pile or suit or penalty
    if (starter is not None or moves) and position:
        raise InputError("the moves say all about the table: give --starter or --top, not both")
    if starter is None and (top is None or rivals is None):
        raise InputError("give --starter with the --moves since, or --top with --rivals")
    counts = [] if rivals is None else _counts(rivals)
    if counts and rules is None and players is None:
        players = len(counts) + 1
    with announce_compilation(), output_to_stderr():
        adviser = advice.usual_adviser() if agent is None else make_player(agent, None)
        chosen = rules_for(with_players(rules, players), [adviser])
        adviser.traits(chosen)
        if top is None:
            game = Game.from_moves(chosen, starter or "", moves, hand, seed)
        elif chosen.players == len(counts) + 1:
            hands = [hand, *counts]
            game = Game.from_position(chosen, hands, top, pile, seed, suit=suit, penalty=penalty)
        else:
            raise InputError(
                f"{chosen.name} has {chosen.players} players: give --rivals "
                f"{count_of(chosen.players - 1, 'number')}, or give --players {len(counts) + 1}"
            )
        advised = advice.advise(adviser, game, seed)
    rows = [
        {
            "move": action_code(move.action),
            "suit": None if move.suit is None else SUIT_NAMES[move.suit],
            "chance": move.chance,
            "verdict": move.verdict,
            "margin": move.margin,
        }
        for move in advised
    ]
    if as_json:
        result = {"rules": chosen.name, "agent": adviser.name, "seed": seed}
        result |= {"deals": advised[0].deals, "moves": rows}
        return print(json.dumps(result, indent=2))
    say(prompt(game.view()))
    say(printable(f"Chances of winning under {chosen.name}, with {adviser.name}'s choice first:"))
    for row in rows:
        naming = f"  name {row['suit']}" if row["suit"] else ""
        say(f"{row['move']:>8} {row['chance']:6.1%}{naming}")
    for sentence in advice.comparisons(advised, action_code):
        say(sentence)


def _counts(rivals: str) -> list[int]:
    from ..game.cards import MAX_PLAYERS
    from ..game.plumbing.errors import InputError, brief

    counts = re.split(r"[\s,]+", rivals.strip(", "))
    if len(counts) >= MAX_PLAYERS or not all(re.fullmatch("[1-9][0-9]?", n) for n in counts):
        raise InputError(
            f"--rivals is the number of cards of each of 1 to {MAX_PLAYERS - 1} opponents, "
            f"such as 4 or 4,2,6, not {brief(rivals)}"
        )
    return list(map(int, counts))
