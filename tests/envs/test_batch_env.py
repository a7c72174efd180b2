"""BatchEnv, Views, and how the runner treats each kind of agent."""

import copy
import multiprocessing
import pickle
import random
import signal
import threading
import time
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings

from crazy_eights.arena import AgentError, evaluate, play_game
from crazy_eights.envs import BatchEnv, make_vec_env
from crazy_eights.game import PASS, Game, IllegalActionError, InputError, Rules, View, Views
from crazy_eights.game.plumbing.parallel import SMALLEST_PART, parallel_for

from support import Lowest, LowestInBatches, arranged, rule_sets, seeds


def sampled(views):
    masks = views.action_mask()
    return (masks.cumsum(axis=1) > (views.random() * masks.sum(axis=1))[:, None]).argmax(axis=1)


def history_of(view, length):
    rows = [
        [
            1 + (move.seat - view.seat) % view.rules.players,
            1 + move.action,
            0 if move.suit is None else 1 + move.suit,
            *(move.cards_drawn, min(move.penalty, 63), move.reshuffled),
        ]
        for move in view.history[-length:]
    ]
    return [[0] * 6] * (length - len(rows)) + rows


def to_next_choice(game):
    while len(game.legal_actions) == 1:
        game.step(game.legal_actions[0])
    return game


@settings(max_examples=40)
@given(rule_sets(), seeds)
def test_views_agree_with_games_also_after_later_steps(rules, seed):
    assume(rules.hand_size > 2)  # else there may never be a choice
    env, kept, numbers = BatchEnv(3, rules, seed=seed, reward="points"), [], {}
    views, games = env.reset(), [None] * 3
    for _ in range(40):
        games = [
            game or to_next_choice(Game(rules, env.game(row).seed))
            for row, game in enumerate(games)
        ]
        kept.append((views, [game.view() for game in games]))
        for game, number in zip(games, views.game, strict=True):
            assert numbers.setdefault(number, game.seed) == game.seed
        actions = sampled(views)
        views, rewards, done = env.step(actions)
        for row, game in enumerate(games):
            game.step(actions[row])
            assert done[row] == to_next_choice(game).over
            assert rewards[row] == pytest.approx(game.point_rewards)
            games[row] = None if game.over else game
    for views, singles in kept:
        assert list(views) == singles
        assert [view.history for view in views] == [view.history for view in singles]
        assert views.seat.tolist() == [view.seat for view in singles]
        np.testing.assert_equal(views.observation(), np.array([v.observation() for v in singles]))
        np.testing.assert_equal(views.action_mask(), np.array([v.action_mask() for v in singles]))
        assert views.history(9).tolist() == [history_of(view, 9) for view in singles]
        assert views.action_mask().sum(axis=1).min() > 1


def test_the_history_on_a_worked_example():
    game = arranged(["2h 8s 9c", "8d 3d 9d"], "5h", moves="2h draw 8s clubs", draw_two=2)
    assert Views.of([game.view()]).history(5)[0].tolist() == [
        [0, 0, 0, 0, 0, 0],
        [2, 3, 3, 0, 0, 0],
        [1, 53, 3, 2, 2, 0],
        [2, 28, 3, 0, 0, 0],
        [2, 55, 0, 0, 0, 0],
    ]


def test_long_games_keep_their_whole_history():
    env = BatchEnv(5, Rules(must_play=False), seed=0)
    views = env.reset()
    for _ in range(900):
        views, _, _ = env.step(sampled(views))
    assert max(len(view.history) for view in views) > 600
    for row, view in enumerate(views):
        replayed = Game(env.rules, env.game(row).seed)
        for move in view.history:
            replayed.step(move.action)
        assert replayed.view() == view


def test_picking_from_views():
    views = BatchEnv(6, "olsen", seed=0).reset()
    mask = np.arange(6) % 2 == 1
    for fewer in (views[mask], views[1::2], views[[1, 3, 5]], views[torch.tensor(mask)]):
        assert list(fewer) == [views[1], views[np.int64(3)], views[-1]]
        for part in (Views.observation, Views.random, lambda v: v.history(3), lambda v: v.game):
            np.testing.assert_equal(part(fewer), part(views)[mask])
    assert isinstance(views[0], View)
    assert views[np.zeros(6, bool)].observation().shape == (0, 343)
    for index in (6, np.ones(5, bool), [7], [[0]]):
        with pytest.raises(IndexError):
            views[index]


