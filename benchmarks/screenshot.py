"""Makes the README's screenshot by playing the real game."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from crazy_eights.game import DRAW
from crazy_eights.play.app import PlayApp
from crazy_eights.play.data_folder import DataFolder
from crazy_eights.play.series import GameSeries


def shows_much(series: GameSeries) -> bool:
    """A score, a named suit, a card just drawn and a choice."""
    view = series.game.view()
    return (
        series.games_played > 0
        and series.persons_turn
        and view.rules.role(view.top) == "wild"
        and len(view.history) > 12
        and 4 < len(view.hand) < 8
        and 1 < len(view.legal_actions) < len(view.hand)
        and view.legal_actions[-1] < DRAW
        and bool(series.newly_drawn(view.seat))
    )


async def screenshot() -> str:
    data_folder = DataFolder()
    series = GameSeries(["hard", "champion", "expert"], "olsen", 3, data_folder, target=250)
    while not shows_much(series):
        game = series.game
        series.step(game.legal_actions[0] if series.persons_turn else series.think(game.view()))
        if game.over:
            series.deal()
    app = PlayApp(data_folder, series)
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.pause(1)
        await pilot.press("i")
        while "Chance" not in app.export_screenshot():
            await pilot.pause(0.5)
        await pilot.pause(1)
        return app.export_screenshot()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["CRAZY_EIGHTS_HOME"]:
        svg = re.sub(r"@font-face \{.*?\}", "", asyncio.run(screenshot()), flags=re.DOTALL)
    (Path(__file__).parent.parent / "docs" / "table.svg").write_text(svg, encoding="utf-8")
