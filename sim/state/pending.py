"""The pods that count as pending."""

from sim.state.cluster import Cluster
from sim.state.records import LivePod


def pending_pods(cluster: Cluster) -> list[LivePod]:
    """The pods that wait for a node, and those that have one but wait for an IP address."""
    return [*cluster.unbound.values(), *(pod for pod in cluster.pods.values() if pod.lacks_address)]
