"""Solving under `launchable`."""

from collections.abc import Mapping, Set
from functools import partial

from sim.karpenter.context import KarpenterContext
from sim.karpenter.earlier.context import EarlierContext
from sim.karpenter.launchable.domains import LaunchableDomains
from sim.karpenter.launchable.group import LaunchableGroup
from sim.karpenter.launchable.spreads import LaunchableConstraints, LaunchableSpread
from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.pod_data import PodData, PodDataCache
from sim.karpenter.scheduling.pruner import StopRule
from sim.karpenter.scheduling.results import PlannedNodeClaim, SchedulingResults
from sim.karpenter.scheduling.topology import MatchingTopology, Topology
from sim.karpenter.scheduling.topology_constraint import TopologyConstraint
from sim.karpenter.scheduling.topology_group import TopologyGroup
from sim.model.requirements import Requirements
from sim.state.masks import NodeSet
from sim.state.records import LivePod


class LaunchableTopology(Topology):
    """The topology groups of one try at a solve."""

    def __init__(
        self,
        context: SchedulingContext,
        pods: list[LivePod],
        destinations: NodeSet,
        planned: Mapping[int, Set[str]] | None = None,
    ) -> None:
        """`planned` has, for each group's identity, the domains that earlier tries overlooked."""
        assert isinstance(context, LaunchableContext)
        super().__init__(context, pods, destinations)
        self._launchable = context.launchable
        self._planned = planned or {}

    def matching(self, data: PodData, volumes: list[Requirements] | None = None) -> list[MatchingTopology]:
        """A hard spread measures skew among all its domains, and not only those of the affinity term being tried."""
        return [
            one._replace(pod_domains=one.group.domains_for(volumes))
            if volumes and isinstance(one.group, LaunchableGroup) and one.group.constraint.spread.hard
            else one
            for one in super().matching(data)
        ]

    def overlooked(self, claims: list[PlannedNodeClaim]) -> dict[int, set[str]]:
        groups = {identity: group for identity, group in self._groups.items() if isinstance(group, LaunchableGroup)}
        return {identity: domains for identity, group in groups.items() if (domains := group.overlooked(claims))}

    def _new_group(self, constraint: TopologyConstraint) -> TopologyGroup:
        if not isinstance(constraint, LaunchableSpread):
            return super()._new_group(constraint)
        planned = self._planned.get(constraint.identity, frozenset())
        return LaunchableGroup(self._inputs, constraint, self._launchable, planned)


class LaunchableContext(KarpenterContext):
    """Replaces the parts of the context that read a topology spread."""

    topology = LaunchableTopology
    launchable: LaunchableDomains

    def refresh(self) -> None:
        """A solve here also reads what the PDBs allow, which nearly any event may change."""
        super().refresh()
        self._is_stale("pdbs", self.cluster.version)
        if self._is_stale("launchable", self.domains, self.cluster.versions.daemon_sets):
            self.launchable = LaunchableDomains(self, self._pools, self._daemons())

    def _new_pod_data(self) -> PodDataCache:
        pod_data = super()._new_pod_data()
        pod_data.constraints = LaunchableConstraints(self.cluster)
        return pod_data

    def _schedule(self, given: SchedulingInput) -> SchedulingResults:
        """A node planned for one pod may bring a new domain into another's spread. The solve then starts again with it.

        Domains are only ever added, so this ends. No try stops early, since its last pod might bring a new domain.
        """
        planned: dict[int, set[str]] = {}
        while True:
            topology = partial(LaunchableTopology, planned=planned)
            scheduler = self.scheduler(self, given, self.pruner(self, given), StopRule(given), topology)
            results = scheduler.solve()
            assert isinstance(scheduler.topology, LaunchableTopology)
            overlooked = scheduler.topology.overlooked(results.claims)
            if not overlooked or given.clock.expired:
                return results
            for identity, domains in overlooked.items():
                planned.setdefault(identity, set()).update(domains)


class EarlierLaunchableContext(LaunchableContext, EarlierContext):
    """An earlier release, with `launchable` in place of its own rules for spreads."""