def test_views_can_be_neither_changed_nor_forged():
    views = BatchEnv(2, seed=0).reset()
    for array in (lambda: views.seat, lambda: views.game, views.observation, views.action_mask):
        before = array().copy()
        array()[:] = 9
        np.testing.assert_equal(array(), before)
    with pytest.raises(AttributeError):
        views.rules = Rules(players=3)
    with pytest.raises(TypeError):
        Views()
    with pytest.raises(InputError, match="one set of rules"):
        Views.of([views[0], Game("olsen").view()])


def test_random_numbers_are_uniform_and_the_same_for_any_batch_size():
    few, many, numbers = BatchEnv(3, seed=4), BatchEnv(200, seed=4), []
    small, large = few.reset(), many.reset()
    for _ in range(50):
        np.testing.assert_equal(small.random(), large.random()[:3])
        numbers.append(large.random())
        small, large = few.step(sampled(small))[0], many.step(sampled(large))[0]
    assert len(np.unique(numbers)) == 10_000
    assert np.histogram(numbers, 4, (0, 1))[0] == pytest.approx([2500] * 4, abs=150)
    assert list(few.reset(seed=4)) == list(BatchEnv(3, seed=4).reset())


def test_with_an_opponent_you_keep_one_seat_for_a_game():
    env, seats = BatchEnv(8, "olsen", "hard", seed=0), {}
    views = env.reset()
    for _ in range(40):
        for game, seat in zip(views.game, views.seat, strict=True):
            assert seats.setdefault(game, seat) == seat
        views, rewards, done = env.step(sampled(views))
        assert rewards.sum(axis=1) == pytest.approx(0, abs=1e-6)
        assert rewards[done].any(axis=1).all()
    assert set(seats.values()) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    "spoil", [lambda a: [a[0], PASS], lambda a: a[:1], lambda a: a + 0.0, lambda a: a - 99]
)
def test_a_refused_step_changes_no_game(spoil):
    env = BatchEnv(2, seed=0)
    with pytest.raises(IllegalActionError, match="reset"):
        env.step([0, 0])
    views = env.reset()
    twin = copy.deepcopy(env)
    with pytest.raises(IllegalActionError):
        env.step(spoil(sampled(views)))
    assert list(env.step(torch.tensor(sampled(views)))[0]) == list(twin.step(sampled(views))[0])


def transcript(threads, opponent=None, steps=40):
    env, hashes = BatchEnv(3 * SMALLEST_PART + 1, "olsen", opponent, seed=0, threads=threads), []
    views = env.reset()
    for _ in range(steps):
        views, rewards, done = env.step(sampled(views))
        arrays = views.observation(), views.history(4), views.game, rewards, done
        hashes.append(hash(b"".join(array.tobytes() for array in arrays)))
    return hashes


@pytest.mark.parametrize("opponent", [None, ["hard", LowestInBatches()]])
def test_threads_change_no_game(opponent):
    assert transcript(1, opponent) == transcript(2, opponent) == transcript(5, opponent)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.posix
def test_threads_work_after_a_fork():
    expected = transcript(2, steps=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(transcript, (2, None, 2)).get(60) == expected


@pytest.mark.parametrize("failing_start", [0, SMALLEST_PART])
def test_an_error_in_one_part_is_raised_after_all_have_ended(failing_start):
    ended = []

    def work(start, stop):
        if start == failing_start:
            raise ZeroDivisionError
        time.sleep(0.05)
        ended.append(stop)

    with pytest.raises(ZeroDivisionError):
        parallel_for(work, 3 * SMALLEST_PART, 3)
    assert len(ended) == 2


@pytest.mark.posix
def test_ctrl_c_waits_for_the_other_parts():
    ended = []

    def work(start, stop):
        if start:
            time.sleep(0.2)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.1)
        ended.append(stop)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have it ignored
    with pytest.raises(KeyboardInterrupt):
        parallel_for(work, 2 * SMALLEST_PART, 2)
    signal.signal(signal.SIGINT, usual)
    assert len(ended) == 2


def vector(opponent, **options):
    return gymnasium.make_vec(
        "crazy_eights/CrazyEights-v0", 4, rules="olsen", opponent=opponent, **options
    )


def run_for(env, steps):
    env.reset()
    for _ in range(steps):
        masks = env.action_masks() if hasattr(env, "action_masks") else env.call("action_masks")
        env.step(np.argmax(masks, axis=1))


@pytest.mark.parametrize("make", [vector, lambda opponent: make_vec_env(1, "olsen", opponent)])
def test_an_opponent_with_act_batch_plays_live(make):
    class Live(LowestInBatches):
        choices = 0

        def __deepcopy__(self, memo):
            raise AssertionError

        def act_batch(self, views):
            assert views.action_mask().sum(axis=1).min() > 1
            self.choices += len(views)
            return super().act_batch(views)

    run_for(make(opponent := Live()), 20)
    assert opponent.choices > 20


