"""The intervals and the ratings, against values worked out by hand and against SciPy."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from crazy_eights.arena import Comparison, Result
from crazy_eights.arena.statistics.intervals import standard_error_of_mean
from crazy_eights.arena.statistics.ratings import ranking_key, rate
from crazy_eights.arena.statistics.tally import Moments, PlayCounts, Tally
from crazy_eights.game.engine import WHOLE_WIN

NO_HABITS = PlayCounts(**dict.fromkeys(PlayCounts.model_fields, 0))
ELO = 400 / np.log(10)


def tally_of(wins):
    """From [deals, seats] of 0 and 1."""
    return Tally.of(WHOLE_WIN * np.array(wins, np.int64), 0, NO_HABITS, NO_HABITS)


def with_wins(won, games):
    return tally_of((np.arange(games) < won).reshape(-1, 2))


def compared(agent, baseline):
    lead = WHOLE_WIN * (np.sum(agent, axis=1) - np.sum(baseline, axis=1))
    return Comparison.of("", tally_of(agent), tally_of(baseline), Moments.of(lead))


def test_a_win_rate_by_hand():
    """The deals' rates 1, 1, 1/2, 1/2, 0 have the mean 0.6 and, of that, the variance 0.035.

    That is worth n = 0.24 / 0.035 = 6.857 games. With t = 2.7764 for four degrees of freedom, the
    ends solve (p - 0.6)² = t² p (1 - p) / n.
    """
    result = Result.of("", tally_of([[1, 1], [1, 1], [1, 0], [1, 0], [0, 0]]))
    assert (result.win_rate, result.win_rate_by_seat) == (pytest.approx(0.6), (0.8, 0.4))
    assert result.ci95 == pytest.approx((0.1866, 0.9075), abs=2e-4)


@pytest.mark.parametrize(
    ("pattern", "won", "of"),
    [
        ([[1, 1]] + [[1, 0], [0, 1]] * 3 + [[0, 0]] * 9, 2000, 8000),
        ([[1, 1], [0, 0]] * 8, 2000, 4000),
    ],
    ids=["independent games", "a deal counts once where its games are alike"],
)
def test_a_win_rate_has_scipys_wilson_interval(pattern, won, of):
    expected = stats.binomtest(won, of).proportion_ci(0.95, "wilson")
    assert Result.of("", tally_of(pattern * 250)).ci95 == pytest.approx(expected, abs=1e-5)


def test_a_few_wins_are_no_certainty():
    assert Result.of("", tally_of([[1, 1]] * 5)).ci95 == pytest.approx(
        (5 / (5 + 2.7764**2), 1), 1e-4
    )


def test_a_comparison_by_hand():
    """Leads of 1/2, 1/2, 0, 0, 1/2: the mean's variance is 0.015, and one game's worth is 0.01."""
    agent, baseline = (
        [[1, 1], [1, 0], [1, 1], [0, 0], [1, 1]],
        [[1, 0], [0, 0], [1, 1], [0, 0], [0, 1]],
    )
    found, half = compared(agent, baseline), 2.7764 * 0.025**0.5
    assert (found.difference, found.baseline_win_rate) == pytest.approx((0.3, 0.4))
    assert found.ci95 == pytest.approx((0.3 - half, 0.3 + half), abs=1e-4)
    assert found.pairing_gain == pytest.approx((0.04 + 0.035) / 0.015)
    assert found.verdict == "cannot tell yet"


@pytest.mark.parametrize(
    ("chance", "verdict"), [(0.53, "better"), (0.5, "cannot tell yet"), (0.47, "worse")]
)
def test_a_comparison_has_scipys_paired_t_interval(chance, verdict):
    agent, baseline = np.random.default_rng(0).random((2, 5000, 4)) < [[[chance]], [[0.5]]]
    expected = stats.ttest_rel(agent.mean(axis=1), baseline.mean(axis=1)).confidence_interval(0.95)
    found = compared(agent, baseline)
    assert (found.ci95, found.verdict) == (pytest.approx(expected, abs=1e-6), verdict)


def test_the_mirror_image_of_a_two_player_tally():
    wins = np.random.default_rng(0).integers(2, size=(300, 2))
    assert tally_of(wins).mirrored() == tally_of(1 - wins[:, ::-1])


def test_two_ratings_by_hand():
    """6 of 10 and an imaginary draw are odds of 6.5 to 4.5, and a win moves their log by 11/29.25.

    The five deals' wins scatter by 3.5 in all, and the imaginary game adds 1.
    """
    tally = tally_of([[1, 1], [1, 1], [1, 0], [1, 0], [0, 0]])
    first, anchor = rate(["a", "b"], {(0, 1): tally}, anchor=1)
    half = ELO * 11 / 29.25 * (2.7764**2 * 3.5 + 1.96**2) ** 0.5
    assert first.elo == pytest.approx(400 * np.log10(6.5 / 4.5))
    assert first.ci95 == pytest.approx((first.elo - half, first.elo + half), abs=0.01)
    assert (anchor.elo, anchor.ci95) == (0, (0, 0))


def test_ratings_agree_with_zermelos_iteration_where_the_model_does_not_fit():
    won = {(0, 1): 70, (0, 2): 40, (0, 3): 90, (1, 2): 65, (1, 3): 50, (2, 3): 80}
    wins, strengths = np.zeros((4, 4)), np.ones(4)
    for (a, b), count in won.items():
        wins[a, b], wins[b, a] = count + 1 / 6, 100 - count + 1 / 6
    for _ in range(500):
        strengths = wins.sum(1) / ((wins + wins.T) / np.add.outer(strengths, strengths)).sum(1)
    elos = 400 * np.log10(strengths)
    ratings = rate(list("abcd"), {pair: with_wins(n, 100) for pair, n in won.items()}, None)
    assert [rating.elo for rating in ratings] == pytest.approx(elos - elos.mean(), abs=1e-4)


def test_a_perfect_score_is_finite_and_uncertain():
    first, _ = rate(["a", "b"], {(0, 1): with_wins(4, 4)}, anchor=1)
    assert first.elo == pytest.approx(400 * np.log10(9))
    assert first.ci95[0] < 0


@pytest.mark.parametrize(
    ("agents", "seats", "deals", "most"),
    [(2, 2, 2, 1), (2, 2, 5, 1), (2, 2, 30, 0.98), (3, 4, 300, 0.975), (8, 2, 2, 1)],
)
def test_rating_intervals_cover_the_truth(agents, seats, deals, most):
    """All pairings share their deals' luck, as in a tournament."""
    rng, elos = np.random.default_rng(0), np.linspace(0, 250, agents)
    strength, covered = 10 ** (elos / 400), []
    pairs = list((combinations if seats == 2 else permutations)(range(agents), 2))
    for _ in range(300):
        shared, tallies = rng.random((deals, seats)), {}
        for a, b in pairs:
            luck = np.where(rng.random((deals, 1)) < 0.7, shared, rng.random((deals, seats)))
            tallies[a, b] = tally_of(luck < strength[a] / (strength[a] + (seats - 1) * strength[b]))
        low, high = rate([""] * agents, tallies, anchor=0)[-1].ci95
        covered.append(low <= elos[-1] <= high)
    assert 0.925 <= np.mean(covered) <= most


