"""A cluster at one instant, about which the analysis can ask Karpenter and kube-scheduler questions."""

from functools import cached_property

from sim.analysis.bill import hourly_price
from sim.cloud.available_offerings import AvailableOfferings
from sim.cloud.instance_types import InstanceTypeIndex
from sim.cloud.provider import Provider
from sim.cloud.real_nodes import RealNodes
from sim.karpenter import (
    CandidateIndex,
    DisruptionMethods,
    KarpenterContext,
    NodeClaimTemplate,
    SchedulingResults,
    Simulator,
    new_context,
    new_disruption_methods,
    provision,
)
from sim.kube.scheduler import KubeScheduler
from sim.model.pools import NodePool
from sim.model.requirements import Requirements
from sim.state.records import LivePod, StateNode


class ClusterView:
    """A cluster with the deciders that answer questions about it. It is valid only until the cluster changes."""

    def __init__(self, provider: Provider, *, at_rest: bool = True) -> None:
        self.scenario = provider.scenario
        self.cluster = provider.cluster
        self.provider = provider.wrapped(_WithoutOutages(provider)) if self.cluster.outages else provider
        self.at_rest = at_rest
        """No work is under way, so whatever waits now will go on waiting."""

    @property
    def epoch_ms(self) -> int:
        return self.cluster.start_ms + self.cluster.now_ms

    @cached_property
    def karpenter(self) -> KarpenterContext:
        karpenter = new_context(self.provider)
        karpenter.refresh()
        return karpenter

    @cached_property
    def templates(self) -> dict[str, NodeClaimTemplate]:
        """The NodeClaim template of each pool that can launch anything."""
        return {template.pool.name: template for template in self.karpenter.templates}

    @cached_property
    def methods(self) -> DisruptionMethods:
        methods = new_disruption_methods(self.karpenter)
        methods.index.refresh()
        return methods

    @property
    def index(self) -> CandidateIndex:
        return self.methods.index

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.karpenter)

    @cached_property
    def real_nodes(self) -> RealNodes:
        return RealNodes(self.provider)

    @cached_property
    def stalled_in_input(self) -> list[StateNode]:
        """The nodes that the input gives, and that will never be initialized."""
        given = {node.name for node in self.scenario.initial.nodes}
        return [node for node in self.cluster.nodes if node.stalled and node.name in given]

    @cached_property
    def scheduler(self) -> KubeScheduler:
        return KubeScheduler(self.cluster, self.scenario)

    @cached_property
    def provisioning(self) -> SchedulingResults:
        return provision(self.karpenter)

    @cached_property
    def will_merge(self) -> bool:
        """Whether multi-node consolidation has a command to give."""
        return self.methods.multi_node.compute_command(self.simulator).command is not None

    @cached_property
    def hourly_price(self) -> int:
        return hourly_price(self.cluster)

    def new_node_requirements(self, template: NodeClaimTemplate, pod: LivePod) -> Requirements:
        """What a new node of a pool must meet to take the pod, once all of the pod's preferences are dropped."""
        return template.requirements & self.karpenter.pod_data[pod.shape].relaxations[-1].strict_requirements


class _WithoutOutages:
    """An InstanceTypeSource in which no offering that an outage covers is available.

    Karpenter forgets an outage before each retry, and an answer must not depend on when that last happened.
    """

    def __init__(self, provider: Provider) -> None:
        self.cluster = provider.cluster
        self._source = provider.believed
        self._offerings_in_outage: dict[InstanceTypeIndex, AvailableOfferings] = {}

    def instance_types(self, pool: NodePool) -> InstanceTypeIndex:
        return self._source.instance_types(pool)

    def availability(self) -> tuple[object, ...]:
        return self._source.availability()

    def offerings(self, pool: NodePool) -> AvailableOfferings:
        table, cluster = self.instance_types(pool), self.cluster
        if table not in self._offerings_in_outage:
            offered = [(t.name, o.zone, o.capacity_type) for t in table.types for o in t.offerings]
            out = [key for key in offered if any(outage.covers(*key) for outage in cluster.outages)]
            self._offerings_in_outage[table] = AvailableOfferings(
                table, [*cluster.unavailable, *out], cluster.reservations_used
            )
        return self._offerings_in_outage[table]


class SimulationBudget:
    """A bound on what-ifs, counted in pods placed, so that the answer is the same on any machine."""

    _PER_SIMULATION = 10

    def __init__(self, pods: int) -> None:
        self._left = pods

    def spend(self, pods: int) -> bool:
        """False once it has run out. The first what-if is always allowed."""
        allowed = self._left > 0
        self._left -= pods + self._PER_SIMULATION
        return allowed


def owner_of(pod: LivePod) -> str:
    """The key of the object that a user would edit to change this pod."""
    spec = pod.workload.spec if pod.workload else None
    return (spec.parent if spec else "") or pod.spec.owner or f"pod/{pod.key}"
