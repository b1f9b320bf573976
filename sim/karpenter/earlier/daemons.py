"""DaemonSet overhead before 1.14."""

from dataclasses import dataclass

from sim.cloud.instance_types import InstanceTypeIndex
from sim.karpenter.earlier.pods import without_unread_requests
from sim.karpenter.scheduling.daemons import Daemon, daemon_pods
from sim.karpenter.scheduling.node_affinity import pod_requirements
from sim.karpenter.scheduling.preferences import ANY_PREFER_NO_SCHEDULE
from sim.model.pods import PodShape
from sim.model.requirements import Requirements
from sim.model.taints import Taints, untolerated
from sim.state.cluster import Cluster
from sim.state.masks import TypeSet


class PoolWideDaemon(Daemon):
    """A daemon that is charged to all of a NodePool's instance types, or to none."""

    def types_it_runs_on(self, pool: Requirements, taints: Taints, index: InstanceTypeIndex, types: TypeSet) -> TypeSet:
        """A well-known label that the NodePool leaves open counts as a match, even if no type has it."""
        if ANY_PREFER_NO_SCHEDULE not in self.tolerations:
            self.tolerations += (ANY_PREFER_NO_SCHEDULE,)
        if untolerated(taints, self.tolerations):
            return 0
        while pool.incompatible_key(self.terms[0], index.well_known) is not None:
            if len(self.terms) == 1:
                return 0
            self.terms = self.terms[1:]
        return types


@dataclass
class UnrelaxedDaemon(Daemon):
    """A daemon that is read as a pod's first attempt is, with its preferences as requirements."""

    by_instance_type: bool

    def types_it_runs_on(self, pool: Requirements, taints: Taints, index: InstanceTypeIndex, types: TypeSet) -> TypeSet:
        if untolerated(taints, self.tolerations) or pool.incompatible_key(self.terms[0], index.well_known):
            return 0
        return types & index.intersecting(self.terms[0]) if self.by_instance_type else types


def earlier_daemons(cluster: Cluster) -> list[Daemon]:
    shapes = ((key, without_unread_requests(shape, cluster.behavior)) for key, shape in daemon_pods(cluster))
    return [_daemon(cluster, key, shape) for key, shape in shapes if not shape.claims_devices]


def _daemon(cluster: Cluster, key: str, shape: PodShape) -> Daemon:
    behavior, today = cluster.behavior, Daemon.of(key, shape)
    common = (key, today.requests, today.ports if behavior.sees_daemon_ports else (), today.tolerations)
    if not behavior.tries_every_daemon_term:
        first = pod_requirements(shape.node_rule, shape.preferred_nodes)
        return UnrelaxedDaemon(*common, (first,), behavior.daemons_by_instance_type)
    return (Daemon if behavior.daemons_by_instance_type else PoolWideDaemon)(*common, today.terms)
