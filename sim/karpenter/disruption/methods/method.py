"""What every disruption method has: a test for candidates, an order for them, and a way to compute a command."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from sim.karpenter.compute import ComputeClock
from sim.karpenter.disruption.candidate_index import CandidateIndex
from sim.karpenter.disruption.candidate_order import CandidateOrder
from sim.karpenter.disruption.candidates import Candidate
from sim.karpenter.disruption.commands import Command
from sim.karpenter.disruption.pruner import CandidatePruner
from sim.karpenter.disruption.simulate import Simulator
from sim.model.pools import Reason
from sim.state.masks import NodeSet
from sim.state.records import StateNode


class MethodResult(Struct):
    """What one method found in one pass."""

    command: Command | None = None
    further_commands: list[Command] = []
    """The commands that start together with the first. Only static drift has any."""
    pools_out_of_budget: list[str] = []
    """The NodePools whose budget kept out some candidate."""
    why_not_replaced: dict[StateNode, str] = {}
    """Why each drifted node that was tried could not be replaced."""
    spent_ms: int = 0
    untried: int = 0
    """The number of candidates that were left when it timed out."""


class MethodInput(Struct):
    """What a method works with in one pass."""

    nodes: NodeSet
    """Its candidates, in the NodePools that have some budget left."""
    budgets: dict[str, int]
    simulator: Simulator
    clock: ComputeClock

    def charge_simulation(self, candidates: list[Candidate]) -> None:
        """Karpenter runs every simulation, so the clock is charged whether or not an accelerator skips it."""
        if self.clock.is_running:
            self.clock.note_simulation(self.simulator.pods_with(candidates), len(candidates))


class Method:
    """One way to disrupt nodes. It keeps its own candidates, as the index reports them."""

    name: str
    reason: Reason
    simulates = True
    """It runs the scheduler, and so needs a usable NodePool."""
    is_validated = True
    """Its command waits, and is checked again, before it starts."""

    def __init__(self, index: CandidateIndex, pruner: CandidatePruner, order: CandidateOrder) -> None:
        self.index = index
        self.pruner = pruner
        self._wanted: NodeSet = 0
        self._overriding_pods: NodeSet = 0
        self.order = order
        index.on_change.append(self._forget)
        index.on_candidate.append(self._put)

    def wants(self, candidate: Candidate) -> bool:
        """Whether it would disrupt the candidate if no pod blocked that."""
        raise NotImplementedError

    def overrides_pods(self, candidate: Candidate) -> bool:
        return False

    def should_disrupt(self, candidate: Candidate) -> bool:
        return bool(candidate.node.bit & self.nodes)

    @property
    def nodes(self) -> NodeSet:
        """The candidates that it would disrupt now."""
        return self._wanted and self._wanted & ~self.index.pod_blocks.nodes | self._overriding_pods

    def _compute(self, given: MethodInput, result: MethodResult) -> None:
        raise NotImplementedError

    def marks_consolidated(self, result: MethodResult) -> bool:
        """Whether, after this result with no command, the method is skipped until the cluster changes."""
        return False

    def blocked_nodes(self, result: MethodResult) -> dict[StateNode, str]:
        """The nodes that must be disrupted and that this result leaves alone, and why."""
        return {}

    @property
    def can_run(self) -> bool:
        return bool(self.nodes) and (self.index.karpenter.templates.has_pools or not self.simulates)

    def compute_command(self, simulator: Simulator) -> MethodResult:
        karpenter, budgets = self.index.karpenter, self.index.remaining_budgets(self.reason, self.nodes)
        result, nodes = MethodResult(), self.nodes
        for pool, left in budgets.items():
            if not left:
                result.pools_out_of_budget.append(pool)
                nodes &= ~self.index.in_pool[pool]
        if nodes:
            clock = karpenter.new_clock(self.name)
            self.pruner.begin_search(simulator)
            self._compute(MethodInput(nodes, budgets, simulator, clock), result)
            if clock.ms:
                result.spent_ms = clock.ms
                karpenter.counters.note_time(self.name, clock.ms, timed_out=bool(result.untried))
        return result

    def in_order(self, nodes: NodeSet) -> Iterable[StateNode]:
        return self.order.of(nodes)

    def within_budget(self, nodes: Iterable[StateNode], budgets: dict[str, int]) -> Iterator[Candidate]:
        """The nodes as candidates, less those that come after their NodePool's budget is used up."""
        left, total = dict(budgets), sum(budgets.values())
        for node in nodes:
            if left[node.pool]:
                left[node.pool] -= 1
                total -= 1
                yield self.index.candidates[node]
            if not total:
                return

    def _put(self, candidate: Candidate) -> None:
        if self.wants(candidate):
            self._wanted |= candidate.node.bit
            if self.overrides_pods(candidate):
                self._overriding_pods |= candidate.node.bit
            else:
                self.index.pod_blocks.add(candidate.node, candidate.pods)

    def _forget(self, nodes: NodeSet) -> None:
        if self._wanted & nodes:
            self._wanted &= ~nodes
            self._overriding_pods &= ~nodes


def budget_message(reason: str, pool: str) -> str:
    return f"the {reason} budget of NodePool {pool} allows no more disruption"
