"""A topology spread, read as kube-scheduler reads it."""

import dataclasses
from typing import NamedTuple

from sim.karpenter.scheduling.node_affinity import alternatives
from sim.karpenter.scheduling.preferences import ANY_PREFER_NO_SCHEDULE
from sim.karpenter.scheduling.topology_constraint import SPREAD, ConstraintIndex, TopologyConstraint, TopologyNodeFilter
from sim.model.labels import HOSTNAME
from sim.model.pods import HostPort, PodShape, RequiredNodeAffinity, TopologySpreadConstraint
from sim.model.taints import Tolerations
from sim.model.values import Resources
from sim.state.cluster import own_pods


class NodeNeeds(NamedTuple):
    """What a pod requires of a new node, once all its preferences are dropped."""

    node_rule: RequiredNodeAffinity
    tolerations: Tolerations
    requests: Resources
    ports: tuple[HostPort, ...]
    spread_keys: frozenset[str]
    """kube-scheduler neither uses nor counts a node that lacks the key of any of the pod's hard spreads."""


@dataclasses.dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class LaunchableSpread(TopologyConstraint):
    """A spread over any key but the hostname, with what decides its domains."""

    spread: TopologySpreadConstraint
    shape: PodShape
    needs: NodeNeeds


class LaunchableConstraints(ConstraintIndex):
    """Makes spreads that stay the same as a pod is relaxed, and that share a group only if they mean the same."""

    def of_spreads(self, shape: PodShape, remaining: PodShape) -> list[TopologyConstraint]:
        return [self.of_spread(shape, spread) for spread in remaining.spreads]

    def of_spread(self, shape: PodShape, spread: TopologySpreadConstraint) -> TopologyConstraint:
        query, tolerations = own_pods(shape.namespace, spread.selector), (*shape.tolerations, ANY_PREFER_NO_SCHEDULE)
        any_of = alternatives(shape.node_rule) if spread.honor_affinity and shape.node_rule.keys else None
        node_filter = TopologyNodeFilter(any_of, tolerations if spread.honor_taints else None)
        fields = (spread.key, query, spread, node_filter.tolerations, spread.max_skew, spread.min_domains or 0)
        if spread.key == HOSTNAME:
            return self._identified(TopologyConstraint(SPREAD, *fields, node_filter), (spread, query, node_filter))
        keys = frozenset(one.key for one in shape.spreads if one.hard or one == spread) - {HOSTNAME}
        ports = tuple(port for port in shape.ports if not port.sidecar)
        needs = NodeNeeds(shape.node_rule, tolerations, shape.requests, ports, keys)
        constraint = LaunchableSpread(SPREAD, *fields, node_filter, spread=spread, shape=shape, needs=needs)
        return self._identified(constraint, (spread, query, needs))
