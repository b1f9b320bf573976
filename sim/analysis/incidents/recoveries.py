"""Which nodes and workloads each incident of a run still waits for, and what blocks them."""

from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.incidents.incident import Delay, Incident, WorkloadRecovery
from sim.model.units import MINUTE
from sim.state.cluster import Cluster
from sim.state.records import LivePod, WorkloadState

_WAVE_GAP_MS = 2 * MINUTE
"""Nodes or workloads that are disturbed in the same way, each within this time of the last, are one incident."""


class Recoveries:
    """The incidents of a run, indexed by the nodes and workloads that they wait for."""

    def __init__(self) -> None:
        self.incidents: list[Incident] = []
        self.latest: dict[str, Incident] = {}
        """By kind."""
        self.of_node: defaultdict[str, list[Incident]] = defaultdict(list)
        self.of_workload: defaultdict[WorkloadState, list[Incident]] = defaultdict(list)
        self._blocks: dict[str, tuple[Delay, int, list[Incident]]] = {}
        """For each blocked subject: what blocks it, since when, and the incidents that this delays."""

    def begin(self, cluster: Cluster, kind: str, subject: str = "") -> Incident:
        incident = self.latest[kind] = Incident(kind, subject, cluster)
        self.incidents.append(incident)
        return incident

    def wave(self, cluster: Cluster, kind: str) -> Incident:
        """The incident of this kind that is still spreading, or else a new one."""
        incident = self.latest.get(kind)
        if incident is None or cluster.now_ms - incident.joined_ms > _WAVE_GAP_MS:
            incident = self.begin(cluster, kind)
        incident.joined_ms = cluster.now_ms
        return incident

    def waiting_for(self, node_id: str, kind: str = "") -> list[Incident]:
        return [incident for incident in self.of_node.get(node_id, ()) if kind in ("", incident.kind)]

    def add_to_wave(self, cluster: Cluster, node_id: str, kind: str) -> None:
        if not self.waiting_for(node_id, kind):
            self.add_node(cluster, node_id, self.wave(cluster, kind))

    def add_node(self, cluster: Cluster, node_id: str, incident: Incident) -> None:
        self.of_node[node_id].append(incident)
        incident.nodes.add(node_id)
        incident.wait_for(f"node/{node_id}")
        if pool := cluster.nodes[node_id].pool:
            incident.pools[pool] = None

    def release_node(self, cluster: Cluster, node_id: str, kind: str = "") -> None:
        for incident in self.waiting_for(node_id, kind):
            self.unblock(cluster, f"{incident.kind}/{node_id}")
            self.of_node[node_id].remove(incident)
            incident.release(f"node/{node_id}", cluster)

    def block_node(self, cluster: Cluster, node_id: str, kind: str, delay: Delay | None) -> None:
        """Notes what now delays a node's incident of one kind. None means that nothing does."""
        self.unblock(cluster, f"{kind}/{node_id}")
        if delay and (incidents := self.waiting_for(node_id, kind)):
            self._blocks[f"{kind}/{node_id}"] = delay, cluster.now_ms, incidents

    def block_pod(self, cluster: Cluster, pod: LivePod, delay: Delay) -> None:
        """Notes what now keeps a pod on its node, which delays every incident of that node."""
        self.unblock(cluster, f"pod/{pod.key}")
        if pod.node and (incidents := self.waiting_for(pod.node.id)):
            self._blocks[f"pod/{pod.key}"] = delay, cluster.now_ms, incidents

    def block_workload(self, cluster: Cluster, workload: WorkloadState, delay: Delay | None) -> None:
        """Notes what now keeps a workload from creating its pods. None means that nothing does."""
        self.unblock(cluster, f"workload/{workload.key}")
        if delay and (incidents := self.of_workload.get(workload)):
            self._blocks[f"workload/{workload.key}"] = delay, cluster.now_ms, [*incidents]

    def unblock(self, cluster: Cluster, subject: str) -> None:
        if subject in self._blocks:
            delay, since_ms, incidents = self._blocks.pop(subject)
            for incident in incidents:
                incident.delays[delay].append((since_ms, cluster.now_ms))

    def blocks_of(self, incident: Incident) -> Iterator[tuple[str, Delay, int]]:
        """What still delays an incident: the id of each blocked object, its delay, and since when."""
        for subject, (delay, since_ms, incidents) in self._blocks.items():
            if incident in incidents:
                yield subject.partition("/")[2], delay, since_ms

    def add_workload(
        self, cluster: Cluster, workload: WorkloadState | None, incident: Incident, lost: LivePod | None = None
    ) -> None:
        """Makes an incident wait for a workload to have its pods. `lost` is a pod that the incident has just taken."""
        if workload is None:
            return
        if workload not in incident.shortfalls:
            incident.shortfalls[workload] = WorkloadRecovery(workload, incident, lost)
        is_recovered = incident.shortfalls[workload].update(cluster.now_ms)
        # An owner with no count of replicas does not look short until it has created the next pod.
        is_replaced_later = lost and lost.deletion_reason and not workload.traits.has_replicas
        if (is_replaced_later or not is_recovered) and incident not in self.of_workload[workload]:
            self.of_workload[workload].append(incident)
            incident.wait_for(workload.key)

    def update_workload(self, cluster: Cluster, workload: WorkloadState, but: Incident | None = None) -> None:
        for incident in [*self.of_workload.get(workload, ())]:
            if incident is not but and incident.shortfalls[workload].update(cluster.now_ms):
                self.of_workload[workload].remove(incident)
                incident.release(workload.key, cluster)
