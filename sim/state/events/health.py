"""Events of nodes that start badly or become unhealthy, and what Karpenter does about them."""

from sim.model.taints import Taints
from sim.model.values import Resources
from sim.state.cluster import Cluster
from sim.state.events.base import Event, NodeEvent, PodEvent
from sim.state.events.nodes import edit_node, node_of, set_condition


class StartupStalled(NodeEvent, frozen=True):
    """The Node has started as far as it will, and Karpenter cannot initialize it. These are its taints afterwards."""

    taints: Taints
    reason: str
    """What it lacks, in words."""

    def fold(self, cluster: Cluster) -> None:
        edit_node(cluster, self.node, taints=self.taints).stalled = True


class DevicesAdvertised(NodeEvent, frozen=True):
    """A device plugin has added resources to a Node that lacked them."""

    devices: Resources

    def fold(self, cluster: Cluster) -> None:
        node = node_of(cluster, self.node)
        capacity, allocatable = Resources(node.capacity | self.devices), Resources(node.allocatable | self.devices)
        edit_node(cluster, self.node, capacity=capacity, allocatable=allocatable)


class PodAddressRefused(PodEvent, frozen=True):
    """The pod is bound but cannot start, because its node has no IP address left."""

    addresses: int
    """How many the node has for pods."""

    def fold(self, cluster: Cluster) -> None:
        cluster.changed_pod(self.pod).address_refused = True


class MemoryLearned(Event, frozen=True):
    """Karpenter now sizes these instance types of a node class by the memory capacity that their Nodes reported."""

    node_class: str
    capacities: Resources
    """By instance type. Every type that is left out has the estimate."""

    @property
    def subject(self) -> str:
        return f"ec2nodeclass/{self.node_class}"

    def fold(self, cluster: Cluster) -> None:
        cluster.nodes.learned_memory[self.node_class] = self.capacities
        cluster.versions.prices += 1


class NodeConditionChanged(NodeEvent, frozen=True):
    """One of the Node's health conditions has a new status."""

    condition: str
    status: str

    def fold(self, cluster: Cluster) -> None:
        set_condition(cluster, self.node, self.condition, self.status)
        cluster.mark_unconsolidated()


class StatusCheckChanged(NodeEvent, frozen=True):
    """The instance has begun to fail its EC2 status checks, or passes them again."""

    failing: bool

    def fold(self, cluster: Cluster) -> None:
        cluster.changed_node(self.node).impaired_since_ms = cluster.now_ms if self.failing else None


class RepairBlocked(NodeEvent, frozen=True):
    """The node is due for repair, but too many Nodes of its NodePool are unhealthy. Logged at the first attempt."""

    unhealthy: int
    nodes: int


class DrainForced(NodeEvent, frozen=True):
    """The node's termination deadline is now, so that nothing protects its pods, and each has one second to stop."""

    def fold(self, cluster: Cluster) -> None:
        cluster.changed_node(self.node).forced_ms = cluster.now_ms
