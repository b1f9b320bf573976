"""The Deployment and ReplicaSet controllers' arithmetic."""

from collections import Counter

from sim.model.units import share_of
from sim.model.workloads import UpdateStrategy
from sim.state.records import LivePod, Revision, WorkloadState

Sizes = dict[Revision, int]


def is_available(pod: LivePod, rollout: UpdateStrategy, now_ms: int) -> bool:
    return pod.healthy and (pod.ready_since_ms or 0) + rollout.min_ready_ms <= now_ms


def surge_and_unavailable(rollout: UpdateStrategy, replicas: int) -> tuple[int, int]:
    surge = share_of(rollout.max_surge, replicas, round_up=True)
    unavailable = share_of(rollout.max_unavailable, replicas, round_up=False)
    return surge, min(replicas, unavailable if surge or unavailable else 1)


def next_sizes(deployment: WorkloadState, rollout: UpdateStrategy, now_ms: int) -> Sizes:
    """One step towards the wanted replicas of the newest ReplicaSet. Empty when there is none to take."""
    new = deployment.revisions[deployment.revision]
    old = [revision for revision in deployment.revisions.values() if revision is not new and revision.replicas]
    if rollout.strategy == "Recreate" and any(pod.spec.revision != new.name for pod in deployment.pods.values()):
        return dict.fromkeys(old, 0)
    if not old or new.replicas > deployment.replicas:
        return {new: deployment.replicas} if new.replicas != deployment.replicas else {}
    surge, unavailable = surge_and_unavailable(rollout, deployment.replicas)
    total = new.replicas + sum(revision.replicas for revision in old)
    growth = min(deployment.replicas + surge - total, deployment.replicas - new.replicas)
    if growth > 0:
        return {new: new.replicas + growth}
    available = {r: sum(is_available(pod, rollout, now_ms) for pod in r.pods.values()) for r in (*old, new)}
    floor = deployment.replicas - unavailable
    room = total - floor - (new.replicas - available[new])
    return _shrink(old, available, room, sum(available.values()) - floor) if room > 0 else {}


def _shrink(old: list[Revision], available: Sizes, unavailable_room: int, available_room: int) -> Sizes:
    """Oldest first: pods that serve no one, and then as many others as can be spared."""
    sizes = {}
    for revision in old:
        idle = min(unavailable_room, max(0, revision.replicas - available[revision]))
        spare = max(0, min(available_room, revision.replicas - idle))
        unavailable_room, available_room = unavailable_room - idle, available_room - spare
        if idle or spare:
            sizes[revision] = revision.replicas - idle - spare
    return sizes


def rescaled(deployment: WorkloadState, rollout: UpdateStrategy) -> Sizes:
    """A change of replicas in mid-rollout is shared in proportion, and the largest set takes the remainder."""
    active = sorted((r for r in reversed(deployment.revisions.values()) if r.replicas), key=lambda r: -r.replicas)
    if not active or rollout.strategy == "Recreate":
        return {}
    surge = surge_and_unavailable(rollout, deployment.replicas)[0] if len(active) > 1 and deployment.replicas else 0
    wanted, total = deployment.replicas + surge, sum(revision.replicas for revision in active)
    sizes = {revision: (2 * revision.replicas * wanted + total) // (2 * total) for revision in active}
    sizes[active[0]] = max(0, sizes[active[0]] + wanted - sum(sizes.values()))
    return {revision: size for revision, size in sizes.items() if size != revision.replicas}


def in_deletion_order(workload: WorkloadState, pods: list[LivePod], now_ms: int) -> list[LivePod]:
    """Crowding is counted once, so a large scale-down empties the most crowded nodes. Spreads and PDBs play no part."""
    crowding = Counter(pod.node for pod in workload.pods.values() if pod.active)

    def order(pod: LivePod) -> tuple[object, ...]:
        since_ms = pod.ready_since_ms if pod.ready and pod.ready_since_ms is not None else pod.spec.created_ms
        age = ((now_ms - since_ms) * 10**6).bit_length()  # ages compare by the logarithm of their nanoseconds
        progress = (pod.node is not None, not pod.phase_pending, bool(pod.ready))
        return *progress, pod.shape.deletion_cost, -crowding[pod.node], age, pod.spec.uid

    return sorted(pods, key=order)
