"""Makes the README's screenshot by playing the real game."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from crazy_eights.game import DRAW
from crazy_eights.play.app import PlayApp
from crazy_eights.play.data_folder import Store
from crazy_eights.play.sitting import Sitting


def shows_much(sitting: Sitting) -> bool:
    """A score, a named suit, a card just drawn and a choice."""
    view = sitting.game.view()
    return (
        sitting.games_played > 0
        and sitting.persons_turn
        and view.rules.role(view.top) == "wild"
        and len(view.history) > 12
        and 4 < len(view.hand) < 8
        and 1 < len(view.legal_actions) < len(view.hand)
        and view.legal_actions[-1] < DRAW
        and bool(sitting.newly_drawn(view.seat))
    )


async def screenshot() -> str:
    store = Store()
    sitting = Sitting(["hard", "champion", "expert"], "olsen", 3, store, target=250)
    while not shows_much(sitting):
        game = sitting.game
        sitting.step(game.legal_actions[0] if sitting.persons_turn else sitting.think(game.view()))
        if game.over:
            sitting.deal()
    app = PlayApp(store, sitting)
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
