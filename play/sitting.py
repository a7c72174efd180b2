"""A series of games at one table: who sits where, the running score, and what gets saved."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..agents import Champion
from ..agents.faults import blamed
from ..agents.names import make_player, rules_for
from ..agents.players import OneSeat, Player
from ..game import Game, InputError, Record, View
from ..game.plumbing.streams import MAX_SEED, check_seed, seat_seeds
from ..game.plumbing.text import printable
from ..game.rules import RulesLike
from .store import Standing, Store

HUMAN = "human"
_COMPASS = ("South", "West", "North", "East")
_SHORT_SEEDS = 10**9  # easy to read out and to type


class Hint(NamedTuple):
    adviser: str
    actions: list[int]  # two for an 8 and its suit
    estimates: dict[int, float]  # the chance of winning after each legal action


def checked_action(name: str, seat: OneSeat, view: View) -> int:
    with blamed(f"{name} failed at move {len(view.history) + 1}"):
        return seat.act(view)


def fresh_agent(player: Player, seed: int) -> OneSeat:
    seat = OneSeat(player, seed)
    with blamed(f"{player.name} failed in reset(seed)"):
        seat.reset()
    return seat


class Sitting:
    """A person has seat 0. `rivals` names the other seats, or holds one name for all of them."""

    def __init__(
        self, rivals: Sequence[str], rules: RulesLike | None, seed: int | None, store: Store
    ) -> None:
        players = [
            Player(HUMAN, None) if name.strip().lower() == HUMAN else make_player(name, None)
            for name in rivals
        ]
        self.rules = rules_for(rules, players)
        others = self.rules.players - 1
        if len(players) not in (1, others):
            raise InputError(
                f"{self.rules.name} has {self.rules.players} seats, and the first is yours: "
                f"name one rival{f' or {others}' if others > 1 else ''}, not {len(players)}"
            )
        players = [p if p.agent is None else make_player(p, self.rules) for p in players] * (
            others // len(players)
        )
        self.players = [Player(HUMAN, None), *players]
        self.people = [seat for seat, player in enumerate(self.players) if player.agent is None]
        self.names = self._name_seats()
        self.store = store
        self.points = [0.0] * self.rules.players
        self.wins = [0] * self.rules.players
        self._next_seed = None if seed is None else check_seed(seed)
        self.deal()

    def _name_seats(self) -> list[str]:
        if self.rules.players == len(_COMPASS):
            return list(_COMPASS)
        if self.rules.players == 2 and len(self.people) == 1:
            name = self.players[1].name
            return ["You", name.capitalize() if self.players[1].built_in else "Rival"]
        return [f"Player {seat + 1}" for seat in range(self.rules.players)]

    def label(self, seat: int) -> str:
        """Who is in a seat, where its name does not say."""
        name = printable(self.players[seat].name)
        if self.names[seat].lower() in (name, "you"):
            return ""
        if seat in self.people:
            return "you" if len(self.people) == 1 else ""
        user_class = self.players[seat].user_class
        return user_class.class_name if user_class else name

    def deal(self) -> None:
        seed = secrets.randbelow(_SHORT_SEEDS) if self._next_seed is None else self._next_seed
        self._next_seed = None if self._next_seed is None else (seed + 1) % (MAX_SEED + 1)
        self.game = Game(self.rules, seed)
        self.standing: Standing | None = None
        self.record_path: Path | None = None
        seeds = seat_seeds(np.array([seed], np.uint64), self.rules.players)[0].tolist()
        # Fresh agents, since one may still be thinking about the game before.
        self._agents = list(map(fresh_agent, self.players, seeds))

    @property
    def persons_turn(self) -> bool:
        return not self.game.over and self.game.mover in self.people

    def think(self, view: View) -> int:
        """The action of the agent in the view's seat. It may be called on any thread."""
        who = f"with seed {self.game.seed}, {self.players[view.seat].name}"
        return checked_action(who, self._agents[view.seat], view)

    def hint(self, game: Game) -> Hint:
        """Advice for the mover, from the mover's view alone. It uses up `game`, so give a copy."""
        adviser = Champion()
        estimates = adviser.estimates(game.view())
        actions = [next(iter(estimates))]
        game.step(actions[0])
        if game.view().naming_suit:
            actions.append(adviser.act(game.view()))
        return Hint(type(adviser).__name__, actions, estimates)

    def needs_suit(self, card: int) -> bool:
        """Whether a suit would have to be named after this card."""
        trial = self.game.copy()
        trial.step(card)
        return trial.view().naming_suit

    def step(self, action: int) -> None:
        self.game.step(action)
        if self.game.over:
            self._settle()

    @property
    def opponents(self) -> str:
        names = [player.name for player in self.players[1:]]
        return names[0] if len(set(names)) == 1 else ", ".join(names)

    def _settle(self) -> None:
        game = self.game
        for seat in game.winners:
            self.points[seat] += game.scores[seat]
            self.wins[seat] += 1
        record = Record.from_game(game, [player.name for player in self.players])
        self.record_path = self.store.save_record(record)
        if len(self.people) == 1:
            key = self.rules.name, self.opponents
            saved = self.store.update(lambda saved: saved.standing(*key).add(0 in game.winners))
            self.standing = saved.standing(*key) if saved else None
