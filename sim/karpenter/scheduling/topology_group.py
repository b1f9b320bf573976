"""A topology group counts the pods of one constraint in each domain, and says which domains the next pod may take."""

from collections.abc import Collection
from functools import cached_property

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.topology_constraint import AFFINITY, ANTI_AFFINITY, SPREAD, TopologyConstraint
from sim.karpenter.scheduling.topology_domains import DomainCounts
from sim.karpenter.scheduling.topology_inputs import TopologyInputs
from sim.model.labels import HOSTNAME
from sim.model.pods import PodAffinityTerm
from sim.model.requirements import Requirement, Requirements, anything
from sim.model.selectors import Selector
from sim.model.units import FOREVER
from sim.state.masks import NodeSet
from sim.state.pod_counts import PodCounts
from sim.state.records import LivePod
from sim.state.selection import PodQuery


def bound_pods(context: SchedulingContext, constraint: TopologyConstraint) -> tuple[PodCounts, NodeSet]:
    """The bound pods of a constraint's group, and the nodes on which they count."""
    cluster = context.cluster
    if constraint.inverse and isinstance(constraint.source, PodAffinityTerm):
        return cluster.pod_counts.carriers.get(constraint.source) or PodCounts(), cluster.nodes.having(constraint.key)
    return cluster.pod_counts.of(bound_query(constraint)), context.nodes.counted_by[constraint.node_filter]


def bound_query(constraint: TopologyConstraint) -> PodQuery:
    """A null selector matches no pod that is placed in the solve, yet Karpenter counts every bound pod for it."""
    query = constraint.query
    return PodQuery(query.namespaces, Selector()) if query.selector is None else query


class TopologyGroup:
    """The counts of one constraint: the bound pods, less those that this solve moves, plus those it places."""

    def __init__(self, inputs: TopologyInputs, constraint: TopologyConstraint) -> None:
        self.inputs = inputs
        self.constraint = constraint
        self.key = constraint.key
        self._counters = inputs.context.counters
        self.bound, self.counted_nodes = self._bound_pods()

    def _bound_pods(self) -> tuple[PodCounts, NodeSet]:
        return bound_pods(self.inputs.context, self.constraint)

    def _moving_pods(self) -> list[LivePod]:
        """Those of the group's bound pods that this solve is moving."""
        constraint, moving = self.constraint, self.inputs.moving
        if constraint.inverse:
            shapes = [shape for shape in moving if constraint.source in shape.pod_terms]
        else:
            shapes = self.inputs.context.cluster.pod_counts.shapes_matching(bound_query(constraint))
        return [
            pod
            for shape in shapes
            for pod in moving.get(shape, ())
            if (pod.active or constraint.inverse) and pod.node and pod.node.bit & self.counted_nodes
        ]

    def max_count(self, self_selecting: bool, pod_domains: Requirement) -> int:
        """For a spread or an anti-affinity, the most pods that a domain may hold if it is to take this one too."""
        return self.constraint.max_skew - self_selecting if self.constraint.kind == SPREAD else 0

    def may_bootstrap(self, self_selecting: bool, pod_domains: Requirement) -> bool:
        """The first pod with an affinity for its own kind has no pod to follow, and so may go anywhere."""
        raise NotImplementedError

    def record(self, target: PlacementTarget, requirements: Requirements) -> None:
        raise NotImplementedError

    def refusal(self) -> Refusal:
        return Refusal("topology", self.key, constraint=self.constraint)


