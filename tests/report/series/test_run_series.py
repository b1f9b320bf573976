"""The series are checked against a plain fold of every event, and against the summary."""

import functools
from collections import Counter

import pytest

import sim
from sim.analysis.constraints.counts import counts_of_entry
from sim.model.units import HOUR, MINUTE
from sim.report.series import ConstraintSeries, series_of
from sim.report.series.decisions import decisions_of
from sim.report.series.marks import marks_of
from tests.support.builders import RUNS


@functools.cache
def followed(source, **settings):
    run = sim.run(sim.load(str(source), set=settings))
    return series_of(run, run.summary["constraints"])


def measured(cluster, entries):
    nodes = [node for node in cluster.nodes if node.claim and node.running_since_ms is not None]
    pods = [pod for pod in cluster.pods.values() if pod.node and pod.active and not pod.shape.is_daemon]
    counts = [counts_of_entry(cluster, entry).values() for entry in entries]
    return (
        *(len(pods), len(cluster.unbound), len(nodes), sum(node.drifted for node in nodes)),
        *(sum(node.price for node in nodes), sum(node.requested.get("cpu", 0) for node in nodes)),
        *(sum(map(bool, pods)) for pods in counts),
    )


@pytest.mark.parametrize(
    "source", ["spot-storm", RUNS / "pinned-drift-reachable.yaml", RUNS / "spread-zone-outage.yaml"]
)
def test_every_instant_is_as_a_full_replay_has_it(source):
    series = followed(source)
    entries, nodes = series.summary["constraints"], series.nodes
    every = [series.running, series.pending, nodes.running, nodes.drifted, nodes.price, nodes.requested["cpu"]]
    every += [constraint.occupied for constraint in series.constraints]
    expected = {record.at_ms: measured(cluster, entries) for cluster, _, record in series.run.replay()}
    assert {at_ms: tuple(steps.at(at_ms) for steps in every) for at_ms in expected} == expected


def test_the_area_under_the_price_is_the_bill():
    series = followed("spot-storm", **{"cloud.discount": "30%"})
    bill = series.nodes.price.area(series.end_ms) / HOUR / series.price_of_a_dollar
    assert bill == pytest.approx(series.summary["cost"]["total"], abs=1e-5)


def test_each_lifetime_says_why_it_ended():
    series = followed("spot-storm")
    reasons = Counter(life.reason for life in series.nodes.lifetimes if life.end_ms is not None)
    assert reasons == +Counter(series.summary["disruptions"])
    assert len(series.nodes.lifetimes) == series.summary["nodes"]["launched"]


def test_a_constraint_ends_on_the_counts_and_skew_of_the_summary():
    (constraint,) = followed(RUNS / "spread-zone-outage.yaml").constraints
    assert {domain: steps.last for domain, steps in constraint.domains.items()} == constraint.entry["counts"]
    assert (constraint.skew.last, constraint.shortest_state_ms) == (constraint.entry["skew"], 0)


def test_counting_is_bounded_but_never_misses_a_state_that_lasts():
    constraint = ConstraintSeries({"topologyKey": "zone"}, HOUR)
    assert sum(constraint.may_count(next_ms) for next_ms in range(0, 30 * MINUTE, 10)) < 700
    assert constraint.shortest_state_ms == HOUR // 600
    assert constraint.may_count(30 * MINUTE + constraint.shortest_state_ms)


def test_inputs_are_described_as_far_as_the_run_got():
    scenario = sim.load("stuck-drift")
    assert marks_of(scenario, HOUR) == {
        5 * MINUTE: ["apply nodepool/batch"],
        10 * MINUTE: ["drift nodepool/monitoring"],
    }
    assert list(marks_of(scenario, 6 * MINUTE)) == [5 * MINUTE]


def test_a_replacement_is_one_decision():
    run = followed("stuck-drift", **{"karpenter.topologyDomains": "reachable"}).run
    decisions = list(decisions_of(run, 10 * MINUTE, run.end_ms))
    assert [(one.adds, " replaces " in one.text) for one in decisions] == [(True, True)] * 2
