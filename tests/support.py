"""Helpers that several test files use."""

import json
import random
import subprocess
import sysconfig
from pathlib import Path

from hypothesis import strategies as st

from crazy_eights.game import Game, Rules, parse_action
from crazy_eights.game.cards import RANK_NAMES

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "samples"
COMMAND = str(Path(sysconfig.get_path("scripts"), "crazy-eights"))
HOUSE = Rules(players=3, must_play=False, max_draws=2, draw_two="2", skip="Q", reverse="A")
EFFECTS = ["draw_two", "skip", "reverse", "again"]

seeds = st.integers(0, 2**64 - 1)


@st.composite
def rule_sets(draw):
    """Any rule set of the whole table."""
    players = draw(st.integers(2, 7))
    ranks = RANK_NAMES[draw(st.sampled_from([0, 0, 1, 4, 5, 9])) :]
    wild = draw(st.sampled_from(ranks))
    role_of = {rank: draw(st.sampled_from([None] * 5 + EFFECTS)) for rank in ranks if rank != wild}
    return Rules(
        players=players,
        hand_size=draw(st.integers(1, (4 * len(ranks) - 5) // players)),
        max_draws=draw(st.none() | st.integers(1, 5)),
        must_play=draw(st.sampled_from([True, True, False])),
        may_keep_drawn=draw(st.booleans()),
        reshuffle=draw(st.booleans()),
        starter_eight=draw(st.sampled_from(["return", "wild"])),
        blocked_winner=draw(st.sampled_from(["points", "cards"])),
        max_plays=draw(st.sampled_from([150, 150, 150, 12])),
        lowest_rank=ranks[0],
        wild=wild,
        wild_on_wild=draw(st.booleans()),
        points=draw(st.dictionaries(st.sampled_from(ranks), st.integers(0, 60), max_size=3)),
        **{role: [rank for rank in role_of if role_of[rank] == role] for role in EFFECTS},
    )


def cards(text):
    return [parse_action(word) for word in text.split()]


def deck_for(hands, starter, stock="", pack=range(52)):
    """A deck that deals these hands and this starter, with `stock` on top of the rest."""
    dealt = [card for one_each in zip(*map(cards, hands), strict=True) for card in one_each]
    fixed = dealt + cards(starter) + cards(stock)
    return fixed + [card for card in pack if card not in fixed]


def arranged(hands, starter, stock="", moves="", **options):
    rules = Rules(players=len(hands), hand_size=len(cards(hands[0])), **options)
    game = Game(rules, 0, deck_for(hands, starter, stock, rules.pack))
    for action in cards(moves):
        game.step(action)
    return game


def random_positions(rules, seed):
    """One game object, before each of its random moves."""
    game, rng = Game(rules, seed), random.Random(seed)
    while not game.over:
        yield game
        game.step(rng.choice(game.legal_actions))


def rearrange(game, seat, rng):
    """Shuffle the stock and the other hands together, heedless of clues, and reseed chance."""
    state = game.states[0]
    hidden = list(game.view(seat).unseen)
    rng.shuffle(hidden)
    for other, hand in enumerate(game.hands):
        if other != seat:
            state["hands"][other] = sum(1 << hidden.pop() for _ in hand)
    state["stock"][: len(hidden)] = hidden
    state["stream"]["position"] = rng.getrandbits(64)
    return game


def known_ending(hand, theirs, top, mover=0, **rules):
    """The stock is empty and stays so, and so every card is known."""
    pile = sorted(set(range(52)).difference(cards(f"{hand} {theirs} {top}")))
    return Game.from_position(
        Rules(reshuffle=False, **rules), [hand, theirs], top, pile, mover=mover
    )


def run_command(*arguments, typed="", **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], input=typed, capture_output=True, text=True, **options
    )


class Lowest:
    def act(self, view):
        return view.legal_actions[0]


class Slowly:
    """Hides an agent from the compiled path."""

    def __init__(self, agent):
        self.agent = agent

    def reset(self, seed):
        getattr(self.agent, "reset", int)(seed)

    def act(self, view):
        return self.agent.act(view)


class LowestInBatches:
    def act_batch(self, views):
        return views.action_mask().argmax(axis=1)


class InBatches:
    """Shows only an agent's act_batch, as a user's wrapper would."""

    def __init__(self, agent):
        self.agent = agent

    def act_batch(self, views):
        return self.agent.act_batch(views)


def results_in(text):
    """Those of a results.json, without the last digits, which differ between SciPy's versions."""
    return json.loads(text, parse_float=lambda number: round(float(number), 9))["results"]
