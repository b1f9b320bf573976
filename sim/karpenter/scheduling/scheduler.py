"""Karpenter's solver: first fit, largest pod first. Price plays no part, and no placement is ever undone."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from operator import attrgetter

from sim.karpenter.compute import ComputeClock
from sim.karpenter.context import KarpenterContext
from sim.karpenter.scheduling.bins import ExistingNode, InflightNodeClaim, PlacementTarget
from sim.karpenter.scheduling.node_claim_template import NodeClaimTemplate
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.results import PlannedNodeClaim, SchedulingResults
from sim.karpenter.scheduling.topology import Topology
from sim.karpenter.scheduling.trials import (
    NO_RESERVATION,
    NO_ROOM,
    PORT_TAKEN,
    ClaimUpdate,
    PodConstraints,
    Trials,
    short_of_values,
)
from sim.karpenter.scheduling.volumes import volume_alternatives
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.model.resources import NODES, add_into, less
from sim.state.masks import OrderedIndex, RoomIndex
from sim.state.records import LivePod, StateNode

Refusals = tuple[Refusal, ...]
QueueOrder = tuple[int, int, int, str]

_FEW_PODS = 100
"""With no more than this, trying a full bin again costs less than keeping track of them."""
_NO_POOLS = (Refusal("no-pools", detail="no dynamic nodepools found"),)
_NO_TYPES = (Refusal("no-pools", detail="nodepool requirements filtered out all available instance types"),)
_DEVICES = (Refusal("devices", detail="pod has Dynamic Resource Allocation requirements, which Karpenter ignores"),)


@dataclass
class SchedulingInput:
    pods: list[LivePod]
    candidates: Iterable[StateNode] = ()
    """Nodes to suppose gone."""
    shielded: int = 0
    """Nodes within their `consolidateAfter`, which refuse the running pods of candidates."""
    strict_reservations: bool = False
    """Defer a pod that could use a reservation but for other claims, in place of falling back."""
    enough_claims: int | None = None
    """A shortcut: give up once this many claims are open, or a candidate's pod takes a node that is still starting."""
    stopwatch: ComputeClock | None = None
    """Charged for each try. The solve stops when it expires."""


def solve(karpenter: KarpenterContext, problem: SchedulingInput) -> SchedulingResults:
    karpenter.catch_up()
    if not karpenter.supply.has_pools:
        return SchedulingResults(failures=dict.fromkeys(problem.pods, _NO_POOLS))
    return Scheduler(karpenter, problem).run()


queue_order: Callable[[LivePod], QueueOrder] = attrgetter("size_and_age")


