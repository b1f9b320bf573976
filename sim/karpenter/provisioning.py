"""One provisioning pass, and the NodeClaims that it creates."""

from msgspec.structs import replace

from sim.karpenter.context import KarpenterContext
from sim.karpenter.movable import BackgroundPods, background_pods, virtual_pods
from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.results import PlannedNodeClaim, SchedulingResults
from sim.model.labels import HOSTNAME, INITIALIZED, INSTANCE_TYPE, REGISTERED
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.requirements import Requirement
from sim.model.scenario import KarpenterSettings
from sim.model.units import SECOND


def provision(karpenter: KarpenterContext, background: BackgroundPods | None = None) -> SchedulingResults:
    """Plan for the pending pods, and for those of nodes marked for deletion. No earlier pass is remembered."""
    karpenter.refresh()
    karpenter.counters.provisioning_passes += 1
    pending, displaced, ignored = background or background_pods(karpenter)
    pods = pending + displaced
    setup, solving = karpenter.new_clock(), karpenter.new_clock("provisioning")
    setup.note_scheduler_setup(pods, len(karpenter.nodes.by_node))
    results = karpenter.solve(SchedulingInput(pods, strict_reservations=True, clock=solving))
    results.spent_ms = setup.ms + solving.ms if pods else 0
    karpenter.counters.note_time("provisioning", solving.ms, timed_out=bool(results.untried))
    results.failures.update({pod: (Refusal("ignored", detail=fault),) for pod, fault in ignored.items()})
    return results


def initial_buffer_pods(karpenter: KarpenterContext) -> dict[str, int]:
    """The count of virtual pods on each node of a dump. Karpenter remembers it, but no object shows it."""
    placed = provision(karpenter).buffer_pods if virtual_pods(karpenter) else {}
    return {node.id: count for node, count in placed.items()}


def nomination_ms(settings: KarpenterSettings) -> int:
    """How long a node is safe from disruption after a pod was planned onto it."""
    return max(2 * settings.batch_max_ms, 10 * SECOND)


def exceeded_limit(karpenter: KarpenterContext, pool: NodePool) -> str:
    """Karpenter refuses to create a NodeClaim only once launched nodes are strictly over a limit."""
    karpenter.refresh()
    used = karpenter.nodes.usage.get(pool.name, {})
    over = next((resource for resource, limit in pool.limits.items() if used.get(resource, 0) > limit), None)
    return f"{over} resource usage exceeds limit of NodePool {pool.name}" if over else ""


def creation_error(karpenter: KarpenterContext, planned: PlannedNodeClaim) -> str:
    """Why the NodeClaim could not be created, or an empty string if it could."""
    if over := exceeded_limit(karpenter, planned.pool):
        return over
    if short := below_min_values(planned):
        return f"the API server refuses the NodeClaim, because {short} has fewer values than its minValues"
    return ""


def below_min_values(planned: PlannedNodeClaim) -> Requirement | None:
    """A requirement that lists fewer values than its `minValues`, which the API server does not accept.

    The scheduler misses this, because it counts the values of the instance types and not those that the pods allow.
    """
    if not planned.requirements.minimums:
        return None
    lists = (one for one in planned.written_requirements() if one.key != INSTANCE_TYPE and not one.complement)
    return next((one for one in lists if 0 < len(one.values) < (one.min_values or 0)), None)


def node_claim(karpenter: KarpenterContext, planned: PlannedNodeClaim, ahead: int = 0) -> NodeClaim:
    """The object to create for a planned NodeClaim. `ahead` is the number of others that will be created before it."""
    cluster, pool = karpenter.cluster, planned.pool
    serial = (cluster.ledger.claims_created[pool.name], ahead)
    name = karpenter.random.unused_name(f"{pool.name}-", serial, cluster.nodes.by_id)
    requirements = planned.written_requirements()
    fixed = karpenter.provider.well_known | {HOSTNAME, REGISTERED, INITIALIZED}
    custom = {r.key: value for r in requirements if r.key not in fixed and (value := _any_value(karpenter, r, name))}
    claim = NodeClaim(
        name,
        pool.node_labels.plus(custom),
        requirements.expressions(),
        options="" if pool.static else f"{planned.types:x}",
        requests=planned.requests,
        taints=pool.taints,
        startup_taints=pool.startup_taints,
        created_ms=cluster.now_ms,
        expire_after_ms=pool.expire_after_ms,
        grace_ms=pool.grace_ms,
        do_not_disrupt=pool.do_not_disrupt,
        pool_hash=pool.template_hash,
    )
    node_class = cluster.node_classes.get(pool.node_class)
    return replace(claim, class_hash=node_class.spec_hash, image_hash=node_class.image_hash) if node_class else claim


def _any_value(karpenter: KarpenterContext, requirement: Requirement, claim_name: str) -> str:
    """Karpenter gives each custom label a random value: any listed value, or else any integer within the bounds."""
    subject = (claim_name, requirement.key)
    if requirement.complement:
        span = (requirement.lowest or 0, 2**63 - 1 if requirement.highest is None else requirement.highest)
        return str(karpenter.random.between(span, "label", subject))
    if len(requirement.values) < 2:
        return requirement.only_value or ""
    return min(requirement.values, key=lambda value: karpenter.random.draw("label", (subject, value)))
