"""The gate lists the edits to objects that the model reads into others."""

import pytest

from sim.cli import check_wording
from sim.experiments.check import check, pair_of
from tests.support.autoscaling import hpa, limit_range, queue, rollout, scaled_object, utilization
from tests.support.builders import pool, workload
from tests.support.stories import manifest, node, with_spec

CLUSTER = [pool(), node(), workload()]


def dumped(document):
    return document | {"metadata": document["metadata"] | {"uid": "1"}}


def edits(base, *change):
    return [tuple(edit)[1:] for edit in pair_of([*CLUSTER, *map(dumped, base)], change).edits]


def priority_class(value, **more):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=value, **more)


def runtime_class(**overhead):
    return manifest("node.k8s.io/v1", "RuntimeClass", "kata", handler="kata", overhead={"podFixed": overhead})


def pod_template(cpu, **spec):
    return manifest("v1", "PodTemplate", "spare", template=workload(cpu=cpu, **spec)["spec"]["template"])


def csi_node(count):
    drivers = [{"name": "ebs.csi.aws.com", "allocatable": {"count": count}}]
    return manifest("storage.k8s.io/v1", "CSINode", "fixed", spec={"drivers": drivers})


def auto_mode_class(size):
    return manifest("eks.amazonaws.com/v1", "NodeClass", "default", spec={"ephemeralStorage": {"size": size}})


PAUSED = "autoscaling.keda.sh/paused-replicas"
EDITED = [
    (hpa(least=2), hpa(least=9), ("spec.minReplicas", "2", "9")),
    (hpa(least=2), hpa(least=None), ("spec.minReplicas", "2", "1")),
    (hpa(), hpa(utilization(10)), ("spec.metrics[0].resource.target.averageUtilization", "50", "10")),
    (scaled_object(queue()), scaled_object(queue(5)), ("spec.triggers[queue].metadata.queueLength", "10", "5")),
    (scaled_object(queue()), scaled_object(queue(host="hunter2")), ("spec.triggers[queue].metadata.host", None, None)),
    (scaled_object(queue(), queue() | {"name": "b"}), scaled_object(queue()), ("spec.triggers[b]", None, None)),
    (
        scaled_object(queue()),
        scaled_object(queue(), metadata={"annotations": {PAUSED: "0"}}),
        (f"metadata.annotations.{PAUSED}", None, "0"),
    ),
    (
        limit_range(defaultRequest={"memory": "1Gi"}),
        limit_range(defaultRequest={"memory": "2Gi"}),
        ("spec.limits[0].defaultRequest.memory", "1Gi", "2Gi"),
    ),
    (priority_class(1), priority_class(2), ("value", "1", "2")),
    (runtime_class(cpu="250m"), runtime_class(), ("overhead.podFixed.cpu", "250m", None)),
    (pod_template(1), pod_template(2), ("template.spec.containers[main].resources.requests.cpu", "1", "2")),
    (csi_node(25), csi_node(5), ("spec.drivers[ebs.csi.aws.com].allocatable.count", None, None)),
    (auto_mode_class("80Gi"), auto_mode_class("20Gi"), ("spec.ephemeralStorage.size", None, None)),
]


@pytest.mark.parametrize(("old", "new", "edit"), EDITED)
def test_an_edit_to_a_dumped_object_is_listed(old, new, edit):
    assert edits([old], new) == [edit]


def test_an_edit_to_the_deployment_behind_a_rollout_is_listed():
    referring = with_spec(rollout(name="front"), template=None, workloadRef={"kind": "Deployment", "name": "front"})
    found = edits([workload("front", 0), referring], workload("front", 0, cpu=2))
    assert found == [("spec.template.spec.containers[main].resources.requests.cpu", "1", "2")]


def test_the_defaults_of_the_api_server_are_no_edits():
    policies = [{"type": "Percent", "value": 100, "periodSeconds": 15}]
    down = {"stabilizationWindowSeconds": 60}
    stored = [
        hpa(utilization(70), behavior={"scaleDown": down | {"selectPolicy": "Max", "policies": policies}}),
        limit_range(max={"cpu": "2"}, default={"cpu": "2"}, defaultRequest={"cpu": "2"}),
        priority_class(1, preemptionPolicy="PreemptLowerPriority"),
        pod_template("500m", terminationGracePeriodSeconds=30, dnsPolicy="ClusterFirst"),
        with_spec(workload(), strategy={"type": "RollingUpdate"}),
    ]
    written = with_spec(hpa(least=None, behavior={"scaleDown": down}), metrics=None, targetCPUUtilizationPercentage=70)
    change = [written, limit_range(max={"cpu": "2000m"}), priority_class(1), pod_template(0.5), workload()]
    assert edits(stored, *change) == []


def test_an_added_and_a_pruned_autoscaler_are_in_the_change():
    found = check(pair_of([*CLUSTER, workload("api"), dumped(hpa())], [hpa(name="api")], prune="all"))
    assert dict(check_wording.facts(found))["Change"] == ["hpa/default/api: added", "hpa/default/web: deleted"]
