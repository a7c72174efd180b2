"""Makes the README's screenshot by playing the real game."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from crazy_eights.play.app import PlayApp
from crazy_eights.play.sitting import Sitting
from crazy_eights.play.store import Store


async def screenshot() -> str:
    store = Store()
    sitting = Sitting(["hard", "champion", "expert"], "olsen", 3, store)
    while len((game := sitting.game).history) < 8 or game.mover or len(game.legal_actions) < 2:
        sitting.step(sitting.think(game.view()) if game.mover else game.legal_actions[0])
        if game.over:
            sitting.deal()
    app = PlayApp(store, sitting)
    async with app.run_test(size=(80, 24)) as pilot:
        await pilot.press("h")
        await app.workers.wait_for_complete()
        await pilot.pause()
        return app.export_screenshot()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["CRAZY_EIGHTS_HOME"]:
        svg = re.sub(r"@font-face \{.*?\}", "", asyncio.run(screenshot()), flags=re.DOTALL)
    (Path(__file__).parent.parent / "docs" / "table.svg").write_text(svg, encoding="utf-8")
