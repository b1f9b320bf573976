"""Advice to run more replicas, and its mend, go to the field that decides them."""

import pytest

import sim
from sim.analysis.findings.causes.replicas import autoscaled_floor
from sim.experiments.mend.cures import proposals_for
from sim.inputs import load_with_manifests
from tests.support.autoscaling import demand, hpa, queue, scaled_object
from tests.support.builders import causes, pool, scenario, workload
from tests.support.stories import catalog, manifest

PAUSED = "autoscaling.keda.sh/paused"
QUIET = demand("1s", cpu="100m", metrics={"queue": 0})
DRIFT = {
    "at": "10m",
    "patch": {"target": "nodepool/general", "merge": {"spec": {"template": {"metadata": {"labels": {"new": "yes"}}}}}},
}


def inputs_with(*objects, timeline=()):
    return [catalog(), pool(), workload(replicas=1), *objects, scenario(QUIET, *timeline, DRIFT, duration="30m")]


def findings_before_and_after(inputs):
    loaded, manifests = load_with_manifests(*inputs)
    (finding,) = sim.run(loaded).summary["findings"]
    changes, added = next(proposals_for(finding, manifests, loaded)).as_inputs(loaded)
    return finding, causes(sim.run(sim.load(*inputs, *added, set=changes)).summary)


def keda(annotations=None, **spec):
    return scaled_object(queue(), metadata={"annotations": annotations or {}}, **spec)


@pytest.mark.parametrize(
    ("autoscaler", "advice"),
    [
        (hpa(), "Set the minReplicas of HPA web to 2, and give web a PDB"),
        (hpa(most=1), "Set the minReplicas of HPA web to 2, raise its maxReplicas to match, and"),
        (keda(minReplicaCount=1), "Set the minReplicaCount of ScaledObject web to 2, and"),
        (keda(minReplicaCount=1, maxReplicaCount=1), "raise its maxReplicaCount to match"),
        (keda({f"{PAUSED}-replicas": "1"}), f"Set the {PAUSED}-replicas of ScaledObject web to 2"),
        (keda({PAUSED: "true"}), "Run two replicas"),
    ],
)
def test_one_replica_is_mended_where_the_count_is_decided(autoscaler, advice):
    finding, after = findings_before_and_after(inputs_with(autoscaler))
    assert advice in finding["advice"]
    assert after == []


def test_an_autoscaler_that_the_timeline_applies_is_mended_there():
    finding, after = findings_before_and_after(inputs_with(timeline=[{"at": "1m", "apply": [hpa()]}]))
    assert (finding["object"], finding["field"], after) == ("hpa/default/web", "spec.minReplicas", [])


def test_other_advice_to_add_replicas_names_the_autoscaler_too():
    spec = {"minAvailable": 1, "selector": workload()["spec"]["selector"]}
    inputs = inputs_with(hpa(), manifest("policy/v1", "PodDisruptionBudget", "web", spec=spec))
    advice = [finding["advice"] for finding in sim.run(sim.load(*inputs)).summary["findings"]]
    assert advice and all(one.endswith("raise the minReplicas of HPA web.") for one in advice)


def test_a_minimum_that_the_timeline_raises_is_not_lowered():
    loaded, manifests = load_with_manifests(*inputs_with(hpa(), timeline=[{"at": "20m", "apply": [hpa(least=5)]}]))
    (finding,) = sim.run(loaded).summary["findings"]
    changes, added = next(proposals_for(finding, manifests, loaded)).as_inputs(loaded)
    assert (changes, [one["kind"] for one in added]) == (
        {"hpa/default/web:spec.minReplicas": "2"},
        ["PodDisruptionBudget"],
    )


def test_an_idle_count_of_one_is_removed():
    loaded, manifests = load_with_manifests(*(inputs := inputs_with(keda(minReplicaCount=3, idleReplicaCount=1))))
    floor = autoscaled_floor(next(one for one in loaded.initial.objects if one.key == "deployment/default/web"))
    finding = {"code": "workload-down", "cause": "one-replica", "subject": "deployment/default/web"}
    finding |= {"object": floor.key, "field": floor.field, "evidence": {"replicas": 1}}
    changes, added = next(proposals_for(finding, manifests, loaded)).as_inputs(loaded)
    assert sim.run(sim.load(*inputs, *added, set=changes)).summary["findings"] == []
