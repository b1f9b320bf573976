"""The topology groups of one solve, and the requirements that they add to a node or a NodeClaim."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.topology_constraint import EVERY_NODE, TopologyConstraint
from sim.karpenter.scheduling.topology_group import DomainGroup, HostnameGroup, TopologyGroup
from sim.karpenter.scheduling.topology_inputs import TopologyInputs
from sim.model.labels import ALIASES, HOSTNAME
from sim.model.pods import PodAffinityTerm
from sim.model.requirements import Requirement, Requirements
from sim.state.masks import NodeSet
from sim.state.records import LivePod


class MatchingTopology(NamedTuple):
    """A topology group that constrains a pod: through its own spread or affinity, or another pod's anti-affinity."""

    group: TopologyGroup
    self_selecting: bool
    """The pod is one of those that the group counts."""
    pod_domains: Requirement
    """The domains that the pod's node selector and required node affinity allow."""


class Topology:
    """The topology groups of one solve.

    Karpenter makes every group at the start. Here a group is made when a pod first needs it, and is then told of the
    placements that it missed, because most simulations end before they need most groups.
    """

    def __init__(self, context: SchedulingContext, pods: list[LivePod], destinations: NodeSet) -> None:
        self._context = context
        self._inputs = TopologyInputs(context, pods, destinations)
        self._scans = context.settings.domain_lookup == "scan"
        self.ties = self._inputs.ties
        self._groups: dict[int, TopologyGroup] = {}
        self._missed: dict[int, list[tuple[PlacementTarget, Requirements]]] = {}
        self._definitions: dict[int, TopologyConstraint] = {}
        """The constraint that defines each group. It is that of the first pod to have one with that identity."""
        for shape in dict.fromkeys([pod.shape for pod in pods]):
            data = context.pod_data[shape]
            for constraint in data.inverse_constraints + data.topology_constraints:
                self._definitions.setdefault(constraint.identity, constraint)

    def matching(self, data: PodData, volumes: list[Requirements] | None = None) -> list[MatchingTopology]:
        """The groups that constrain a pod. In Karpenter, its volumes have no bearing on their domains."""
        constraints = data.topology_constraints
        if inverses := self._context.pod_data.constraints.inverses_against(data.shape):
            constraints = [*constraints, *filter(self._is_in_force, inverses)]
        if not constraints:
            return []
        groups, counted_by = dict.fromkeys(map(self.group, constraints)), data.counted_by()
        return [
            MatchingTopology(group, group.constraint.identity in counted_by, data.strict_requirements[group.key])
            for group in groups
        ]

    def record(self, data: PodData, target: PlacementTarget) -> None:
        """Count a pod that was just placed.

        As in Karpenter, a group that only arises when a later pod is relaxed never learns of this placement.
        """
        self.ties.placements += 1
        for identity in data.counted_by():
            if identity in self._groups:
                _count(self._groups[identity], target, target.requirements)
            elif identity in self._definitions:
                self._missed.setdefault(identity, []).append((target, target.requirements))

    def register(self, hostname: str) -> None:
        """Make a new NodeClaim's hostname a known domain."""
        if self._scans:
            self._inputs.hostnames.append(hostname)
            for group in self._hostname_groups():
                group.register(hostname)

    def unregister(self, hostname: str) -> None:
        """Undo the last `register`."""
        if self._scans:
            self._inputs.hostnames.pop()
            for group in self._hostname_groups():
                group.unregister(hostname)

    def _hostname_groups(self) -> Iterable[DomainGroup]:
        return (group for group in self._groups.values() if isinstance(group, DomainGroup) and group.key == HOSTNAME)

    def group(self, constraint: TopologyConstraint) -> TopologyGroup:
        identity = constraint.identity
        group = self._groups.get(identity)
        if group is None:
            of_bound_pod = self._inverse_of_bound_pod(constraint) if constraint.inverse else None
            definition = of_bound_pod or self._definitions.get(identity, constraint)
            group = self._groups[identity] = self._new_group(definition)
            for target, requirements in self._missed.pop(identity, ()):
                _count(group, target, requirements)
        return group

    def _new_group(self, constraint: TopologyConstraint) -> TopologyGroup:
        kind = HostnameGroup if constraint.key == HOSTNAME and not self._scans else DomainGroup
        return kind(self._inputs, constraint)

    def _is_in_force(self, inverse: TopologyConstraint) -> bool:
        """Whether a pod of this solve, or one that stays where it is, has the anti-affinity term."""
        in_this_solve = inverse.identity in self._definitions or inverse.identity in self._groups
        return in_this_solve or self._inverse_of_bound_pod(inverse) is not None

    def _inverse_of_bound_pod(self, inverse: TopologyConstraint) -> TopologyConstraint | None:
        """The inverse anti-affinity as the first bound pod with that term defines it, if any such pod stays."""
        term = inverse.source
        assert isinstance(term, PodAffinityTerm)
        carriers = self._context.cluster.pod_counts.carriers.get(term)
        for node in carriers.per_node if carriers else ():
            for pod in node.pods.values():
                if term in pod.shape.pod_terms and pod not in self._inputs.moving.get(pod.shape, ()):
                    return replace(inverse, tolerated=pod.shape.tolerations)
        return None


NewTopology = Callable[[SchedulingContext, list[LivePod], NodeSet], Topology]


def _count(group: TopologyGroup, target: PlacementTarget, requirements: Requirements) -> None:
    node_filter = group.constraint.node_filter
    if node_filter == EVERY_NODE or node_filter.matches(requirements, target.taints, target.hostname):
        group.record(target, requirements)


_Answer = tuple[DomainGroup, Requirement, Collection[str]]
"""A group, the domains that the target offers, and the domains that the group allows."""


def add_requirements(
    topologies: list[MatchingTopology], target: PlacementTarget, requirements: Requirements
) -> Requirements | Refusal:
    """Ask each group, on its own, which domains the pod may take, and add every answer to the requirements."""
    answers: list[_Answer] = []
    for group, self_selecting, pod_domains in topologies:
        if isinstance(group, HostnameGroup):
            if not group.admits(self_selecting, pod_domains, target):
                return group.refusal()
        elif isinstance(group, DomainGroup):
            is_hostname = group.key == HOSTNAME
            node_domains = Requirement.one_of(HOSTNAME, target.hostname) if is_hostname else requirements[group.key]
            allowed = group.next_domains(self_selecting, pod_domains, node_domains)
            if node_domains.only_value in allowed:
                continue  # the target has one domain, and keeps it
            answers.append((group, node_domains, allowed))
            if not allowed:
                break
    return _join_answers(answers, target, requirements) if answers else requirements


def _join_answers(answers: list[_Answer], target: PlacementTarget, before: Requirements) -> Requirements | Refusal:
    """Two groups with the same key may choose different domains, which refuses the pod."""
    after = before
    for group, own, allowed in answers:
        kept = [value for value in own.values if value in allowed] if own.is_list else list(filter(own.has, allowed))
        if not kept:
            return group.refusal()
        if group.key != HOSTNAME:
            after &= Requirement.one_of(group.key, *sorted(kept))
    for group, _, _ in answers:
        key = ALIASES.get(group.key, group.key)
        if key != HOSTNAME and not before.allows(after[key], target.may_be_undefined):
            return group.refusal()
    return after
