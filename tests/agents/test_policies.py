"""A user's `policy` is checked before compiled code reads it."""

import numpy as np
import pytest

from crazy_eights.agents import Master
from crazy_eights.agents.wrappers import Sampled
from crazy_eights.game import InputError, Views

from support import known_ending


class Given:
    def __init__(self, probabilities):
        self.probabilities = probabilities

    def policy(self, views):
        return self.probabilities(views.action_mask()), np.zeros(len(views))


VIEWS = Views.of([known_ending("2h 3h 4h", "Jh Qh 2s", "9h").view()])


@pytest.mark.parametrize("wrap", [lambda agent: Master(0, 64, agent), Sampled])
@pytest.mark.parametrize(
    ("probabilities", "says"),
    [
        (lambda mask: mask[:, :52], r"\[n, 58\] .* gave \[1, 52\] and \[1\]"),
        (lambda mask: ~mask / 55, "some to a legal action"),
        (lambda mask: mask * np.nan, "from 0 to 1"),
        (lambda mask: np.where(mask, 0.3, -1e9), "from 0 to 1"),
    ],
)
def test_what_is_no_policy_is_refused(wrap, probabilities, says):
    with pytest.raises(InputError, match=says):
        wrap(Given(probabilities)).act_batch(VIEWS)


@pytest.mark.parametrize("wrap", [lambda agent: Master(0, 64, agent), Sampled])
def test_a_policy_need_not_be_masked(wrap):
    agent = wrap(Given(lambda mask: np.full(mask.shape, 1 / 58)))
    assert agent.act_batch(VIEWS)[0] in VIEWS[0].legal_actions
