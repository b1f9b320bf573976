"""All that the scheduler reads: the cluster, the cloud provider, the settings, and views derived from them."""

from collections.abc import Callable, Sequence
from functools import cache

from sim.cloud.instance_types import InstanceTypeIndex
from sim.cloud.provider import Provider
from sim.karpenter.counters import Counters
from sim.karpenter.scheduling.daemons import Daemon, daemons_of
from sim.karpenter.scheduling.limits import RemainingLimits
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate, Templates
from sim.karpenter.scheduling.pod_data import PodDataCache
from sim.karpenter.scheduling.schedulable_nodes import SchedulableNodes
from sim.karpenter.scheduling.topology_constraint import TopologyConstraint
from sim.karpenter.scheduling.topology_domains import DomainCounts, TopologyDomains
from sim.karpenter.scheduling.volumes import volume_alternatives
from sim.model.lazy_dict import LazyDict
from sim.model.pods import PodShape
from sim.model.pools import NodePool
from sim.model.requirements import Requirements
from sim.model.scenario import KarpenterSettings
from sim.model.seeded_random import SeededRandom
from sim.state.cluster import Cluster
from sim.state.records import LivePod


class SchedulingContext:
    """The cluster as Karpenter sees it.

    `nodes`, `templates`, `domains` and `pod_data` are caches that hold nothing that the cluster does not. Each decider
    calls `refresh` as it is entered, so that the inner loops can read them as plain attributes.
    """

    templates: Templates
    domains: TopologyDomains
    pod_data: PodDataCache
    volume_alternatives: Callable[[tuple[str, ...]], list[Requirements] | None]
    instance_type_count: int
    """The instance types of every usable NodePool, added up."""

    def __init__(self, cluster: Cluster, provider: Provider, settings: KarpenterSettings, seed: int) -> None:
        self.cluster = cluster
        self.provider = provider
        self.settings = settings
        self.random = SeededRandom(seed)
        self.counters = Counters()
        self.nodes = self._new_nodes()
        self.domain_counts: dict[TopologyConstraint, DomainCounts] = {}
        """The bound pods of each constraint, by domain. It is emptied when `version` rises."""
        self.version = 0
        """Rises when a solve of the same pods might go differently, which most events do not bring about."""
        self.limits = LazyDict(self._remaining_limits)
        self.instance_types = LazyDict(provider.instance_types)
        self._pools: list[NodePool] = []
        self._usual_templates: tuple[object, Templates] | None = None
        self._refreshed_at = -1
        self._built_from: dict[str, object] = {}

    def refresh(self) -> None:
        """Bring the views up to date, and rebuild only those whose sources have changed."""
        cluster, versions = self.cluster, self.cluster.versions
        if self._refreshed_at == cluster.version:
            return
        self._refreshed_at, before = cluster.version, self.version
        if self._is_stale("domains", versions.pools, versions.prices):
            self._read_pools()
        if self._is_stale("pod_data", versions.pools, versions.namespaces):
            self.pod_data = self._new_pod_data()
        if self._is_stale("volume_alternatives", versions.storage):
            self.volume_alternatives = cache(self._volume_alternatives)
        if self._is_stale("templates", self.domains, versions.daemon_sets, self.provider.availability()):
            self.templates = self._templates_for(self._built_from["templates"])
        self.nodes.refresh(self.templates.daemons)
        if self._is_stale("limits", cluster.nodes.version) or self.version > before:
            self.limits.clear()
        if self._is_stale("domain_counts", cluster.pod_counts.version) or self.version > before:
            self.domain_counts = {}

    def _is_stale(self, view: str, *sources: object) -> bool:
        """Whether the sources differ from those of the last call, in which case `version` rises."""
        if self._built_from.get(view) == sources:
            return False
        self._built_from[view] = sources
        self.version += 1
        return True

    def _read_pools(self) -> None:
        """Karpenter tries the heaviest NodePool first, and among equals the one whose name sorts last."""
        usable = [pool for pool in self.cluster.pools.values() if pool.usable]
        self._pools = sorted(usable, key=lambda pool: (pool.weight, pool.name), reverse=True)
        self.instance_types.clear()
        instance_types = [(pool, self.instance_types[pool]) for pool in self._pools]
        self.domains = self._new_domains(instance_types)
        self.instance_type_count = sum(len(index.types) for _, index in instance_types)

    def _templates_for(self, sources: object) -> Templates:
        """Offerings are unavailable for only minutes at a time, so the templates from before that are used again."""
        if self._usual_templates and self._usual_templates[0] == sources:
            return self._usual_templates[1]
        offerings = [(pool, self.provider.offerings(pool)) for pool in self._pools]
        templates = Templates(offerings, self._daemons(), self.settings)
        if not self.cluster.unavailable:
            self._usual_templates = (sources, templates)
        return templates

    def _remaining_limits(self, template: NodeClaimTemplate) -> RemainingLimits:
        return RemainingLimits.of(template, self.nodes.remaining_resources(template.pool))

    # Earlier releases override what follows.

    def shape_as_read(self, pod: LivePod) -> PodShape:
        """The shape that the scheduler is given for the pod."""
        return pod.shape

    def _new_nodes(self) -> SchedulableNodes:
        return SchedulableNodes(self.cluster)

    def _new_domains(self, pools: Sequence[tuple[NodePool, InstanceTypeIndex]]) -> TopologyDomains:
        return TopologyDomains(pools, self.settings)

    def _new_pod_data(self) -> PodDataCache:
        return PodDataCache(self.cluster, self._pools, self.settings)

    def _daemons(self) -> list[Daemon]:
        return daemons_of(self.cluster)

    def _volume_alternatives(self, claim_keys: tuple[str, ...]) -> list[Requirements] | None:
        return volume_alternatives(self.cluster, claim_keys)
