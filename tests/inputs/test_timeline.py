"""A Scenario's timeline."""

import pytest

from sim.inputs import load
from sim.model import timeline
from sim.model.taints import Taint
from sim.model.timeline import NodePick
from sim.model.units import MINUTE
from sim.model.values import Labels

WEB = "deployment/default/web"
GENERAL = NodePick(node_pool="general")


@pytest.fixture
def actions(scenario, pool, deployment):
    given = [pool(), deployment(), deployment("db", kind="StatefulSet")]
    return lambda *entries: load(scenario(timeline=list(entries)), *given).timeline


@pytest.mark.parametrize(
    ("entry", "action"),
    [
        ({"scale": {"target": "deploy/web", "replicas": 0}}, timeline.Scale(0, WEB, 0)),
        ({"restart": {"target": WEB}}, timeline.Restart(0, WEB)),
        ({"drift": {"nodePool": "general"}}, timeline.Drift(0, "general")),
        ({"delete": {"target": "nodepool/general"}}, timeline.Delete(0, "nodepool/general")),
        ({"deletePod": {"target": "deployment/web", "count": 2}}, timeline.DeletePods(0, WEB, 2)),
        ({"deletePod": {"target": "pod/db-1"}}, timeline.Delete(0, "pod/default/db-1")),
        ({"interrupt": {}}, timeline.Interrupt(0, "spot", NodePick(count=1))),
        ({"interrupt": {"kind": "stopped", "share": "40%"}}, timeline.Interrupt(0, "stopped", NodePick(share=0.4))),
        ({"outage": {"zone": "us-east-1a", "for": "1m"}}, timeline.Outage(0, "us-east-1a", for_ms=MINUTE)),
        ({"uncordon": {"nodePool": "general"}}, timeline.EditNodes(0, GENERAL, cordon=False)),
        ({"drain": {"count": 1}}, timeline.EditNodes(0, NodePick(count=1), cordon=True, drain=True)),
        ({"label": {"add": {"a": "b"}}}, timeline.EditNodes(0, NodePick(), labels=Labels(a="b"))),
        (
            {"taint": {"nodePool": "general", "add": [{"key": "a", "effect": "NoExecute"}]}},
            timeline.EditNodes(0, GENERAL, taints=(Taint("a", "NoExecute"),)),
        ),
        ({"neverRegister": {"count": 2}}, timeline.NeverRegister(0, "", 2)),
    ],
)
def test_actions(entry, action, actions):
    assert actions(entry) == (action,)


def test_repeats_are_spelled_out_in_order(actions):
    found = actions({"at": "1m", "every": "2m", "until": "5m", "drift": {}}, {"at": "2m", "interrupt": {}})
    assert [action.at_ms // MINUTE for action in found] == [1, 2, 3, 5]


def test_patches_build_on_each_other_and_leave_replicas_alone(actions):
    selector = {"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}}}}}
    first, second = actions(
        {"at": "2m", "patch": {"target": "deployment/web", "merge": {"spec": {"replicas": 9}}}},
        {"at": "1m", "patch": {"target": "deployment/web", "merge": selector}},
    )
    assert (first.objects[0].replicas, second.objects[0].replicas) == (None, 9)
    assert second.objects[0].template.node_rule.labels == {"a": "b"}


def test_what_is_applied_can_be_named_afterwards(actions, deployment):
    applied, scaled = actions({"apply": [deployment("api")]}, {"scale": {"target": "deployment/api", "replicas": 1}})
    assert (applied.objects[0].replicas, scaled.target) == (3, "deployment/default/api")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"scale": {"target": "deployment/wbe", "replicas": 1}}, "names nothing"),
        ({"scale": {"target": "nodepool/general", "replicas": 1}}, "only a static NodePool can be scaled"),
        ({"scael": {}}, "did you mean scale?"),
        ({"drift": {}, "interrupt": {}}, "exactly one action"),
        ({"drift": {"nodePool": "gpu"}}, "names nothing"),
        ({"cordon": {"node": "a"}}, "no node of the input"),
        ({"outage": {"zone": "mars-1a"}}, "not among"),
        ({"every": "1m", "drift": {}}, "needs until"),
        ({"every": "1ms", "until": "1000d", "drift": {}}, "KARPSIM_MAX_ACTIONS"),
        ({"patch": {"target": "nodepool/general", "merge": {"spec": {"weight": "x"}}}}, "whole number"),
    ],
)
def test_bad_entries_are_blamed_on_the_scenario(entry, cause, refusal, write, scenario, pool, deployment):
    error = refusal(pool(), deployment(), path := write("scenario.yaml", scenario(timeline=[entry])))
    assert error.file == str(path) and error.line >= 7
    assert cause in error.cause
