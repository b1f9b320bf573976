"""First fit on the existing nodes alone, for as long as each step is certain."""

from collections.abc import Hashable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from sim.karpenter.accelerators.cost_bounds import CheaperTypes
from sim.karpenter.accelerators.partial_simulation.context import PartialSimulationContext, PodOptions
from sim.karpenter.accelerators.partial_simulation.replacement import Replacement, UnplacedPod
from sim.karpenter.accelerators.partial_simulation.topology_limits import NONE_ADDED, AddedPods, Removal
from sim.karpenter.accelerators.placement_bounds import TemplateSet
from sim.karpenter.scheduling.volumes import exceeds_attach_limit
from sim.model.resources import Amounts, fits, less
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode


class PartialSimulation(Struct, eq=False):
    """The first steps of one simulation. With no `removal`, it holds the steps that many candidates share.

    Its collections are replaced and never changed, so a fork can share them.
    """

    _context: PartialSimulationContext
    replacement: Replacement
    removal: Removal | None = None
    took_uninitialized_node: bool = False
    """One of the candidates' pods did so, which fails the simulation."""
    unplaced: tuple[LivePod, ...] = ()
    """The pods so far that are certain to get no existing node. A shared step names the first pod of its kind."""
    needs_two_claims: bool = False
    depends_on: NodeSet = 0
    """The nodes whose removal might have changed a step."""
    has_stopped: bool = False
    _shared_steps: dict[Hashable, "PartialSimulation"] = {}
    _available: dict[StateNode, Amounts] = {}
    _added: dict[int, AddedPods] = {}
    _using_ports_or_volumes: tuple[tuple[StateNode, LivePod], ...] = ()

    def fork(self, removal: Removal | None) -> "PartialSimulation":
        return replace(self, removal=removal, _shared_steps={})

    def place(self, pods: Iterable[LivePod]) -> "PartialSimulation":
        self.has_stopped = self.has_stopped or not all(map(self._place, pods))
        return self

    def shared_step(self, pod: LivePod, removed: NodeSet) -> "PartialSimulation | None":
        """This simulation with one more pod. None if that might go differently without the removed nodes."""
        key = (pod.shape, pod.phase_pending, pod.spec.volumes) if pod.node and pod.node.bit & removed else pod
        following = self._shared_steps.get(key)
        if following is None:
            for limit in self._context.options_of(pod).limits:
                if limit.depends_on & removed:
                    return None
            following = self._shared_steps[key] = replace(self, _shared_steps={})
            following.has_stopped = not following._place(pod)
        return None if following.depends_on & removed else following

    def has_failed(self, cheaper: CheaperTypes | None) -> bool:
        """`cheaper` is None for drift. Only consolidation is limited to one replacement, and to a cheaper one."""
        if self.took_uninitialized_node or cheaper is None or not self.unplaced:
            return self.took_uninitialized_node
        return self.needs_two_claims or self.replacement.is_impossible or self.replacement.is_too_costly(cheaper)

    def _place(self, pod: LivePod) -> bool:
        """Returns whether to go on to the next pod."""
        context, removal = self._context, self.removal
        options = context.options_of(pod)
        is_candidates = pod.node is not None and not pod.node.marked_for_deletion
        barred = removal.nodes if removal else 0  # these refuse it at every attempt, and not only at this one
        if is_candidates and not pod.phase_pending:
            barred |= context.within_consolidate_after
        closed = doubtful = 0
        for limit in options.limits:
            surely, maybe = limit.exclusion(removal, self._added.get(limit.identity, NONE_ADDED))
            closed, doubtful = closed | surely, doubtful | maybe
            self.depends_on |= limit.depends_on
        if doubtful and is_candidates:  # if an uninitialized node takes the pod, all fails, so assume that none does
            closed |= doubtful & context.karpenter.nodes.uninitialized
        node = self._first_fit(pod, options.nodes, barred | closed)
        if node is None:
            return self._leave_unplaced(pod, options, barred)
        self.depends_on |= node.bit
        if node.bit & (doubtful | options.doubtful):
            return False
        if is_candidates and not node.initialized:
            self.took_uninitialized_node = True
            return False
        self._add(pod, options, node)
        return True

    def _add(self, pod: LivePod, options: PodOptions, node: StateNode) -> None:
        before = self._available.get(node) or self._context.available[node.slot]
        self._available = self._available | {node: less(before, pod.shape.requests)}
        if pod.spec.volumes or pod.shape.ports:
            self._using_ports_or_volumes += ((node, pod),)
        self._count(options, node)

    def _count(self, options: PodOptions, node: StateNode | None) -> None:
        for identity in options.counted_by:
            self._added = self._added | {identity: self._added.get(identity, NONE_ADDED).plus(node)}

    def _first_fit(self, pod: LivePod, nodes: NodeSet, closed: NodeSet) -> StateNode | None:
        """Each of `nodes` had room for the pod at the start."""
        requests, available, is_plain = pod.shape.requests, self._available, not (pod.spec.volumes or pod.shape.ports)
        left, first_of = nodes and nodes ^ (nodes & closed), self._context.first_of
        while left and (node := first_of(left)):
            has_room = node not in available or fits(requests, available[node])
            if has_room and (is_plain or self._has_ports_and_attachments_for(pod, node)):
                return node
            left ^= node.bit
        return None

    def _has_ports_and_attachments_for(self, pod: LivePod, node: StateNode) -> bool:
        added = [other for target, other in self._using_ports_or_volumes if target is node]
        used = [
            port for port in (*node.ports, *(port for one in added for port in one.shape.ports)) if not port.sidecar
        ]
        if any(wanted.clashes(port) for wanted in pod.shape.ports if not wanted.sidecar for port in used):
            return False
        return not exceeds_attach_limit(self._context.karpenter.cluster, node, [*added, pod])

    def _leave_unplaced(self, pod: LivePod, options: PodOptions, barred: NodeSet) -> bool:
        """Returns whether to go on, which is so if the pod is certain to get no existing node later either.

        Unless a NodeClaim takes it at once, it is relaxed, or tried again after others have changed a count or a label.
        """
        if options.volumes is None:
            return False
        data, opens = options.data, self._templates_it_opens(options)
        may_change = data.relaxed or options.limits or data.requirements.by_key or pod.spec.volumes
        if (
            not opens
            and may_change
            and (node := self._first_fit(pod, self._context.placements.nodes(pod.shape), barred))
        ):
            self.depends_on |= node.bit
            return False
        if opens and (alike := self.replacement.certain_pods.get(pod.shape)):
            self.needs_two_claims |= bool(data.ports) or any(
                limit.refuses_same_claim(self.removal, self._added.get(limit.identity, NONE_ADDED), alike)
                for limit in options.limits
            )
        self.unplaced += (pod,)
        self.replacement = self.replacement.plus(UnplacedPod(pod.shape, options.volumes, pod.node is None, opens))
        if self.removal and self.has_failed(self.removal.cheaper):
            return False
        self._count(options, None)
        return True

    def _templates_it_opens(self, options: PodOptions) -> TemplateSet:
        assert options.volumes is not None
        for limit in options.limits:
            if not limit.allows_new_claim(self.removal, self._added.get(limit.identity, NONE_ADDED), options.volumes):
                return 0
        return self._context.placements.templates_opened_by(options.data, options.volumes, len(self.unplaced))
