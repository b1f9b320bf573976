"""Capacity buffers: their size, the room that they keep, and refilling."""

import pytest

import sim
from tests.support.builders import pool, scale, workload
from tests.support.stories import load, manifest, run

GATE = {"featureGates": {"CapacityBuffer": True}}
EAGER = pool(consolidateAfter="0s", budgets=[{"nodes": "100%"}])
OF_WEB = {"scalableRef": {"apiGroup": "apps", "kind": "Deployment", "name": "web"}}
OF_TEMPLATE = {"podTemplateRef": {"name": "spare"}}


def buffer(**spec):
    return manifest("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "spare", spec=spec)


def template(**resources):
    containers = [{"name": "main", "image": "app", "resources": resources or {"requests": {"cpu": 2}}}]
    return manifest("v1", "PodTemplate", "spare", template={"spec": {"containers": containers}})


def size_of(story):
    return len(story.cluster.buffers["default/spare"].pods)


@pytest.mark.parametrize(
    ("spec", "size"),
    [
        (OF_WEB | {"percentage": 25}, 2),
        (OF_WEB | {"percentage": 25, "replicas": 3}, 3),
        (OF_WEB | {"percentage": 100, "limits": {"cpu": "3500m"}}, 3),
        (OF_WEB, 0),
        (OF_TEMPLATE | {"limits": {"cpu": 9}}, 4),
        (OF_TEMPLATE | {"limits": {"memory": "1Gi"}}, 0),
        (OF_TEMPLATE | {"replicas": 2, "limits": {"memory": "1Gi"}}, 2),
        ({"podTemplateRef": {"name": "absent"}, "replicas": 2}, 0),
    ],
)
def test_its_size(spec, size):
    assert size_of(run(pool(), workload(replicas=5, cpu=1), template(), buffer(**spec), karpenter=GATE)) == size


def test_a_container_limit_does_not_stand_in_for_a_request():
    story = run(pool(), template(limits={"cpu": 8}), buffer(**OF_TEMPLATE, replicas=3), karpenter=GATE)
    assert story.launched() == ["small"]


@pytest.mark.parametrize(("karpenter", "launched"), [(GATE, ["medium"]), ({}, [])])
def test_it_keeps_an_empty_node_if_its_gate_is_on(karpenter, launched):
    story = run(EAGER, template(), buffer(**OF_TEMPLATE, replicas=2), karpenter=karpenter, duration="1h")
    assert (story.launched(), story.of("NodeDeleting", "NodesAwaited"), story.verdict) == (launched, [], "converged")


def test_real_pods_take_the_room_at_once_and_the_next_reading_refills_it():
    inputs = pool(consolidateAfter="Never"), workload(replicas=0, cpu=2), buffer(**OF_WEB, replicas=2)
    story = run(*inputs, timeline=[scale("305s", "web", 2)], karpenter=GATE)
    assert (story.times("PodBound"), story.times("NodeClaimCreated")) == ([305, 305], [1, 331])


def test_a_percentage_follows_its_workload_and_the_room_is_given_up():
    inputs = EAGER, workload(replicas=4, cpu=2), buffer(**OF_WEB, percentage=100)
    story = run(*inputs, timeline=[scale("305s", "web", 0)], karpenter=GATE)
    assert (story.timeline("BufferResized"), story.placement()) == (["330 BufferResized spare"], {})


def test_a_node_that_holds_virtual_pods_still_drifts_and_its_replacement_has_room_for_them():
    inputs = EAGER, template(), buffer(**OF_TEMPLATE, replicas=2)
    story = run(*inputs, timeline=[{"at": "5m", "drift": {}}], karpenter=GATE)
    assert (story.launched(), story.values("NodeDeleting", "reason")) == (["medium", "medium"], ["drifted"])


def test_it_follows_its_template():
    changes = [
        {"at": "5m", "apply": template(requests={"cpu": 8})},
        {"at": "20m", "delete": {"target": "podtemplate/spare"}},
    ]
    story = run(EAGER, template(), buffer(**OF_TEMPLATE, replicas=1), timeline=changes, karpenter=GATE)
    assert (story.launched(), size_of(story)) == (["small", "large"], 0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (OF_WEB | OF_TEMPLATE | {"replicas": 1}, "not both"),
        (OF_TEMPLATE, "needs replicas or limits"),
        (OF_TEMPLATE | {"limits": {"cpu": 10**9}}, "replicas"),
    ],
)
def test_bad_input_is_refused(spec, message):
    with pytest.raises(sim.InputError, match=message):
        load(pool(), template(), buffer(**spec))
