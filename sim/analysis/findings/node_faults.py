"""Nodes that are never initialized, and unhealthy nodes that Karpenter does not repair."""

from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.causes.startup import stalled_cause
from sim.analysis.findings.feature_gates import NODE_REPAIR, gate_off_cause
from sim.analysis.findings.finding import MOST_EXAMPLES, Cause, Finding, Impact, transient
from sim.analysis.phrases import an_hour, counted
from sim.karpenter import fault_to_repair, pool_health
from sim.model.node_health import UNHEALTHY_SHARE, first_fault, most_unhealthy, repair_due_ms
from sim.model.releases import GATES, has_gate
from sim.model.units import format_rounded_duration
from sim.state.records import StateNode

_BLOCKED_REPAIR = "blocked-repair"


def node_faults(view: ClusterView) -> Iterator[Finding]:
    """One finding for each cause that leaves nodes running and paid for, although they are of no use."""
    groups: defaultdict[Cause, list[StateNode]] = defaultdict(list)
    for node in view.cluster.nodes:
        if node.stalled and not node.deleting:
            groups[stalled_cause(view, node)].append(node)
        if node.needs_repair and (cause := repair_cause(view, node)).kind == _BLOCKED_REPAIR:
            groups[cause].append(node)
    for cause, nodes in groups.items():
        price = sum(node.price for node in nodes)
        pools = tuple(dict.fromkeys(f"nodepool/{n.pool}" for n in nodes))
        state = "unhealthy" if cause.kind == _BLOCKED_REPAIR else "uninitialized"
        message = f"{counted(len(nodes), 'node')} ({an_hour(price)}) will stay {state}: {cause.text}."
        evidence = {"nodes": [f"node/{node.name}" for node in nodes[:MOST_EXAMPLES]]}
        yield Finding(cause.kind, pools[0], Impact.UNREPLACED, cause, message, len(nodes), price, pools, evidence)


def repair_cause(view: ClusterView, node: StateNode) -> Cause:
    """Why an unhealthy node has not been repaired."""
    cluster = view.cluster
    fault = first_fault(node.node)
    pool = f"nodepool/{node.pool}"
    assert fault
    if not has_gate(view.karpenter.settings.version, NODE_REPAIR.gate):
        text = f"Karpenter {view.karpenter.settings.version} never repairs a Node"
        since = GATES[NODE_REPAIR.gate]
        advice = f"Delete their NodeClaims. From {since}, the feature gate {NODE_REPAIR.gate} does that."
        return Cause(_BLOCKED_REPAIR, pool, "", text, advice)
    if not view.karpenter.settings.node_repair:
        return gate_off_cause(NODE_REPAIR, cluster)
    if fault_to_repair(cluster, node.node) is None:
        text = f"Karpenter {view.karpenter.settings.version} repairs a Node only for Ready=False, and not for {fault}"
        advice = "This is fixed in 1.2. Until then, delete the NodeClaims of such nodes."
        return Cause(_BLOCKED_REPAIR, pool, "", text, advice, {"fixedIn": "1.2"})
    health = pool_health(cluster, node.pool)
    if health.allows_repair or repair_due_ms(fault) > cluster.now_ms:
        left = format_rounded_duration(max(0, repair_due_ms(fault) - cluster.now_ms))
        return transient("repairing", pool, f"it is due for repair in {left}")
    text = (
        f"{health.unhealthy} of the {health.nodes} Nodes of NodePool {node.pool} are unhealthy ({fault}), and "
        f"Karpenter repairs none while that is over its limit of {most_unhealthy(health.nodes)} ({UNHEALTHY_SHARE}, "
        "rounded up)"
    )
    advice = "Look for a cause that they share, such as the image or the network, and then delete their NodeClaims."
    return Cause(_BLOCKED_REPAIR, pool, "spec.template.spec.nodeClassRef", text, advice, health._asdict())