class DomainGroup(TopologyGroup):
    """A group that keeps a count for every known domain.

    Under `domainLookup: scan` each lookup walks all of them, and hostnames use this class too. Under `node-first` a
    lookup walks only the domains that the target offers.
    """

    def __init__(self, inputs: TopologyInputs, constraint: TopologyConstraint) -> None:
        super().__init__(inputs, constraint)
        self._scans = inputs.context.settings.domain_lookup == "scan"
        self._any_domain = anything(constraint.key)
        self._counts: dict[str, int] | None = None
        self._empty: dict[str, None] = {}

    def next_domains(
        self, self_selecting: bool, pod_domains: Requirement, node_domains: Requirement
    ) -> Collection[str]:
        """The domains in which a target may take the pod."""
        self._counters.domain_calls += 1
        if self.constraint.kind == SPREAD:
            return self._next_for_spread(self_selecting, pod_domains, node_domains)
        if self.constraint.kind == AFFINITY:
            return self._next_for_affinity(self_selecting, pod_domains, node_domains)
        return self._next_for_anti_affinity(pod_domains, node_domains)

    def _next_for_spread(self, self_selecting: bool, pod_domains: Requirement, node_domains: Requirement) -> list[str]:
        """The emptiest domain on offer, if maxSkew allows it. It is chosen before anyone asks if it has capacity."""
        counts, offered = self.counts, self._offered(node_domains)
        if self.key != HOSTNAME:
            self._counters.domains_examined += len(counts)
        if len(offered) == 1:
            return offered if counts[offered[0]] <= self.max_count(self_selecting, pod_domains) else []
        lowest = min(map(counts.__getitem__, offered), default=None)
        if lowest is None or lowest > self.max_count(self_selecting, pod_domains):
            return []
        return [self.inputs.ties.pick([domain for domain in offered if counts[domain] == lowest], "spread")]

    def _next_for_affinity(
        self, self_selecting: bool, pod_domains: Requirement, node_domains: Requirement
    ) -> list[str]:
        """The domains that hold a matching pod. With no pod to follow, Karpenter picks twice, and may so allow two."""
        offered = list(filter(pod_domains.has, self._offered(node_domains)))
        occupied = [domain for domain in offered if self.counts[domain]]
        if occupied or not self.may_bootstrap(self_selecting, pod_domains):
            return occupied
        self._counters.domains_examined += len(self.counts)
        anywhere = [] if self.key == HOSTNAME else list(filter(pod_domains.has, self.counts))
        picks = ((offered, "near"), (anywhere, "far"))
        return [self.inputs.ties.pick(domains, purpose) for domains, purpose in picks if domains]

    def _next_for_anti_affinity(self, pod_domains: Requirement, node_domains: Requirement) -> Collection[str]:
        """The domains that hold no matching pod. `scan` does not narrow them to the target's own."""
        empty = self.counts and self._empty
        if not self._scans and node_domains.is_list and len(node_domains.values) < len(empty):
            self._counters.domains_examined += len(node_domains.values)
            return [domain for domain in node_domains.values if domain in empty and pod_domains.has(domain)]
        self._counters.domains_examined += len(empty)
        allowed = set(empty) if pod_domains is self._any_domain else set(filter(pod_domains.has, empty))
        return allowed if self._scans else list(filter(node_domains.has, allowed))

    def _offered(self, node_domains: Requirement) -> list[str]:
        """The known domains that a target offers."""
        counts, listed = self.counts, node_domains.values
        if self._scans or not node_domains.is_list:
            self._counters.domains_examined += len(counts)
            return list(filter(listed.__contains__ if node_domains.is_list else node_domains.has, counts))
        self._counters.domains_examined += len(listed)
        return [domain for domain in listed if domain in counts]

    def counts_within(self, pod_domains: Requirement) -> dict[str, int]:
        if pod_domains is self._any_domain:
            return self.counts
        return {domain: count for domain, count in self.counts.items() if pod_domains.has(domain)}

    def max_count(self, self_selecting: bool, pod_domains: Requirement) -> int:
        """A spread's skew is measured from its emptiest domain, or from 0 if it has fewer domains than minDomains."""
        constraint, minimum = self.constraint, 0
        if constraint.kind != SPREAD:
            return 0
        if self.key != HOSTNAME:  # a new node can always be launched, so among hostnames the minimum is 0
            counts = self.counts_within(pod_domains)
            if len(counts) >= constraint.min_domains:
                minimum = min(counts.values()) if counts else FOREVER
        return minimum + constraint.max_skew - self_selecting

    def may_bootstrap(self, self_selecting: bool, pod_domains: Requirement) -> bool:
        return self_selecting and not any(count and pod_domains.has(domain) for domain, count in self.counts.items())

    def record(self, target: PlacementTarget, requirements: Requirements) -> None:
        """Anti-affinity counts a pod in every domain that it might land in. The others wait until that is known."""
        requirement = requirements[self.key]
        domains: Collection[str] = [target.hostname] if self.key == HOSTNAME else requirement.values
        if self.key == HOSTNAME or self.constraint.kind == ANTI_AFFINITY or requirement.only_value is not None:
            for domain in domains:
                self.counts[domain] = self.counts.get(domain, 0) + 1
                self._empty.pop(domain, None)

    def register(self, hostname: str) -> None:
        if self._counts is not None:
            self._counts[hostname], self._empty[hostname] = 0, None

    def unregister(self, hostname: str) -> None:
        if self._counts is not None:
            del self._counts[hostname], self._empty[hostname]

    def refusal(self) -> Refusal:
        counts = None if self.key == HOSTNAME else dict(self.counts)
        return Refusal("topology", self.key, constraint=self.constraint, counts=counts)

    @property
    def counts(self) -> dict[str, int]:
        """The number of pods in each known domain."""
        if self._counts is None:
            self._counts = self._initial_counts()
            if self.constraint.kind == ANTI_AFFINITY or self.key == HOSTNAME:
                self._empty = {domain: None for domain, count in self._counts.items() if not count}
        return self._counts

    def _initial_counts(self) -> dict[str, int]:
        """A domain that no NodePool and no remaining node offers is known only for as long as it holds a pod."""
        counts, not_offered = self._count_hostnames() if self.key == HOSTNAME else self._count_domains()
        for pod in self._moving_pods():
            assert pod.node and pod.node.node
            domain = pod.node.hostname if self.key == HOSTNAME else pod.node.node.labels.get(self.key)
            if domain is not None:
                counts[domain] -= 1
        for domain in not_offered:
            if not counts[domain]:
                del counts[domain]
        return counts

    def _count_hostnames(self) -> tuple[dict[str, int], list[str]]:
        bound = {node.hostname: count for node, count in self.bound.per_node.items() if node.bit & self.counted_nodes}
        offered = dict.fromkeys(self.inputs.hostnames, 0)
        return offered | bound, [hostname for hostname in bound if hostname not in offered]

    def _count_domains(self) -> tuple[dict[str, int], list[str]]:
        shared, constraint = self.inputs.context.domain_counts, self.constraint
        if constraint not in shared:
            shared[constraint] = self._count_bound_pods()
        counts, without_pool = shared[constraint]
        nodes_add_domains = not constraint.inverse and self.inputs.context.cluster.behavior.reads_spread_policies
        remaining = self.inputs.destinations if nodes_add_domains else 0
        return counts.copy(), [domain for domain, nodes in without_pool.items() if not nodes & remaining]

    def _count_bound_pods(self) -> DomainCounts:
        context = self.inputs.context
        found = DomainCounts(dict.fromkeys(context.domains.known_to(self.constraint), 0), {})
        for domain, nodes in context.cluster.nodes.domains(self.key).items():
            if domain is not None and (counted := nodes & self.counted_nodes):
                if domain not in found.counts:
                    found.without_pool[domain] = counted
                found.counts[domain] = self.bound.count(counted)
        return found


