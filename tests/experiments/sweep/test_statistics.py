"""Intervals and tests, against values from tables."""

import random

import pytest

from sim.experiments.sweep.statistics import holm, mean_of, paired_p, pairs_needed, share_of


def test_intervals():
    assert mean_of([1, 2, 3]) == pytest.approx((2, 2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)
    assert mean_of([7]) == (7, None, None)
    assert share_of([1] * 10) == pytest.approx((1, 0.722, 1), abs=1e-3)


@pytest.mark.parametrize(
    ("differences", "p"), [([3, 1, 2, 5, 4], 2 / 32), ([3, 0, 2, -1], 4 / 8), ([1, -1], 1), ([0, 0, 9], 1)]
)
def test_p_is_the_share_of_sign_flips_that_are_as_extreme(differences, p):
    assert paired_p(differences) == pytest.approx(p)


def test_a_sampled_p_is_the_same_each_time():
    differences = [n % 7 - 2.5 for n in range(30)]
    assert paired_p(differences) == paired_p(differences)


def test_noise_rarely_passes():
    draw = random.Random(1).gauss
    assert sum(paired_p([draw(0, 1) for _ in range(7)]) <= 0.05 for _ in range(200)) <= 18


def test_holm():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize("tests", [1, 2, 5])
def test_pairs_needed_is_the_least_that_can_pass(tests):
    needed = pairs_needed(tests)
    assert tests * paired_p([1] * needed) <= 0.05 < tests * paired_p([1] * (needed - 1))