class Scheduler:
    def __init__(self, karpenter: KarpenterContext, problem: SchedulingInput) -> None:
        self.karpenter = karpenter
        self.fleet = karpenter.fleet
        self.problem = problem
        self.candidates = [node for node in problem.candidates if node in self.fleet.hosts]
        self.destinations = self.fleet.everyone & ~sum([node.bit for node in self.candidates])
        distinct = {pod.spec.volumes for pod in problem.pods}
        self.volumes = {keys: volume_alternatives(karpenter.cluster, keys) for keys in distinct}
        readable = problem.pods
        if None in self.volumes.values():
            readable = [pod for pod in readable if self.volumes[pod.spec.volumes]]
        self.topology = Topology(karpenter, readable, self.destinations)
        self.trials = Trials(self.topology, strict_reservations=problem.strict_reservations)
        self.asks: dict[tuple[PodData, tuple[str, ...]], PodConstraints] = {}
        self.nodes: dict[StateNode, ExistingNode] = {}
        self.claims: list[InflightNodeClaim] = []
        self.claim_order = OrderedIndex[InflightNodeClaim]()
        self.claim_bits = 0
        self.headroom: dict[NodeClaimTemplate, dict[str, int]] = {}
        self.placements = 0
        self.redefined = 0
        """Existing nodes on which a pod's NotIn has defined a label, so that later pods may ask for it."""
        self.crowded = RoomIndex()
        """The bins that have lacked room for some pod, and the most that each can still have."""
        self.tracks_crowding = karpenter.shortcuts and len(problem.pods) > _FEW_PODS
        self.last_failure: tuple[object, Refusals] = (None, ())
        self.has_answer = False
        self.stopwatch = problem.stopwatch

    def run(self) -> SchedulingResults:
        """A pod that fails goes to the back, until the whole queue has gone round with nothing placed."""
        queue, failures = deque(sorted(self.problem.pods, key=queue_order)), dict[LivePod, Refusals]()
        queued_behind: dict[LivePod, int] = {}
        while queue and queued_behind.get(queue[0]) != len(queue) and not self.has_answer:
            if self.stopwatch and self.stopwatch.expired:
                return replace(self._solution(failures), untried=len(queue))
            pod = queue.popleft()
            if refusals := self._schedule(pod):
                failures[pod] = refusals
                queue.append(pod)
                queued_behind[pod] = len(queue)
            elif failures:
                failures.pop(pod, None)
        return self._solution(failures)

    def _solution(self, failures: dict[LivePod, Refusals]) -> SchedulingResults:
        solution = SchedulingResults(
            [], {node: target.pods for node, target in self.nodes.items() if target.pods}, failures
        )
        strict = self.karpenter.settings.min_values_policy == "Strict"
        for claim in map(PlannedNodeClaim.of, self.claims):
            if strict and (short := claim.template.table.shortfalls(claim.types, claim.requirements)):
                failures.update(dict.fromkeys(claim.pods, (short_of_values(short)._replace(pool=claim.pool.name),)))
            else:
                solution.claims.append(claim)
        return solution

    def _schedule(self, pod: LivePod) -> Refusals:
        """Place the pod, relaxing it step by step. Returns nothing if that works."""
        if pod.shape.claims_devices:
            return _DEVICES
        situation = (pod.shape, pod.spec.volumes, self._shield_against(pod), self.placements)
        if self.karpenter.shortcuts and not self.stopwatch and self.last_failure[0] == situation:
            return self.last_failure[1]
        wish = self.karpenter.wishes[pod.shape]
        while (refusals := self._place(pod, self._ask(wish, pod))) and not _deferred(refusals) and wish.relaxed:
            wish = wish.relaxed
        if refusals and not _deferred(refusals) and self._wins_other_tie(pod, wish):
            return ()
        if refusals:
            self.last_failure = (situation, refusals)
        return refusals

    def _wins_other_tie(self, pod: LivePod, wish: PodData) -> bool:
        """Karpenter draws among tied domains afresh on each retry, so sooner or later it tries them all."""
        for attempt in range(1, self.topology.widest_tie):
            self.topology.attempt = attempt
            if not self._open_claim(pod, self._ask(wish, pod)):
                self.topology.attempt = 0
                return True
        self.topology.attempt = 0
        return False

    def _ask(self, wish: PodData, pod: LivePod) -> PodConstraints:
        ask = self.asks.get((wish, pod.spec.volumes))
        if ask is None:
            volumes, bonds = self.volumes[pod.spec.volumes], self.topology.bonds(wish)
            if volumes is None:  # Karpenter still places a pod whose volume is missing, but forgets its own rules
                volumes, bonds = [NO_REQUIREMENTS], [bond for bond in bonds if bond.group.rule.inverse]
            ask = self.asks[wish, pod.spec.volumes] = PodConstraints(wish, volumes, bonds)
        return ask

    def _shield_against(self, pod: LivePod) -> int:
        shielded = self.problem.shielded
        return shielded if shielded and pod.node and not pod.node.leaving and not pod.phase_pending else 0

    def _place(self, pod: LivePod, ask: PodConstraints) -> Refusals:
        nodes, claims = self.destinations & ~self._shield_against(pod), self.claim_bits
        if self.karpenter.shortcuts:
            nodes &= self.fleet.room.fitting(pod.shape.requests)
            if nodes:
                nodes &= self.fleet.suiting(ask.wish) | self.redefined
            if nodes or claims:
                worth_trying = ~self._certain_to_refuse(pod, ask)
                nodes, claims = nodes & worth_trying, claims & worth_trying
        if (nodes and self._join_node(pod, ask, nodes)) or (claims and self._join_claim(pod, ask, claims)):
            return ()
        self.topology.widest_tie = 1
        refusals = self._open_claim(pod, ask)
        if refusals and self.stopwatch:
            self._charge(self.stopwatch, ask, None)
        return refusals

    def _charge(self, stopwatch: ComputeClock, ask: PodConstraints, target: PlacementTarget | None) -> None:
        """For what plain first fit does: it tries every node and claim before the one that takes the pod."""
        nodes, claims = len(self.fleet.hosts), len(self.claims)
        if isinstance(target, ExistingNode):
            stopwatch.try_pod(ask.wish, self.fleet.order.position(target.slot) + 1, 0, 0, claims)
        elif isinstance(target, InflightNodeClaim):
            tried = self.claim_order.position(target.slot) + 1 if target.pods else claims
            stopwatch.try_pod(ask.wish, nodes, tried, target.types.bit_count(), claims)
        else:
            stopwatch.try_pod(ask.wish, nodes, claims + len(self.karpenter.supply.templates), 0, claims)

    def _certain_to_refuse(self, pod: LivePod, ask: PodConstraints) -> int:
        mask = ask.hopeless
        if ask.bonds:
            mask |= self.topology.closed(ask.bonds)
        if self.crowded.everyone:
            mask |= self.crowded.everyone & ~self.crowded.fitting(pod.shape.requests)
        return mask

    def _join_node(self, pod: LivePod, ask: PodConstraints, among: int) -> bool:
        for node in self.fleet.order.walk(among):
            target = self.nodes.get(node) or self._existing(node)
            outcome = self.trials.on_node(pod, ask, target)
            if isinstance(outcome, Requirements):
                if len(outcome.by_key) > len(target.requirements.by_key):
                    self.redefined |= node.bit
                target.free = less(target.free, pod.shape.requests)
                self._record(pod, ask, target, outcome)
                if self.problem.enough_claims and not node.initialized and pod.node and not pod.node.leaving:
                    self.has_answer = True
                return True
            if outcome is NO_ROOM and self.tracks_crowding:
                self.crowded.put(target.slot, target.free)
            if outcome is NO_ROOM or outcome is PORT_TAKEN:
                ask.hopeless |= target.bit
        return False

    def _existing(self, node: StateNode) -> ExistingNode:
        free = self.fleet.room.free.get(node.slot, {})  # none at all, if it is short of anything
        target = self.nodes[node] = ExistingNode(node, self.fleet.hosts[node].look, free)
        return target

    def _join_claim(self, pod: LivePod, ask: PodConstraints, among: int) -> bool:
        for claim in self.claim_order.walk(among):
            outcome = self.trials.on_claim(pod, ask, claim)
            if isinstance(outcome, ClaimUpdate):
                self._add_to_claim(pod, ask, claim, outcome)
                return True
            if outcome is NO_ROOM and self.tracks_crowding:
                self.crowded.put(claim.slot, claim.most_free())
            if outcome is NO_ROOM or outcome is PORT_TAKEN or _excludes_for_good(outcome, ask, claim):
                ask.hopeless |= claim.bit
        return False

    def _open_claim(self, pod: LivePod, ask: PodConstraints) -> Refusals:
        refusals, slot = [], self.karpenter.cluster.nodes.capacity + len(self.claims)
        for template in self.karpenter.supply.templates:
            outcome = self._try_pool(pod, ask, template, slot)
            if outcome is None:
                return ()
            refusals.append(outcome._replace(pool=template.pool.name))
            if outcome is NO_RESERVATION:
                break
        return tuple(refusals) or _NO_TYPES

    def _try_pool(self, pod: LivePod, ask: PodConstraints, template: NodeClaimTemplate, slot: int) -> Refusal | None:
        headroom = self._headroom(template)
        if headroom.get(NODES) == 0:
            return Refusal("limits", NODES, "node limits have been exhausted for nodepool")
        claim = InflightNodeClaim(slot, template, template.types & template.table.within(headroom))
        if not claim.types:
            return Refusal("limits", detail="all available instance types exceed limits for nodepool")
        self.topology.add_hostname(claim.hostname)
        outcome = self.trials.on_claim(pod, ask, claim)
        if isinstance(outcome, Refusal):
            self.topology.drop_last_hostname()
            return outcome
        self.claims.append(claim)
        self.claim_bits |= claim.bit
        self._add_to_claim(pod, ask, claim, outcome)
        enough = self.problem.enough_claims
        if enough and len(self.claims) >= enough:  # a claim with minValues may yet be dropped, so it does not count
            self.has_answer = sum(not one.requirements.minimums for one in self.claims) >= enough
        for resource in headroom:  # by the largest type that it could be, and never refunded as it narrows
            headroom[resource] -= template.table.capacity(resource).largest(claim.types)
        return None

    def _headroom(self, template: NodeClaimTemplate) -> dict[str, int]:
        if template not in self.headroom:
            self.headroom[template] = self.fleet.headroom(template.pool, without=self.candidates)
        return self.headroom[template]

    def _add_to_claim(self, pod: LivePod, ask: PodConstraints, claim: InflightNodeClaim, fit: ClaimUpdate) -> None:
        claim.types = fit.types
        add_into(claim.requests, pod.shape.requests)
        self.trials.hold_reservations(claim, fit.reservations)
        self._record(pod, ask, claim, fit.requirements)
        # Fewest pods first. As under a stable sort, a new claim comes last among its equals and a grown one first.
        turn = self.placements if len(claim.pods) == 1 else -self.placements
        self.claim_order.put(claim.slot, (len(claim.pods), turn), claim)

    def _record(self, pod: LivePod, ask: PodConstraints, target: PlacementTarget, requirements: Requirements) -> None:
        if self.stopwatch:
            self._charge(self.stopwatch, ask, target)
        self.placements += 1
        target.pods.append(pod)
        target.requirements = requirements
        if ask.wish.ports:
            target.ports = [*target.ports, *ask.wish.ports]
        self.topology.record(ask.wish, target)


def _deferred(refusals: Refusals) -> bool:
    return refusals[-1].kind == "reservation"


def _excludes_for_good(refusal: Refusal, ask: PodConstraints, claim: InflightNodeClaim) -> bool:
    """A claim's values for a key only shrink, but an empty set reads as an absent label, which some pods accept."""
    if refusal.kind == "requirements":
        return refusal.key in claim.requirements.by_key and not ask.wish.requirements[refusal.key].allows_absence
    return refusal.kind == "taint"
