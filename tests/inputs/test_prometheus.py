"""Replies of Prometheus, as kube-state-metrics and the shared stores make them."""

import pytest

from sim.inputs import load
from sim.model.timeline import Arrive
from sim.model.units import MINUTE
from sim.model.workloads import Workload
from tests.support.histories import matrix, replicas


def series(metric, minutes, value=1, **labels):
    return {"__name__": metric, **labels}, [(minute, value) for minute in minutes]


def count(minutes, value=3, name="web", **labels):
    return series("kube_deployment_spec_replicas", minutes, value, deployment=name, **labels)


def request(pod, minutes, cores=1, metric="kube_pod_container_resource_requests", container="main", **labels):
    return series(metric, minutes, cores, pod=pod, container=container, resource="cpu", **labels)


def owner(pod, kind, name):
    return series("kube_pod_owner", [1], pod=pod, owner_kind=kind, owner_name=name)


def arrivals(loaded):
    shapes = {shape.id: shape for shape in loaded.shapes}
    return [(a.owner, shapes[a.shape]) for a in loaded.traces[0].actions() if isinstance(a, Arrive)]


def workloads(loaded):
    return {o.key: o.replicas for o in loaded.initial.objects if isinstance(o, Workload)}


@pytest.fixture
def replies(write_lines):
    """Writes each list of series as a reply of its own."""
    return lambda *lists: [write_lines(f"{n}.json", matrix(*found)) for n, found in enumerate(lists)]


@pytest.mark.parametrize("owners", [[owner("sum-bcdfg", "Job", "sum")], []])
def test_a_jobs_pods_keep_its_placement_and_their_own_requests(owners, deployment, replies):
    placement = {"nodeSelector": {"team": "batch"}, "tolerations": [{"key": "batch", "operator": "Exists"}]}
    job = deployment("sum", kind="Job", **placement)
    [(key, shape)] = arrivals(load(job, *replies([request("sum-bcdfg", [1, 2], 4), *owners])))
    assert (key, shape.node_rule.labels, shape.tolerations[0].key) == ("job/default/sum", {"team": "batch"}, "batch")
    assert (shape.requests["cpu"], shape.run_ms) == (4000, None)


@pytest.mark.parametrize(("policy", "cores", "total"), [("Always", 2, 3000), ("", 2, 2000), ("", 0.5, 1000)])
def test_sidecars_add_to_the_containers_and_other_init_containers_do_not(policy, cores, total, replies):
    init = request("p", [0, 1], cores, "kube_pod_init_container_resource_requests", "proxy")
    info = series("kube_pod_init_container_info", [0, 1], pod="p", container="proxy", restart_policy=policy)
    [(_, shape)] = arrivals(load(*replies([request("p", [0, 1])], [init], [info])))
    assert shape.requests["cpu"] == total


def test_the_schedulers_total_is_not_added_to_the_containers(replies):
    total = request("p", [0, 1], 1.5, "kube_pod_resource_request", container="")
    assert arrivals(load(*replies([request("p", [0, 1]), total])))[0][1].requests["cpu"] == 1500


@pytest.mark.parametrize(
    ("label", "second"),
    [("cluster", {"name": "api"}), ("k8s_cluster_name", {}), ("env", {}), ("source", {"value": 12})],
)
def test_two_clusters_are_refused_by_their_label(label, second, deployment, replies, refusal):
    files = replies([count(range(5), **{label: "prod"})], [count(range(5), **second, **{label: "test"})])
    cause = refusal(deployment(), *files).cause
    assert f"label {label} shows (prod, test)" in cause


def test_two_scrapers_of_one_cluster_may_disagree_briefly(deployment, replies):
    one, other = count(range(6), prometheus_replica="a", cluster="x"), count(range(6), prometheus_replica="b")
    one[1][3] = 3, 4
    assert replicas(load(deployment(replicas=1), *replies([one, other]))) == 3


def test_replies_of_different_periods_create_and_delete_nothing(deployment, replies, story):
    database = series("kube_statefulset_replicas", range(30), 2, statefulset="db")
    files = replies([count(range(5, 10))], [database], [count(range(30), name="api")])
    loaded = load(deployment(), deployment("api"), deployment("db", kind="StatefulSet"), *files)
    assert (replicas(loaded), story(loaded)) == (3, [(300, "Scale", "web", 3)])
    assert any("0.json ends 20m before" in line for line in loaded.warnings)


def test_pods_and_nodes_outlast_a_reply_that_ends_early(deployment, replies, story):
    pods, nodes = [request("web-5d8f7c9b4-bcdfg", range(10))], [series("kube_node_info", range(5), node="a")]
    loaded = load(deployment(), deployment("api"), *replies(pods, nodes, [count(range(31), name="api")]))
    assert (replicas(loaded), story(loaded), loaded.real_node_ms) == (1, [], 30 * MINUTE)


def test_a_workload_that_the_next_days_reply_lacks_was_deleted(deployment, replies, story):
    files = replies([count(range(5)), count(range(5), name="api")], [count(range(5, 10), name="api")])
    assert story(load(deployment(), deployment("api"), *files)) == [(300, "Scale", "web", 0)]


@pytest.mark.parametrize("empty", ["", "<none>"])
def test_a_pod_with_empty_owner_labels_is_bare(empty, replies):
    loaded = load(*replies([request("debug-1", [0, 1]), owner("debug-1", empty, empty)]))
    assert [(key, shape.controller) for key, shape in arrivals(loaded)] == [("", "")] and not workloads(loaded)


def test_a_rollouts_pods_scale_its_replica_sets(deployment, replies, story):
    given = deployment("cart-6d4cf56db6", kind="ReplicaSet", nodeSelector={"team": "shop"})
    old, new = request("cart-6d4cf56db6-bcdfg", range(10)), request("cart-7f9c8d7b55-bcdfg", range(8, 20))
    loaded = load(given, *replies([old, new]))
    assert workloads(loaded) == {"replicaset/default/cart-6d4cf56db6": 1}
    assert (600, "Scale", "cart-6d4cf56db6", 0) in story(loaded)
    [created] = next(action.objects for action in loaded.traces[0].actions() if hasattr(action, "objects"))
    assert (created.kind, created.template.node_rule.labels) == ("ReplicaSet", {"team": "shop"})


@pytest.mark.parametrize(
    ("name", "more"),
    [("my-cache", []), ("my-6d4cf56db6", [series("kube_replicaset_owner", [1], replicaset="my-6d4cf56db6")])],
)
def test_a_replica_set_need_not_have_a_deployment(name, more, replies):
    loaded = load(*replies([request("p", range(5)), owner("p", "ReplicaSet", name), *more]))
    assert workloads(loaded) == {f"replicaset/default/{name}": 1}


def test_exported_node_names_the_node_and_fargate_is_left_out(deployment, replies):
    names = "ip-1", "ip-2", "fargate-ip-3"
    nodes = [series("kube_node_info", range(11), node="scraper", exported_node=name) for name in names]
    pod = request("p", range(11), node="scraper", exported_node="fargate-ip-3")
    loaded = load(deployment(), *replies(nodes, [pod], [count(range(11))]))
    assert (loaded.real_node_ms, arrivals(loaded)) == (20 * MINUTE, [])


def test_a_failed_query_is_refused_with_the_servers_words(write_lines, refusal):
    reply = {"status": "error", "errorType": "bad_data", "error": "exceeded maximum resolution"}
    assert "exceeded maximum resolution" in refusal(write_lines("q.json", reply)).cause
