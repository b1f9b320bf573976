"""The events by which the objects of an input enter a cluster."""

from collections.abc import Callable, Iterator, Mapping

from sim.model.nodes import NodeClaim
from sim.model.pods import FINISHED, PodShape
from sim.model.timeline import Apply
from sim.state import events
from sim.state.cluster import Cluster


def events_of(
    given: Apply, cluster: Cluster, shapes: Mapping[str, PodShape], price_of: Callable[[NodeClaim], int]
) -> Iterator[events.Event]:
    """Apply each event before taking the next. Finished pods hold nothing, and are left out."""
    yield from map(events.ObjectApplied, given.objects)
    unclaimed = {node.provider_id or node.name: node for node in given.nodes}
    for claim in given.claims:
        node = unclaimed.pop(claim.provider_id, None)
        if claim.name not in cluster.nodes.by_id:
            yield events.NodeFound(claim, node, price_of(claim))
    for node in unclaimed.values():
        if cluster.nodes.find(node.name) is None:
            yield events.NodeFound(None, node)
    for pod in given.pods:
        if pod.phase not in FINISHED and pod.key not in cluster.pods:
            if pod.shape not in cluster.shapes:
                yield events.ShapeDefined(shapes[pod.shape])
            yield events.PodCreated(pod, given=True)
