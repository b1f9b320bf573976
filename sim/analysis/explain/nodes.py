"""Why a node was launched, why it is kept, or why it was removed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.explain.answer import Answer
from sim.analysis.explain.object_history import ObjectHistory
from sim.analysis.explain.overlays import overlays_of
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.causes.launches import failing_launch_cause
from sim.analysis.findings.causes.startup import stalled_cause
from sim.analysis.findings.consolidation import consolidation_blocker, why_not_consolidated
from sim.analysis.findings.drift import why_drifted
from sim.analysis.findings.finding import Cause, transient
from sim.analysis.findings.node_faults import repair_cause
from sim.analysis.findings.savings import Savings
from sim.analysis.findings.spreads import capped_spreads
from sim.analysis.phrases import a_month, an_hour, called, counted, listed
from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, SPOT, ZONE
from sim.model.node_health import first_fault
from sim.model.requirements import Requirements
from sim.model.resources import CPU, MEMORY, Amounts
from sim.model.units import GIB, format_duration, format_rounded_duration
from sim.state import events
from sim.state.log import Record
from sim.state.records import StateNode

_KEPT = "is kept"


def explain_node(blockers: Blockers, history: ObjectHistory | None, node_id: str) -> Answer:
    subject, node = f"node/{node_id}", blockers.cluster.nodes.by_id.get(node_id)
    records = history.records(subject) if history else []
    last = {record.kind: record for record in records}
    name = history.run.node_names.get(node_id, node_id) if history else node_id
    answer = _present(blockers, node) if node else Answer(f"node/{name}", _gone(name, last))
    answer.add("Why it drifted", _drift(blockers, history, node_id))
    if history and "NodeDeleting" in last:
        answer.add("Why it is being removed" if node else "Why it was removed", history.chain_to(last["NodeDeleting"]))
    if history and "NodeClaimCreated" in last:
        answer.add("Why it was launched", history.chain_to(last["NodeClaimCreated"]))
        answer.add("Why it has this size", _sizing(blockers.view, last))
    return answer.add("History", history.describe(records) if history else ())


def _drift(blockers: Blockers, history: ObjectHistory | None, node_id: str) -> Iterator[str]:
    node = blockers.cluster.nodes.by_id.get(node_id)
    if history and node_id in history.drifts:
        yield why_drifted(*history.drifts[node_id])
    elif node and node.drifted and node.claim and (pool := blockers.cluster.pools.get(node.pool)):
        yield why_drifted(node.claim, pool)


def _gone(name: str, last: dict[str, Record]) -> str:
    event = last["NodeDeleting"].event() if "NodeDeleting" in last else None
    reason = event.reason if isinstance(event, events.NodeDeleting) else "failed"
    end_ms = max(record.at_ms for record in last.values())
    return (
        f"node {name} was removed at {format_duration(end_ms)} ({'no capacity' if 'LaunchFailed' in last else reason})."
    )


def _present(blockers: Blockers, node: StateNode) -> Answer:
    savings = Savings(blockers, capped_spreads(blockers.reach))
    state, cause = _why_here(blockers, node)
    if state == _KEPT and cause.advice and consolidation_blocker(blockers, node) and not savings.without(cause):
        cause = replace(cause, text=f"{cause.text}. No saving was found in changing that", advice="")
    what = ", ".join(filter(None, [*node.offering, an_hour(node.price) if node.price else ""]))
    headline = f"node {node.name} ({what or 'not launched yet'}) {state}: {cause.text}."
    answer = Answer(f"node/{node.name}", headline, cause)
    owners = Counter(owner_of(pod) for pod in node.pods.values())
    use = [f"requests are {_size(node.requested)} of {_size(node.node.allocatable)}"] if node.node else []
    answer.add("What it runs", [*use, *(f"{counted(n, 'pod')} of {called(key)}" for key, n in owners.most_common(15))])
    answer.add("NodeOverlays", overlays_of(blockers.view, node))
    if node.claim and not node.marked_for_deletion:
        answer.add("What it could save", _savings(savings, node) if state == _KEPT else ())
        answer.add("Timers", _expiry(blockers.view, node))
    return answer


def _why_here(blockers: Blockers, node: StateNode) -> tuple[str, Cause]:
    if node.deleting or node.draining:
        return "is draining", blockers.of_drain(node).cause
    if node.claim and not node.launched and (failing := failing_launch_cause(blockers.view, node.claim)):
        return "cannot launch", failing
    if node.stalled:
        return "is not initialized", stalled_cause(blockers.view, node)
    if node.needs_repair:
        return f"is unhealthy with {first_fault(node.node)}", repair_cause(blockers.view, node)
    if node.command is not None:
        command = blockers.cluster.commands[node.command]
        text = f"it is waiting for {listed(command.replacements)} to start"
        return f"is marked for removal as {command.reason}", transient("replacing", f"nodepool/{node.pool}", text)
    if node.drifted:
        return "is drifted but not yet replaced", blockers.of_drift(node).cause
    blocked_by = consolidation_blocker(blockers, node) or why_not_consolidated(blockers, [node])
    if blocked_by.cause.kind == "consolidating":
        return "can be consolidated", blocked_by.cause
    is_needed = blocked_by.cause.kind in ("price", "many-claims")  # normal for a node that is well used
    return _KEPT, replace(blocked_by.cause, advice="", lasting=False) if is_needed else blocked_by.cause


def _savings(savings: Savings, node: StateNode) -> Iterator[str]:
    found = savings.missed()
    for cause in (one.cause for one in found if one.target is node):
        shares = [one.price for one in found if one.cause == cause]
        together = f", together with {counted(len(shares) - 1, 'other node')}" if shares[1:] else ""
        how = f"{cause.facts['arrangement']}. Karpenter does not do this, because {cause.text}"
        yield f"{a_month(sum(shares))}{together}: {how}"


def _expiry(view: ClusterView, node: StateNode) -> Iterator[str]:
    if node.claim and node.claim.expire_after_ms is not None:
        left_ms = node.claim.created_ms + node.claim.expire_after_ms - view.cluster.now_ms
        yield f"it expires in {format_rounded_duration(max(0, left_ms))}"


def _sizing(view: ClusterView, last: dict[str, Record]) -> Iterator[str]:
    created = last["NodeClaimCreated"].event()
    assert isinstance(created, events.NodeClaimCreated)
    claim, wanted = created.claim, Requirements.parse(created.claim.requirements)
    if not created.pods:
        yield "a static NodePool takes the cheapest offering that its requirements allow, whatever its pods need"
        return
    yield f"its {counted(len(created.pods), 'pod')} and the DaemonSets requested {_size(claim.requests)}"
    where = listed(str(wanted[key]) for key in (ZONE, CAPACITY_TYPE) if key in wanted.by_key)
    options = counted(int(claim.options or "0", 16).bit_count(), "instance type")
    narrowed = f", with {where}" if where else ""
    yield f"{options} of NodePool {view.provider.pool_of(claim).name} had room for that{narrowed}"
    launched = last["InstanceLaunched"].event() if "InstanceLaunched" in last else None
    if isinstance(launched, events.InstanceLaunched):
        rule = "among the cheapest" if launched.labels.get(CAPACITY_TYPE) == SPOT else "the cheapest"
        kind = launched.labels.get(INSTANCE_TYPE)
        yield f"{kind}, with {_size(launched.allocatable)} for pods, was {rule} of those on offer"


def _size(amounts: Amounts) -> str:
    return f"{amounts.get(CPU, 0) / 1000:g} CPUs and {amounts.get(MEMORY, 0) / GIB:.1f} GiB"
