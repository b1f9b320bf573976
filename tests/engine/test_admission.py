"""LimitRanges and ResourceQuotas."""

import pytest

import sim
from sim.export import state_manifests
from sim.inputs.kinds.placement import PREFERRED, REQUIRED
from tests.support.autoscaling import demand, hpa, limit_range, quota
from tests.support.builders import scale, workload
from tests.support.stories import manifest, node, pod, run


def web(replicas=3, **resources):
    made = workload(replicas=replicas)
    made["spec"]["template"]["spec"]["containers"][0]["resources"] = resources
    return made


def cpus(story):
    return [one.shape.requests.get("cpu") for one in story.cluster.pods.values()]


@pytest.mark.parametrize(
    ("item", "resources", "expected"),
    [
        ({"defaultRequest": {"cpu": "250m"}, "default": {"cpu": 2}}, {}, 250),
        ({"default": {"cpu": 2}}, {}, 2000),
        ({"max": {"cpu": 3}}, {}, 3000),
        ({"min": {"cpu": "100m"}}, {}, 100),
        ({"defaultRequest": {"cpu": "250m"}}, {"limits": {"cpu": 1}}, 1000),
        ({"default": {"cpu": 2}}, {"requests": {"cpu": 1}}, 1000),
    ],
)
def test_a_limit_range_gives_defaults(item, resources, expected):
    assert cpus(run(node(), web(1, **resources), limit_range(**item))) == [expected]


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        ({"max": {"cpu": "500m"}}, "more cpu than the maximum of 500m"),
        ({"min": {"cpu": 2}}, "less cpu than the minimum of 2"),
        ({"default": {"cpu": "500m"}}, "a request of cpu above its default limit of 500m"),
        ({"default": {"cpu": 4}, "maxLimitRequestRatio": {"cpu": 2}}, "no limit of cpu within 2 times its request"),
    ],
)
def test_a_limit_range_refuses_pods(item, reason):
    story = run(node(), workload(), limit_range(**item))
    assert (cpus(story), story.values("PodsRefused", "reason")) == ([], [f"the container main has {reason}"])


def test_a_new_limit_range_changes_only_new_pods():
    defaults = limit_range(default={"cpu": 2})
    story = run(node(), web(1), timeline=[{"at": "1m", "apply": defaults}, scale("2m", "web", 2)])
    assert cpus(story) == [None, 2000]
    dump = [one for one in state_manifests(run(node(), web(1)).outcome.provider) if one["kind"] != "Scenario"]
    assert cpus(run(dump, defaults, timeline=[scale("2m", "web", 2)])) == [None, 2000]


def test_an_hpa_measures_against_the_default_request():
    story = run(node(), web(1), hpa(), limit_range(defaultRequest={"cpu": 2}), timeline=[demand("1m", cpu=4)])
    assert cpus(story) == [2000] * 4


@pytest.mark.parametrize(
    ("hard", "spec", "admitted"),
    [
        ({"pods": 4}, {}, 4),
        ({"count/pods": 4, "services": 1}, {}, 4),
        ({"cpu": "5500m"}, {}, 5),
        ({"limits.cpu": 6}, {}, 3),
        ({"requests.memory": "1Ti"}, {}, 0),
        ({"pods": 1}, {"scopes": ["BestEffort"]}, 9),
        ({"pods": 1}, {"scopes": ["NotTerminating"]}, 1),
        (
            {"pods": 1},
            {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "Exists"}]}},
            9,
        ),
    ],
)
def test_a_quota_refuses_pods_and_still_does_after_an_export(hard, spec, admitted):
    story = run(node(), web(9, requests={"cpu": 1}, limits={"cpu": 2}), quota(hard, **spec))
    assert len(cpus(story)) == admitted
    assert sim.run(sim.load(*state_manifests(story.outcome.provider))).summary["pods"]["running"] == admitted


def test_refused_pods_are_created_once_there_is_room():
    raised = {"at": "2m", "patch": {"target": "quota/team", "merge": {"spec": {"hard": {"pods": 6}}}}}
    story = run(
        node(), workload("api", 2), workload(replicas=5), quota({"pods": 3}), timeline=[scale("1m", "api", 1), raised]
    )
    assert story.times("PodCreated") == [0, 0, 0, 62, 120, 120, 120]
    assert story.values("PodsRefused", "by") == ["resourcequota/default/team", ""]


def test_a_new_quota_counts_the_limits_of_running_pods():
    timeline = [{"at": "1m", "apply": quota({"limits.cpu": 8})}, scale("2m", "web", 9)]
    assert len(cpus(run(node(), web(3, limits={"cpu": 2}), timeline=timeline))) == 4


def test_daemon_sets_and_bare_pods_are_refused_too():
    story = run(node(), node("other"), workload(kind="DaemonSet"), pod("a"), pod("b", cpu=2), quota({"cpu": 2}))
    assert cpus(story) == [1000, 1000]
    assert "pod/default/b was refused" in story.outcome.warnings[0]


