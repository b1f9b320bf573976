"""One provisioning pass."""

from msgspec.structs import replace

from sim.karpenter.compute import TIME_LIMITS_MS, ComputeClock
from sim.karpenter.context import KarpenterContext
from sim.karpenter.movable import is_provisionable, movable_pods
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.results import PlannedNodeClaim, SchedulingResults
from sim.karpenter.scheduling.scheduler import SchedulingInput, solve
from sim.karpenter.validity import why_ignored
from sim.model.labels import HOSTNAME, INITIALIZED, REGISTERED
from sim.model.nodes import NodeClaim
from sim.model.pools import NodePool
from sim.model.requirements import Requirement
from sim.model.scenario import KarpenterSettings
from sim.model.units import SECOND
from sim.state.records import LivePod


def pending_pods(karpenter: KarpenterContext) -> tuple[list[LivePod], dict[LivePod, str]]:
    """The pods that wait for Karpenter: those that it will plan for, and why it ignores the others."""
    cluster, provider = karpenter.cluster, karpenter.provider
    valid, ignored = [], {}
    for pod in filter(is_provisionable, cluster.unbound.values()):
        if fault := why_ignored(cluster, pod, provider.well_known, on_aws=provider.machines is not None):
            ignored[pod] = fault
        else:
            valid.append(pod)
    return valid, ignored


def provision(karpenter: KarpenterContext) -> SchedulingResults:
    """Plan for the pending pods and those of the nodes that are leaving. Nothing of earlier passes is remembered."""
    karpenter.counters.provisioning_passes += 1
    pending, ignored = pending_pods(karpenter)
    pods = pending + movable_pods(karpenter.cluster, karpenter.cluster.nodes.leaving.values())
    karpenter.catch_up()
    setting_up, solving = ComputeClock(karpenter), ComputeClock(karpenter, TIME_LIMITS_MS["provisioning"])
    setting_up.set_up(pods, len(karpenter.fleet.hosts))
    solution = solve(
        karpenter, SchedulingInput(pods, strict_reservations=True, stopwatch=solving if solving.running else None)
    )
    solution.spent_ms = setting_up.ms + solving.ms if pods else 0
    karpenter.counters.note_time("provisioning", solving.ms, timed_out=bool(solution.untried))
    solution.failures.update({pod: (Refusal("ignored", detail=fault),) for pod, fault in ignored.items()})
    return solution


def nomination_ms(settings: KarpenterSettings) -> int:
    """How long a node is safe from disruption after a pod was planned onto it."""
    return max(2 * settings.batch_max_ms, 10 * SECOND)


def exceeded_limit(karpenter: KarpenterContext, pool: NodePool) -> str:
    """Karpenter refuses to create a NodeClaim only once launched nodes are strictly over a limit."""
    karpenter.catch_up()
    used = karpenter.fleet.usage.get(pool.name, {})
    over = next((resource for resource, limit in pool.limits.items() if used.get(resource, 0) > limit), None)
    return f"{over} resource usage exceeds limit of NodePool {pool.name}" if over else ""


def node_claim(karpenter: KarpenterContext, new: PlannedNodeClaim, ahead: int = 0) -> NodeClaim:
    """The object to create for a planned node. `ahead`: how many others will be created before it."""
    cluster, pool = karpenter.cluster, new.pool
    serial = (cluster.ledger.claims_created[pool.name], ahead)
    name = karpenter.luck.unused_name(f"{pool.name}-", serial, cluster.nodes.by_id)
    requirements = new.written_requirements()
    fixed = karpenter.provider.well_known | {HOSTNAME, REGISTERED, INITIALIZED}
    custom = {r.key: value for r in requirements if r.key not in fixed and (value := _any_value(karpenter, r, name))}
    claim = NodeClaim(
        name,
        pool.node_labels.plus(custom),
        requirements.expressions(),
        options=f"{new.types:x}",
        requests=new.requests,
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
    """Karpenter settles each custom label at random: any listed value, or else any integer within the bounds."""
    subject = (claim_name, requirement.key)
    if requirement.complement:
        span = (requirement.lowest or 0, 2**63 - 1 if requirement.highest is None else requirement.highest)
        return str(karpenter.luck.between(span, "label", subject))
    if len(requirement.values) < 2:
        return requirement.only_value or ""
    return min(requirement.values, key=lambda value: karpenter.luck.draw("label", (subject, value)))
