"""Topology groups: a count for each domain of one constraint, and the two values of `domainLookup`."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from sim.karpenter.scheduling.bins import PlacementTarget
from sim.karpenter.scheduling.pod_data import AFFINITY, ANTI_AFFINITY, SPREAD, TopologyConstraint
from sim.model.labels import HOSTNAME
from sim.model.pods import PodAffinityTerm
from sim.model.requirements import Requirement, Requirements, anything
from sim.model.selectors import Selector
from sim.model.units import FOREVER
from sim.state.pod_counts import PodCounts
from sim.state.records import LivePod
from sim.state.selection import PodQuery

if TYPE_CHECKING:
    from sim.karpenter.scheduling.topology import Topology


class TopologyGroup:
    """An overlay on the cluster's standing counts: less the pods of this pass, plus the placements made in it."""

    def __init__(self, topology: "Topology", rule: TopologyConstraint) -> None:
        self.topology = topology
        self.counters = topology.karpenter.counters
        self.rule = rule
        self.key = rule.key
        self.query = PodQuery(rule.query.namespaces, Selector()) if rule.query.selector is None else rule.query
        """A null selector matches no pod placed in the pass, yet Karpenter counts every bound pod for it."""
        self.tally, self.counted = self._standing_count()
        """The bound pods of the group, and the Nodes on which they count."""

    def _standing_count(self) -> tuple[PodCounts, int]:
        cluster, term = self.topology.cluster, self.rule.source
        if self.rule.inverse and isinstance(term, PodAffinityTerm):
            return cluster.tallies.carriers.get(term) or PodCounts(), cluster.nodes.having(self.key)
        return cluster.tallies.of(self.query), self.topology.karpenter.fleet.counted_by(self.rule.nodes)

    def uncounted_pods(self) -> list[LivePod]:
        """The tallied pods that this pass is moving."""
        rule, moving = self.rule, self.topology.moving
        if rule.inverse:
            shapes = [shape for shape in moving if rule.source in shape.pod_terms]
        else:
            shapes = self.topology.cluster.tallies.shapes_matching(self.query)
        return [
            pod
            for shape in shapes
            for pod in moving.get(shape, ())
            if (pod.active or rule.inverse) and pod.node and pod.node.bit & self.counted
        ]

    def record(self, target: PlacementTarget, requirements: Requirements) -> None:
        raise NotImplementedError

    def closed(self, selected: bool, pod: Requirement) -> int:
        """Some of the bins that a lookup would refuse. Only a shortcut."""
        return 0


