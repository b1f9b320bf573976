"""Events of capacity buffers."""

from sim.state.cluster import Cluster
from sim.state.events.base import Event


class BufferResized(Event, frozen=True):
    """A capacity buffer has a new count of virtual pods, because its workload was scaled or deleted."""

    buffer: str
    replicas: int

    @property
    def subject(self) -> str:
        return f"capacitybuffer/{self.buffer}"

    def fold(self, cluster: Cluster) -> None:
        cluster.buffers[self.buffer].resize(self.replicas, cluster.seq)


class BufferPodsPlaced(Event, frozen=True):
    """A provisioning pass has changed which nodes hold virtual pods. Emptiness leaves such nodes alone."""

    counts: dict[str, int]
    """The new count of each node whose count has changed."""

    @property
    def subject(self) -> str:
        return f"node/{min(self.counts)}"

    def fold(self, cluster: Cluster) -> None:
        for node_id, count in self.counts.items():
            node = cluster.nodes[node_id]
            node.buffer_pods = count
            cluster.nodes.touch(node)
