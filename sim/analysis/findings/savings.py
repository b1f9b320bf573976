"""Cheaper arrangements that the solver can prove feasible, and what keeps consolidation from each.

A move takes some nodes away and finds their pods room on the others and on at most one new node, or on two in place of
a single one. Moves that share no node, and no destination, add up. The search is bounded, so in a large cluster the
saving is a lower bound.
"""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from sim.analysis.cluster_view import SimulationBudget, owner_of
from sim.analysis.constraints.counts import Constraint
from sim.analysis.constraints.unlaunchable import UnlaunchableDomains
from sim.analysis.findings.blockers import Blocker, BlockerCause, Blockers
from sim.analysis.findings.causes.domains import trap_cause
from sim.analysis.findings.finding import Cause, pod_field
from sim.analysis.findings.holds import hold_on, objection_to
from sim.analysis.phrases import called, listed
from sim.cloud.launch import SPOT_PRICE_BAND
from sim.karpenter import PlannedNodeClaim, SchedulingInput, is_reschedulable, without_preferences
from sim.model.labels import CAPACITY_TYPE, SPOT
from sim.model.pods import PodShape
from sim.model.selectors import Expression, NodeTerm
from sim.state.records import LivePod, StateNode

_WORTHWHILE = 0.05
"""Of the cluster's hourly cost."""
_ALLOWANCE = 8000
_SIZES = (2, 32, 8, 128, 4, 16, 64, 3, 6, 12)
"""In an order that has tried small and large sets by the time that the allowance runs out."""
_MOST_NAMED = 40

Lift = Callable[[LivePod], PodShape]
"""The shape that a pod would have without some rule."""
Blamer = Callable[[list[StateNode]], BlockerCause]
"""Finds what keeps consolidation from removing these nodes. That is dear, so it is asked only of the moves chosen."""


class Move(NamedTuple):
    nodes: list[StateNode]
    saving: float
    touched: int
    """The mask of its nodes and of the existing nodes that get their pods."""
    replacements: list[PlannedNodeClaim]
    blame: Blamer


def missed_savings(obstacles: Blockers, traps: dict[Constraint, UnlaunchableDomains]) -> list[Blocker]:
    """Nothing, unless they add up to a worthwhile share."""
    by_cause: defaultdict[Cause, list[tuple[Move, BlockerCause]]] = defaultdict(list)
    moves = list(islice(_disjoint(_Search(obstacles, traps).moves()), _MOST_NAMED))
    least = _WORTHWHILE * obstacles.inquiry.hourly_price
    if sum(move.saving for move in moves) < least:
        return []
    for move in moves:
        if (blame := move.blame(move.nodes)).cause.lasting:
            by_cause[blame.cause].append((move, blame))
    found: list[Blocker] = []
    for cause, blamed in by_cause.items():
        shown = dataclasses.replace(
            cause, facts=cause.facts | {"arrangement": _arrangement([move for move, _ in blamed])}
        )
        for move, blame in blamed:
            found += [
                BlockerCause(shown, blame.pod).on(node, "saving", move.saving / len(move.nodes)) for node in move.nodes
            ]
    return found if sum(one.price for one in found) >= least else []


def _disjoint(moves: Iterable[Move]) -> Iterator[Move]:
    taken = 0
    for move in sorted(moves, key=lambda move: (-move.saving, len(move.nodes))):
        if not move.touched & taken:
            taken |= move.touched
            yield move


def _arrangement(moves: list[Move]) -> str:
    old = Counter(node.offering[0] for move in moves for node in move.nodes)
    new = Counter(
        claim.template.instance_types.types[_cheapest(claim)].name for move in moves for claim in move.replacements
    )
    homes = [f"{count} {name}" for name, count in new.most_common()]
    if any(move.touched.bit_count() > len(move.nodes) for move in moves):
        homes.append("other nodes' spare room")
    gone = listed(f"{count} {name}" for name, count in old.most_common())
    if old == new:
        return f"the pods of {gone} would fit on the same in a cheaper capacity type or zone"
    return f"the pods of {gone} would fit on {listed(homes)}" if homes else f"{gone} could go, with no pod to move"


