"""A hand-written agent. Run this file, or: crazy-eights evaluate my_agent.py:LongSuit"""

from crazy_eights.arena import evaluate
from crazy_eights.game import DRAW, NAME_SUIT, View


class LongSuit:
    """Keeps its wild cards, and plays or names the suit that it holds most of."""

    def act(self, view: View) -> int:
        suits = [card % 4 for card in view.hand if view.rules.role(card) != "wild"]

        def appeal(action: int) -> int:
            if action >= NAME_SUIT:
                return suits.count(action - NAME_SUIT)
            if action >= DRAW:
                return -1
            return 0 if view.rules.role(action) == "wild" else suits.count(action % 4)

        return max(view.legal_actions, key=appeal)


if __name__ == "__main__":
    for result in evaluate(LongSuit(), games=1000).results:
        low, high = result.ci95
        print(f"against {result.opponent}: {result.win_rate:.1%} ({low:.1%} to {high:.1%})")
