"""A pod as the scheduler sees it. It is worked out once for all the replicas of a shape."""

from collections.abc import Iterable
from functools import cached_property

from sim.karpenter.scheduling.node_affinity import alternatives, pod_requirements
from sim.karpenter.scheduling.preferences import relax, without_preferences
from sim.karpenter.scheduling.topology_constraint import ConstraintIndex
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.scenario import KarpenterSettings
from sim.model.taints import PREFER_NO_SCHEDULE
from sim.state.cluster import Cluster


class PodData:
    """A pod's scheduling constraints for one attempt.

    Preferences count as requirements. After a failure, `relaxed` drops one. Replicas share an instance.
    """

    def __init__(self, cache: "PodDataCache", shape: PodShape, remaining: PodShape) -> None:
        """`remaining` is the pod's shape without the preferences that have been dropped."""
        self._cache = cache
        self._remaining = remaining
        self.shape = shape
        self.tolerations = remaining.tolerations
        self.requirements = pod_requirements(remaining.node_rule, remaining.preferred_nodes)
        self.strict_requirements = alternatives(remaining.node_rule)[0]
        """The requirements without the preferred node affinity."""
        self.ports = tuple(port for port in shape.ports if not port.sidecar) if shape.ports else ()
        index = cache.constraints
        self.topology_constraints = [
            *index.of_spreads(shape, remaining),
            *(index.of_term(term, self.tolerations) for term in remaining.pod_terms),
        ]
        self.inverse_constraints = [
            index.of_term(term, self.tolerations, inverse=True)
            for term in remaining.pod_terms
            if term.anti and not term.weight
        ]
        """What its required anti-affinity terms ask of other pods."""
        self._counted_by: set[int] = set()
        self._counted_by_version = -1

    @cached_property
    def relaxed(self) -> "PodData | None":
        """The data for the next attempt, or None if there is nothing left to drop."""
        remaining = relax(self._remaining, pools_have_soft_taints=self._cache.pools_have_soft_taints)
        return PodData(self._cache, self.shape, remaining) if remaining else None

    @cached_property
    def relaxations(self) -> "list[PodData]":
        """The data of this attempt and of every later one."""
        return [self, *self.relaxed.relaxations] if self.relaxed else [self]

    def counted_by(self) -> set[int]:
        """The identities of the topology groups that count the pod once it is placed."""
        index = self._cache.constraints
        if self._counted_by_version != index.version:
            selecting = [constraint for constraint in index.selecting(self.shape) if not constraint.inverse]
            self._counted_by = {constraint.identity for constraint in selecting + self.inverse_constraints}
            self._counted_by_version = index.version
        return self._counted_by


class PodDataCache(dict[PodShape, PodData]):
    """The data of each shape's first attempt, made when it is first asked for."""

    def __init__(self, cluster: Cluster, pools: Iterable[NodePool], settings: KarpenterSettings) -> None:
        self.constraints = ConstraintIndex(cluster)
        self.pools_have_soft_taints = any(taint.effect == PREFER_NO_SCHEDULE for pool in pools for taint in pool.taints)
        self._respects_preferences = settings.preference_policy == "Respect"

    def __missing__(self, shape: PodShape) -> PodData:
        data = self[shape] = PodData(self, shape, shape if self._respects_preferences else without_preferences(shape))
        return data
