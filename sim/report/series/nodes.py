"""Karpenter's instances over time: how many, at what price, how full, and why each one went."""

from collections import defaultdict
from dataclasses import dataclass

from sim.model.resources import PODS, Amounts
from sim.report.series.steps import Steps
from sim.state.records import StateNode


@dataclass(slots=True)
class Lifetime:
    """The time for which one instance ran, and why it was removed."""

    name: str
    start_ms: int
    end_ms: int | None = None
    """None if it runs at the end."""
    reason: str = ""
    """Why it went, or is going."""
    drifted_ms: int | None = None


class NodeSeries:
    """Karpenter's instances over time. An instance counts from launch to termination, as it does on the bill."""

    def __init__(self) -> None:
        self.running = Steps()
        self.groups: defaultdict[tuple[str, str], Steps] = defaultdict(Steps)
        """By NodePool and capacity type."""
        self.zones: defaultdict[str, Steps] = defaultdict(Steps)
        self.price = Steps()
        self.allocatable: defaultdict[str, Steps] = defaultdict(Steps)
        self.requested: defaultdict[str, Steps] = defaultdict(Steps)
        """By the pods on those instances, DaemonSets' included."""
        self.drifted = Steps()
        self.drifted_gone = Steps()
        self.lifetimes: list[Lifetime] = []
        self._live: dict[StateNode, tuple[Lifetime, tuple[Steps, ...]]] = {}

    def start(self, node: StateNode, at_ms: int) -> None:
        if node.claim and node.launched:
            lifetime = Lifetime(node.name, at_ms, reason="deleted" if node.deleting else "")
            self._live[node] = lifetime, (self.groups[node.pool, node.capacity_type], self.zones[node.zone])
            self.lifetimes.append(lifetime)
            self._count(node, at_ms, 1)
            self.note_drift(node, at_ms)

    def note_registration(self, node: StateNode) -> None:
        if node in self._live:
            self._live[node][0].name = node.name

    def note_drift(self, node: StateNode, at_ms: int) -> None:
        if node in self._live:
            lifetime, _ = self._live[node]
            was_drifted = lifetime.drifted_ms is not None
            if node.drifted != was_drifted:
                self.drifted.add(at_ms, 1 if node.drifted else -1)
            lifetime.drifted_ms = at_ms if node.drifted else None

    def note_deletion(self, node: StateNode) -> None:
        if node in self._live:
            self._live[node][0].reason = node.deletion_reason

    def end(self, node: StateNode, at_ms: int, reason: str) -> None:
        if node in self._live:
            self._count(node, at_ms, -1)
            lifetime, _ = self._live.pop(node)
            lifetime.end_ms, lifetime.reason = at_ms, lifetime.reason or reason
            if lifetime.drifted_ms is not None:
                self.drifted.add(at_ms, -1)
                self.drifted_gone.add(at_ms, 1)

    def reprice(self, at_ms: int) -> None:
        self.price.set(at_ms, sum(node.price for node in self._live))

    def request(self, node: StateNode, requests: Amounts, at_ms: int, sign: int) -> None:
        if node in self._live:
            _add(self.requested, requests, at_ms, sign)

    def _count(self, node: StateNode, at_ms: int, sign: int) -> None:
        assert node.claim
        self.running.add(at_ms, sign)
        for group in self._live[node][1]:
            group.add(at_ms, sign)
        self.price.add(at_ms, sign * node.price)
        _add(self.allocatable, node.claim.allocatable, at_ms, sign)
        _add(self.requested, node.requested, at_ms, sign)


def _add(series: defaultdict[str, Steps], amounts: Amounts, at_ms: int, sign: int) -> None:
    for resource, amount in amounts.items():
        if resource != PODS:
            steps = series[resource]
            steps.set(at_ms, steps.values[-1] + sign * amount)
