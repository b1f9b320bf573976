"""A dump, alone and followed by manifests."""

import copy

import pytest

from sim.inputs import load
from sim.model.units import HOUR

WEB = "deployment/default/web"
SIDECAR = {"name": "proxy", "image": "proxy:1", "resources": {"requests": {"cpu": "100m"}}}
SPREAD = {"maxSkew": 1, "topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["pod-template-hash"]}


def stored(manifest, created="10:00:00", owner=None, **fields):
    """As the API server would give it back."""
    document = copy.deepcopy(manifest) | fields
    document["metadata"] |= {"uid": document["metadata"]["name"], "creationTimestamp": f"2026-01-05T{created}Z"}
    if owner:
        document["metadata"]["ownerReferences"] = [{"kind": owner[0], "name": owner[1], "controller": True}]
    pod_spec = document["spec"].get("template", {}).get("spec", {})
    if "containers" in pod_spec:
        pod_spec |= {"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "securityContext": {}}
        pod_spec["containers"][0] |= {"imagePullPolicy": "IfNotPresent", "terminationMessagePolicy": "File"}
    return document


def pod_of(workload, name, owner, labels, created="10:00:00"):
    template = copy.deepcopy(workload["spec"]["template"])
    template["metadata"]["name"] = name
    template["metadata"]["labels"] |= labels
    template["spec"]["containers"].append(SIDECAR)
    conditions = [
        {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-01-05T10:59:40Z"},
        {"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-05T11:00:00Z"},
    ]
    return stored(template | {"kind": "Pod"}, created, owner, status={"phase": "Running", "conditions": conditions})


@pytest.fixture
def web(deployment):
    return deployment(topologySpreadConstraints=[SPREAD])


@pytest.fixture(params=["with its ReplicaSet", "without"])
def dump(request, web):
    replica_set = stored(web | {"kind": "ReplicaSet", "metadata": {"name": "web-abc"}}, owner=("Deployment", "web"))
    pods = [
        pod_of(
            web, f"web-abc-{role}", ("ReplicaSet", "web-abc"), {"pod-template-hash": "abc", "mesh": "on", "role": role}
        )
        for role in ("follower", "leader")
    ]
    replica_sets = [] if request.param == "without" else [replica_set]
    return {"kind": "List", "items": [stored(web), *pods, *replica_sets]}


def workload_and_pods(*inputs, **options):
    loaded = load(*inputs, **options)
    [workload] = [o for o in loaded.initial.objects if hasattr(o, "revision")]
    return workload, loaded.initial.pods


def test_times_count_from_the_newest_timestamp(dump):
    loaded = load(dump)
    pod = loaded.initial.pods[0]
    assert (loaded.start_ms, pod.created_ms, pod.ready_since_ms) == (1767610800000, -HOUR, 0)
    assert loaded.timing.pod_start == (20_000, 20_000)


def test_new_pods_copy_what_live_siblings_share(dump):
    workload, pods = workload_and_pods(dump)
    assert {(pod.owner, pod.revision) for pod in pods} == {(WEB, "abc")}
    assert (workload.revision, workload.template.requests["cpu"]) == ("abc", 1100)
    assert workload.template.labels == {"app": "web", "mesh": "on"}
    assert workload.template.spreads[0].selector.expressions == ()


def test_the_same_manifest_rolls_nothing(dump, web):
    web["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "1000m"
    workload, pods = workload_and_pods(dump, web)
    assert workload.revision == pods[0].revision


def test_a_changed_manifest_rolls_and_keeps_the_sidecar(dump, deployment):
    workload, pods = workload_and_pods(dump, deployment(cpu="2"))
    assert workload.revision != pods[0].revision
    assert (workload.template.requests["cpu"], workload.template.spreads) == (2100, ())


def test_a_changed_secret_rolls(dump):
    workload, pods = workload_and_pods(dump, set={"deploy/web:spec.template.spec.containers[0].args": ["new"]})
    assert workload.revision != pods[0].revision


def test_pods_with_only_a_manifest_are_current_if_they_resemble_it(dump, web):
    pods = dump["items"][1:3]
    assert workload_and_pods(*pods, web)[0].revision == "abc"
    web["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2"
    assert workload_and_pods(*pods, web)[0].revision != "abc"


def test_a_stateful_set_in_mid_rollout(deployment):
    db = deployment(kind="StatefulSet")
    pods = [pod_of(db, f"web-{i}", ("StatefulSet", "web"), {"controller-revision-hash": h}) for i, h in enumerate("ab")]
    workload, pods = workload_and_pods(stored(db, status={"updateRevision": "b"}), *pods)
    assert [pod.revision == workload.revision for pod in pods] == [False, True]


def test_a_daemon_is_pinned_apart_from_its_shape(deployment):
    def pinned(node):
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        rule = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
        return pod_of(deployment(affinity=rule), node, ("DaemonSet", "web"), {})

    loaded = load(pinned("a"), pinned("b"))
    assert [pod.pinned_to for pod in loaded.initial.pods] == ["a", "b"]
    assert [shape.node_rule.terms for shape in loaded.shapes] == [()]


def test_an_operators_pod_that_never_restarts_ends(deployment):
    pod = pod_of(deployment(restartPolicy="Never"), "driver", ("SparkApplication", "etl"), {})
    loaded = load(pod, set={"runTime.operator": "2h"})
    assert (loaded.initial.pods[0].owner, loaded.shapes[0].run_ms) == ("sparkapplication/default/etl", 2 * HOUR)


@pytest.fixture
def fleet(pool):
    node_class = {"kind": "EC2NodeClass", "metadata": {"name": "default"}, "spec": {"amiSelectorTerms": [{"id": "a"}]}}
    claim = {"kind": "NodeClaim", "metadata": {"name": "c", "labels": {"karpenter.sh/nodepool": "general"}}, "spec": {}}
    return [stored(pool()), stored(node_class), stored(claim)]


def drifted(*inputs, **options):
    loaded = load(*inputs, **options)
    (pool, node_class), [claim] = loaded.initial.objects, loaded.initial.claims
    differs = {
        "pool": claim.pool_hash != pool.template_hash,
        "class": claim.class_hash != node_class.spec_hash,
        "image": claim.image_hash != node_class.image_hash,
    }
    changed = [part for part in differs if differs[part]]
    return [*changed, claim.outdated] if claim.outdated else changed


def test_only_a_change_drifts(fleet, pool, write, tmp_path):
    assert drifted(*fleet) == drifted(*fleet, pool(weight=5)) == []
    assert drifted(*fleet, pool(node={"expireAfter": "1h"})) == ["pool"]
    assert drifted(*fleet, set={"ec2nodeclass/default:spec.userData": "new"}) == ["class"]
    assert drifted(*fleet, set={"ec2nodeclass/default:spec.amiSelectorTerms[0].id": "b"}) == ["image"]
    write("dump.yaml", *fleet)
    write("pool.yaml", pool(node={"expireAfter": "1h"}))
    assert drifted(tmp_path) == ["pool"]


def test_drift_from_before_the_dump_is_kept(fleet):
    fleet[2]["status"] = {"conditions": [{"type": "Drifted", "status": "True", "reason": "AMIDrift"}]}
    assert drifted(*fleet) == ["AMIDrift"]
    for document, value in ((fleet[0], "1"), (fleet[2], "2")):
        document["metadata"]["annotations"] = {"karpenter.sh/nodepool-hash": value}
    assert drifted(*fleet) == ["NodePoolDrifted"]


def test_nodes_without_claims_are_warned_of():
    node = {"kind": "Node", "metadata": {"name": "a", "labels": {"karpenter.sh/nodepool": "general"}}}
    limits = {
        "kind": "CSINode",
        "metadata": {"name": "a"},
        "spec": {"drivers": [{"name": "d", "allocatable": {"count": 3}}]},
    }
    loaded = load(node, limits)
    assert loaded.initial.nodes[0].attach_limits == {"d": 3}
    assert "no NodeClaims" in loaded.warnings[0]


def test_a_pod_whose_node_is_missing_is_named():
    def pod(name, node, phase="Running"):
        return {"kind": "Pod", "metadata": {"name": name}, "spec": {"nodeName": node}, "status": {"phase": phase}}

    node = {"kind": "Node", "metadata": {"name": "here"}}
    [warning] = load(node, pod("a", "here"), pod("b", "gone"), pod("c", "gone", "Succeeded")).warnings
    assert warning.endswith("take no room: pod/default/b (on gone)")
