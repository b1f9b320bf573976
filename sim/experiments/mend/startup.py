"""Changes for nodes that start badly, or that hold less or more than Karpenter planned."""

from collections.abc import Iterator

from sim.analysis.findings.finding import STARTUP_TAINTS
from sim.analysis.phrases import called, listed
from sim.experiments.mend.case import Case, edit, edit_pods
from sim.experiments.mend.edits import Proposal
from sim.model.labels import HOSTNAME, INSTANCE_TYPE
from sim.model.plain import Json

_SPREADS = "spec.topologySpreadConstraints"


def let_agent_tolerate(case: Case) -> Iterator[Proposal]:
    if keys := case.fact("untolerated"):
        added = [{"key": key, "operator": "Exists"} for key in keys]
        tolerations = [*(case.of_pods(case.key, "spec.tolerations") or ()), *added]
        change = edit_pods(f"Let {case.name} tolerate {listed(keys)}", case.key, "spec.tolerations", tolerations)
        yield _with_deletions(case, change)


def drop_startup_taints(case: Case) -> Iterator[Proposal]:
    keys, taints = case.fact("taints") or (), case.get(case.key, STARTUP_TAINTS) or []
    if (kept := [taint for taint in taints if taint.get("key") not in keys]) != taints:
        change = edit(f"Drop {listed(keys)} from the startupTaints of {case.name}", case.key, STARTUP_TAINTS, kept)
        yield _with_deletions(case, change)


def delete_stalled_nodes(case: Case) -> Iterator[Proposal]:
    if nodes := case.fact("stalledInInput"):
        yield Proposal(f"Delete {listed(map(called, nodes))}", deletions=tuple(nodes))


def _with_deletions(case: Case, proposal: Proposal) -> Proposal:
    """A change helps only new nodes, and Karpenter never replaces one that is not initialized."""
    return next(map(proposal.then, delete_stalled_nodes(case)), proposal)


def spread_volumes(case: Case) -> Iterator[Proposal]:
    """Karpenter plans at most maxSkew pods onto a new node, even for a spread that kube-scheduler only prefers."""
    workloads, spreading = case.fact("workloads"), Proposal("")
    most = case.fact("fittingPods") // len(workloads)
    description = f"Spread {listed(map(called, workloads))} over nodes with maxSkew: {most} and ScheduleAnyway"
    for key in workloads:
        selector = case.get(key, "spec.selector")
        spreads = case.of_pods(key, _SPREADS) or ()
        if not most or not selector or any(one.get("topologyKey") == HOSTNAME for one in spreads):
            return
        added = {"maxSkew": most, "topologyKey": HOSTNAME, "whenUnsatisfiable": "ScheduleAnyway"}
        spread = edit_pods("", key, _SPREADS, [*spreads, added | {"labelSelector": selector}])
        spreading = spreading.joined(spread, description)
    yield spreading


def cap_pods_at_volumes(case: Case) -> Iterator[Proposal]:
    key, most = case.fact("nodeClass"), case.fact("fittingMaxPods")
    yield edit(f"Set kubelet.maxPods: {most} on {called(key)}", key, "spec.kubelet.maxPods", most)


def fit_max_pods(case: Case) -> Iterator[Proposal]:
    if reserved := case.fact("reservedENIs"):
        yield Proposal(f"Set reservedENIs to {reserved}", settings={"cloud.reservedENIs": reserved})
    elif most := case.fact("fittingMaxPods"):
        if case.get(case.key, "spec.kubelet.maxPods"):
            yield edit(f"Remove kubelet.maxPods from {case.name}", case.key, "spec.kubelet.maxPods", None)
        yield edit(f"Set kubelet.maxPods: {most} on {case.name}", case.key, "spec.kubelet.maxPods", most)


def declare_devices(case: Case) -> Iterator[Proposal]:
    """Only where the input's nodes show how many there are."""
    resource = case.fact("resource")
    kind = case.fact("instanceType")
    count = case.fact("real")
    if case.key.startswith("nodepool/") and count:
        overlay: Json = {"apiVersion": "karpenter.sh/v1alpha1", "kind": "NodeOverlay"}
        overlay["metadata"] = {"name": f"devices-of-{kind}"}
        requirement = {"key": INSTANCE_TYPE, "operator": "In", "values": [kind]}
        overlay["spec"] = {"requirements": [requirement], "capacity": {resource: str(count)}}
        description = f"Add a NodeOverlay that gives {kind} {count} {resource}, and turn on its feature gate"
        yield Proposal(description, settings={"karpenter.featureGates.NodeOverlay": True}, objects=(overlay,))


def raise_overlay_weight(case: Case) -> Iterator[Proposal]:
    weight = int(case.get(case.key, "spec.weight") or 0) + 1
    yield edit(f"Give {case.name} weight: {weight}", case.key, "spec.weight", weight)
