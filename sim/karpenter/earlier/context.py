"""The cluster as an earlier release sees it."""

from collections.abc import Sequence
from functools import cached_property

from sim.cloud.instance_types import InstanceTypeIndex
from sim.karpenter.context import KarpenterContext
from sim.karpenter.earlier.daemons import earlier_daemons
from sim.karpenter.earlier.domains import EarlierDomains
from sim.karpenter.earlier.nodes import EarlierNodes
from sim.karpenter.earlier.pods import PodReader, PolicyBlindConstraints, first_volume_terms
from sim.karpenter.earlier.scheduler import EarlierScheduler
from sim.karpenter.scheduling.daemons import Daemon
from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.pod_data import PodDataCache
from sim.karpenter.scheduling.results import SchedulingResults
from sim.karpenter.scheduling.schedulable_nodes import SchedulableNodes
from sim.karpenter.scheduling.topology_domains import TopologyDomains
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.requirements import Requirements
from sim.state.records import LivePod


class EarlierContext(KarpenterContext):
    """Replaces each part of the context whose rule is not today's, and leaves the others."""

    scheduler = EarlierScheduler
    nodes: EarlierNodes

    @cached_property
    def _reader(self) -> PodReader:
        return PodReader(self.cluster)

    def refresh(self) -> None:
        """An upgrade on the timeline also raises the versions that the other views are built from."""
        upgraded = self.cluster.upgraded_to
        if upgraded and upgraded is not self.settings:
            self.settings, self._reader = upgraded, PodReader(self.cluster)
            self.nodes.read_all_again()
        super().refresh()

    def shape_as_read(self, pod: LivePod) -> PodShape:
        return self._reader.shape_of(pod)

    def solve(self, given: SchedulingInput) -> SchedulingResults:
        self.refresh()
        return self._reader.solve(given, super().solve)

    def _new_nodes(self) -> SchedulableNodes:
        return EarlierNodes(self.cluster)

    def _new_domains(self, pools: Sequence[tuple[NodePool, InstanceTypeIndex]]) -> TopologyDomains:
        return EarlierDomains(pools, self.settings)

    def _new_pod_data(self) -> PodDataCache:
        pod_data = super()._new_pod_data()
        if not self.cluster.behavior.reads_spread_policies:
            pod_data.constraints = PolicyBlindConstraints(self.cluster)
        return pod_data

    def _daemons(self) -> list[Daemon]:
        return earlier_daemons(self.cluster)

    def _volume_alternatives(self, claim_keys: tuple[str, ...]) -> list[Requirements] | None:
        if self.cluster.behavior.tries_every_volume_term:
            return super()._volume_alternatives(claim_keys)
        first = first_volume_terms(self.cluster, claim_keys)
        return None if first is None else [first]