class DomainGroup(TopologyGroup):
    """Keeps a table of every known domain. With `scan` each lookup walks it all, hostnames included."""

    def __init__(self, topology: "Topology", rule: TopologyConstraint) -> None:
        super().__init__(topology, rule)
        self.scans = topology.scans
        self._anything = anything(rule.key)
        self._counts: dict[str, int] | None = None
        self._empty: dict[str, None] = {}
        self._passing: list[str] = []
        """Domains that no pool or staying node offers. They are known only while they hold a pod."""

    @property
    def counts(self) -> dict[str, int]:
        if self._counts is None:
            self._counts = counts = self._count_hostnames() if self.key == HOSTNAME else self._count_domains()
            for pod in self.uncounted_pods():
                assert pod.node and pod.node.node
                domain = pod.node.hostname if self.key == HOSTNAME else pod.node.node.labels.get(self.key)
                if domain is not None:
                    counts[domain] -= 1
            for domain in self._passing:
                if not counts[domain]:
                    del counts[domain]
            if self.rule.kind == ANTI_AFFINITY or self.key == HOSTNAME:
                self._empty = {domain: None for domain, count in counts.items() if not count}
        return self._counts

    def _count_domains(self) -> dict[str, int]:
        karpenter, rule = self.topology.karpenter, self.rule
        if rule not in karpenter.tallied:
            karpenter.tallied[rule] = self._tally_domains()
        counts, unsupplied = karpenter.tallied[rule]
        if unsupplied:
            staying = 0 if rule.inverse else self.topology.destinations
            self._passing = [domain for domain, nodes in unsupplied.items() if not nodes & staying]
        return counts.copy()

    def _tally_domains(self) -> tuple[dict[str, int], dict[str, int]]:
        """The count of each domain, and the nodes of those that no pool supplies."""
        karpenter = self.topology.karpenter
        counts, unsupplied = dict.fromkeys(karpenter.domains.known_to(self.rule), 0), {}
        for domain, nodes in karpenter.cluster.nodes.domains(self.key).items():
            if domain is not None and (counted := nodes & self.counted):
                if domain not in counts:
                    unsupplied[domain] = counted
                counts[domain] = self.tally.count(counted)
        return counts, unsupplied

    def _count_hostnames(self) -> dict[str, int]:
        bound = {node.hostname: count for node, count in self.tally.per_node.items() if node.bit & self.counted}
        candidates = dict.fromkeys(self.topology.hostnames, 0)
        self._passing = [hostname for hostname in bound if hostname not in candidates]
        return candidates | bound

    def add_hostname(self, hostname: str) -> None:
        if self._counts is not None:
            self._counts[hostname], self._empty[hostname] = 0, None

    def drop_hostname(self, hostname: str) -> None:
        if self._counts is not None:
            del self._counts[hostname], self._empty[hostname]

    def lookup(self, selected: bool, pod: Requirement, node: Requirement) -> Collection[str]:
        """The domains that a pod may take, of those that a candidate offers. `selected`: it would count itself."""
        self.counters.domain_calls += 1
        if self.rule.kind == SPREAD:
            return self._spread(selected, pod, node)
        return self._affinity(selected, pod, node) if self.rule.kind == AFFINITY else self._anti_affinity(pod, node)

    def _offered(self, node: Requirement) -> list[str]:
        """The known domains that a candidate offers."""
        counts, listed = self.counts, node.values
        if self.scans or not node.is_list:
            self.counters.domains_examined += len(counts)
            return list(filter(listed.__contains__ if node.is_list else node.has, counts))
        self.counters.domains_examined += len(listed)
        return [domain for domain in listed if domain in counts]

    def allowed_counts(self, pod: Requirement) -> dict[str, int]:
        counts = self.counts
        return counts if pod is self._anything else {domain: n for domain, n in counts.items() if pod.has(domain)}

    def ceiling(self, selected: bool, pod: Requirement) -> int:
        """The highest count at which a domain may still take the pod."""
        least = 0
        if self.key != HOSTNAME:
            counts = self.allowed_counts(pod)
            if len(counts) >= self.rule.min_domains:
                least = min(counts.values()) if counts else FOREVER
        return least + self.rule.max_skew - selected

    def _spread(self, selected: bool, pod: Requirement, node: Requirement) -> Collection[str]:
        """One domain only, chosen before anyone asks whether it has capacity."""
        counts, offered = self.counts, self._offered(node)
        if self.key != HOSTNAME:
            self.counters.domains_examined += len(counts)
        if len(offered) == 1:
            return offered if counts[offered[0]] <= self.ceiling(selected, pod) else ()
        lowest = min(map(counts.__getitem__, offered), default=None)
        if lowest is None or lowest > self.ceiling(selected, pod):
            return ()
        return [self.topology.pick([domain for domain in offered if counts[domain] == lowest], "spread")]

    def _may_bootstrap(self, selected: bool, pod: Requirement) -> bool:
        return selected and not any(count and pod.has(domain) for domain, count in self.counts.items())

    def _affinity(self, selected: bool, pod: Requirement, node: Requirement) -> Collection[str]:
        """With no pod to follow, Karpenter picks twice, and so may leave a claim two domains."""
        offered = list(filter(pod.has, self._offered(node)))
        occupied = [domain for domain in offered if self.counts[domain]]
        if occupied or not self._may_bootstrap(selected, pod):
            return occupied
        self.counters.domains_examined += len(self.counts)
        anywhere = [] if self.key == HOSTNAME else list(filter(pod.has, self.counts))
        return [self.topology.pick(some, walk) for some, walk in ((offered, "near"), (anywhere, "far")) if some]

    def _anti_affinity(self, pod: Requirement, node: Requirement) -> Collection[str]:
        """`scan` leaves the candidate's own domains out of it, so its answer is rarely empty."""
        empty = self.counts and self._empty
        if not self.scans and node.is_list and len(node.values) < len(empty):
            self.counters.domains_examined += len(node.values)
            return [domain for domain in node.values if domain in empty and pod.has(domain)]
        self.counters.domains_examined += len(empty)
        found = set(empty) if pod is self._anything else set(filter(pod.has, empty))
        return found if self.scans else list(filter(node.has, found))

    def record(self, target: PlacementTarget, requirements: Requirements) -> None:
        """Anti-affinity counts a pod in every domain that it might land in, and the others only once that is known."""
        requirement = requirements[self.key]
        domains: Collection[str] = [target.hostname] if self.key == HOSTNAME else requirement.values
        if self.key == HOSTNAME or self.rule.kind == ANTI_AFFINITY or requirement.only_value is not None:
            for domain in domains:
                self.counts[domain] = self.counts.get(domain, 0) + 1
                self._empty.pop(domain, None)

    def closed(self, selected: bool, pod: Requirement) -> int:
        if self.key == HOSTNAME or (self.rule.kind == AFFINITY and self._may_bootstrap(selected, pod)):
            return 0
        least, most = self._open_counts(selected, pod)
        closed, count = 0, self.counts.get
        for domain, bins in self.topology.settled(self.key).items():
            if domain is not None and not least <= count(domain, -1) <= most:
                closed |= bins
        return closed

    def _open_counts(self, selected: bool, pod: Requirement) -> tuple[int, int]:
        """The least and the most that a domain may hold, to take the pod."""
        if self.rule.kind == AFFINITY:
            return 1, FOREVER
        return 0, self.ceiling(selected, pod) if self.rule.kind == SPREAD else 0