class HostnameGroup(TopologyGroup):
    """A group over hostnames under `domainLookup: node-first`. A target has one hostname, so only that is examined."""

    def __init__(self, inputs: TopologyInputs, constraint: TopologyConstraint) -> None:
        super().__init__(inputs, constraint)
        self._placed: dict[int, int] = {}
        self._placed_on: list[str] = []
        self._raised_above: dict[int, NodeSet] = {}

    def admits(self, self_selecting: bool, pod_domains: Requirement, target: PlacementTarget) -> bool:
        self._counters.domain_calls += 1
        self._counters.domains_examined += 1
        if self.constraint.kind != AFFINITY:
            return self._count(target) <= self.max_count(self_selecting, pod_domains)
        if not pod_domains.has(target.hostname):
            return False
        return self._count(target) > 0 or self.may_bootstrap(self_selecting, pod_domains)

    def may_bootstrap(self, self_selecting: bool, pod_domains: Requirement) -> bool:
        allows = pod_domains.has
        return self_selecting and not any(map(allows, self._placed_on)) and not any(map(allows, self._occupied_before))

    def record(self, target: PlacementTarget, requirements: Requirements) -> None:
        before = self._count(target)
        self._raised_above[before] = self._raised_above.get(before, 0) | target.bit
        self._placed[target.slot] = self._placed.get(target.slot, 0) + 1
        self._placed_on.append(target.hostname)

    def holding_more_than(self, count: int) -> NodeSet:
        return self.bound.more_than(count) & self.counted_nodes | self._raised_above.get(count, 0)

    def _count(self, target: PlacementTarget) -> int:
        bound = self.bound.per_node.get(target.node, 0) if target.node else 0
        return (bound if bound and target.bit & self.counted_nodes else 0) + self._placed.get(target.slot, 0)

    @cached_property
    def _occupied_before(self) -> list[str]:
        counts = {node: count for node, count in self.bound.per_node.items() if node.bit & self.counted_nodes}
        for pod in self._moving_pods():
            assert pod.node
            counts[pod.node] -= 1
        return [node.hostname for node, count in counts.items() if count]
