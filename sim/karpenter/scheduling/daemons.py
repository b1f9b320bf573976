"""The room that Karpenter sets aside for DaemonSets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from sim.cloud.instance_types import InstanceTypeIndex
from sim.karpenter.scheduling.node_affinity import alternatives
from sim.karpenter.scheduling.preferences import ANY_PREFER_NO_SCHEDULE
from sim.model.pods import HostPort, PodShape, RequiredNodeAffinity
from sim.model.requirements import Requirements
from sim.model.resources import total_of
from sim.model.taints import Taints, Tolerations, untolerated
from sim.model.values import Resources
from sim.state.cluster import Cluster
from sim.state.masks import TypeSet


@dataclass
class Daemon:
    """The pod that Karpenter expects a DaemonSet to put on a node.

    Karpenter relaxes its copy of the pod while it sizes the NodePools, and existing nodes then see the relaxed copy.
    """

    name: str
    requests: Resources
    ports: tuple[HostPort, ...]
    tolerations: Tolerations
    terms: tuple[Requirements, ...]

    @classmethod
    def of(cls, name: str, shape: PodShape) -> "Daemon":
        ports = tuple(port for port in shape.ports if not port.sidecar)
        return cls(name, shape.requests, ports, shape.tolerations, alternatives(shape.node_rule))

    def runs_on(self, node: Requirements, taints: Taints) -> bool:
        return not untolerated(taints, self.tolerations) and node.incompatible_key(self.terms[0]) is None

    def types_it_runs_on(self, pool: Requirements, taints: Taints, index: InstanceTypeIndex, types: TypeSet) -> TypeSet:
        """Types are tried in the catalog's order. The first that fails a term makes Karpenter drop it for good."""
        if ANY_PREFER_NO_SCHEDULE not in self.tolerations:
            self.tolerations += (ANY_PREFER_NO_SCHEDULE,)
        if untolerated(taints, self.tolerations):
            return 0
        running = 0
        while True:
            suits = (
                index.intersecting(self.terms[0])
                if pool.incompatible_key(self.terms[0], index.well_known) is None
                else 0
            )
            failing = types & ~suits
            if not failing or len(self.terms) == 1:
                return running | types & suits
            earlier = (failing & -failing) - 1
            running |= types & earlier
            types &= ~earlier
            self.terms = self.terms[1:]


class DaemonOverheadGroup(NamedTuple):
    """Some of a NodePool's instance types that run the same daemons, and what those daemons take."""

    types: TypeSet
    requests: Resources
    ports: tuple[HostPort, ...]


def daemons_of(cluster: Cluster) -> list[Daemon]:
    return [Daemon.of(key, shape) for key, shape in daemon_pods(cluster) if not shape.claims_devices]


def daemon_pods(cluster: Cluster) -> Iterator[tuple[str, PodShape]]:
    """Karpenter takes a DaemonSet's newest pod as its model, with the required node affinity of the template."""
    for key, workload in cluster.daemon_sets.items():
        template = workload.revisions[workload.revision].shape
        newest = (
            max(workload.pods.values(), key=lambda pod: pod.spec.created_ms)
            if cluster.as_given and workload.pods
            else None
        )
        shape = newest.shape if newest else template
        yield key, replace(shape, node_rule=RequiredNodeAffinity(shape.node_rule.labels, template.node_rule.terms))


def overhead_groups(daemons: Iterable[tuple[Daemon, TypeSet]], types: TypeSet) -> list[DaemonOverheadGroup]:
    groups: list[tuple[TypeSet, list[Daemon]]] = [(types, [])]
    for daemon, running in daemons:
        split = [((mask & running, [*held, daemon]), (mask & ~running, held)) for mask, held in groups]
        groups = [group for pair in split for group in pair if group[0]]
    return [
        DaemonOverheadGroup(mask, total_of(d.requests for d in held), tuple(port for d in held for port in d.ports))
        for mask, held in groups
    ]
