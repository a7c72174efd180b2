"""A series of games at one table, or a match: the deals, the score, and what gets saved."""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..agents.names import AgentLike, rules_for
from ..game import DRAW, PASS, Game, InputError, Record, View, parse_action
from ..game.cards import action_code
from ..game.plumbing.errors import whole_number
from ..game.plumbing.streams import MAX_SEED, check_seed, seat_seeds
from ..game.rules import RulesLike
from ..game.sentences import MoveLog
from . import words
from .console import how_to_continue
from .data_folder import DataFolder
from .seating import Opponent, never_a_path, opponents_name, person_or_agent, seat_participants
from .statistics import Preferences, Standing
from .unfinished import SaveSlot, Unfinished

_SHORT_SEEDS = 10**9  # easy to read out and to type
_MAX_TARGET = 100_000


class GameSeries:
    """The games at one table, with their score.

    `opponents` names the other seats, or holds one name for all. `target` makes it a match.

    It is saved after every move, so that no way of stopping loses it. The exception is a game
    against an object, which a later process could not find again.
    """

    def __init__(
        self,
        opponents: Sequence[AgentLike],
        rules: RulesLike | None,
        seed: int | None,
        data_folder: DataFolder,
        target: int | None = None,
    ) -> None:
        players = list(map(person_or_agent, opponents))
        self.rules = rules_for(rules, players)
        self.participants = seat_participants(players, self.rules)
        self.target = None if target is None else whole_number("--to", target, 1, _MAX_TARGET)
        if target and not self.rules.hand_points(self.rules.pack):
            raise InputError("no card is worth a point under these rules, so no match could end")
        self.data_folder, self.games_played = data_folder, 0
        self._slot = data_folder.new_slot()
        self._has_only_names = all(isinstance(each, str | os.PathLike) for each in opponents)
        self._folder = str(Path.cwd())
        self._seeds_follow = seed is not None
        self._next_seed = secrets.randbelow(_SHORT_SEEDS) if seed is None else check_seed(seed)
        self._deal()
        # The engine compiles now, rather than under the first key press.
        self.game.copy().step(self.game.view().legal_actions[0])

    @classmethod
    def preferred(cls, chosen: Preferences, data_folder: DataFolder) -> "GameSeries":
        """Start a series from the menu's choices, which mean built-ins and never paths."""
        rules = chosen.chosen_rules()
        return cls([never_a_path(chosen.opponent)], rules, None, data_folder, chosen.target)

    @classmethod
    def continued(cls, slot: SaveSlot, data_folder: DataFolder) -> "GameSeries":
        """Reopen a kept series, and change to the folder in which its opponents were named."""
        slot.hold()
        here = Path.cwd()
        try:
            kept = slot.read()
            kept.check_moves(slot.path)
            with suppress(OSError, ValueError):  # built-in agents need no folder
                os.chdir(kept.folder)
            series = cls(kept.rivals, kept.rules, kept.seed, data_folder, kept.target)
            series._restore(slot, kept)
        except InputError as error:
            os.chdir(here)
            slot.release()
            raise InputError(f"cannot continue the unfinished game: {error}") from None
        return series

    def _restore(self, slot: SaveSlot, kept: Unfinished) -> None:
        self._slot = slot
        self._folder = kept.folder
        self.games_played = kept.games_played
        self._next_seed, self._seeds_follow = kept.seed, kept.seeds_follow
        for participant, points, wins in zip(
            self.participants, kept.points, kept.wins, strict=True
        ):
            participant.points, participant.wins = points, wins
        self._deal()
        for move in kept.moves:
            if opponent := self._agents.get(self.game.mover):
                opponent.missed.append(self.game.view())
            self._apply(parse_action(move))

    def deal(self) -> None:
        """Deal the next game, and after a match start a new one. An unfinished game is dropped."""
        if self.match_winners:
            self.games_played = 0
            for participant in self.participants:
                participant.points, participant.wins = 0.0, 0
        self._deal()
        self._keep()

    def _deal(self) -> None:
        seed = self._next_seed
        lead = self.games_played % len(self.participants) if self.target else 0
        following = (seed + 1) % (MAX_SEED + 1)
        self._next_seed = following if self._seeds_follow else secrets.randbelow(_SHORT_SEEDS)
        self.game = Game(self.rules, seed)
        self.seated = self.participants[lead:] + self.participants[:lead]  # by seat
        self.names = [participant.name for participant in self.seated]
        self.people = [
            seat for seat, participant in enumerate(self.seated) if participant.is_person
        ]
        self.standing: Standing | None = None
        self.record_path: Path | None = None
        self._drawn: list[dict[int, list[int]]] = [{} for _ in self.seated]  # by seat and move
        seeds = seat_seeds(np.array([seed], np.uint64), self.rules.players)[0].tolist()
        # Fresh agents, since one may still be thinking about the game before.
        self._agents = {
            seat: Opponent(participant.player, seeds[seat])
            for seat, participant in enumerate(self.seated)
            if not participant.is_person
        }

    @property
    def persons_turn(self) -> bool:
        return not self.game.over and self.game.mover in self.people

    @property
    def opponents(self) -> str:
        return opponents_name([participant.player.name for participant in self.participants[1:]])

    @property
    def score_lines(self) -> list[str]:
        """Each participant's name and points, such as "You: 12"."""
        return [f"{one.name}: {words.score(one.points)}" for one in self.participants]

    @property
    def match_winners(self) -> list[str]:
        # Rounded, since shares need not add exactly.
        totals = {one.name: round(one.points, 6) for one in self.participants}
        best = max(totals.values())
        if not self.target or best < self.target:
            return []
        return [name for name, total in totals.items() if total == best]

    @property
    def what_follows(self) -> str:
        """What to call the deal after a finished game."""
        if not self.target:
            return "New game"
        return "New match" if self.match_winners else "Next round"

    @property
    def farewell(self) -> str:
        """What to say on leaving, if the game is unfinished."""
        if self._slot.is_held and self._slot.path.exists():
            return f"The unfinished game is kept. To go on with it: {how_to_continue()}"
        is_lost = not (self._has_only_names or self.game.over)
        return "An unfinished game against an object is not kept." if is_lost else ""

    def outcome(self) -> tuple[str, str]:
        """The headline of a finished game, and the reason."""
        who, why = words.verdict(self.game, self.names)
        if winners := self.match_winners:
            return words.victory(winners, f"the match to {self.target}"), f"{who} {why}"
        return who, why

    def account(self, seat: int | None, spoken: bool = False) -> MoveLog:
        """What has happened, with the cards that `seat` drew."""
        drawn = None if seat is None else self._drawn[seat]
        return MoveLog(self.game.view(seat), self.names, spoken, drawn)

    def newly_drawn(self, seat: int) -> list[int]:
        """The cards of the seat's latest run of draws, until it plays a card."""
        history = self.game.history
        own = (at for at, move in enumerate(history) if move.seat == seat and move.action != PASS)
        at, cards = max(own, default=-1), []
        while at in self._drawn[seat]:
            cards += self._drawn[seat][at]
            at -= 1
        return cards

    def think(self, view: View) -> int:
        """The action of the agent in the view's seat. It may be called on any thread."""
        try:
            return self._agents[view.seat].act(view)
        except InputError as error:
            raise InputError(f"with seed {self.game.seed}, {error}") from error

    def step(self, *actions: int) -> None:
        """Make the actions, and then save the game or score it.

        A person's wild card comes with its suit, so that no saved game waits for that.
        """
        for action in actions:
            self._apply(action)
        if self.game.over:
            self._score_game()
        else:
            self._keep()

    def leave(self) -> None:
        """Release the saved game, so that another table can continue it."""
        self._slot.release()

    def record(self) -> Record:
        return Record.from_game(self.game, [participant.player.name for participant in self.seated])

    def _apply(self, action: int) -> None:
        game, seat = self.game, self.game.mover
        before = game.hands[seat]
        game.step(action)
        if action == DRAW:
            self._drawn[seat][len(game.history) - 1] = sorted({*game.hands[seat]} - {*before})

    def _score_game(self) -> None:
        game = self.game
        self.games_played += 1
        for seat in game.winners:
            self.seated[seat].points += game.scores[seat]
            self.seated[seat].wins += 1
        self.record_path = self.data_folder.save_record(self.record())
        self._keep()  # before the statistics, so that a kill cannot make a game count twice
        if len(self.people) == 1:
            key = (self.rules.name, self.opponents)
            won = self.people[0] in game.winners
            saved = self.data_folder.update(lambda saved: saved.standing(*key).add(won))
            self.standing = saved.standing(*key) if saved else None

    def _keep(self) -> None:
        game, history = self.game, self.game.history
        in_match = self.target and self.games_played and not self.match_winners
        is_under_way = in_match or (history and not game.over)
        if not (is_under_way and self._has_only_names):
            return self.data_folder.discard(self._slot)
        opponents = [participant.player for participant in self.participants[1:]]
        unfinished = Unfinished(
            rules=self.rules,
            rivals=[never_a_path(one.name) if one.built_in else one.name for one in opponents],
            folder=self._folder,
            target=self.target,
            games_played=self.games_played,
            points=[participant.points for participant in self.participants],
            wins=[participant.wins for participant in self.participants],
            seed=self._next_seed if game.over else game.seed,
            seeds_follow=self._seeds_follow,
            moves=[] if game.over else [action_code(move.action) for move in history],
        )
        self.data_folder.keep(self._slot, unfinished)
