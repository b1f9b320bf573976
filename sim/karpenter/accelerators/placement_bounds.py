"""Bounds on where a pod could go in a disruption simulation, found without running one."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cache

from sim.karpenter.accelerators.packed_amounts import Packed
from sim.karpenter.accelerators.pod_summary import PodSummaries
from sim.karpenter.accelerators.pool_limits import PoolLimits
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.topology_constraint import AFFINITY, EVERY_NODE, SPREAD
from sim.model.labels import HOSTNAME
from sim.model.lazy_dict import LazyDict
from sim.model.pods import PodShape
from sim.model.requirements import Requirement, Requirements
from sim.model.taints import untolerated
from sim.model.units import FOREVER
from sim.state.masks import NodeSet, TypeSet, slots_of
from sim.state.pod_counts import PodCounts

TemplateSet = int
"""A set of NodeClaim templates, with one bit for each in the order in which they are tried."""


class PlacementBounds:
    """The nodes and instance types that a pod could possibly take, whatever else the simulation has placed.

    Call `forget_nodes` after any node changes. Make a new instance when the templates or the pod data are rebuilt.
    """

    def __init__(self, summaries: PodSummaries, limits: PoolLimits) -> None:
        self.karpenter = karpenter = summaries.karpenter
        self.summaries = summaries
        self._limits = limits
        self._schedulable = karpenter.nodes
        self.nodes = LazyDict(self._find_nodes)
        """For each shape, includes every existing node that would take such a pod, however far it is relaxed."""
        self.fullness = LazyDict(self._find_fullness)
        """By the slot of each node."""
        self.types = cache(self._find_types)
        self._accepting = cache(self._find_accepting)
        self._rules = cache(self._find_rules)
        self._may_drop_claims = any(
            one.requirements.minimums and one.types.bit_count() > one.max_types for one in karpenter.templates
        )
        """A NodeClaim that is cut to its cheapest types may miss its minValues, and is then not created."""

    def forget_nodes(self, changed: NodeSet) -> None:
        self.nodes.clear()
        for slot in slots_of(changed):
            self.fullness.pop(slot, None)

    def that_may_use(self, shapes: Iterable[PodShape], nodes: NodeSet) -> list[PodShape]:
        """Room is checked first, because it is cheapest and settles the question for most shapes."""
        most: dict[str, int] = {}
        for slot in slots_of(nodes):
            available = self._schedulable.available.amounts[slot]
            most |= {name: amount for name, amount in available.items() if amount >= most.get(name, 0)}
        packer, requests = self.summaries.packer, self.summaries.packed_requests
        fullness, overflow = packer.fullness(most), packer.overflow
        return [shape for shape in shapes if not (fullness + requests(shape)) & overflow and self.nodes[shape] & nodes]

    def places(self, nodes: NodeSet, smallest_sums: dict[str, list[int]]) -> int:
        """The most of some pods that the nodes could take, given the least that one, two or more of them request."""
        places = 0
        for slot in slots_of(nodes):
            available, most = self._schedulable.available.amounts[slot], FOREVER
            for name, sums in smallest_sums.items():
                if (fitting := bisect_right(sums, available.get(name, 0))) < most:
                    most = fitting
            places += most
        return places

    def _find_fullness(self, slot: int) -> Packed:
        return self.summaries.packer.fullness(self._schedulable.available.amounts[slot])

    def _find_types(self, shape: PodShape) -> tuple[TypeSet, ...]:
        """For each template, includes every instance type whose labels and taints would allow such a pod."""
        relaxations = self.karpenter.pod_data[shape].relaxations
        return tuple(_types_in(template, relaxations) for template in self.karpenter.templates)

    def templates_opened_by(self, data: PodData, volumes: Requirements, opened: int) -> TemplateSet:
        """The templates from which the pod's first attempt might open a NodeClaim, after `opened` others.

        It is 0 unless one of them is certain to take the pod. Its topology constraints must allow a new NodeClaim.
        """
        for template, possible in self._accepting(data, volumes):
            if opened < self._limits.claims_allowed[template]:
                return possible
        return 0

    def _find_accepting(self, data: PodData, volumes: Requirements) -> list[tuple[NodeClaimTemplate, TemplateSet]]:
        """Each template that is certain to take the pod, with those up to it that might."""
        found, possible = [], 0
        for index, template in enumerate(() if self._may_drop_claims else self.karpenter.templates):
            if _types_in(template, [data]) & template.fitting({}, data.shape.requests):
                possible |= 1 << index
                if self._accepts_in_any_domain(template, data, volumes):
                    found.append((template, possible))
        return found

    def _find_nodes(self, shape: PodShape) -> NodeSet:
        with_room = self._schedulable.with_room[shape]
        if not with_room:
            return 0
        (attempts, hostname_limits), compatible = self._rules(shape), 0
        for data in attempts:
            compatible |= self._schedulable.compatible_with(data, None)
        for counts, most in hostname_limits:
            with_room &= ~counts.more_than(most)
        return with_room & compatible

    def _find_rules(self, shape: PodShape) -> tuple[list[PodData], list[tuple[PodCounts, int]]]:
        """The attempts that differ in the labels or taints that they accept, and the limits on each hostname.

        Each required spread or anti-affinity over hostnames gives its pods, and the most that a node may have.
        """
        relaxations, counts = self.karpenter.pod_data[shape].relaxations, self.karpenter.cluster.pod_counts
        attempts = {(data.requirements, data.tolerations): data for data in relaxations}
        return list(attempts.values()), [
            (counts.of(one.query), one.max_skew - one.query.matches(shape) if one.kind == SPREAD else 0)
            for one in relaxations[-1].topology_constraints
            if one.key == HOSTNAME and one.kind != AFFINITY and one.query.selector and one.node_filter == EVERY_NODE
        ]

    def _accepts_in_any_domain(self, template: NodeClaimTemplate, data: PodData, volumes: Requirements) -> bool:
        """Whether the template takes the pod in whichever domain its spread might pick."""
        spreads = [constraint for constraint in data.topology_constraints if constraint.key != HOSTNAME]
        if len(spreads) > 1 or template.requirements.minimums or not data.requirements.intersects(volumes):
            return False
        required = data.requirements & volumes
        choices = [required]
        for spread in spreads:
            allowed = data.strict_requirements[spread.key] & volumes[spread.key]
            domains = filter(allowed.has, self.karpenter.domains.known_to(spread))
            choices = [required & Requirement.one_of(spread.key, domain) for domain in domains]
        large_enough = template.types & template.fitting({}, data.shape.requests, data.ports)
        return bool(choices) and all(
            not template.requirements.incompatible_key(wanted, self.karpenter.provider.well_known)
            and large_enough & template.offerings.launchable(template.requirements & wanted)
            for wanted in choices
        )


def _types_in(template: NodeClaimTemplate, relaxations: list[PodData]) -> TypeSet:
    types = 0
    for data in relaxations:
        tolerated = not untolerated(template.pool.taints, data.tolerations)
        if tolerated and template.requirements.intersects(data.requirements):
            # An Exists or a bound lets the label be absent once it is joined to a NotIn, so it rules out no type.
            loose = [one.key for one in data.requirements if one.complement and not one.values]
            types |= template.types & template.instance_types.intersecting(data.requirements.without(*loose))
    return types
