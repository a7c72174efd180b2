"""The render modes, which show a game with all hands open."""

import sys

import numpy as np
from numpy.typing import NDArray

from ..game import Game, InputError, card_name
from ..game.pictures import picture, status
from ..game.plumbing.errors import brief
from ..jobs.safe_text import for_stream

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise InputError(
            f"unknown render_mode {brief(mode)}: give {', '.join(RENDER_MODES)} or None"
        )
    return mode


def render(game: Game, mode: str | None) -> str | NDArray[np.uint8] | None:
    if mode == "rgb_array":
        return np.array(picture(game.view(), game.hands))
    if mode == "human":
        print(for_stream(_as_text(game), sys.stdout), end="\n\n")
    return _as_text(game) if mode == "ansi" else None


def _as_text(game: Game) -> str:
    lines = [f"top {card_name(game.view().top)}, {status(game.view())}"]
    for seat, hand in enumerate(game.hands):
        marker = ">" if seat == game.mover and not game.over else " "
        lines.append(f"{marker} player_{seat}: {' '.join(map(card_name, hand))}")
    return "\n".join(lines)
