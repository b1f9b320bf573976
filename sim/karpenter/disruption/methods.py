"""The ways to disrupt, in the order that a pass tries them. The first to start a command ends the pass."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, tee
from operator import itemgetter

from sim.karpenter.compute import TIME_LIMITS_MS, ComputeClock
from sim.karpenter.context import KarpenterContext
from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.consolidation import judge
from sim.karpenter.disruption.screen import Screen
from sim.karpenter.disruption.simulate import Simulator
from sim.karpenter.scheduling.refusals import describe
from sim.karpenter.scheduling.results import SchedulingResults
from sim.model.pools import Reason
from sim.model.units import FOREVER
from sim.state.records import StateNode

MAX_PREFIX = 101
_AWAITS_STARTING = "not all pods would schedule, as some would go to a node that is still starting"


@dataclass
class MethodResult:
    command: Command | None = None
    held_back: list[str] = field(default_factory=list)
    """The pools whose budget kept some candidate out."""
    stranded: dict[StateNode, str] = field(default_factory=dict)
    """Why the simulation of each drifted node failed."""
    spent_ms: int = 0
    untried: int = 0
    """The candidates that it had not reached, or ruled out, when it timed out."""


class Method:
    name: str
    reason: Reason
    validated = True
    """Its command waits, and is checked again, before it starts."""
    remembers = False
    """After a fruitless search it rests until the cluster changes."""

    def __init__(self, roster: CandidateIndex, screen: Screen | None = None) -> None:
        self.roster = roster
        self.screen = screen
        self.stopwatch = ComputeClock(roster.karpenter)

    @property
    def nodes(self) -> int:
        """The mask of its candidates."""
        raise NotImplementedError

    def search(self, simulator: Simulator) -> MethodResult:
        budget = self.roster.budget_left(self.reason, self.nodes)
        search = MethodResult(held_back=[pool for pool, left in budget.items() if not left])
        affordable = self.nodes & ~sum(self.roster.in_pool[pool] for pool in search.held_back)
        if affordable:
            karpenter = self.roster.karpenter
            self.stopwatch = ComputeClock(karpenter, TIME_LIMITS_MS.get(self.name))
            self._search(search, simulator, affordable, budget)
            search.spent_ms = self.stopwatch.ms
            if search.spent_ms:
                karpenter.counters.note_time(self.name, search.spent_ms, timed_out=bool(search.untried))
        return search

    def _search(self, search: MethodResult, simulator: Simulator, among: int, budget: dict[str, int]) -> None:
        raise NotImplementedError

    def _charge(self, simulator: Simulator, candidates: list[Candidate]) -> None:
        if self.stopwatch.running:
            self.stopwatch.simulate(simulator.pods_with(candidates), len(candidates))

    def within_budget(self, nodes: Iterable[StateNode], budget: dict[str, int]) -> Iterator[Candidate]:
        left, total = dict(budget), sum(budget.values())
        for node in nodes:
            if left[node.pool]:
                left[node.pool] -= 1
                total -= 1
                yield self.roster.candidates[node]
            if not total:
                return

    def _short_of_budget(self, budget: dict[str, int]) -> list[str]:
        return [pool for pool, left in budget.items() if (self.nodes & self.roster.in_pool[pool]).bit_count() > left]


class Emptiness(Method):
    """Runs no simulation, so it removes even a node that a pending pod would fit, unless that is nominated."""

    name, reason = "emptiness", "Empty"

    @property
    def nodes(self) -> int:
        return self.roster.empty

    def _search(self, search: MethodResult, simulator: Simulator, among: int, budget: dict[str, int]) -> None:
        search.command = Command(self.reason, list(self.within_budget(self.roster.by_savings.walk(among), budget)))


class Drift(Method):
    """One node at a time, with any number of replacements, at any price."""

    name, reason, validated = "drift", "Drifted", False

    @property
    def nodes(self) -> int:
        return self.roster.drifted

    def _search(self, search: MethodResult, simulator: Simulator, among: int, budget: dict[str, int]) -> None:
        is_trapped = self.screen and self.screen.drift_trap(simulator)
        for node in self.roster.by_drift.walk(among):
            candidates = [self.roster.candidates[node]]
            self._charge(simulator, candidates)
            if is_trapped and is_trapped(candidates[0]):
                search.stranded[node] = _AWAITS_STARTING
                continue
            solution = simulator.without(candidates, enough_claims=FOREVER if self.screen else None)
            if not solution.failures:
                search.command = Command(self.reason, candidates, solution.claims, list(solution.existing))
                return
            search.stranded[node] = _stranding(solution)

    def blocks(self, search: MethodResult) -> dict[StateNode, str]:
        """Why a fruitless search left each drifted node."""
        roster = self.roster
        return {node: self._block_on(node, search) for node in roster.cluster.nodes.of(roster.awaiting_drift)}

    def _block_on(self, node: StateNode, search: MethodResult) -> str:
        candidate = self.roster.candidates.get(node)
        if candidate is None:
            return self.roster.blocks[node].message
        if candidate.pod_block and not candidate.is_drifted:
            return candidate.pod_block.message
        if node in search.stranded:
            return search.stranded[node]
        return budget_block(self.reason, node.pool) if node.pool in search.held_back else "no NodePool is usable"


def _stranding(solution: SchedulingResults) -> str:
    """A starting node comes first, and unnamed: it soon passes, and the simulation may have stopped there."""
    if any(refusals[0].kind == "uninitialized" for refusals in solution.failures.values()):
        return _AWAITS_STARTING
    pod = min(solution.failures, key=lambda pod: pod.key)
    return f"not all pods would schedule, {pod.key} => {describe(solution.failures[pod])}"


def budget_block(reason: str, pool: str) -> str:
    return f"the {reason} budget of NodePool {pool} allows no more disruption"


class Consolidation(Method):
    reason, remembers = "Underutilized", True

    @property
    def nodes(self) -> int:
        return self.roster.underutilized


class MultiNode(Consolidation):
    """A binary search over prefixes of one list, so an immovable node near the front spoils them all."""

    name = "multi-node"

    def _search(self, search: MethodResult, simulator: Simulator, among: int, budget: dict[str, int]) -> None:
        search.held_back = self._short_of_budget(budget)
        in_pool = self.roster.in_pool
        longest = min(MAX_PREFIX, sum(min(left, (among & in_pool[pool]).bit_count()) for pool, left in budget.items()))
        ranked, scouted = tee(islice(self.within_budget(self.roster.by_savings.walk(among), budget), longest))
        hopeless_from = (self.screen and self.screen.first_hopeless_prefix(scouted)) or longest + 1
        listed, shortest = list(islice(ranked, longest if self.stopwatch.running else hopeless_from)), 2
        while shortest <= longest:
            length = (shortest + longest) // 2
            self._charge(simulator, listed[:length])
            if self.stopwatch.expired:
                search.untried = longest - shortest + 1
                return
            outcome = judge(self.roster, simulator, listed[:length]) if length < hopeless_from else None
            if isinstance(outcome, Command):
                search.command, shortest = outcome, length + 1
            else:
                longest = length - 1


class SingleNode(Consolidation):
    """Starts from the top after each time-out, so a long tail is never reached."""

    name = "single-node"

    def __init__(self, roster: CandidateIndex, screen: Screen | None) -> None:
        super().__init__(roster, screen)
        self._unreached: set[str] = set()
        """The pools that the last search timed out before. They go first."""

    def _search(self, search: MethodResult, simulator: Simulator, among: int, budget: dict[str, int]) -> None:
        hopeful = self.screen.undecided(among, simulator) if self.screen else among
        sure_to_fail = self.screen.sure_to_fail(simulator) if self.screen else None
        nodes, self._unreached = self._pools_in_turn(among if self.stopwatch.running else hopeful), set()
        reached: set[str] = set()
        for index, node in enumerate(nodes):
            if self.stopwatch.expired:
                search.untried = among.bit_count() - index
                self._unreached = {pool for pool in budget if self.roster.in_pool[pool] & among} - reached
                return
            reached.add(node.pool)
            candidates = [self.roster.candidates[node]]
            self._charge(simulator, candidates)
            if node.bit & hopeful and not (sure_to_fail and sure_to_fail(candidates[0])):
                outcome = judge(self.roster, simulator, candidates)
                if isinstance(outcome, Command):
                    search.command = outcome
                    return
                if self.screen:
                    self.screen.note_failure(candidates[0], simulator)

    def _pools_in_turn(self, among: int) -> Iterator[StateNode]:
        """The best of each pool, then the second best of each, and so on."""
        roster, draw = self.roster, self.roster.karpenter.luck.draw
        pools = [pool for pool, nodes in roster.in_pool.items() if nodes & among]
        pools.sort(key=lambda pool: (pool not in self._unreached, draw("pool", (pool, roster.cluster.stamp))))
        lists = (roster.by_savings_in_pool[pool].numbered(among) for pool in pools)
        return (node for _, node in heapq.merge(*lists, key=itemgetter(0)))


def methods_of(karpenter: KarpenterContext) -> tuple[CandidateIndex, list[Method]]:
    roster = CandidateIndex(karpenter)
    screen = Screen(roster) if karpenter.shortcuts else None
    return roster, [Emptiness(roster), Drift(roster, screen), MultiNode(roster, screen), SingleNode(roster, screen)]
