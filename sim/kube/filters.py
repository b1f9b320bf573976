"""kube-scheduler's filters, other than those that relate pods to one another."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from sim.kube.volumes import attachments, class_of
from sim.model import taints
from sim.model.labels import ZONE
from sim.model.pods import PodShape, RequiredNodeAffinity
from sim.model.resources import Amounts, add_into, fits, less
from sim.model.selectors import NodeTerm
from sim.model.taints import Tolerations
from sim.state.cluster import Cluster
from sim.state.masks import NodeSet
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

    def allows(self, node: StateNode, delta: PodDelta) -> bool:
        raise NotImplementedError

    def each_passing(self, nodes: NodeSet) -> NodeSet:
        return sum([node.bit for node in self.cluster.nodes.of(nodes) if self.allows(node, AS_IS)])

    def passing(self, nodes: NodeSet) -> NodeSet:
        """The same answer as `each_passing`, by a shorter way where there is one."""
        return self.each_passing(nodes)


class Ports(Filter):
    """Rejects nodes on which a host port of the pod is already in use."""

    reason = "didn't have free ports for the requested pod ports"

    def allows(self, node: StateNode, delta: PodDelta) -> bool:
        used = node.ports if delta is AS_IS else [port for pod in delta.pods_on(node) for port in pod.shape.ports]
        return not any(wanted.clashes(port) for wanted in self.pod.shape.ports for port in used)


class Room(Filter):
    """Rejects nodes that have too little left of a resource that the pod requests."""

    reason = "had insufficient resources"

    def __init__(self, cluster: Cluster, pod: LivePod, fitting: Callable[[Amounts], NodeSet]) -> None:
        super().__init__(cluster, pod)
        self.fitting = fitting

    def allows(self, node: StateNode, delta: PodDelta) -> bool:
        free = free_on(node)
        for pod, sign in () if delta is AS_IS else delta.signed():
            add_into(free, pod.shape.requests, -sign)
        return fits(self.pod.shape.requests, free)

    def passing(self, nodes: NodeSet) -> NodeSet:
        """A DaemonSet's pod has one node to try, which is not worth bringing the index up to date for."""
        return self.each_passing(nodes) if self.pod.spec.pinned_to else nodes & self.fitting(self.pod.shape.requests)


class AttachLimits(Filter):
    """Rejects nodes on which the pod's volumes would exceed a CSI driver's limit."""

    reason = "exceeded the max volume count"

    def allows(self, node: StateNode, delta: PodDelta) -> bool:
        limits = node.node.attach_limits if node.node else None
        if not limits or (delta is AS_IS and node.volume_mounts + len(self.pod.spec.volumes) <= min(limits.values())):
            return True
        held = {key for pod in delta.pods_on(node) for key in pod.spec.volumes}
        before = attachments(self.cluster, held)
        new = attachments(self.cluster, set(self.pod.spec.volumes) - held)
        return all(before[driver] + count <= limits[driver] for driver, count in new.items() if driver in limits)


def free_on(node: StateNode) -> dict[str, int]:
    return less(node.node.allocatable, node.requested) if node.node else {}


@lru_cache(maxsize=4096)
def blocking_taints(node_taints: taints.Taints, tolerations: Tolerations) -> taints.Taints:
    found = taints.untolerated(node_taints, tolerations)
    return tuple(taint for taint in found if taint.effect != taints.PREFER_NO_SCHEDULE)


def tolerated(nodes: NodeTable, tolerations: Tolerations) -> NodeSet:
    return nodes.classes.where(
        ("tolerated", tolerations), lambda profile: not blocking_taints(profile.taints, tolerations)
    )


def usable_nodes(cluster: Cluster, shape: PodShape) -> NodeSet:
    """The Nodes whose taints and labels allow such a pod."""
    return cluster.nodes.matching(shape.node_rule) & tolerated(cluster.nodes, shape.tolerations)


def fixed_filters(cluster: Cluster, pod: LivePod) -> Iterator[tuple[str, NodeSet]]:
    """The tests that do not depend on other pods. Each gives its reason for rejecting, and the nodes that pass."""
    nodes, shape = cluster.nodes, pod.shape
    if taints.untolerated((taints.UNSCHEDULABLE,), shape.tolerations):
        yield "were unschedulable", nodes.classes.where("uncordoned", lambda profile: not profile.cordoned)
    yield "had untolerated taints", tolerated(nodes, shape.tolerations)
    selected = nodes.matching(shape.node_rule)
    if pod.spec.pinned_to:
        own = nodes.by_name.get(pod.spec.pinned_to)
        selected &= own.bit if own else 0
    yield "didn't match the pod's node affinity or selector", selected
    for key in pod.spec.volumes:
        yield f"didn't suit volume claim {key}", _suiting_volume(cluster, key)


def _suiting_volume(cluster: Cluster, key: str) -> NodeSet:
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


def _matching_any(nodes: NodeTable, terms: tuple[NodeTerm, ...]) -> NodeSet:
    return nodes.matching(RequiredNodeAffinity(terms=terms))
