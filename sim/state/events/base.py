"""What every event is."""

import msgspec

from sim.state.cluster import Cluster
from sim.state.records import LivePod, StateNode


class Event(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Something that happened. Its class name is its stored kind and its fields are its stored payload."""

    @property
    def subject(self) -> str:
        """kind/name of the object that it is about."""
        raise NotImplementedError

    def subject_in(self, cluster: Cluster) -> LivePod | StateNode | None:
        """The pod or the node that it is about, if the cluster has that."""
        return None

    def fold(self, cluster: Cluster) -> None:
        """Change the cluster as this event does. Only `Cluster.apply` calls it."""


class PodEvent(Event, frozen=True):
    """An event about one pod that already exists."""

    pod: str

    @property
    def subject(self) -> str:
        return f"pod/{self.pod}"

    def subject_in(self, cluster: Cluster) -> LivePod | None:
        return cluster.pods.get(self.pod)


class NodeEvent(Event, frozen=True):
    """An event about one node that already exists."""

    node: str
    """The name of the NodeClaim, or of the Node if it has none."""

    @property
    def subject(self) -> str:
        return f"node/{self.node}"

    def subject_in(self, cluster: Cluster) -> StateNode | None:
        return cluster.nodes.by_id.get(self.node)


class WorkloadEvent(Event, frozen=True):
    """An event about one workload."""

    workload: str

    @property
    def subject(self) -> str:
        return self.workload
