"""Why no node can be launched where a pod's volume is."""

from collections.abc import Collection

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause
from sim.analysis.phrases import listed
from sim.karpenter import volume_alternatives
from sim.model.labels import ZONE
from sim.model.pools import NodePool
from sim.model.requirements import Requirements
from sim.state.records import LivePod


def is_tied_by_volumes(view: ClusterView, pod: LivePod) -> bool:
    """Whether its volumes limit where it can run, which those on EFS, for one, do not."""
    return any(place.by_key for place in volume_alternatives(view.cluster, pod.spec.volumes) or ())


def stranded_volume_cause(view: ClusterView, pod: LivePod, pools: Collection[NodePool]) -> Cause | None:
    """The cause if some pool could launch a node for the pod, but none where its volume is.

    It comes before any topology constraint, since no change to one would free the pod.
    """
    places = volume_alternatives(view.cluster, pod.spec.volumes) if pod.spec.volumes else None
    if not places or any(_can_launch(view, pod, pool, place) for pool in pools for place in places):
        return None
    able = next((pool for pool in pools if _can_launch(view, pod, pool, Requirements.of([]))), None)
    return volume_cause(view, pod, able) if able else None


def _can_launch(view: ClusterView, pod: LivePod, pool: NodePool, place: Requirements) -> bool:
    template = view.templates.get(pool.name)
    if template is None:
        return False
    wanted = view.new_node_requirements(template, pod)
    return bool(template.fitting({}, pod.shape.requests) & template.offerings.launchable(wanted & place))


def volume_cause(view: ClusterView, pod: LivePod, pool: NodePool) -> Cause:
    places = volume_alternatives(view.cluster, pod.spec.volumes) or []
    volume = f"the volume of pod {pod.key} ({listed(pod.spec.volumes)})"
    facts = {"volumes": list(pod.spec.volumes)}
    if zone := _zone_in_outage(view, pool, places):
        text = f"{volume} is in {zone}, where an outage has left no capacity, and a volume cannot leave its zone"
        advice = (
            "Wait for the zone, or restore the volume from a snapshot in another. To ride out the loss of a zone, "
            "replicate the data across zones or use storage that spans them, such as EFS."
        )
        return Cause("volume-in-outage", owner_of(pod), "", text, advice, facts | {"zone": zone})
    needed = listed(map(str, places), joint="or")
    text = f"{volume} needs {needed}, where NodePool {pool.name} cannot launch a node for it"
    advice = f"Let NodePool {pool.name} launch where the volume is, or move the data to a new volume."
    return Cause("volume", pool.key, POOL_REQUIREMENTS, text, advice, facts)


def _zone_in_outage(view: ClusterView, pool: NodePool, places: list[Requirements]) -> str:
    """The volume's zone, if the pool allows it and all of it is in an outage."""
    dead = (one.zone for one in view.cluster.outages if one.zone and not one.instance_type and not one.capacity_type)
    zones = {zone for place in places if place[ZONE].is_list for zone in place[ZONE].values}
    return next((zone for zone in dead if zone in zones and pool.node_requirements[ZONE].has(zone)), "")
