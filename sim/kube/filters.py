"""kube-scheduler's filters, other than those that relate pods to one another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sim.kube.volumes import attachments, class_of
from sim.model import taints
from sim.model.labels import ZONE
from sim.model.pods import RequiredNodeAffinity
from sim.model.resources import add_into, fits, less
from sim.model.selectors import NodeTerm
from sim.model.taints import Tolerations
from sim.state.cluster import Cluster
from sim.state.masks import ResourceIndex
from sim.state.node_table import NodeTable
from sim.state.records import LivePod, StateNode


class PodDelta(NamedTuple):
    """A change to the pods of one node."""

    removed: Sequence[LivePod] = ()
    added: Sequence[LivePod] = ()

    def signed(self) -> Iterator[tuple[LivePod, int]]:
        yield from ((pod, -1) for pod in self.removed)
        yield from ((pod, 1) for pod in self.added)

    def pods_on(self, node: StateNode) -> list[LivePod]:
        return [*(pod for pod in node.pods.values() if pod not in self.removed), *self.added]


AS_IS = PodDelta()


class Filter:
    """A test whose outcome depends on which pods are bound."""

    reason = ""

    def __init__(self, cluster: Cluster, pod: LivePod) -> None:
        self.cluster = cluster
        self.pod = pod

    def allows(self, node: StateNode, suppose: PodDelta) -> bool:
        raise NotImplementedError

    def each_passing(self, nodes: int) -> int:
        return sum([node.bit for node in self.cluster.nodes.of(nodes) if self.allows(node, AS_IS)])

    def passing(self, nodes: int) -> int:
        """The same answer as `each_passing`, by a shorter way where there is one."""
        return self.each_passing(nodes)


class Ports(Filter):
    reason = "didn't have free ports for the requested pod ports"

    def allows(self, node: StateNode, suppose: PodDelta) -> bool:
        used = node.ports if suppose is AS_IS else [port for pod in suppose.pods_on(node) for port in pod.shape.ports]
        return not any(wanted.clashes(port) for wanted in self.pod.shape.ports for port in used)


class Room(Filter):
    reason = "had insufficient resources"

    def __init__(self, cluster: Cluster, pod: LivePod, index: ResourceIndex) -> None:
        super().__init__(cluster, pod)
        self.index = index

    def allows(self, node: StateNode, suppose: PodDelta) -> bool:
        free = free_on(node)
        for pod, sign in suppose.signed():
            add_into(free, pod.shape.requests, -sign)
        return fits(self.pod.shape.requests, free)

    def passing(self, nodes: int) -> int:
        return nodes & self.index.fitting(self.pod.shape.requests)


class AttachLimits(Filter):
    reason = "exceeded the max volume count"

    def allows(self, node: StateNode, suppose: PodDelta) -> bool:
        limits = node.node.attach_limits if node.node else None
        if not limits:
            return True
        held = {key for pod in suppose.pods_on(node) for key in pod.spec.volumes}
        before = attachments(self.cluster, held)
        new = attachments(self.cluster, set(self.pod.spec.volumes) - held)
        return all(before[driver] + count <= limits[driver] for driver, count in new.items() if driver in limits)


def free_on(node: StateNode) -> dict[str, int]:
    return less(node.node.allocatable, node.requested) if node.node else {}


def blocking_taints(node_taints: taints.Taints, tolerations: Tolerations) -> taints.Taints:
    found = taints.untolerated(node_taints, tolerations)
    return tuple(taint for taint in found if taint.effect != taints.PREFER_NO_SCHEDULE)


def tolerated(nodes: NodeTable, tolerations: Tolerations) -> int:
    return nodes.classes.where(("tolerated", tolerations), lambda look: not blocking_taints(look.taints, tolerations))


def fixed_filters(cluster: Cluster, pod: LivePod) -> Iterator[tuple[str, int]]:
    """The tests that no pod's leaving can change: why nodes fail each, and the mask of those that pass."""
    nodes, shape = cluster.nodes, pod.shape
    if taints.untolerated((taints.UNSCHEDULABLE,), shape.tolerations):
        yield "were unschedulable", nodes.classes.where("uncordoned", lambda look: not look.cordoned)
    yield "had untolerated taints", tolerated(nodes, shape.tolerations)
    selected = nodes.matching(shape.node_rule)
    if pod.spec.pinned_to:
        own = nodes.by_name.get(pod.spec.pinned_to)
        selected &= own.bit if own else 0
    yield "didn't match the pod's node affinity or selector", selected
    for key in pod.spec.volumes:
        yield f"didn't suit volume claim {key}", _suiting_volume(cluster, key)


def _suiting_volume(cluster: Cluster, key: str) -> int:
    nodes, claim = cluster.nodes, cluster.volume_claims.get(key)
    if claim is None or claim.deleting or claim.lost:
        return 0
    if not claim.volume:
        storage = class_of(cluster, claim)
        return _matching_any(nodes, storage.terms) if storage and storage.waits_for_pod else 0
    volume = cluster.volumes.get(claim.volume)
    if volume is None:
        return 0
    zoned = nodes.present
    if volume.zones:
        zoned = sum(mask for zone, mask in nodes.domains(ZONE).items() if zone is None or zone in volume.zones)
    return zoned & _matching_any(nodes, volume.terms)


def _matching_any(nodes: NodeTable, terms: tuple[NodeTerm, ...]) -> int:
    return nodes.matching(RequiredNodeAffinity(terms=terms))
