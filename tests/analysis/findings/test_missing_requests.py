"""An autoscaler that has no request to measure utilization against."""

import pytest

import sim
from sim.analysis.lint import lint
from sim.experiments.check import check, pair_of
from tests.support.autoscaling import demand, hpa, limit_range, queue, scaled_object, utilization
from tests.support.builders import causes, pool, workload
from tests.support.stories import load, node, pod

FINDING = ("autoscaler-held", "missing-request")
CPU = {"requests": {"cpu": 1}}
TRIGGER = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}}


def containers(**resources):
    return [{"name": name, "image": "example.com/web", "resources": own} for name, own in resources.items()]


def web(main=None, replicas=2, **more):
    spec = {"containers": containers(main=main or {}, **more.pop("others", {})), **more}
    return workload(replicas=replicas, **spec)


def of_container(name):
    return hpa({"type": "ContainerResource", "containerResource": utilization(50)["resource"] | {"container": name}})


def dump(template, **running):
    live = pod("web-abc-1", "fixed", metadata={"labels": {"app": "web", "pod-template-hash": "abc"}})
    live["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web-abc", "controller": True}]
    live["spec"]["containers"] = containers(**running)
    return [node(), template | {"metadata": {"name": "web", "uid": "1"}}, live]


def linted(*inputs):
    return [one for one in lint(sim.load(pool(), *inputs))["findings"] if (one["code"], one["cause"]) == FINDING]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([web(), hpa()], "so it never scales: the container main has no cpu request"),
        ([web(CPU, others={"proxy": {}}), hpa()], "the container proxy has no cpu request"),
        ([web(CPU, initContainers=[{"name": "log", "restartPolicy": "Always"}]), hpa()], "the container log has"),
        ([web(initContainers=containers(setup=CPU)), hpa()], "the container main has"),
        ([web(CPU), hpa(utilization(50), utilization(50, "memory"))], "memory utilization, so it never scales down"),
        ([web(CPU, others={"proxy": {}}), of_container("proxy")], "the container proxy has"),
        ([web(CPU), of_container("app")], "no container named app"),
        ([web(), scaled_object(TRIGGER, queue())], "the container main has"),
        ([*dump(web(CPU), main=CPU, proxy={}), hpa()], "an injected container has"),
        ([*dump(web(CPU), main=CPU, proxy=CPU), hpa(), web()], "the container main has"),
    ],
)
def test_lint_names_the_container(inputs, words):
    (finding,) = linted(*inputs)
    assert words in finding["message"]


@pytest.mark.parametrize(
    "inputs",
    [
        [web({"limits": {"cpu": 1}}), hpa()],
        [web(), limit_range(defaultRequest={"cpu": 1}), hpa()],
        [web(CPU, others={"proxy": {}}), of_container("main")],
        [web(CPU, others={"proxy": {"requests": {"cpu": 0}}}), hpa()],
        [web(CPU, others={"proxy": {}}, resources=CPU), hpa()],
        [web({"requests": {"cpu": "10m"}}, initContainers=containers(setup={})), hpa()],
        [*dump(web(), main=CPU), hpa()],
        [*dump(web(), main={"requests": {"cpu": "10m"}}), hpa()],
        [*dump(web(), main=CPU), of_container("main")],
        [*dump(web(CPU), main=CPU, proxy=CPU), of_container("proxy")],
        [web(), scaled_object(TRIGGER | {"metricType": "AverageValue"})],
        [web(), scaled_object(TRIGGER, metadata={"annotations": {"autoscaling.keda.sh/paused": "true"}})],
        [web(), hpa(least=2, most=2)],
        [web(replicas=0), hpa()],
    ],
)
def test_there_is_no_false_alarm(inputs):
    assert linted(*inputs) == []


def test_a_run_has_the_finding_and_does_not_claim_to_follow_the_load():
    found = sim.run(load(node(), web(), hpa(), timeline=[demand("1m", cpu=20)])).summary
    assert (causes(found), found["warnings"]) == ([FINDING], [])
    assert not any("follow the load" in line for line in found["assumptions"])


def test_a_request_that_the_simulation_cannot_tell_is_a_warning():
    scenario = load(*dump(web(), main=CPU), of_container("main"), timeline=[demand("1m", cpu=20)])
    assert any("request of each container is not known" in line for line in scenario.warnings)


def test_the_gate_fails_only_the_change_that_brings_it():
    found = check(pair_of([pool(), web(CPU), hpa()], [web()]))
    assert [(one["code"], one["cause"]) for one in found["findings"] if one["fails"]] == [FINDING]
    assert check(pair_of([pool(), web(), hpa()], [hpa(most=50)]))["ok"]