FIVE_DEALS = [[1, 1], [1, 1], [1, 0], [1, 0], [0, 0]]


def test_tallies_add_up_to_that_of_all_their_deals():
    wins = np.random.default_rng(0).integers(2, size=(300, 2))
    later = Tally.of(WHOLE_WIN * wins[100:], 100, NO_HABITS, NO_HABITS)
    total = tally_of(wins[:100]) + later
    assert (total.model_dump(), total.games) == (tally_of(wins).model_dump(), 600)
    assert len(total.wins_by_group) == 256  # stored tallies have so many


def test_the_error_of_a_mean_by_hand():
    """The mean's variance is 0.035, and one game's worth is 0.01."""
    assert standard_error_of_mean([tally_of(FIVE_DEALS)]) == pytest.approx(0.045**0.5)


def test_a_margin_reaches_the_further_end():
    assert Result.of("", tally_of(FIVE_DEALS)).margin == pytest.approx(0.6 - 0.1866, abs=2e-4)
    losing = Result.of("", tally_of(FIVE_DEALS).mirrored())
    assert losing.margin == pytest.approx(0.6 - 0.1866, abs=2e-4)
    assert compared(FIVE_DEALS, FIVE_DEALS[:2] + [[0, 1]] * 2 + [[0, 0]]).margin == pytest.approx(
        0.27764, abs=1e-4
    )


def test_a_difference_stays_between_minus_one_and_one():
    assert compared([[1, 1], [0, 0]], [[0, 0], [1, 1]]).ci95 == (-1, 1)


def test_a_rating_among_four_by_hand():
    """4 of 8 and an imaginary quarter are odds of 4.25 to 4.75, against three opponents.

    The two deals' wins scatter by 4 in all, and Student's t for them is 12.706.
    """
    ratings = rate(["a", "b"], {(0, 1): tally_of([[1, 1, 1, 0], [1, 0, 0, 0]])}, anchor=1)
    elo, half = ELO * np.log(3 * 4.25 / 4.75), ELO * 9 / 20.1875 * np.hypot(2 * 12.7062, 1.96)
    assert ratings[0].ci95 == pytest.approx((elo - half, elo + half), abs=0.1)
    assert ranking_key(ratings[0]) < ranking_key(ratings[1])


def test_three_equal_agents_have_only_their_imaginary_game_to_doubt():
    """Each of its two pairings has half of that game, and a win moves it by 4/3 in 10.5."""
    tallies = dict.fromkeys(combinations(range(3), 2), tally_of([[1, 0]] * 5))
    half = 1.96 * ELO * 4 / 3 / 10.5
    for rating in rate(list("abc"), tallies, None):
        assert rating.ci95 == pytest.approx((-half, half))
