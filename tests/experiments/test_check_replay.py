"""The gate sees a change that does harm only under the base's own load, which is over before the change comes."""

import pytest

from sim.cli import check_wording
from sim.experiments.check import check, pair_of
from tests.support.autoscaling import demand, hpa, quota
from tests.support.builders import pool, scenario, workload

CLUSTER = [pool(), workload("web", 2)]
PEAK = [scenario(timeline=[demand("2m", cpu=4), demand("20m", cpu=1)]), *CLUSTER]


def faults(found):
    return [(one["cause"], one["status"], one["shownBy"]) for one in found["findings"] if one["fails"]]


@pytest.mark.parametrize(("change", "cause"), [(hpa(most=4), "max-replicas"), (quota({"pods": 4}), "quota")])
def test_a_bound_below_the_peak_fails(change, cause):
    found = check(pair_of([*PEAK, hpa(most=20)], [change]))
    assert faults(found) == [(cause, "new", "replay")]
    assert check_wording.why(found).startswith("In a replay of the base's load")


def test_a_bound_above_the_peak_passes():
    found = check(pair_of([*PEAK, hpa(most=20)], [hpa(most=12)]))
    assert found["ok"] and "replay" in [one["name"] for one in found["rehearsals"]]


def test_a_bound_that_was_too_low_already_fails_only_if_it_is_lowered():
    assert check(pair_of([*PEAK, hpa(most=4)], [hpa(most=6)]))["ok"]
    assert faults(check(pair_of([*PEAK, hpa(most=6)], [hpa(most=3)]))) == [("max-replicas", "worse", "replay")]


def test_a_pod_that_cannot_be_placed_at_the_peak_fails():
    assert not check(pair_of([*PEAK, hpa(most=20)], [pool(limits={"cpu": 6})]))["ok"]
