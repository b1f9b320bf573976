"""A run after the fact, from a database and from memory."""

from itertools import pairwise

import pytest

import sim
from sim.engine import simulate
from sim.model.units import MINUTE
from sim.state.cluster import Cluster
from sim.state.events import KINDS
from tests.support.snapshot import snapshot


@pytest.fixture(scope="module", params=["database", "memory"])
def run(request, tmp_path_factory):
    db = tmp_path_factory.mktemp("history") / "runs.db" if request.param == "database" else None
    return sim.run(sim.load("spot-storm"), db)


def test_the_fold_of_the_events_is_the_live_state_at_every_step(run):
    live = []
    outcome = simulate(run.scenario, lambda _: None, observer=lambda cluster, *_: live.append(snapshot(cluster)))
    assert [snapshot(cluster) for cluster, _, _ in run.replay()] == live
    assert snapshot(run.state_at()) == snapshot(outcome.cluster)


def test_a_snapshot_shows_a_change_to_any_record(run):
    cluster = run.state_at()
    before = snapshot(cluster)
    next(iter(cluster.pods.values())).refusal = "changed"
    assert snapshot(cluster) != before


def test_the_state_at_a_time_holds_every_event_of_that_instant(run):
    bound = next(run.records("PodBound"))
    key = bound.event().pod
    assert key in run.state_at(bound.at_ms - 1).unbound
    assert key not in run.state_at(bound.at_ms).unbound
    assert run.state_at(MINUTE + 1).now_ms == MINUTE + 1
    with pytest.raises(sim.InputError, match="outside the run"):
        run.state_at(run.end_ms + MINUTE)


def test_records_are_selected_by_kind_subject_and_time(run):
    every = list(run.records())
    one = next(run.records("PodEvicted"))
    assert run.record(one.seq) == one
    assert list(run.records(["PodLost", "PodEvicted"])) == [r for r in every if r.kind in ("PodLost", "PodEvicted")]
    assert list(run.records(subject=one.subject)) == [r for r in every if r.subject == one.subject]
    assert list(run.records(from_ms=one.at_ms, to_ms=one.at_ms)) == [r for r in every if r.at_ms == one.at_ms]
    with pytest.raises(sim.InputError, match="did you mean PodEvicted"):
        run.records("PodEvict")


def test_a_subject_is_found_by_the_names_that_people_use(run):
    pod, node = next(run.records("PodBound")), next(run.records("NodeRegistered"))
    for name in (pod.subject, pod.subject.replace("/default", ""), pod.subject.rpartition("/")[2]):
        assert run.subjects_named(name) == {pod.subject}
    for name in (node.subject, f"node/{node.event().name}", f"NodeClaim/{node.event().node}"):
        assert run.subjects_named(name) == {node.subject}
    pods = {record.subject for record in run.records("PodCreated")}
    assert run.subjects_named("deployment/checkout") == {"deployment/default/checkout", *pods}
    with pytest.raises(sim.InputError, match="did you mean deployment/default/checkout"):
        run.subjects_named("deployment/chekout")


def test_a_folded_cluster_gets_the_prices_of_its_run(run):
    cluster = run.state_at()
    provider = run.provider(cluster)
    assert [provider.price_of(node.claim) for node in cluster.nodes] == [node.price for node in cluster.nodes]


def test_a_fold_of_some_kinds_marks_the_end_of_each_instant(run):
    cluster, kinds, ends = Cluster(run.scenario.start_ms), KINDS.keys() - {"PodUnschedulable"}, []
    folded = list(run.fold_into(cluster, kinds, lambda next_ms: ends.append((cluster.now_ms, next_ms))))
    assert len(folded) == len(list(run.records(kinds)))
    assert ends == list(pairwise(sorted({record.at_ms for record in run.records(kinds)})))
    assert cluster.ledger == run.state_at().ledger
