"""How long the real Karpenter would compute, for `computeTime: calibrated`.

The time follows from the sizes of things and the decisions made, never from Python's clock or karpsim's shortcuts.
The costs were fitted to timings of Karpenter 1.14 on one thread, and hold to a factor of about two.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sim.karpenter.scheduling.pod_data import ANTI_AFFINITY, PodData
from sim.model.labels import HOSTNAME
from sim.model.units import MINUTE
from sim.state.records import LivePod

if TYPE_CHECKING:
    from sim.karpenter.context import KarpenterContext

TIME_LIMITS_MS = {"provisioning": MINUTE, "multi-node": MINUTE, "single-node": 3 * MINUTE}

# Microseconds for each:
_NODE = 180
_POOL_TYPE = 44
_GROUP_NODE = 33
_NODE_TRIAL = 2.7
_CLAIM_TRIAL = 6.4
_TYPE_CHECK = 4.6
_BOUND_POD = 160
_SCANNED_DOMAIN = 0.026
_SCANNED_EMPTY_DOMAIN = 0.18
_LISTED_OBJECT = 15
_INDEXED_MESSAGE = 32

# A simulation is priced without being run, from what those of packed clusters were seen to do for each pod:
_SHARE_OF_NODES_TRIED = 0.73
_CLAIMS_TRIED = 1.2
_SHARE_OF_TYPES_CHECKED = 0.2


class ComputeClock:
    """Virtual time spent on one piece of work. With `computeTime: none` it never moves."""

    def __init__(self, karpenter: "KarpenterContext", limit_ms: int | None = None) -> None:
        self.karpenter = karpenter
        self.running = karpenter.settings.compute_time == "calibrated"
        self.limit_ms = limit_ms
        self._microseconds = 0.0

    @property
    def ms(self) -> int:
        return round(self._microseconds * self.karpenter.settings.compute_factor / 1000)

    @property
    def expired(self) -> bool:
        return self.running and self.limit_ms is not None and self.ms > self.limit_ms

    def find_candidates(self) -> None:
        if self.running:
            cluster = self.karpenter.cluster
            self._microseconds += _BOUND_POD * (len(cluster.pods) - len(cluster.unbound))

    def poll(self, messages: int, listed: int) -> None:
        if self.running:
            self._microseconds += listed * _LISTED_OBJECT if listed else messages * _INDEXED_MESSAGE

    def set_up(self, pods: Iterable[LivePod], nodes: int) -> None:
        """Karpenter builds its scheduler anew for every solve."""
        if self.running:
            wishes = self.karpenter.wishes
            groups = {rule.identity for shape in {pod.shape for pod in pods} for rule in wishes[shape].rules}
            self._microseconds += nodes * (_NODE + _GROUP_NODE * len(groups)) + _POOL_TYPE * self.karpenter.pool_types

    def try_pod(self, wish: PodData, nodes_tried: float, claims_tried: float, types: float, claims: int = 0) -> None:
        self._microseconds += nodes_tried * _NODE_TRIAL + claims_tried * _CLAIM_TRIAL + types * _TYPE_CHECK
        if self.karpenter.settings.domain_lookup == "scan":
            self._scan(wish, nodes_tried, claims_tried, claims)

    def _scan(self, wish: PodData, nodes_tried: float, claims_tried: float, claims: int) -> None:
        """Only nodes with room get as far as a lookup. Anti-affinity has two groups, and walks only empty domains."""
        fleet = self.karpenter.fleet
        nodes = len(fleet.hosts)
        lookups = claims_tried + nodes_tried * fleet.room.fitting(wish.shape.requests).bit_count() / (nodes or 1)
        for rule in (rule for rule in wish.rules if rule.key == HOSTNAME):
            if rule.kind == ANTI_AFFINITY:
                empty = max(1, nodes - len(self.karpenter.cluster.tallies.of(rule.query).per_node))
                self._microseconds += lookups * 2 * empty * _SCANNED_EMPTY_DOMAIN
            else:
                self._microseconds += lookups * (nodes + claims) * _SCANNED_DOMAIN

    def simulate(self, pods: list[LivePod], candidates: int) -> None:
        if self.running:
            karpenter = self.karpenter
            nodes = len(karpenter.fleet.hosts) - candidates
            types = _SHARE_OF_TYPES_CHECKED * karpenter.pool_types / (len(karpenter.supply.templates) or 1)
            self.set_up(pods, nodes)
            for pod in pods:
                self.try_pod(karpenter.wishes[pod.shape], _SHARE_OF_NODES_TRIED * nodes, _CLAIMS_TRIED, types)
