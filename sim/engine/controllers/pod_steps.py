"""Steps in a pod's life that several controllers take."""

from sim.engine.world import World
from sim.model.pods import Pod, PodShape
from sim.state import events
from sim.state.records import LivePod, StateNode


def create_pod(
    world: World,
    key: str,
    shape: PodShape,
    owner: str,
    *,
    revision: str = "",
    member: str = "",
    volumes: tuple[str, ...] = (),
    pinned_to: str = "",
) -> None:
    if shape.id not in world.cluster.shapes:
        world.emit(events.ShapeDefined(shape))
    uid = f"{world.random.draw('uid', (key, world.now)) >> 16:012x}"
    world.emit(events.PodCreated(Pod(key, shape.id, uid, world.now, owner, revision, member, volumes, pinned_to)))


def generated_key(world: World, prefix: str, owner: str) -> str:
    """Depends only on how many pods the owner has had, so that variants of a scenario name their pods alike."""
    workload = world.cluster.workloads.get(owner)
    return world.random.unused_name(f"{prefix}-", workload.created if workload else 0, world.cluster.pods)


def delete_pod(world: World, pod: LivePod, reason: str, cause: int | None = None) -> None:
    if pod.active:
        world.emit(events.PodDeleting(pod.key, reason, pod.shape.grace_ms), cause)


def remove_node(world: World, node: StateNode, cause: int | None = None) -> None:
    """Its instance is gone, and so are any pods that it still had."""
    for pod in list(node.pods.values()):
        lost = pod.active and not pod.shape.is_node_bound
        world.emit(events.PodLost(pod.key) if lost else events.PodRemoved(pod.key), cause)
    world.emit(events.NodeRemoved(node.id), cause)
