"""What Karpenter's controllers decide and remember."""

from sim.model.scenario import KarpenterSettings
from sim.state.cluster import Cluster
from sim.state.events.base import Event, NodeEvent
from sim.state.events.nodes import set_disrupted_taint
from sim.state.records import RunningCommand


class NodesEvent(Event, frozen=True):
    """An event about several nodes. Its subject is the first of them."""

    nodes: tuple[str, ...]

    @property
    def subject(self) -> str:
        return f"node/{self.nodes[0]}"


class NodesAwaited(NodesEvent, frozen=True):
    """Provisioning plans pods onto these. They stay nominated for as long as each pass does so again."""

    def fold(self, cluster: Cluster) -> None:
        for node_id in self.nodes:
            node = cluster.nodes[node_id]
            node.awaited = True
            cluster.nodes.touch(node)


class NodesNominated(NodesEvent, frozen=True):
    """These nodes cannot be disrupted until the given time, because pods were planned onto them."""

    until_ms: int
    ends_wait: bool = False
    """Provisioning no longer renews the nomination."""

    def fold(self, cluster: Cluster) -> None:
        for node_id in self.nodes:
            node = cluster.nodes[node_id]
            node.nominated_until_ms = max(node.nominated_until_ms, self.until_ms)
            node.awaited = node.awaited and not self.ends_wait
            cluster.nodes.touch(node)


class DriftBlocked(NodeEvent, frozen=True):
    """Something keeps a drifted node from being replaced. Logged when the reason changes."""

    reason: str

    def fold(self, cluster: Cluster) -> None:
        cluster.nodes[self.node].drift_block = self.reason


class DisruptionProposed(NodesEvent, frozen=True):
    """Emptiness or consolidation has a command, and waits to validate it."""

    method: str


class DisruptionRejected(NodesEvent, frozen=True):
    """Validation failed, or the replacement could not be created."""

    reason: str


class DisruptionStarted(NodesEvent, frozen=True):
    """The nodes are tainted and marked for deletion. The command's id is the number of this event."""

    method: str
    reason: str
    replacements: tuple[str, ...]
    pods: int
    """How many it will move."""
    saving: int
    """The nodes' price, less that of the cheapest replacements."""

    def fold(self, cluster: Cluster) -> None:
        command = RunningCommand(cluster.seq, self.reason, self.nodes, self.replacements, cluster.now_ms)
        cluster.commands[command.id] = command
        for node in map(cluster.changed_node, self.nodes):
            node.command, node.drift_block = command.id, ""
            set_disrupted_taint(cluster, node, True)


class DisruptionEnded(NodesEvent, frozen=True):
    """A disruption command is over. Its nodes are being deleted, or are restored if it failed."""

    command: int
    failure: str = ""

    def fold(self, cluster: Cluster) -> None:
        del cluster.commands[self.command]
        for node in filter(None, map(cluster.nodes.by_id.get, self.nodes)):
            node.command = None
            set_disrupted_taint(cluster, node, node.deleting)


class KarpenterUpgraded(Event, frozen=True):
    """Another release of Karpenter takes over."""

    settings: KarpenterSettings

    @property
    def subject(self) -> str:
        return "controller/karpenter"

    def fold(self, cluster: Cluster) -> None:
        cluster.upgraded_to, cluster.behavior = self.settings, self.settings.behavior
        cluster.versions.pools += 1
        cluster.versions.prices += 1
        cluster.versions.storage += 1
        cluster.mark_unconsolidated()


class ControllerTimedOut(Event, frozen=True):
    """A solve or a search ran into Karpenter's time limit. Of several in a row, only the first is logged."""

    controller: str
    """provisioning, multi-node or single-node."""
    untried: int
    """The pods, prefixes or nodes that it had not reached."""

    @property
    def subject(self) -> str:
        return f"controller/{self.controller}"
