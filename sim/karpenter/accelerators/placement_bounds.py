"""Bounds on where a pod could go in a disruption simulation, found without running one."""

from collections.abc import Iterable
from functools import cache

from sim.karpenter.accelerators.pod_summary import PodSummaries
from sim.karpenter.context import KarpenterContext
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.topology_constraint import AFFINITY, EVERY_NODE, SPREAD
from sim.model.labels import HOSTNAME
from sim.model.pods import PodShape
from sim.model.requirements import Requirement, Requirements
from sim.model.resources import Amounts, fits
from sim.model.taints import untolerated
from sim.state.masks import NodeSet, TypeSet
from sim.state.pod_counts import PodCounts

TemplateSet = int
"""A set of NodeClaim templates, with one bit for each in the order in which they are tried."""


class PlacementBounds:
    """The nodes and instance types that a pod could possibly take, whatever else the simulation has placed.

    Call `forget_nodes` after any node changes. Make a new instance when the templates or the pod data are rebuilt.
    """

    def __init__(self, karpenter: KarpenterContext, summaries: PodSummaries) -> None:
        self.karpenter = karpenter
        self.summaries = summaries
        self._schedulable = karpenter.nodes
        self._nodes: dict[PodShape, NodeSet] = {}
        self._types: dict[PodShape, tuple[TypeSet, ...]] = {}
        self._accepting: dict[tuple[PodData, Requirements], list[tuple[NodeClaimTemplate, TemplateSet]]] = {}
        self._within_limits: dict[tuple[NodeClaimTemplate, int], bool] = {}
        self._hostname_limits = cache(self._find_hostname_limits)
        self._may_drop_claims = any(
            one.requirements.minimums and one.types.bit_count() > one.max_types for one in karpenter.templates
        )
        """A NodeClaim that is cut to its cheapest types may miss its minValues, and is then not created."""

    def forget_nodes(self) -> None:
        self._nodes, self._within_limits = {}, {}

    def nodes(self, shape: PodShape) -> NodeSet:
        """Includes every existing node that would take such a pod, however far it is relaxed."""
        nodes = self._nodes.get(shape)
        if nodes is None:
            like = self.summaries.representative(shape)
            nodes = self._nodes[shape] = self._find_nodes(shape) if like is shape else self.nodes(like)
        return nodes

    def that_may_use(self, shapes: Iterable[PodShape], nodes: NodeSet) -> list[PodShape]:
        """Room is checked first, because it is cheapest and settles the question for most shapes."""
        most: dict[str, int] = {}
        for node in self.karpenter.cluster.nodes.of(nodes):
            available = self._schedulable.available.amounts[node.slot]
            most |= {name: amount for name, amount in available.items() if amount > most.get(name, 0)}
        return [shape for shape in shapes if fits(shape.requests, most) and self.nodes(shape) & nodes]

    def types(self, shape: PodShape) -> tuple[TypeSet, ...]:
        """For each template, includes every instance type whose labels and taints would allow such a pod."""
        if shape not in self._types:
            relaxations = self.karpenter.pod_data[shape].relaxations
            self._types[shape] = tuple(_types_in(template, relaxations) for template in self.karpenter.templates)
        return self._types[shape]

    def templates_opened_by(self, data: PodData, volumes: Requirements, opened: int) -> TemplateSet:
        """The templates from which the pod's first attempt might open a NodeClaim, after `opened` others.

        It is 0 unless one of them is certain to take the pod. Its topology constraints must allow a new NodeClaim.
        """
        key = (data, volumes)
        if key not in self._accepting:
            self._accepting[key] = [] if self._may_drop_claims else self._find_accepting(data, volumes)
        for template, possible in self._accepting[key]:
            if not template.pool.limits or self._limits_allow(template, opened + 1):
                return possible
        return 0

    def _find_accepting(self, data: PodData, volumes: Requirements) -> list[tuple[NodeClaimTemplate, TemplateSet]]:
        """Each template that is certain to take the pod, with those up to it that might."""
        found, possible = [], 0
        for index, template in enumerate(self.karpenter.templates):
            if _types_in(template, [data]) & template.fitting({}, data.shape.requests):
                possible |= 1 << index
                if self._accepts_in_any_domain(template, data, volumes):
                    found.append((template, possible))
        return found

    def _limits_allow(self, template: NodeClaimTemplate, claims: int) -> bool:
        key = (template, claims)
        if key not in self._within_limits:
            self._within_limits[key] = limits_allow(
                template, claims, self._schedulable.remaining_resources(template.pool)
            )
        return self._within_limits[key]

    def _find_nodes(self, shape: PodShape) -> NodeSet:
        with_room = self._schedulable.available.fitting(shape.requests)
        if not with_room:
            return 0
        relaxations, compatible = self.karpenter.pod_data[shape].relaxations, 0
        for data in relaxations:
            compatible |= self._schedulable.compatible_with(data, None)
        for counts, most in self._hostname_limits(relaxations[-1]):
            with_room &= ~counts.more_than(most)
        return with_room & compatible

    def _find_hostname_limits(self, data: PodData) -> list[tuple[PodCounts, int]]:
        """For each required spread or anti-affinity over hostnames, its pods and the most that a node may have."""
        counts = self.karpenter.cluster.pod_counts
        return [
            (counts.of(one.query), one.max_skew - one.query.matches(data.shape) if one.kind == SPREAD else 0)
            for one in data.topology_constraints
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


def limits_allow(template: NodeClaimTemplate, claims: int, remaining: Amounts) -> bool:
    """Whether the NodePool's limits leave room for that many NodeClaims of its largest instance type."""
    each = {name: left // claims - 1 for name, left in remaining.items()}
    return not template.types & ~template.instance_types.within_limits(each)


def _types_in(template: NodeClaimTemplate, relaxations: list[PodData]) -> TypeSet:
    types = 0
    for data in relaxations:
        tolerated = not untolerated(template.pool.taints, data.tolerations)
        if tolerated and template.requirements.intersects(data.requirements):
            # An Exists or a bound lets the label be absent once it is joined to a NotIn, so it rules out no type.
            loose = [one.key for one in data.requirements if one.complement and not one.values]
            types |= template.types & template.instance_types.intersecting(data.requirements.without(*loose))
    return types
