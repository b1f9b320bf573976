"""The room that Karpenter sets aside for DaemonSets."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sim.cloud.instance_types import InstanceTypeIndex
from sim.karpenter.scheduling.pod_data import ANY_PREFER_NO_SCHEDULE, alternatives
from sim.model.pods import HostPort, RequiredNodeAffinity
from sim.model.requirements import Requirements
from sim.model.resources import total_of
from sim.model.taints import Taints, Tolerations, untolerated
from sim.model.values import Resources
from sim.state.cluster import Cluster


@dataclass
class Daemon:
    """Karpenter edits its copy of a daemon while it sizes the pools, and existing nodes then see the edited one."""

    name: str
    requests: Resources
    ports: tuple[HostPort, ...]
    tolerations: Tolerations
    terms: tuple[Requirements, ...]

    def runs_on(self, node: Requirements, taints: Taints) -> bool:
        return not untolerated(taints, self.tolerations) and node.clash(self.terms[0]) is None

    def charge(self, pool: Requirements, taints: Taints, table: InstanceTypeIndex, types: int) -> int:
        """The types that it is charged to. The first type that fails a term drops that term for good."""
        if ANY_PREFER_NO_SCHEDULE not in self.tolerations:
            self.tolerations += (ANY_PREFER_NO_SCHEDULE,)
        if untolerated(taints, self.tolerations):
            return 0
        charged = 0
        while True:
            suits = table.intersecting(self.terms[0]) if pool.clash(self.terms[0], table.well_known) is None else 0
            failing = types & ~suits
            if not failing or len(self.terms) == 1:
                return charged | types & suits
            earlier = (failing & -failing) - 1
            charged |= types & earlier
            types &= ~earlier
            self.terms = self.terms[1:]


class DaemonOverheadGroup(NamedTuple):
    """What the same daemons take from some of a pool's types."""

    types: int
    requests: Resources
    ports: tuple[HostPort, ...]


def daemons_of(cluster: Cluster) -> list[Daemon]:
    """Each is modelled by its newest pod, with the template's required node affinity."""
    found = []
    for key, workload in cluster.daemon_sets.items():
        template = workload.revisions[workload.revision].shape
        newest = (
            max(workload.pods.values(), key=lambda pod: pod.spec.created_ms)
            if cluster.as_given and workload.pods
            else None
        )
        shape = newest.shape if newest else template
        if not shape.claims_devices:
            terms = alternatives(RequiredNodeAffinity(shape.node_rule.labels, template.node_rule.terms))
            ports = tuple(port for port in shape.ports if not port.sidecar)
            found.append(Daemon(key, shape.requests, ports, shape.tolerations, terms))
    return found


def overheads(charges: Iterable[tuple[Daemon, int]], types: int) -> list[DaemonOverheadGroup]:
    groups: list[tuple[int, list[Daemon]]] = [(types, [])]
    for daemon, charged in charges:
        split = [((mask & charged, [*held, daemon]), (mask & ~charged, held)) for mask, held in groups]
        groups = [group for pair in split for group in pair if group[0]]
    return [
        DaemonOverheadGroup(mask, total_of(d.requests for d in held), tuple(port for d in held for port in d.ports))
        for mask, held in groups
    ]
