"""Steps in a pod's life that several controllers take."""

from sim.engine.core import Engine
from sim.model.pods import Pod, PodShape
from sim.state import events
from sim.state.records import LivePod


def create_pod(
    engine: Engine,
    key: str,
    shape: PodShape,
    owner: str,
    *,
    revision: str = "",
    member: str = "",
    volumes: tuple[str, ...] = (),
    pinned_to: str = "",
) -> None:
    if shape.id not in engine.cluster.shapes:
        engine.emit(events.ShapeDefined(shape))
    uid = f"{engine.random.draw('uid', (key, engine.now)) >> 16:012x}"
    engine.emit(events.PodCreated(Pod(key, shape.id, uid, engine.now, owner, revision, member, volumes, pinned_to)))


def generated_key(engine: Engine, prefix: str, owner: str) -> str:
    """Depends only on how many pods the owner has had, so that variants of a scenario name their pods alike."""
    workload = engine.cluster.workloads.get(owner)
    return engine.random.unused_name(f"{prefix}-", workload.created if workload else 0, engine.cluster.pods)


def delete_pod(engine: Engine, pod: LivePod, reason: str, cause: int | None = None) -> None:
    if pod.active:
        engine.emit(events.PodDeleting(pod.key, reason, pod.shape.grace_ms), cause)
