"""First fit on the existing nodes alone, for as long as each step is certain."""

from collections.abc import Iterable

from sim.karpenter.accelerators.partial_simulation.context import PartialSimulationContext, ShapeOptions
from sim.karpenter.accelerators.partial_simulation.topology_limits import NONE_ADDED, AddedPods, Exclusion, Removal
from sim.karpenter.scheduling.input import is_candidates_pod
from sim.model.resources import Amounts, fits, less
from sim.state.masks import NodeSet
from sim.state.records import LivePod, StateNode


class PartialSimulation:
    """The first steps of one simulation. With no `removal`, it holds the steps that many candidates share."""

    def __init__(self, context: PartialSimulationContext, removal: Removal | None) -> None:
        self.context = context
        self.removal = removal
        self.took_uninitialized_node = False
        """One of the candidate's pods did so, which fails the simulation."""
        self.unplaced: list[LivePod] = []
        """The pods so far that are certain to get no existing node."""
        self.depends_on: NodeSet = 0
        """The nodes whose removal might have changed a step."""
        self._removed: NodeSet = removal.node if removal else 0
        self._has_stopped = False
        self._available: dict[StateNode, Amounts] = {}
        self._added: dict[int, AddedPods] = {}
        self._last_requests: Amounts = {}
        self._too_full: NodeSet = 0
        """The nodes found to lack room for `_last_requests`. Pods of one size are next to each other in the queue."""

    def fork(self, removal: Removal | None) -> "PartialSimulation":
        other = PartialSimulation(self.context, removal)
        other.unplaced, other.depends_on, other._has_stopped = self.unplaced.copy(), self.depends_on, self._has_stopped
        other._available, other._added = self._available.copy(), self._added.copy()
        return other

    def place(self, pods: Iterable[LivePod]) -> "PartialSimulation":
        self._has_stopped = self._has_stopped or not all(map(self._place, pods))
        return self

    def _place(self, pod: LivePod) -> bool:
        """Returns whether to go on to the next pod."""
        if pod.spec.volumes:
            return False
        options, is_candidates = self.context[pod.shape], is_candidates_pod(pod)
        barred = self._removed  # these refuse it at every attempt, and not only at this one
        if is_candidates and not pod.phase_pending:
            barred |= self.context.within_consolidate_after
        closed, doubtful = self._exclusion(options, is_candidates) if options.limits else (0, options.doubtful)
        node = self._first_with_room(pod, options.nodes, barred | closed)
        if node is None:
            return self._leave_unplaced(pod, options, barred)
        self.depends_on |= node.bit
        if node.bit & doubtful:
            return False
        if is_candidates and not node.initialized:
            self.took_uninitialized_node = True
            return False
        self._available[node] = less(self._available.get(node) or self.context.available[node.slot], pod.shape.requests)
        if options.counted_by:
            self._count(options, node)
        return True

    def _exclusion(self, options: ShapeOptions, is_candidates: bool) -> Exclusion:
        closed, doubtful = 0, 0
        for limit in options.limits:
            surely, maybe = limit.exclusion(self.removal, self._added.get(limit.identity, NONE_ADDED))
            closed, doubtful = closed | surely, doubtful | maybe
            self.depends_on |= limit.depends_on
        if is_candidates:  # if an uninitialized node does take the pod, the simulation fails, so assume that none does
            closed |= doubtful & self.context.karpenter.nodes.uninitialized
        return closed, doubtful | options.doubtful

    def _first_with_room(self, pod: LivePod, nodes: NodeSet, closed: NodeSet) -> StateNode | None:
        """Each of `nodes` had room for the pod at the start."""
        requests, available = pod.shape.requests, self._available
        if requests != self._last_requests:
            self._last_requests, self._too_full = requests, 0
        closed |= self._too_full
        if nodes & ~closed:
            for node in self.context.in_order(nodes):
                if not node.bit & closed:
                    if node not in available or fits(requests, available[node]):
                        return node
                    self._too_full |= node.bit
        return None

    def _leave_unplaced(self, pod: LivePod, options: ShapeOptions, barred: NodeSet) -> bool:
        """Returns whether to go on, which is so if the pod is certain to get no existing node later either.

        Unless a NodeClaim takes it at once, it is relaxed, or tried again after others have changed a count or a label.
        """
        placements, data = self.context.placements, options.data
        may_change = data.relaxed or options.limits or data.requirements.by_key
        if may_change and self._first_with_room(pod, placements.nodes(pod.shape), barred):
            is_exact = all(limit.is_exact for limit in options.limits)
            if not is_exact or not placements.is_sure_of_new_claim(data, len(self.unplaced)):
                return False
        self.unplaced.append(pod)
        self._count(options, None)
        return True

    def _count(self, options: ShapeOptions, node: StateNode | None) -> None:
        for identity in options.counted_by:
            self._added[identity] = self._added.get(identity, NONE_ADDED).plus(node)
