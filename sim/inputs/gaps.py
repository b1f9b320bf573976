"""Tells the user what an input lacks, where the run can go on without it."""

from collections.abc import Sequence

from sim.inputs.diagnostics import Diagnostics
from sim.model.labels import NODE_POOL
from sim.model.pods import FINISHED
from sim.model.timeline import Apply
from sim.model.workloads import Workload

_NO_CLAIMS = "the input has no NodeClaims (add nodeclaims to `kubectl get`), so Karpenter leaves alone"
_NO_NODE = (
    "the input lacks the Nodes of these pods (add nodes to `kubectl get`), so they count as running and take no room"
)


def report_gaps(applied: Sequence[Apply], notes: Diagnostics, *, has_traces: bool) -> None:
    """`applied` is the initial cluster, and then each change of the timeline."""
    if not (has_traces or any(map(_has_work, applied))):
        notes.assumptions.add("there are no workloads, so the run tests nothing")
    _warn_of_missing_claims(applied[0], notes)
    _warn_of_missing_nodes(applied, notes)


def _has_work(apply: Apply) -> bool:
    return bool(apply.pods) or any(isinstance(o, Workload) and not o.traits.per_node for o in apply.objects)


def _warn_of_missing_claims(initial: Apply, notes: Diagnostics) -> None:
    if initial.claims:
        return
    for node in initial.nodes:
        if NODE_POOL in node.labels:
            notes.warnings.add(_NO_CLAIMS, f"node/{node.name}")


def _warn_of_missing_nodes(applied: Sequence[Apply], notes: Diagnostics) -> None:
    nodes = {node.name for apply in applied for node in apply.nodes}
    for apply in applied:
        for pod in apply.pods:
            if pod.node and pod.node not in nodes and pod.phase not in FINISHED:
                notes.warnings.add(_NO_NODE, f"pod/{pod.key} (on {pod.node})")
