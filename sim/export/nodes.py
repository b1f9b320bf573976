"""NodeClaims and Nodes, as `kubectl get` would show them."""

from collections.abc import Iterator

from sim.cloud.provider import Provider
from sim.export import fields
from sim.export.fields import Calendar, Manifest, document, given
from sim.export.pools import class_reference
from sim.model.labels import INSTANCE_TYPE
from sim.model.nodes import READY, Node, NodeClaim
from sim.model.selectors import Expression
from sim.state.records import StateNode


def node_manifests(state: StateNode, provider: Provider, calendar: Calendar) -> Iterator[Manifest]:
    if state.claim:
        yield _claim(state, state.claim, provider, calendar)
    if node := state.node:
        yield _node(node, calendar)
        drivers = [{"name": name, "allocatable": {"count": count}} for name, count in node.attach_limits.items()]
        if drivers:
            yield document("storage.k8s.io/v1", "CSINode", node.name, spec={"drivers": drivers})


def _metadata(found: Node | NodeClaim, calendar: Calendar) -> Manifest:
    return given(
        labels=dict(found.labels),
        annotations=fields.protection(found.do_not_disrupt),
        creationTimestamp=calendar.time(found.created_ms),
        deletionTimestamp=calendar.time(found.deleting_ms),
    )


def _claim(state: StateNode, claim: NodeClaim, provider: Provider, calendar: Calendar) -> Manifest:
    spec = given(
        nodeClassRef=class_reference(provider.pool_of(claim)),
        requirements=fields.expressions([*claim.requirements, *_options(claim, provider)]),
        resources=given(requests=fields.quantities(claim.requests)),
        taints=fields.taints(claim.taints),
        startupTaints=fields.taints(claim.startup_taints),
        expireAfter=fields.duration_or_never(claim.expire_after_ms),
        terminationGracePeriod=claim.grace_ms is not None and fields.duration(claim.grace_ms),
    )
    status = given(
        providerID=claim.provider_id,
        imageID=claim.launched_with.image,
        nodeName=state.node and state.node.name,
        capacity=fields.quantities(claim.capacity),
        allocatable=fields.quantities(claim.allocatable),
        lastPodEventTime=calendar.time(state.last_pod_event_ms),
        conditions=list(_conditions(state, claim, calendar)),
    )
    return document("karpenter.sh/v1", "NodeClaim", claim.name, _metadata(claim, calendar), spec=spec, status=status)


def _conditions(state: StateNode, claim: NodeClaim, calendar: Calendar) -> Iterator[Manifest]:
    yield calendar.condition("Launched", state.launched)
    yield calendar.condition("Registered", state.registered)
    yield calendar.condition("Initialized", claim.initialized_ms is not None, claim.initialized_ms)
    if state.drifted:
        yield calendar.condition("Drifted", since_ms=claim.drifted_ms, reason=claim.drift_reason)
    if claim.terminating:
        yield calendar.condition("InstanceTerminating")


def _options(claim: NodeClaim, provider: Provider) -> list[Expression]:
    """The types that it may become, which matter only until it is launched."""
    if claim.provider_id or not claim.options:
        return []
    allowed = int(claim.options, 16)
    kinds = provider.instance_types(provider.pool_of(claim)).types
    return [Expression(INSTANCE_TYPE, "In", tuple(kind.name for n, kind in enumerate(kinds) if allowed >> n & 1))]


def _node(node: Node, calendar: Calendar) -> Manifest:
    spec = given(providerID=node.provider_id, taints=fields.taints(node.taints), unschedulable=node.cordoned)
    status = {
        "capacity": fields.quantities(node.capacity),
        "allocatable": fields.quantities(node.allocatable),
        "conditions": list(_health(node, calendar)),
    }
    return document("v1", "Node", node.name, _metadata(node, calendar), spec=spec, status=status)


def _health(node: Node, calendar: Calendar) -> Iterator[Manifest]:
    if all(fault.condition != READY for fault in node.faults):
        yield calendar.condition(READY, node.ready, None if node.ready else node.created_ms)
    for fault in node.faults:
        yield calendar.condition(fault.condition, since_ms=fault.since_ms) | {"status": fault.status}