@pytest.mark.parametrize(
    "make",
    [vector, lambda o: vector(o, vectorization_mode="sync"), lambda o: make_vec_env(4, "olsen", o)],
)
def test_an_opponent_with_act_gets_one_copy_for_each_game_and_seat(make):
    class Remembers(Lowest):
        everybody: ClassVar[dict] = {}

        def reset(self, seed):
            self.everybody[id(self)] = self
            self.last = None

        def act(self, view):
            if self.last:
                assert (view.seat, view.starter) == (self.last.seat, self.last.starter)
                assert view.history[: len(self.last.history)] == self.last.history
            self.last = view
            return super().act(view)

    run_for(make(Remembers()), 100)
    assert len(Remembers.everybody) == 4 * 3


def test_act_and_act_batch_give_the_same_results_everywhere():
    by_view, by_batch = Lowest(), LowestInBatches()
    assert evaluate(by_view, "hard", "pesten", 80, workers=1).results == (
        evaluate(by_batch, "hard", "pesten", 80, workers=1).results
    )
    assert play_game([by_view, "hard"], seed=1).moves == play_game([by_batch, "hard"], seed=1).moves


def test_no_two_games_of_an_evaluation_share_a_number():
    class Notes(LowestInBatches):
        starters: ClassVar[dict] = {}

        def reset(self, seed):
            self.rng = random.Random(seed)

        def act_batch(self, views):
            self.starters.update(zip(views.game.tolist(), [self.rng] * len(views), strict=True))
            return super().act_batch(views)

    evaluate(Notes(), ["easy", "easy"], games=30, compare=Notes(), workers=1)
    assert len(Notes.starters) == 4 * 30


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (
            lambda actions: np.where(np.arange(len(actions)) == 2, PASS, actions),
            "may not take action 53",
        ),
        (lambda actions: actions - 99, "from 0 to 57"),
        (lambda actions: actions[:-1], "whole numbers"),
        (lambda actions: actions / 1, "whole numbers, not float64"),
        (lambda actions: None, "not None"),
        (lambda actions: 1 / 0, r"ZeroDivisionError.*test_batch_env.py, line"),
    ],
)
def test_a_fault_in_act_batch_names_the_agent_and_leaves_a_record(answer, cause):
    class Faulty(LowestInBatches):
        def act_batch(self, views):
            return answer(super().act_batch(views))

    env = BatchEnv(64, opponent=Faulty(), seed=0)
    with pytest.raises(AgentError, match=f"Faulty failed .*{cause}") as failure:
        env.reset()
    record = failure.value.record
    assert record.players[record.game().mover] == "Faulty"
    with pytest.raises(IllegalActionError, match="reset"):
        env.step(np.zeros(64, int))


def test_a_slice_or_a_pickle_of_views_holds_only_its_own_events():
    env = BatchEnv(4096, seed=0, threads=1)
    views = env.reset()
    for _ in range(20):
        views, _, _ = env.step(sampled(views))
    assert views[:1].histories.events.nbytes == 4 * len(views[0].history)
    assert len(pickle.dumps(views[:1])) < 4000
    copy = pickle.loads(pickle.dumps(views))
    assert np.array_equal(copy.history(200), views.history(200))
    assert len(copy.histories.events) == views.histories.lengths.sum()


def test_true_hands_and_each_seats_opponent():
    class Noting(LowestInBatches):
        def act_batch(self, views):
            seats.update(zip(views.game.tolist(), views.seat.tolist(), strict=True))
            return super().act_batch(views)

    seats, env = {}, BatchEnv(50, "olsen", opponent=["hard", Noting()], seed=0)
    with pytest.raises(InputError, match="reset"):
        env.hands()
    views = env.reset()
    for _ in range(12):
        views, _, _ = env.step(sampled(views))
        assert np.array_equal(env.opponents == -1, np.eye(4, dtype=bool)[views.seat])
        for row, (game, hands) in enumerate(zip(views.game.tolist(), env.hands(), strict=True)):
            assert tuple(tuple(np.flatnonzero(hand)) for hand in hands) == env.game(row).hands
            assert game not in seats or env.opponents[row, seats[game]] == 1
    assert set(env.opponents.ravel()) == {-1, 0, 1}
    alone = BatchEnv(2)
    alone.reset()
    assert (alone.opponents == -1).all()
