"""The state of the cluster at one instant: the fold of every event up to it."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from sim.model.behavior import Behavior
from sim.model.objects import Object
from sim.model.overlays import NodeOverlay
from sim.model.pods import PodAffinityTerm, PodShape
from sim.model.pools import NodeClass, NodePool
from sim.model.scenario import KarpenterSettings, Scenario
from sim.model.selectors import Selector
from sim.model.timeline import Outage
from sim.model.volumes import PersistentVolume, PersistentVolumeClaim, StorageClass
from sim.model.workloads import Namespace, Service
from sim.state.buffers import BufferState
from sim.state.ledger import Ledger
from sim.state.node_table import NodeTable
from sim.state.pod_counts import PodCountIndex
from sim.state.quotas import QuotaState
from sim.state.records import LivePod, PdbState, RunningCommand, StateNode, WorkloadState
from sim.state.selection import PodQuery, SelectorIndex

if TYPE_CHECKING:
    from sim.state.events import Event

OfferingKey = tuple[str, str, str]
"""Instance type, zone and capacity type."""


@dataclass(slots=True)
class Versions:
    """A counter for each kind of object that rarely changes. A cache compares them to learn if it is still valid."""

    pools: int = 0
    """NodePools, node classes and NodeOverlays."""
    prices: int = 0
    daemon_sets: int = 0
    namespaces: int = 0
    pdbs: int = 0
    storage: int = 0
    """Volumes, volume claims and storage classes."""


class Cluster:
    """Every object in the cluster. Only `apply` changes it: the other methods that write are steps of events."""

    def __init__(self, start_ms: int = 0, behavior: Behavior | None = None, *, as_given: bool = False) -> None:
        self.start_ms = start_ms
        self.behavior = behavior or Behavior()
        """The rules of the release of Karpenter that runs now."""
        self.upgraded_to: KarpenterSettings | None = None
        """The settings that have replaced the scenario's, if the timeline has upgraded Karpenter."""
        self.as_given = as_given
        """Trust the Consolidatable conditions and PDB statuses of the input, in place of working them out."""
        self.now_ms = 0
        self.seq = 0
        """The number of the last event. Events count from 1."""
        self.load_events = 0

        self.objects: dict[str, Object] = {}
        self.pools: dict[str, NodePool] = {}
        self.node_classes: dict[str, NodeClass] = {}
        self.overlays: dict[str, NodeOverlay] = {}
        self.volumes: dict[str, PersistentVolume] = {}
        self.volume_claims: dict[str, PersistentVolumeClaim] = {}
        self.storage_classes: dict[str, StorageClass] = {}
        self.namespaces: dict[str, Namespace] = {}
        self.workloads: dict[str, WorkloadState] = {}
        self.daemon_sets: dict[str, WorkloadState] = {}
        self.buffers: dict[str, BufferState] = {}
        self.pdbs: dict[str, PdbState] = {}
        self.quotas: dict[str, dict[str, QuotaState]] = {}
        """By namespace, and then by name."""
        self.pdb_index = SelectorIndex[PdbState](lambda pdb: own_pods(pdb.spec.namespace, pdb.spec.selector))
        self.service_index = SelectorIndex[Service](lambda found: own_pods(found.namespace, Selector(found.selector)))
        self.versions = Versions()

        self.shapes: dict[str, PodShape] = {}
        self.pods: dict[str, LivePod] = {}
        self.unbound: dict[str, LivePod] = {}
        self.members: dict[str, LivePod] = {}
        """The pod that now stands for each pod of a trace."""
        self.nodes = NodeTable()
        self.pod_counts = PodCountIndex(self.query_of)
        self._queries: dict[PodAffinityTerm, PodQuery] = {}

        self.commands: dict[int, RunningCommand] = {}
        self.outages: list[Outage] = []
        self.unavailable: dict[OfferingKey, int] = {}
        """Offerings that Karpenter believes to be out of capacity, and until when. Replaced whole on each change."""
        self.spot_prices: dict[OfferingKey, int] = {}
        """Recorded prices, in place of the catalog's. Replaced whole on each change."""
        self.reservations_used: Counter[str] = Counter()
        self.consolidation_state = (0, 0)
        """The number and time of the last event that makes consolidation look again."""
        self.ledger = Ledger()

    @classmethod
    def of(cls, scenario: Scenario, *, as_given: bool = False) -> "Cluster":
        """The empty cluster to which the scenario's events apply."""
        return cls(scenario.start_ms, scenario.karpenter.behavior, as_given=as_given)

    @property
    def version(self) -> int:
        """Rises with every event but a change of load, which only autoscalers can see."""
        return self.seq - self.load_events

    def apply(self, event: "Event", at_ms: int) -> None:
        self.now_ms = at_ms
        self.seq += 1
        event.fold(self)

    def spent(self) -> Counter[str]:
        """Price times milliseconds, by pool, of Karpenter's instances up to now."""
        spent = self.ledger.spent.copy()
        for node in self.nodes:
            if (since_ms := node.billed_since_ms) is not None:
                spent[node.pool] += node.price * (self.now_ms - since_ms)
        return spent

    def mark_unconsolidated(self) -> None:
        self.consolidation_state = (self.seq, self.now_ms)

    def query_of(self, term: PodAffinityTerm) -> PodQuery:
        query = self._queries.get(term)
        if query is None:
            chooser = term.namespace_selector
            chosen = [name for name, found in self.namespaces.items() if chooser and chooser.matches(found.labels)]
            query = self._queries[term] = PodQuery(frozenset([*term.namespaces, *chosen]), term.selector)
        return query

    def set_namespace(self, namespace: Namespace) -> None:
        self.namespaces[namespace.name] = namespace
        self._queries.clear()
        self.pod_counts.carried_terms.forget()
        self.versions.namespaces += 1

    def intern(self, shape: PodShape) -> PodShape:
        """Namespaces that the input does not define come into being with their first pod."""
        if shape.namespace not in self.namespaces:
            self.set_namespace(Namespace.named(shape.namespace))
        return self.shapes.setdefault(shape.id, shape)

    def workload(self, key: str) -> WorkloadState:
        found = self.workloads.get(key)
        if found is None:
            found = self.workloads[key] = WorkloadState(key)
        return found

    def changed_pod(self, key: str) -> LivePod:
        pod = self.pods[key]
        pod.last_event = self.seq
        for pdb in pod.workload.pdbs if pod.workload else self.pdb_index.selecting(pod.shape):
            pdb.last_event = self.seq
        if pod.node:
            pod.node.pod_changes += 1
            self.nodes.touch(pod.node)
        return pod

    def changed_workload(self, key: str) -> WorkloadState:
        workload = self.workload(key)
        workload.last_event = self.seq
        for pdb in workload.pdbs:
            pdb.last_event = self.seq
        return workload

    def changed_node(self, node_id: str) -> StateNode:
        node = self.nodes[node_id]
        node.last_event = self.seq
        self.nodes.touch(node)
        return node

    def place(self, pod: LivePod, node: StateNode) -> None:
        pod.node = node
        node.hold(pod)
        node.pod_changes += 1
        self.pod_counts.add(pod, node)
        self.nodes.touch(node)

    def count_health(self, pod: LivePod, change: int) -> None:
        for pdb in self.pdb_index.selecting(pod.shape):
            pdb.healthy += change
        if pod.workload:
            pod.workload.ready += change
            pod.workload.note_readiness()

    def retire(self, pod: LivePod) -> None:
        """Stop counting a pod as one of its owner's replicas."""
        if pod.workload:
            pod.workload.active -= 1
            del pod.workload.revisions[pod.spec.revision].pods[pod.key]
        if pod.healthy:
            self.count_health(pod, -1)
        self.unbound.pop(pod.key, None)
        if self.members.get(pod.spec.member) is pod:
            del self.members[pod.spec.member]


@lru_cache(maxsize=16384)
def own_pods(namespace: str, selector: Selector | None) -> PodQuery:
    return PodQuery(frozenset([namespace]), selector)
