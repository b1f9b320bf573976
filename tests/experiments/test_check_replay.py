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


@pytest.mark.parametrize(("least", "most", "ok"), [(2, 5, False), (2, 8, True), (8, 5, True)])
def test_with_no_load_a_maximum_fails_below_the_replicas_that_the_autoscaler_chose(least, most, ok):
    found = check(pair_of([pool(), workload("web", 8), hpa(least=least, most=20)], [hpa(least=2, most=most)]))
    assert faults(found) == ([] if ok else [("max-replicas", "new", "change")])


def test_a_maximum_below_the_peak_of_a_history_fails(tmp_path):
    (tmp_path / "replicas.csv").write_text("time,workload,replicas\n0,web,2\n600,web,9\n1800,web,2\n")
    base = [*CLUSTER, hpa(most=20), tmp_path / "replicas.csv"]
    assert faults(check(pair_of(base, [hpa(most=5)]))) == [("max-replicas", "new", "replay")]


def test_a_renamed_autoscaler_takes_the_place_of_the_pruned_one():
    renamed = hpa(most=4)
    renamed["metadata"]["name"] = "renamed"
    found = check(pair_of([*PEAK, hpa(most=20)], [renamed], prune="all"))
    assert (found["deleted"], faults(found)) == (["hpa/default/web"], [("max-replicas", "new", "replay")])


def test_a_longer_shortfall_is_in_the_title_and_the_edit_has_its_value():
    found = check(pair_of([*PEAK, hpa()], [hpa(behavior={"scaleUp": {"selectPolicy": "Disabled"}})]))
    assert check_wording.title(found).startswith("PASS: web is short of pods for 18m instead of ")
    assert [edit["after"] for edit in found["edits"]] == ["Disabled"]


def test_a_pod_that_cannot_be_placed_at_the_peak_fails():
    assert not check(pair_of([*PEAK, hpa(most=20)], [pool(limits={"cpu": 6})]))["ok"]
