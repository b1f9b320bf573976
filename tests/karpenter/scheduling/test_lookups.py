"""Without shortcuts, the counters are those measured in Karpenter itself."""

import pytest

from sim.analysis.plan import cluster_as_given
from sim.karpenter import new_context
from sim.karpenter.provisioning import provision
from tests.support.builders import HOSTNAME, apart, pool, spread
from tests.support.stories import load, managed, node, pod, run

SPREAD, APART = spread(key=HOSTNAME), apart()
UNSCHEDULABLE = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}


def examined(lookup, rule, nodes, pods):
    """The first half of the nodes already hold a pod of the group."""
    names = [f"n{number:04}" for number in range(nodes)]
    running = [pod(f"web-{name}", name, "10m", **rule) for name in names[: nodes // 2]]
    pending = [pod(f"web-{number}", cpu="10m", **rule) | {"status": UNSCHEDULABLE} for number in range(pods)]
    settings = {"karpenter": {"domainLookup": lookup}, "engine": {"shortcuts": False}}
    loaded = load(pool(), list(map(node, names)), running, pending, **settings)
    provider = cluster_as_given(loaded)
    karpenter = new_context(provider)
    assert provision(karpenter).failures == {}
    return karpenter.counters.domains_examined


@pytest.mark.parametrize(
    ("rule", "nodes", "pods", "scan", "node_first"),
    [
        (SPREAD, 100, 10, 55_500, 555),
        (SPREAD, 300, 10, 466_500, 1_555),
        (APART, 100, 10, 50_340, 565),
        (APART, 300, 10, 452_340, 1_565),
        (SPREAD, 0, 100, 333_400, 5_050),
        (APART, 0, 100, 200, 5_150),
    ],
)
def test_domains_examined(rule, nodes, pods, scan, node_first):
    assert [examined(lookup, rule, nodes, pods) for lookup in ("scan", "node-first")] == [scan, node_first]


@pytest.mark.parametrize(("lookup", "objects"), [("indexed", 25 * 2), ("list", 3 * (30 + 31))])
def test_objects_examined_for_25_messages_about_30_nodes_beside_an_unmanaged_one(lookup, objects):
    nodes = [one for number in range(30) for one in managed(f"n{number}", capacity="spot")]
    story = run(
        pool(),
        node(),
        nodes,
        timeline=[{"interrupt": {"kind": "rebalance", "count": 25}}],
        karpenter={"interruptionLookup": lookup},
        duration="1s",
    )
    assert story.outcome.counters.to_dict()["interruption"] == {"polls": 3, "messages": 25, "examined": objects}