def scoped(name, operator="Exists", *values, pods=2):
    expression = {"scopeName": name, "operator": operator, "values": list(values)}
    return quota({"count/pods": pods}, scopeSelector={"matchExpressions": [expression]})


def web_with(**spec):
    made = workload(replicas=6)
    made["spec"]["template"]["spec"] |= spec
    return made


def running_before_and_after_an_export(*inputs):
    story = run(node(), *inputs)
    return len(cpus(story)), sim.run(sim.load(*state_manifests(story.outcome.provider))).summary["pods"]["running"]


DEFAULT_CLASS = manifest("scheduling.k8s.io/v1", "PriorityClass", "normal", value=10, globalDefault=True)


@pytest.mark.parametrize(
    ("selector", "spec", "admitted"),
    [
        (("In", "normal"), {}, 2),
        (("In", "normal"), {"priority": 10}, 2),
        (("In", "normal"), {"priorityClassName": "system-node-critical"}, 6),
        (("Exists",), {}, 2),
        (("NotIn", "normal"), {}, 6),
        (("DoesNotExist",), {}, 6),
    ],
)
def test_a_quota_sees_the_default_priority_class(selector, spec, admitted):
    inputs = web_with(**spec), DEFAULT_CLASS, scoped("PriorityClass", *selector)
    assert running_before_and_after_an_export(*inputs) == (admitted, admitted)


def test_a_dump_without_its_classes_takes_the_default_from_its_pods():
    story = run(node(), workload(replicas=6), DEFAULT_CLASS, scoped("PriorityClass", "In", "normal"))
    dump = [one for one in state_manifests(story.outcome.provider) if one["kind"] not in ("Scenario", "PriorityClass")]
    for one in dump:
        if one["kind"] in ("Deployment", "ReplicaSet"):
            del one["spec"]["template"]["spec"]["priorityClassName"], one["spec"]["template"]["spec"]["priority"]
    assert len(cpus(run(dump))) == 2


@pytest.mark.parametrize(
    ("resource", "counted_as"),
    [
        ("nvidia.com/gpu", ["requests."]),
        ("hugepages-2Mi", ["", "requests."]),
        ("ephemeral-storage", ["", "requests.", "limits."]),
        ("kubernetes.io/batch-cpu", []),
    ],
)
def test_a_quota_counts_a_resource_only_under_some_names(resource, counted_as):
    pods = web(2, limits={"cpu": 1, resource: 1})
    prefixes = ("", "requests.", "limits.")
    assert [one for one in prefixes if len(cpus(run(node(), pods, quota({one + resource: 1})))) == 1] == counted_as


def test_a_quota_adds_the_overhead_to_the_limits():
    runtime = manifest("node.k8s.io/v1", "RuntimeClass", "kata", handler="kata", overhead={"podFixed": {"cpu": 1}})
    pods = web(6, limits={"cpu": 1})
    pods["spec"]["template"]["spec"]["runtimeClassName"] = "kata"
    assert running_before_and_after_an_export(pods, runtime, quota({"limits.cpu": 4})) == (2, 2)


@pytest.mark.parametrize("section", ["podAffinity", "podAntiAffinity"])
@pytest.mark.parametrize("required", [True, False])
@pytest.mark.parametrize(
    ("more", "admitted"),
    [({}, 6), ({"namespaces": []}, 6), ({"namespaces": ["default"]}, 2), ({"namespaceSelector": {}}, 2)],
)
def test_a_term_that_names_namespaces_is_in_the_cross_namespace_scope(section, required, more, admitted):
    app = "web" if section == "podAffinity" else "other"
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}, **more}
    terms = {REQUIRED: [term]} if required else {PREFERRED: [{"weight": 1, "podAffinityTerm": term}]}
    inputs = web_with(affinity={section: terms}), scoped("CrossNamespacePodAffinity")
    assert running_before_and_after_an_export(*inputs) == (admitted, admitted)


@pytest.mark.parametrize(
    ("selector", "spec", "admitted"),
    [
        (("VolumeAttributesClass", "DoesNotExist"), {}, 6),
        (("VolumeAttributesClass", "NotIn", "fast"), {}, 6),
        (("Terminating",), {"activeDeadlineSeconds": 60}, 2),
        (("NotTerminating",), {"activeDeadlineSeconds": 60}, 6),
        (("BestEffort",), {"containers": [{"name": "main"}], "resources": {"requests": {"cpu": 0}}}, 2),
        (("BestEffort",), {"containers": [{"name": "main"}], "resources": {"limits": {"cpu": 1}}}, 6),
    ],
)
def test_the_other_scopes(selector, spec, admitted):
    assert len(cpus(run(node(), web_with(**spec), scoped(*selector)))) == admitted


def test_a_scope_without_values_takes_only_exists():
    with pytest.raises(sim.InputError, match=r"operator.*Exists"):
        run(scoped("BestEffort", "DoesNotExist"))
