"""First fit on the existing nodes alone, for as long as each step is certain."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sim.karpenter.accelerators.packed_amounts import Packed
from sim.karpenter.accelerators.partial_simulation.context import Group, PartialSimulationContext, PodOptions
from sim.karpenter.accelerators.partial_simulation.replacement import Replacement, UnplacedPod
from sim.karpenter.accelerators.partial_simulation.topology_groups import ALL_NODES
from sim.karpenter.accelerators.placement_bounds import TemplateSet
from sim.karpenter.accelerators.pod_summary import PodKind, PodSummary
from sim.karpenter.accelerators.replacement_types import CheaperTypes
from sim.karpenter.scheduling.volumes import exceeds_attach_limit
from sim.model.requirements import Requirements
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode


class PartialSimulation(Struct, eq=False):
    """The first steps of one simulation. With no `candidates`, it holds steps that many candidates share."""

    _context: PartialSimulationContext
    replacement: Replacement
    took_uninitialized_node: bool = False
    """One of the candidates' pods did so, which fails the simulation."""
    unplaced: tuple[PodKind, ...] = ()
    """The pods so far that are certain to get no existing node."""
    needs_two_claims: bool = False
    depends_on: NodeSet = 0
    """The nodes whose removal might have changed a step."""
    has_stopped: bool = False
    following: dict[PodKind, "PartialSimulation"] = {}
    """The shared steps that have been taken from here."""
    _candidates: Sequence[PodSummary] = ()
    _removed: NodeSet = 0
    _cheaper: CheaperTypes | None = None
    """What may replace the candidates, if they are being consolidated."""
    _requested: dict[StateNode, Packed] = {}
    _counts: dict[Group, Any] = {}
    _using_ports_or_volumes: tuple[tuple[StateNode, LivePod], ...] = ()

    def copy(self) -> "PartialSimulation":
        return replace(self, following={}, _requested=self._requested.copy(), _counts=self._counts.copy())

    def without(
        self, candidates: Sequence[PodSummary], nodes: NodeSet, cheaper: CheaperTypes | None
    ) -> "PartialSimulation":
        """A copy that goes on alone, with the candidates' nodes removed."""
        own = self.copy()
        own._candidates, own._removed, own._cheaper = candidates, nodes, cheaper
        for group, counts in self._counts.items():
            if group.depends_on & nodes:
                own._counts[group] = group.without(counts, candidates)
        return own

    def place(self, pods: Iterable[PodKind]) -> "PartialSimulation":
        self.has_stopped = self.has_stopped or not all(map(self._place, pods))
        return self

    def shared_step(self, pod: PodKind, removed: NodeSet) -> "PartialSimulation | None":
        """This simulation with one more pod. None if that is sure to depend on the removed nodes."""
        if self._context[pod].depends_on & removed:
            return None
        following = self.following[pod] = self.copy()
        following.has_stopped = not following._place(pod)
        return following

    def has_failed(self, cheaper: CheaperTypes | None) -> bool:
        """`cheaper` is None for drift. Only consolidation is limited to one replacement, and to a cheaper one."""
        if self.took_uninitialized_node or cheaper is None or not self.unplaced:
            return self.took_uninitialized_node
        return self.needs_two_claims or self.replacement.is_too_costly[cheaper]

    def _place(self, pod: PodKind) -> bool:
        """Returns whether to go on to the next pod."""
        options = self._context[pod]
        nodes, doubtful = options.nodes, ALL_NODES if options.has_unmodelled_rule else 0
        for group, rule in options.rules if nodes else ():
            allowed, uncertain = group.open_nodes(self._counts_of(group), rule)
            nodes, doubtful = nodes & allowed, doubtful | uncertain
        if doubtful and pod.is_candidates:  # if an uninitialized node takes the pod, all fails, so assume none does
            nodes &= ~(doubtful & self._context.karpenter.nodes.uninitialized)
        node = self._first_fit(pod, nodes) if nodes else None
        if node is None:
            self.depends_on |= options.depends_on
            return self._leave_unplaced(pod, options)
        self.depends_on |= options.depends_on | node.bit
        if (doubtful or options.doubtful) and node.bit & (doubtful | options.doubtful):
            return False
        if pod.is_candidates and not node.initialized:
            self.took_uninitialized_node = True
            return False
        self._requested[node] = self._requested.get(node, 0) + pod.requests
        if pod.has_ports_or_volumes:
            self._using_ports_or_volumes += ((node, pod.pod),)
        if options.counted_by:
            self._count(options, node.bit)
        return True

    def _counts_of(self, group: Group) -> Any:
        counts = self._counts.get(group)
        if counts is None:
            is_affected = group.depends_on & self._removed
            counts = group.without(group.initial, self._candidates) if is_affected else group.initial
            self._counts[group] = counts
        return counts

    def _count(self, options: PodOptions, node: NodeSet) -> None:
        for group in options.counted_by:
            self._counts[group] = group.plus(self._counts_of(group), node)

    def _first_fit(self, pod: PodKind, nodes: NodeSet) -> StateNode | None:
        """Each of `nodes` had room for the pod at the start."""
        context = self._context
        if gone := nodes & self._removed:
            nodes ^= gone
        while nodes and (node := context.first_of(nodes)):
            requested = self._requested.get(node)
            is_full = requested and (context.fullness[node.slot] + requested + pod.requests) & context.packer.overflow
            if not is_full and (
                not (pod.has_ports_or_volumes or node.volume_mounts) or self._can_attach(pod.pod, node)
            ):
                return node
            nodes ^= node.bit
        return None

    def _can_attach(self, pod: LivePod, node: StateNode) -> bool:
        """Whether the pod's host ports are free, and the node stays within its limit of attached volumes."""
        added = [other for target, other in self._using_ports_or_volumes if target is node]
        if pod.shape.ports:
            used = (*node.ports, *(port for other in added for port in other.shape.ports))
            wanted = [port for port in pod.shape.ports if not port.sidecar]
            if any(port.clashes(other) for other in used if not other.sidecar for port in wanted):
                return False
        return not exceeds_attach_limit(self._context.karpenter.cluster, node, [*added, pod])

    def _leave_unplaced(self, pod: PodKind, options: PodOptions) -> bool:
        """Returns whether to go on, which is so if the pod is certain to get no existing node later either."""
        if options.volumes is None:
            return False
        opens = self._templates_it_opens(pod, options, options.volumes)
        if not opens and (node := self._later_fit(pod, options)):
            self.depends_on |= node.bit
            return False
        if opens and (alike := self.replacement.certain_pods.get(pod.shape)):
            self.needs_two_claims |= bool(pod.data.ports) or any(
                group.refuses_same_claim(self._counts_of(group), rule, alike) for group, rule in options.rules
            )
        self.unplaced += (pod,)
        self.replacement = self.replacement.plus[UnplacedPod(pod.shape, options.volumes, pod.is_pending, opens)]
        if self._cheaper and self.has_failed(self._cheaper):
            return False
        self._count(options, 0)
        return True

    def _templates_it_opens(self, pod: PodKind, options: PodOptions, volumes: Requirements) -> TemplateSet:
        if options.has_unmodelled_rule:
            return 0
        for group, rule in options.rules if volumes.by_key else ():
            if not group.allows_new_claim(self._counts_of(group), rule, volumes):
                return 0
        return self._context.placements.templates_opened_by(pod.data, volumes, len(self.unplaced))

    def _later_fit(self, pod: PodKind, options: PodOptions) -> StateNode | None:
        """A pod that gets no NodeClaim is relaxed, or tried again after others have changed a count or a label."""
        data, context = pod.data, self._context
        has_rules = options.rules or options.has_unmodelled_rule
        if not (data.relaxed or has_rules or data.requirements.by_key or pod.pod.spec.volumes):
            return None
        return self._first_fit(pod, context.open_to(pod, context.placements.nodes[pod.shape]))