def _cheapest(claim: PlannedNodeClaim) -> int:
    return claim.template.offerings.by_price(claim.requirements).ranked(claim.types)[0]


class _Search:
    def __init__(self, obstacles: Blockers, traps: dict[Constraint, UnlaunchableDomains]) -> None:
        self.obstacles = obstacles
        self.inquiry = obstacles.inquiry
        self.traps = {constraint.subject: trap for constraint, trap in traps.items()}
        self._unpreferring: dict[PodShape, PodShape] = {}
        self._untrapped: dict[PodShape, PodShape] = {}
        pending = self.inquiry.cluster.unbound.values()
        self._short_of_pods = {pod.workload for pod in pending if pod.workload and not pod.shape.is_daemon}

    def moves(self) -> Iterator[Move]:
        nodes = [
            n for n in self.inquiry.cluster.nodes if n.claim and n.price and n.initialized and not n.marked_for_deletion
        ]
        held: defaultdict[Cause, list[StateNode]] = defaultdict(list)
        blames: dict[Cause, BlockerCause] = {}
        free = []
        for node in sorted(filter(self._is_settled, nodes), key=_most_wasteful_first):
            if (blame := hold_on(self.obstacles, node)) is None:
                free.append(node)
            elif blame.cause.lasting and not node.drifted:
                blames.setdefault(blame.cause, blame)
                held[blame.cause].append(node)
        allowance = SimulationBudget(_ALLOWANCE)
        for cause, group in sorted(held.items(), key=lambda item: -sum(node.price for node in item[1])):
            yield from self._among(group, _always(blames[cause]), allowance)
        if self.inquiry.at_rest:
            yield from self._among(
                free, lambda nodes: objection_to(self.obstacles, nodes), SimulationBudget(_ALLOWANCE)
            )
            yield from self._lifting(free, self._without_preferences, self._blame_preferences)
            yield from self._lifting(free, self._without_trap, self._blame_trap)

    def _is_settled(self, node: StateNode) -> bool:
        """The spare room beside a workload that is short of pods may have been meant for those."""
        return not any(pod.workload in self._short_of_pods for pod in node.pods.values())

    def _lifting(self, free: list[StateNode], lift: Lift, blame: Blamer) -> Iterator[Move]:
        """The moves that only lifting a rule makes possible."""
        bound = [node for node in free if any(lift(pod) is not pod.shape for pod in _movable([node]))]
        allowance = SimulationBudget(_ALLOWANCE // 2)
        for move in self._among(bound, blame, allowance, lift):
            allowance.spend(len(_movable(move.nodes)))
            plain = self._try(move.nodes, blame, None)
            if plain is None or plain.saving < move.saving:
                yield move

    def _among(
        self, nodes: list[StateNode], blame: Blamer, allowance: SimulationBudget, lift: Lift | None = None
    ) -> Iterator[Move]:
        for some in _sets_of(nodes):
            if not allowance.spend(len(_movable(some))):
                return
            if move := self._try(some, blame, lift):
                yield move

    def _try(self, nodes: list[StateNode], blame: Blamer, lift: Lift | None) -> Move | None:
        pods = [_with_shape(pod, lift(pod)) if lift else pod for pod in _movable(nodes)]
        most = 2 if len(nodes) == 1 else 1
        problem = SchedulingInput(pods, nodes, self.inquiry.index.within_consolidate_after, max_claims=most)
        results = self.inquiry.karpenter.solve(problem)
        if results.failures or len(results.claims) > most or not all(node.initialized for node in results.existing):
            return None
        saving = sum(node.price for node in nodes) - sum(map(_likely_price, results.claims))
        touched = sum(node.bit for node in (*nodes, *results.existing))
        return Move(nodes, saving, touched, results.claims, blame) if saving > 0 else None

    def _without_preferences(self, pod: LivePod) -> PodShape:
        shape = pod.shape
        if shape not in self._unpreferring:
            self._unpreferring[shape] = without_preferences(shape) if _preferences(shape) else shape
        return self._unpreferring[shape]

    def _blame_preferences(self, nodes: list[StateNode]) -> BlockerCause:
        pods = [pod for pod in _movable(nodes) if _preferences(pod.shape)]
        owners = [owner_of(pod) for pod in pods]
        owner = max(dict.fromkeys(owners), key=owners.count)
        pod = pods[owners.index(owner)]
        what, field = _preferences(pod.shape)[0]
        text = (
            f"{called(owner)} has {what}, and Karpenter treats a preference as a requirement whenever a new node "
            f"could meet it, in consolidation too"
        )
        advice = f"Set Karpenter's preferencePolicy to Ignore, or drop the preference from {called(owner)}."
        return BlockerCause(Cause("preferences", owner, pod_field(owner, field), text, advice), pod)

    def _without_trap(self, pod: LivePod) -> PodShape:
        shape, trap = pod.shape, self.traps.get(pod.spec.owner)
        if trap is None:
            return shape
        if shape not in self._untrapped:
            self._untrapped[shape] = _confined(shape, Expression(trap.rule.key, "In", tuple(trap.launchable)))
        return self._untrapped[shape]

    def _blame_trap(self, nodes: list[StateNode]) -> BlockerCause:
        pod = next(pod for pod in _movable(nodes) if pod.spec.owner in self.traps)
        return BlockerCause(trap_cause(self.obstacles.reach, self.traps[pod.spec.owner]), pod)


def _confined(shape: PodShape, within: Expression) -> PodShape:
    terms = shape.node_rule.terms or [NodeTerm()]
    narrowed = tuple(replace(term, expressions=(*term.expressions, within)) for term in terms)
    return replace(shape, node_rule=replace(shape.node_rule, terms=narrowed))


def _always(blame: BlockerCause) -> Blamer:
    return lambda _: blame


def _most_wasteful_first(node: StateNode) -> tuple[float, str]:
    """By the price of the share that stands idle."""
    allocatable = node.node.allocatable if node.node else {}
    used = max((node.requested.get(name, 0) / amount for name, amount in allocatable.items() if amount), default=0)
    return -node.price * (1 - used), node.id


def _sets_of(nodes: list[StateNode]) -> Iterator[list[StateNode]]:
    """The first few of each pool, and of each of its zones, and then each node alone."""
    groups: defaultdict[tuple[str, str], list[StateNode]] = defaultdict(list)
    for node in nodes:
        groups[node.pool, ""].append(node)
        groups[node.pool, node.offering[1]].append(node)
    pools_first = sorted(groups, key=lambda key: bool(key[1]))
    sizes = ((groups[key], size) for key in pools_first if len(groups[key]) > 1 for size in _SIZES)
    yield from map(list, dict.fromkeys(tuple(group[:size]) for group, size in sizes))
    yield from ([node] for node in nodes)


def _movable(nodes: Iterable[StateNode]) -> list[LivePod]:
    return [pod for node in nodes for pod in node.pods.values() if is_reschedulable(pod)]


def _with_shape(pod: LivePod, shape: PodShape) -> LivePod:
    if shape is pod.shape:
        return pod
    twin = LivePod(pod.spec, shape, pod.workload)
    twin.node, twin.ready_since_ms, twin.phase_pending = pod.node, pod.ready_since_ms, pod.phase_pending
    return twin


def _likely_price(claim: PlannedNodeClaim) -> float:
    """A spot launch takes any offering near the cheapest, so the cheapest is no saving to count on."""
    spot = claim.written_requirements()[CAPACITY_TYPE].has(SPOT)
    return (claim.lowest_price or 0) * (SPOT_PRICE_BAND if spot else 1)


def _preferences(shape: PodShape) -> list[tuple[str, str]]:
    """What each is, and its field."""
    terms = [term for term in shape.pod_terms if term.weight]
    return [
        *((f"a preferred pod anti-affinity over {t.key}", "affinity.podAntiAffinity") for t in terms if t.anti),
        *((f"a ScheduleAnyway spread over {s.key}", "topologySpreadConstraints") for s in shape.spreads if not s.hard),
        *((f"a preferred pod affinity over {t.key}", "affinity.podAffinity") for t in terms if not t.anti),
        *(("a preferred node affinity", "affinity.nodeAffinity") for _ in shape.preferred_nodes),
    ]
