"""Offers the `cost_bounds` and `partial_simulation` accelerators to the disruption methods."""

from collections.abc import Iterable

from msgspec import Struct

from sim.karpenter.accelerators.bound_cache import BoundCache
from sim.karpenter.accelerators.cost_bounds import CostBounds
from sim.karpenter.accelerators.known_fields import knows_cluster
from sim.karpenter.accelerators.partial_simulation import KnownFailures
from sim.karpenter.accelerators.placement_bounds import PlacementBounds, limits_allow
from sim.karpenter.accelerators.pod_summary import PodSummaries
from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.pruner import CandidatePruner
from sim.karpenter.disruption.simulate import Simulator
from sim.state.masks import NodeSet

_FIRST_PAUSE = 4
_LONGEST_PAUSE = 64

Remaining = dict[str, int] | None
"""What is left of a NodePool's limits, or None while there is so much that they cannot matter."""


class _Pause(Struct):
    """A number of searches in which no bound is sought for a candidate. It doubles each time that none is found."""

    candidate: Candidate
    length: int
    until: int


class SimulationPruner(CandidatePruner):
    """Rules a candidate out by an earlier cost bound, by a new one, or by a partial simulation, in that order."""

    def __init__(self, index: CandidateIndex, *, cost_bounds: bool, partial_simulation: bool) -> None:
        self._index = index
        self._karpenter = index.karpenter
        self._nodes = index.karpenter.nodes
        self._switches = (cost_bounds, partial_simulation)
        self._summaries = PodSummaries(index.cluster)
        self._built_from: tuple[object, object] = (None, None)
        self._remaining: list[Remaining] = []
        self._pauses: dict[int, _Pause] = {}
        """By slot, for the nodes for which no bound was found."""
        self._destinations: NodeSet = 0
        """A pod that goes to an uninitialized node fails the simulation, so such a node is not one of these."""
        self._searches = 0

    def begin_search(self, simulator: Simulator) -> None:
        self._uses_bounds, self._uses_partial = self._switches if knows_cluster(self._index.cluster) else (False, False)
        self._simulator, self._is_refreshed = simulator, False
        self._searches += 1

    def undecided(self, nodes: NodeSet) -> NodeSet:
        self._refresh()
        if self._uses_bounds:
            nodes &= ~self._ruled_out.nodes
        return nodes & ~self._failures.nodes if self._uses_partial else nodes

    def cannot_consolidate(self, candidate: Candidate) -> bool:
        self._refresh()
        return self._has_cost_bound(candidate) or (self._uses_partial and self._failures.cannot_consolidate(candidate))

    def cannot_consolidate_together(self, candidates: list[Candidate]) -> bool:
        self._refresh()
        return self._uses_partial and self._failures.cannot_consolidate_together(candidates)

    def cannot_drift(self, candidate: Candidate) -> bool:
        if not self._uses_partial or not self._nodes.uninitialized:
            return False
        self._refresh()
        return self._failures.cannot_drift(candidate)

    def first_hopeless_prefix(self, candidates: Iterable[Candidate]) -> int | None:
        self._refresh()
        return self._cost_bounds.first_hopeless_prefix(candidates, self._destinations) if self._uses_bounds else None

    def _has_cost_bound(self, candidate: Candidate) -> bool:
        node, pause = candidate.node, self._pauses.get(candidate.node.slot)
        if pause and pause.candidate is not candidate:
            pause = None
        if not self._uses_bounds or (pause and self._searches < pause.until):
            return False
        if shapes := self._cost_bounds.blocking_shapes(candidate, self._destinations & ~node.bit):
            self._ruled_out.add(node, shapes, self._destinations)
            self._pauses.pop(node.slot, None)
        else:
            length = min(2 * pause.length, _LONGEST_PAUSE) if pause else _FIRST_PAUSE
            self._pauses[node.slot] = _Pause(candidate, length, self._searches + length)
        return bool(shapes)

    def _refresh(self) -> None:
        """Drop what the changes since the last search have invalidated."""
        if self._is_refreshed:
            return
        self._is_refreshed, karpenter = True, self._karpenter
        changed, self._index.changed = self._index.changed, 0
        self._destinations = self._nodes.all & ~self._nodes.uninitialized & ~self._index.within_consolidate_after
        if karpenter.templates is not self._built_from[0] or karpenter.pod_data is not self._built_from[1]:
            self._rebuild()
        if changed:
            self._placements.forget_nodes()
            self._cost_bounds.forget_nodes()
            self._ruled_out.invalidate(changed, self._destinations)
            self._notice_limits()
        self._failures.refresh(self._simulator, changed)

    def _rebuild(self) -> None:
        self._built_from = (self._karpenter.templates, self._karpenter.pod_data)
        self._placements = PlacementBounds(self._karpenter, self._summaries)
        self._cost_bounds, self._ruled_out = CostBounds(self._placements), BoundCache(self._placements)
        self._failures, self._remaining = KnownFailures(self._index, self._cost_bounds), self._find_remaining()

    def _notice_limits(self) -> None:
        before, self._remaining = self._remaining, self._find_remaining()
        if before != self._remaining:
            self._cost_bounds.forget_limits()
            if any(map(_has_grown, before, self._remaining)):
                self._ruled_out.clear()

    def _find_remaining(self) -> list[Remaining]:
        """Limits that leave room for two of the NodePool's largest instance type cannot affect a consolidation."""
        pairs = [(template, self._nodes.remaining_resources(template.pool)) for template in self._karpenter.templates]
        return [None if limits_allow(template, 2, remaining) else remaining for template, remaining in pairs]


def _has_grown(before: Remaining, after: Remaining) -> bool:
    return before is not None and (after is None or any(after[name] > left for name, left in before.items()))
