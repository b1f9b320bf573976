import pytest

import sim
from sim.analysis.constraints.counts import counts_of_entry
from tests.support.builders import HOSTNAME, RUNS, ZONE, A, B, C, apart, pool, scenario, spread, summary, workload


@pytest.mark.parametrize(
    ("name", "status", "counts"),
    [
        ("pinned-provision-all-pools", "unsatisfiable", {A: 1, B: 1}),
        ("pinned-drift-all-pools", "unsatisfiable", {A: 2, B: 2}),
        ("pinned-consolidate-all-pools", "unsatisfiable", {A: 2, B: 2}),
        ("pinned-small-pods-all-pools", "satisfied", {A: 2, B: 2}),
        ("pinned-provision-reachable", "satisfied", {A: 2, B: 2}),
        ("spread-zone-outage", "unsatisfiable", {A: 1, B: 2, C: 2}),
    ],
)
def test_status_and_counts(name, status, counts):
    entry = summary(RUNS / f"{name}.yaml")["constraints"][-1]
    assert (entry["type"], entry["topologyKey"], entry["maxSkew"]) == ("spread", ZONE, 1)
    assert (entry["status"], entry["counts"]) == (status, counts)


def test_skew_is_over_the_domains_that_could_be_launched():
    (entry,) = summary(RUNS / "spread-unseen-domains.yaml")["constraints"]
    assert (entry["status"], entry["skew"], sorted(entry["counts"].values())) == ("skewed", 6, [0, 0, 6])


def test_only_the_constraint_at_fault_is_unsatisfiable():
    web = workload("web", 4, **spread(key=HOSTNAME), **apart(key=ZONE))
    statuses = [(entry["type"], entry["status"]) for entry in summary(scenario(), pool(), web)["constraints"]]
    assert statuses == [("spread", "satisfied"), ("anti-affinity", "unsatisfiable")]


def test_counts_can_be_had_at_any_time():
    run = sim.run(sim.load(RUNS / "spread-zone-outage-ends.yaml"))
    (entry,) = run.summary["constraints"]
    over_time = [list(counts_of_entry(run.state_at(at_ms), entry).values()) for at_ms in (0, 60_000, 240_000, None)]
    assert over_time == [[0, 0, 0], [1, 1, 1], [1, 2, 2], [3, 3, 3]]


def test_one_pods_cap_does_not_bind_the_other_pods_of_an_operator():
    def pod(name, **rules):
        template = workload("web", cpu="100m", **rules)["spec"]["template"]
        owner = {"apiVersion": "example.com/v1", "kind": "Swarm", "name": "web", "controller": True}
        metadata = template["metadata"] | {"name": name, "ownerReferences": [owner]}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}

    found = summary(scenario(), pool(), pod("a", **spread(key=HOSTNAME)), pod("b"), pod("c"))
    assert [(entry["status"], entry["skew"]) for entry in found["constraints"]] == [("satisfied", 3)]
