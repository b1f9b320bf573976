"""The topology group of a spread under `launchable`."""

from collections import Counter
from collections.abc import Set
from functools import cached_property

from sim.karpenter.launchable.domains import LaunchableDomains, joined, types_in
from sim.karpenter.launchable.spreads import LaunchableSpread
from sim.karpenter.movable import guarding_pdbs
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.results import PlannedNodeClaim
from sim.karpenter.scheduling.topology_group import DomainGroup, bound_query
from sim.karpenter.scheduling.topology_inputs import TopologyInputs
from sim.kube.eviction import disruptions_allowed
from sim.kube.interpod import counted_nodes, domain_counts, having_all
from sim.model.requirements import NO_REQUIREMENTS, Requirement, Requirements
from sim.model.taints import DISRUPTED, untolerated
from sim.state.masks import NodeSet
from sim.state.pod_counts import PodCounts
from sim.state.records import LivePod, StateNode


class LaunchableGroup(DomainGroup):
    """Knows the domains that are launchable for its pods, and those whose nodes kube-scheduler counts or soon will."""

    constraint: LaunchableSpread

    def __init__(
        self, inputs: TopologyInputs, constraint: LaunchableSpread, launchable: LaunchableDomains, planned: Set[str]
    ) -> None:
        """`planned` are the domains in which an earlier try at this solve planned a node that counts."""
        super().__init__(inputs, constraint)
        self._cluster = inputs.context.cluster
        self._launchable = launchable
        self._planned = planned
        self._left_out: set[str] = set()
        """The domains that some pod's skew was measured without."""

    def domains_for(self, volumes: list[Requirements]) -> Requirement:
        """The domains among which the skew of a pod with these volumes is measured."""
        domains = self._launchable.of(self.key, self.constraint.needs, tuple(volumes)) | self._with_nodes
        self._left_out |= self.inputs.context.domains.suppliers(self.key).keys() - domains
        return Requirement(self.key, domains.union(self._draining))

    def overlooked(self, claims: list[PlannedNodeClaim]) -> set[str]:
        """The domains that were left out, but that kube-scheduler may count once these NodeClaims have registered."""
        return {domain for domain in self._left_out if any(self._may_count(claim, domain) for claim in claims)}

    def _may_count(self, claim: PlannedNodeClaim, domain: str) -> bool:
        any_of, tolerations = self.constraint.node_filter
        if tolerations is not None and untolerated(claim.pool.taints, tolerations):
            return False
        ways = joined(claim.template, claim.requirements, any_of or [NO_REQUIREMENTS])
        return any(types_in(claim.template, claim.types, way, Requirement.one_of(self.key, domain)) for way in ways)

    def _bound_pods(self) -> tuple[PodCounts, NodeSet]:
        cluster, own = self.inputs.context.cluster, self.constraint
        keyed = having_all(cluster.nodes, own.needs.spread_keys)
        return cluster.pod_counts.of(bound_query(own)), keyed & counted_nodes(cluster.nodes, own.shape, own.spread)

    def _count_domains(self) -> tuple[dict[str, int], list[str]]:
        bound = domain_counts(self._cluster.nodes, self.bound, self.key, self.counted_nodes)
        return dict.fromkeys(sorted(self._lasting), 0) | bound, [one for one in bound if one not in self._lasting]

    def _initial_counts(self) -> dict[str, int]:
        return super()._initial_counts() | self._draining

    def _offered(self, node_domains: Requirement) -> list[str]:
        return [domain for domain in super()._offered(node_domains) if domain not in self._draining]

    def record(self, target: PlacementTarget, requirements: Requirements) -> None:
        """Each pod that is placed lets one more leave a draining domain, and the domain goes with its last pod."""
        for domain in self._draining.keys() & self.counts.keys():
            self.counts[domain] -= 1
            if not self.counts[domain]:
                del self.counts[domain]
        super().record(target, requirements)

    @cached_property
    def _lasting(self) -> frozenset[str]:
        return self._launchable.of(self.key, self.constraint.needs, (NO_REQUIREMENTS,)) | self._with_nodes

    @cached_property
    def _with_nodes(self) -> frozenset[str]:
        """kube-scheduler counts a node until it is gone, so one that is being removed is left out only if it can go."""
        held = sum(node.bit for node in self._leaving if self._has_immovable_pod(node))
        staying = self.counted_nodes & self.inputs.destinations
        return self._domains_of(staying | held) | self._of_starting_nodes() | self._planned

    @cached_property
    def _draining(self) -> dict[str, int]:
        """The domains that are about to go, each with the group's pods that a PDB keeps there until others run."""
        guarded = Counter(
            (node.labels[self.key], pdb)
            for node in self._leaving
            for pod in _pods_to_evict(node)
            if bound_query(self.constraint).matches(pod.shape)
            for pdb in guarding_pdbs(self._cluster, pod)
        )
        kept = Counter[str]()
        for (domain, pdb), count in guarded.items():
            if domain not in self._lasting:
                kept[domain] = max(kept[domain], count - disruptions_allowed(self._cluster, pdb))
        return +kept

    def _domains_of(self, nodes: NodeSet) -> frozenset[str]:
        domains = self._cluster.nodes.domains(self.key).items()
        return frozenset(domain for domain, members in domains if domain is not None and members & nodes)

    def _of_starting_nodes(self) -> set[str]:
        """A node that is not yet initialized is judged by the labels and taints that it will have."""
        nodes, spread, found = self.inputs.context.nodes, self.constraint, set[str]()
        for node in self._cluster.nodes.of(nodes.uninitialized & self.inputs.destinations):
            labels, taints = nodes.by_node[node].profile
            has_keys = spread.needs.spread_keys <= labels.by_key.keys()
            if has_keys and spread.node_filter.matches(labels, taints, node.hostname):
                found |= labels[self.key].values
        return found

    @cached_property
    def _leaving(self) -> list[StateNode]:
        """The nodes that are being removed, and that count for as long as their drain takes, with no deadline."""
        tolerations = self.constraint.node_filter.tolerations
        if tolerations is not None and untolerated((DISRUPTED,), tolerations):
            return []
        nodes = self._cluster.nodes.of(self.counted_nodes & ~self.inputs.destinations)
        return [node for node in nodes if not node.claim or node.claim.grace_ms is None]

    def _has_immovable_pod(self, node: StateNode) -> bool:
        return any(pod not in self.inputs.moving.get(pod.shape, ()) for pod in _pods_to_evict(node))


def _pods_to_evict(node: StateNode) -> list[LivePod]:
    return [
        pod for pod in node.pods.values() if pod.active and not (pod.shape.is_node_bound or pod.shape.ignores_drain)
    ]