class HostnameGroup(TopologyGroup):
    """`node-first` for hostnames: a candidate has one, so only that is examined, and no table is kept."""

    def __init__(self, topology: "Topology", rule: TopologyConstraint) -> None:
        super().__init__(topology, rule)
        self._placed: dict[int, int] = {}
        self._occupied: list[str] = []
        self._holding_more: dict[int, int] = {}
        """For each count, the bins that this pass has taken beyond it."""

    def _count(self, target: PlacementTarget) -> int:
        node = target.node
        bound = self.tally.per_node.get(node, 0) if node else 0
        return (bound if bound and target.bit & self.counted else 0) + self._placed.get(target.slot, 0)

    def _most(self, selected: bool) -> int:
        return self.rule.max_skew - selected if self.rule.kind == SPREAD else 0

    def admits(self, selected: bool, pod: Requirement, target: PlacementTarget) -> bool:
        self.counters.domain_calls += 1
        self.counters.domains_examined += 1
        if self.rule.kind != AFFINITY:
            return self._count(target) <= self._most(selected)
        return pod.has(target.hostname) and (self._count(target) > 0 or self._may_bootstrap(selected, pod))

    @cached_property
    def _occupied_before(self) -> list[str]:
        counts = {node: count for node, count in self.tally.per_node.items() if node.bit & self.counted}
        for pod in self.uncounted_pods():
            assert pod.node
            counts[pod.node] -= 1
        return [node.hostname for node, count in counts.items() if count]

    def _may_bootstrap(self, selected: bool, pod: Requirement) -> bool:
        return selected and not any(map(pod.has, self._occupied)) and not any(map(pod.has, self._occupied_before))

    def record(self, target: PlacementTarget, requirements: Requirements) -> None:
        before = self._count(target)
        self._holding_more[before] = self._holding_more.get(before, 0) | target.bit
        self._placed[target.slot] = self._placed.get(target.slot, 0) + 1
        self._occupied.append(target.hostname)

    def _more_than(self, count: int) -> int:
        return self.tally.more_than(count) & self.counted | self._holding_more.get(count, 0)

    def closed(self, selected: bool, pod: Requirement) -> int:
        if self.rule.kind != AFFINITY:
            return self._more_than(self._most(selected))
        return 0 if self._may_bootstrap(selected, pod) else ~self._more_than(0)
