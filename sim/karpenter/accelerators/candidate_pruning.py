"""Offers the `cost_bounds` and `partial_simulation` accelerators to the disruption methods."""

from collections.abc import Iterable

from msgspec import Struct

from sim.karpenter.accelerators.bound_cache import BoundCache
from sim.karpenter.accelerators.cost_bounds import CostBounds
from sim.karpenter.accelerators.known_fields import knows_cluster
from sim.karpenter.accelerators.partial_simulation import KnownFailures
from sim.karpenter.accelerators.placement_bounds import PlacementBounds
from sim.karpenter.accelerators.pod_summary import PodSummaries
from sim.karpenter.accelerators.pool_limits import PoolLimits
from sim.karpenter.accelerators.replacement_types import ReplacementTypes
from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.pruner import CandidatePruner
from sim.karpenter.disruption.simulate import Simulator
from sim.state.masks import NodeSet

_FIRST_PAUSE = 8
_LONGEST_PAUSE = 64


class _Pause(Struct):
    """A number of searches in which no new bound is sought for a candidate. It doubles each time that none is found."""

    candidate: Candidate
    length: int
    until: int


class _Provers:
    """All that is worked out from one set of templates."""

    def __init__(self, index: CandidateIndex, summaries: PodSummaries) -> None:
        self.templates = index.karpenter.templates
        self._limits = PoolLimits(index.karpenter)
        self._types = ReplacementTypes(index.karpenter, self._limits)
        self.placements = PlacementBounds(summaries, self._limits)
        self.bounds = CostBounds(self.placements, self._types)
        self.failures = KnownFailures(index, self.placements, self._types)

    def have_limits_eased(self) -> bool:
        """Reads the NodePools' limits again, and tells whether one that was nearly reached now leaves more."""
        before = self._limits.nearly_reached
        self._limits.refresh()
        if before == self._limits.nearly_reached:
            return False
        self._types.forget_limits()
        self.bounds.forget_limits()
        return self._limits.have_eased_since(before)


class SimulationPruner(CandidatePruner):
    """Rules a candidate out by an earlier cost bound, by a new one, or by a partial simulation, in that order."""

    def __init__(self, index: CandidateIndex, *, cost_bounds: bool, partial_simulation: bool) -> None:
        self._index = index
        self._karpenter = index.karpenter
        self._nodes = index.karpenter.nodes
        self._switches = (cost_bounds, partial_simulation)
        self._built_from: tuple[object, object] = (None, None)
        self._usual: _Provers | None = None
        """Those from when no offering was unavailable, since their templates come back."""
        self._pauses: dict[int, _Pause] = {}
        """By slot, for the nodes for which no bound was found."""
        self._destinations: NodeSet = 0
        """A pod that goes to an uninitialized node fails the simulation, so such a node is not one of these."""
        self._searches = 0
        self._version = -1

    def begin_search(self, simulator: Simulator) -> None:
        self._uses_bounds, self._uses_partial = self._switches if knows_cluster(self._index.cluster) else (False, False)
        self._simulator, self._is_refreshed = simulator, False
        self._searches += 1

    def undecided(self, nodes: NodeSet) -> NodeSet:
        self._refresh()
        if self._uses_bounds:
            nodes &= ~self._ruled_out.nodes
        return nodes & ~self._provers.failures.nodes if self._uses_partial else nodes

    def cannot_consolidate(self, candidate: Candidate) -> bool:
        return self._has_cost_bound(candidate) or (
            self._uses_partial and self._provers.failures.cannot_consolidate(candidate)
        )

    def cannot_consolidate_together(self, candidates: list[Candidate]) -> bool:
        self._refresh()
        known, key = self._provers.failures.together, tuple(candidates)
        if key not in known:
            has_bound = self._uses_bounds and self._provers.bounds.bound_of(candidates, self._destinations) is not None
            known[key] = has_bound or (self._uses_partial and self._provers.failures.fails(candidates))
        return known[key]

    def cannot_drift(self, candidate: Candidate) -> bool:
        if not self._uses_partial or not self._nodes.uninitialized:
            return False
        self._refresh()
        return self._provers.failures.cannot_drift(candidate)

    def first_hopeless_prefix(self, candidates: Iterable[Candidate]) -> int | None:
        self._refresh()
        return self._provers.bounds.first_hopeless_prefix(candidates, self._destinations) if self._uses_bounds else None

    def _has_cost_bound(self, candidate: Candidate) -> bool:
        if not self._uses_bounds:
            return False
        node, pause = candidate.node, self._pauses.get(candidate.node.slot)
        if pause and pause.candidate is not candidate:
            pause = None
        seeks_new = not pause or self._searches >= pause.until
        if bound := self._provers.bounds.bound_of([candidate], self._destinations, seeks_new=seeks_new):
            self._ruled_out.add(node, bound.shapes)
            self._pauses.pop(node.slot, None)
        elif seeks_new:
            length = min(2 * pause.length, _LONGEST_PAUSE) if pause else _FIRST_PAUSE
            self._pauses[node.slot] = _Pause(candidate, length, self._searches + length)
        return bound is not None

    def _refresh(self) -> None:
        """Drop what the changes since the last search have invalidated."""
        if self._is_refreshed:
            return
        self._is_refreshed, karpenter = True, self._karpenter
        changed, self._index.changed = self._index.changed, 0
        self._destinations = self._nodes.all & ~self._nodes.uninitialized & ~self._index.within_consolidate_after
        if karpenter.templates is not self._built_from[0] or karpenter.pod_data is not self._built_from[1]:
            self._rebuild()
        if self._version != karpenter.version:
            self._version = karpenter.version
            self._provers.placements.forget_nodes(changed)
            if self._provers.have_limits_eased():
                self._ruled_out.nodes = 0
        if changed:
            self._ruled_out.invalidate(changed, self._destinations)
        self._provers.failures.refresh(self._simulator, changed)

    def _rebuild(self) -> None:
        karpenter = self._karpenter
        if karpenter.pod_data is not self._built_from[1]:
            self._summaries, self._usual = PodSummaries(karpenter), None
        self._built_from = (karpenter.templates, karpenter.pod_data)
        if self._usual and self._usual.templates is karpenter.templates:
            self._provers = self._usual
            self._provers.placements.fullness.clear()
        else:
            self._provers = _Provers(self._index, self._summaries)
        if not karpenter.cluster.unavailable:
            self._usual = self._provers
        self._ruled_out = BoundCache(self._provers.placements)
