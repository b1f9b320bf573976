"""A simulation in miniature: first fit on the existing nodes alone, for as long as each step is certain.

Most simulations fail, because a pod takes a node that is still starting or because no cheaper node holds the pods that
are left over. A rehearsal sees both at a tenth of the cost. It only ever rules a candidate out: the solver has the last
word on the rest.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator

from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.quotas import NONE_JOINED, AddedPods, Verdict
from sim.karpenter.disruption.reach import PlacementBounds
from sim.karpenter.disruption.simulate import Simulator
from sim.karpenter.disruption.stage import PartialSimulationContext, ShapeOptions
from sim.karpenter.scheduling.scheduler import queue_order
from sim.model.resources import Amounts, fits, less
from sim.state.records import LivePod, StateNode


class PartialSimulation:
    def __init__(self, stage: PartialSimulationContext, candidate: Candidate | None) -> None:
        self.stage = stage
        self.candidate = candidate
        self.took_starting_node = False
        """One of the candidate's pods did, which fails the simulation."""
        self.leftovers: list[LivePod] = []
        """The pods so far that get no existing node."""
        self.swayed_by = 0
        """The nodes without which it might have gone otherwise."""
        self._gone = candidate.node.bit if candidate else 0
        self._is_over = False
        self._free: dict[StateNode, Amounts] = {}
        self._joined: dict[int, AddedPods] = {}
        self._size: Amounts = {}
        self._full = 0
        """The nodes found to lack room for `_size`. Pods of one size come together."""

    def fork(self, candidate: Candidate | None) -> "PartialSimulation":
        other = PartialSimulation(self.stage, candidate)
        other.leftovers, other.swayed_by, other._is_over = self.leftovers.copy(), self.swayed_by, self._is_over
        other._free, other._joined = self._free.copy(), self._joined.copy()
        return other

    def play(self, pods: Iterable[LivePod]) -> "PartialSimulation":
        self._is_over = self._is_over or not all(map(self._place, pods))
        return self

    def _place(self, pod: LivePod) -> bool:
        """Returns whether to go on."""
        if pod.spec.volumes:
            return False
        role, is_own = self.stage[pod.shape], pod.node is not None and not pod.node.leaving
        barred = self._gone  # closed to it at every try, and not just at this one
        if is_own and not pod.phase_pending:
            barred |= self.stage.shielded
        closed, doubtful = self._verdict(role, is_own=is_own) if role.quotas else (0, role.doubtful)
        node = self._first_with_room(pod, role.nodes, barred | closed)
        if node is None:
            return self._leave_over(pod, role, barred)
        self.swayed_by |= node.bit
        if node.bit & doubtful:
            return False
        if is_own and not node.initialized:
            self.took_starting_node = True
            return False
        self._free[node] = less(self._free.get(node) or self.stage.free[node.slot], pod.shape.requests)
        if role.counted_by:
            self._count(role, node)
        return True

    def _verdict(self, role: ShapeOptions, *, is_own: bool) -> Verdict:
        closed, doubtful = 0, 0
        for quota in role.quotas:
            surely, maybe = quota.verdict(self.candidate, self._joined.get(quota.identity, NONE_JOINED))
            closed, doubtful = closed | surely, doubtful | maybe
            self.swayed_by |= quota.swayed_by
        if is_own:  # if a starting node does take it, the simulation fails anyway, so suppose that none does
            closed |= doubtful & self.stage.karpenter.fleet.starting
        return closed, doubtful | role.doubtful

    def _first_with_room(self, pod: LivePod, nodes: int, closed: int) -> StateNode | None:
        """Each of `nodes` had room for the pod at the start."""
        requests, free = pod.shape.requests, self._free
        if requests != self._size:
            self._size, self._full = requests, 0
        closed |= self._full
        if nodes & ~closed:
            for node in self.stage.in_order(nodes):
                if not node.bit & closed:
                    if node not in free or fits(requests, free[node]):
                        return node
                    self._full |= node.bit
        return None

    def _leave_over(self, pod: LivePod, role: ShapeOptions, barred: int) -> bool:
        """Returns whether to go on, which is if the pod is sure to get no node later either.

        Unless a claim takes it at once, it is relaxed, or tried again when others have changed a count or a label.
        """
        reach = self.stage.reach
        has_second_chance = role.wish.relaxed or role.quotas or role.wish.requirements.by_key
        if has_second_chance and self._first_with_room(pod, reach.nodes(pod.shape), barred):
            understood = all(quota.is_exact for quota in role.quotas)
            if not understood or not reach.is_sure_of_claim(role.wish, len(self.leftovers)):
                return False
        self.leftovers.append(pod)
        self._count(role, None)
        return True

    def _count(self, role: ShapeOptions, node: StateNode | None) -> None:
        for identity in role.counted_by:
            self._joined[identity] = self._joined.get(identity, NONE_JOINED).plus(node)


class PartialSimulations:
    """Good for one instant. Until its first pod's turn, most candidates make no difference, so that part is shared."""

    def __init__(self, reach: PlacementBounds, simulator: Simulator, shielded: int = 0) -> None:
        self._reach = reach
        self._shielded = shielded
        self._some_node_starts = bool(reach.fleet.starting)
        self._wishes = reach.karpenter.wishes
        self._crowd = sorted(simulator.pods_with([]), key=queue_order)
        self._turns = list(map(queue_order, self._crowd))
        self._wishes.meet(dict.fromkeys([pod.shape for pod in self._crowd]).keys())
        self._version = -1
        self._openings: dict[int, PartialSimulation] = {}
        self._probes: dict[Hashable, PartialSimulation] = {}

    def without(self, candidate: Candidate) -> PartialSimulation:
        """It ends with the candidate's last pod."""
        own, start = candidate.cargo.queue, self._start_of(candidate)
        if self._opening(start).swayed_by & candidate.node.bit:
            start = 0
        elif own and self._some_node_starts:
            probe = self._probe(own[0], start)
            if probe.took_starting_node and not probe.swayed_by & candidate.node.bit:
                return probe
        return self._openings[start].fork(candidate).play(self._among_crowd(own, start))

    def _probe(self, first: LivePod, start: int) -> PartialSimulation:
        """Where any candidate's first pod would go, if it were like this one. That often settles it."""
        case = (start, first.shape, first.phase_pending, first.spec.volumes)
        if case not in self._probes:
            self._probes[case] = self._openings[start].fork(None).play([first])
        return self._probes[case]

    def _start_of(self, candidate: Candidate) -> int:
        """How many of the crowd come before its first pod. A rule never met before voids all that is shared."""
        self._wishes.meet(candidate.cargo.shapes)
        if self._version != self._wishes.version:
            self._version, self._probes = self._wishes.version, {}
            self._openings = {
                0: PartialSimulation(PartialSimulationContext(self._reach, self._crowd, self._shielded), None)
            }
        return bisect_left(self._turns, queue_order(candidate.cargo.queue[0])) if candidate.cargo.queue else 0

    def _among_crowd(self, own: list[LivePod], start: int) -> Iterator[LivePod]:
        for pod in own:
            end = bisect_left(self._turns, queue_order(pod), start)
            if end > start:
                yield from self._crowd[start:end]
                start = end
            yield pod

    def _opening(self, length: int) -> PartialSimulation:
        """That many of the crowd, with no candidate."""
        if length not in self._openings:
            start = max(shorter for shorter in self._openings if shorter < length)
            self._openings[length] = self._openings[start].fork(None).play(self._crowd[start:length])
        return self._openings[length]
