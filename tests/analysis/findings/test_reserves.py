"""What the findings, explain, plan and state say of static pools and capacity buffers."""

import pytest

import sim
from sim.analysis.explain import explain_run
from sim.experiments.shrink import shrink
from sim.export import as_yaml, state_manifests
from sim.live.redaction import redacted
from tests.engine.test_capacity_buffers import EAGER, OF_TEMPLATE, OF_WEB, buffer, template
from tests.engine.test_static_pools import DRIFT, static
from tests.support.builders import pool, workload
from tests.support.stories import load, managed, with_spec

GATES = {"featureGates": {"StaticCapacity": True, "CapacityBuffer": True}}
OUTAGE = {"at": "0s", "outage": {}}


def outcome(*inputs, karpenter=GATES, **spec):
    summary = sim.run(load(*inputs, karpenter=karpenter, **spec)).summary
    return summary["verdict"], [(one["code"], one["cause"], one["field"]) for one in summary["findings"]]


@pytest.mark.parametrize(
    ("inputs", "timeline", "finding"),
    [
        ([static(1), workload(replicas=2, cpu=2)], [], ("unschedulable-pod", "static-pool-full", "spec.replicas")),
        (
            [static(1), workload(replicas=1, cpu=3)],
            [],
            ("unschedulable-pod", "static-pool-unsuited", "spec.template.spec.requirements"),
        ),
        ([static(2, limit=2)], [DRIFT], ("blocked-drift", "limits", "spec.limits.nodes")),
        ([static(3, limit=2)], [], ("missing-capacity", "limits", "spec.limits.nodes")),
        ([static(2)], [OUTAGE], ("missing-capacity", "no-capacity", "spec.template.spec.requirements")),
    ],
)
def test_a_stuck_static_pool_names_the_field_to_change(inputs, timeline, finding):
    assert outcome(*inputs, timeline=timeline) == ("stuck", [finding])


def test_an_accepted_lack_of_replicas_does_not_decide_the_verdict():
    assert outcome(static(3, limit=2), accept=[{"code": "missing-capacity"}]) == ("converged", [])


def test_pods_that_wait_behind_a_gate_get_one_finding():
    finding = ("unschedulable-pod", "feature-gate-off", "karpenter.featureGates.StaticCapacity")
    assert outcome(static(1), workload(), karpenter={}) == ("stuck", [finding])


@pytest.mark.parametrize(
    ("inputs", "cause", "field"),
    [
        ([], "missing-template", "spec.podTemplateRef"),
        ([template(requests={"cpu": 100})], "too-large", "template.spec.containers"),
    ],
)
def test_a_buffer_that_cannot_be_filled_is_a_finding_but_the_cluster_converges(inputs, cause, field):
    found = outcome(pool(), *inputs, buffer(**OF_TEMPLATE, replicas=1))
    assert found == ("converged", [("missing-capacity", cause, field)])


def test_room_that_is_kept_on_purpose_is_no_missed_saving():
    assert outcome(static(3), workload(replicas=1)) == ("converged", [])
    assert outcome(EAGER, workload(replicas=1, cpu=1), buffer(**OF_WEB, replicas=11)) == ("converged", [])


def test_nodes_that_outlive_their_buffer_are_a_missed_saving():
    deletion = {"at": "5m", "delete": {"target": "capacitybuffer/spare"}}
    found = outcome(EAGER, template(), buffer(**OF_TEMPLATE, replicas=2), timeline=[deletion])
    assert found == ("converged", [("missed-saving", "stale-buffer", "")])


def test_explain_says_where_a_buffer_has_its_room():
    run = sim.run(load(EAGER, template(), buffer(**OF_TEMPLATE, replicas=2), karpenter=GATES))
    answer = explain_run(run, "capacitybuffer/spare")
    assert "keeps room for 2 pods" in answer["headline"]
    assert "2 pods on node" in str(answer)


@pytest.mark.parametrize("expand", [True, False])
def test_plan_keeps_an_empty_node_that_holds_a_buffer(expand):
    node = managed("old", conditions=("Initialized", "Consolidatable"))
    for replicas, commands in ((0, 1), (1, 0)):
        scenario = load(EAGER, node, template(), buffer(**OF_TEMPLATE, replicas=replicas), karpenter=GATES)
        assert len(sim.plan(scenario, expand=expand).disrupt["commands"]) == commands


def test_plan_shows_a_static_pool_scaling():
    up, down = (sim.plan(load(static(n), managed("old"), karpenter=GATES)).provision for n in (3, 0))
    assert (len(up["nodeClaims"]), down["scaledDown"]) == (2, ["old"])


@pytest.mark.parametrize(("gates", "is_on"), [({}, True), ({"StaticCapacity": False}, False)])
def test_a_dump_shows_that_a_gate_is_on_unless_the_input_sets_it(gates, is_on):
    dumped = static(1) | {"metadata": {"name": "general", "uid": "1"}}
    assert load(dumped, managed("old"), karpenter={"featureGates": gates}).karpenter.static_capacity is is_on


@pytest.mark.parametrize("spec", [OF_TEMPLATE | {"limits": {"cpu": 5}}, OF_WEB | {"percentage": 50}])
def test_an_exported_state_keeps_its_replicas_and_its_buffer(spec, tmp_path):
    pools = with_spec(pool("fixed"), replicas=2), EAGER
    run = sim.run(load(*pools, workload(replicas=4), template(), buffer(**spec), karpenter=GATES))
    *_, (cluster, _, _) = run.replay()
    (tmp_path / "state.yaml").write_text("".join(as_yaml(state_manifests(run.provider(cluster)))))
    again = sim.run(sim.load(tmp_path / "state.yaml", set={"duration": "10m"}))
    assert (again.summary["nodes"]["launched"], again.summary["nodes"]["running"]) == (0, len([*cluster.nodes]))
    assert "keeps room for 2 pods" in explain_run(again, "capacitybuffer/spare")["headline"]


def test_a_buffer_survives_shrinking_under_other_names():
    text = shrink(sim.load("capacity-buffer"), anonymize=True).as_yaml()
    assert ("scalableRef" in text, "shop" in text) == (True, False)


def test_a_recording_keeps_what_sizes_a_buffer_and_no_secret():
    secret = template()
    secret["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "hunter2"}]
    whole = buffer(**OF_TEMPLATE, replicas=2, limits={"cpu": 9})
    assert (redacted(secret), redacted(whole)) == (template(), whole)
