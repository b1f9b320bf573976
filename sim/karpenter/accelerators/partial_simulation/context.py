"""Where each kind of pod may go, for all the partial simulations of one instant."""

from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from sim.karpenter.accelerators.partial_simulation.replacement import Replacements
from sim.karpenter.accelerators.partial_simulation.topology_groups import (
    PartialGroup,
    PartialHostnameGroup,
    PartialSpreadGroup,
    SpreadDomains,
)
from sim.karpenter.accelerators.partial_simulation.topology_rules import TopologyRule, TopologyRules
from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.accelerators.pod_summary import PodKind
from sim.karpenter.accelerators.replacement_types import CACHE_SIZE, ReplacementTypes
from sim.karpenter.scheduling.topology_constraint import TopologyConstraint
from sim.model.labels import HOSTNAME
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.state.masks import NodeSet
from sim.state.records import LivePod

Group = PartialGroup[Any]


class PodOptions(Struct):
    """Where the pods of one kind may go at their first attempt."""

    nodes: NodeSet
    """The nodes whose room, labels and taints suit it, less those that `consolidateAfter` keeps from it."""
    doubtful: NodeSet
    """The nodes on which only the scheduler can tell what would happen."""
    volumes: Requirements | None = None
    """What its volumes require. None for a pod that only the scheduler can place."""
    rules: list[tuple[Group, TopologyRule]] = []
    has_unmodelled_rule: bool = False
    counted_by: list[Group] = []
    depends_on: NodeSet = 0
    """The nodes whose removal would change what its rules allow."""


class LastingFacts:
    """What the partial simulations of many instants share. Make a new one when the templates are rebuilt."""

    def __init__(self, placements: PlacementBounds, types: ReplacementTypes) -> None:
        self.placements = placements
        self.karpenter = placements.karpenter
        self.replacements = Replacements(placements, types)
        self.rules = TopologyRules(self.karpenter)
        self.first_of = lru_cache(maxsize=CACHE_SIZE)(self.karpenter.nodes.order.first)
        """The one of some nodes that the scheduler tries first."""
        self._domains: dict[Hashable, SpreadDomains | None] = {}
        self._nodes_version = -1

    def refresh(self) -> None:
        self.rules.refresh()
        if self._nodes_version != self.karpenter.cluster.nodes.version:
            self._nodes_version, self._domains = self.karpenter.cluster.nodes.version, {}
            self.first_of.cache_clear()

    def domains_of(self, spread: TopologyConstraint) -> SpreadDomains | None:
        key = (spread.key, spread.node_filter)
        if key not in self._domains:
            self._domains[key] = SpreadDomains.of(self.karpenter, spread)
        return self._domains[key]


class PartialSimulationContext(dict[PodKind, PodOptions]):
    """The options of each kind of pod, worked out when they are first asked for."""

    def __init__(self, facts: LastingFacts, background: list[LivePod], within_consolidate_after: NodeSet) -> None:
        facts.refresh()
        self.facts = facts
        self.karpenter = facts.karpenter
        self.placements = facts.placements
        self.first_of = facts.first_of
        self.fullness = facts.placements.fullness
        self.packer = facts.placements.summaries.packer
        self._within_consolidate_after = within_consolidate_after
        self._groups: dict[int, Group | None] = {}
        self._left: defaultdict[int, list[NodeSet]] = defaultdict(list)
        """By the identity of each group, the node of each background pod that it no longer counts there."""
        for pod in background:
            has_every_volume = not pod.spec.volumes or self.karpenter.volume_alternatives(pod.spec.volumes)
            if pod.node and pod.active and has_every_volume:
                for constraint in facts.rules[self.karpenter.pod_data[pod.shape]].counted_by:
                    self._left[constraint.identity].append(pod.node.bit)

    def open_to(self, kind: PodKind, nodes: NodeSet) -> NodeSet:
        barred = self._within_consolidate_after
        return nodes & ~barred if barred and kind.is_candidates and kind.has_started else nodes

    def __missing__(self, kind: PodKind) -> PodOptions:
        schedulable, data = self.karpenter.nodes, kind.data
        nodes = self.open_to(kind, schedulable.with_room[kind.shape])
        volumes = self._volumes_of(kind)
        if volumes is None:
            options = PodOptions(nodes, nodes)
        else:
            options = PodOptions(nodes and nodes & schedulable.compatible_with(data), 0, volumes)
            if data.requirements is not NO_REQUIREMENTS or volumes is not NO_REQUIREMENTS:
                self._narrow_by_labels(options, data.requirements, volumes)
            self._add_topology(options, kind)
        self[kind] = options
        return options

    def _volumes_of(self, kind: PodKind) -> Requirements | None:
        karpenter, data, claims = self.karpenter, kind.data, kind.pod.spec.volumes
        shares_ports = data.ports and not karpenter.cluster.behavior.claims_have_own_ports
        if kind.shape.claims_devices or shares_ports or HOSTNAME in data.requirements.by_key:
            return None
        if not claims:
            return NO_REQUIREMENTS
        ways = karpenter.volume_alternatives(claims) or []
        is_rewritten = karpenter.shape_as_read(kind.pod) is not kind.shape
        return None if is_rewritten or len(ways) != 1 or HOSTNAME in ways[0].by_key else ways[0]

    def _narrow_by_labels(self, options: PodOptions, own: Requirements, volumes: Requirements) -> None:
        """On a node without a label that may be absent, a NotIn defines it for the pods that follow."""
        domains = self.karpenter.nodes.domains
        for key in own.optional_keys + volumes.optional_keys:
            options.doubtful |= domains(key).get(None, 0)
        for key, wanted in volumes.by_key.items():
            suiting = [members for value, members in domains(key).items() if value is not None and wanted.has(value)]
            options.nodes &= options.doubtful | sum(suiting)

    def _add_topology(self, options: PodOptions, kind: PodKind) -> None:
        rules, options.has_unmodelled_rule, counted_by = self.facts.rules[kind.data]
        for rule in rules:
            if group := self._group_of(rule.constraint):
                options.rules.append((group, rule))
                options.depends_on |= group.depends_on
            else:
                options.has_unmodelled_rule = True
        options.counted_by.extend(filter(None, map(self._group_of, counted_by)))

    def _group_of(self, constraint: TopologyConstraint) -> Group | None:
        identity = constraint.identity
        if identity in self._groups:
            return self._groups[identity]
        group: Group | None = None
        if constraint.key == HOSTNAME:
            group = PartialHostnameGroup(self.karpenter, constraint)
        elif domains := self.facts.domains_of(constraint):
            group = PartialSpreadGroup(self.karpenter, constraint, domains, self._left[identity])
        self._groups[identity] = group
        return group
