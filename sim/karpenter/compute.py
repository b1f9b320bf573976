"""How long the real Karpenter would compute, for `computeTime: calibrated`.

The time follows from the sizes of things and the decisions made, and never from Python's clock or karpsim's
accelerators. The costs were fitted to timings of Karpenter 1.14 on one thread, and hold to a factor of about two.
"""

from collections.abc import Iterable

from sim.karpenter.scheduling.context import SchedulingContext
from sim.karpenter.scheduling.node_claim import InflightNodeClaims
from sim.karpenter.scheduling.placement_target import PlacementTarget
from sim.karpenter.scheduling.pod_data import PodData
from sim.karpenter.scheduling.topology_constraint import ANTI_AFFINITY
from sim.model.labels import HOSTNAME
from sim.model.units import MINUTE
from sim.state.masks import TypeSet
from sim.state.records import LivePod

TIME_LIMITS_MS = {"provisioning": MINUTE, "multi-node": MINUTE, "single-node": 3 * MINUTE}

# The microseconds that each of these takes:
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

# A simulation is priced without being run, from what simulations of packed clusters were seen to do for each pod:
_SHARE_OF_NODES_TRIED = 0.73
_CLAIMS_TRIED = 1.2
_SHARE_OF_TYPES_CHECKED = 0.2


class ComputeClock:
    """The simulated time that one piece of work takes. Deciders tell it what they do. This base class never moves."""

    is_running = False
    expired = False
    ms = 0

    def note_candidate_search(self) -> None:
        pass

    def note_poll(self, messages: int, listed_objects: int) -> None:
        pass

    def note_scheduler_setup(self, pods: Iterable[LivePod], nodes: int) -> None:
        pass

    def note_attempt(
        self, data: PodData, target: PlacementTarget | None, inflight: InflightNodeClaims, types: TypeSet = 0
    ) -> None:
        """`target` is about to take the pod, and a NodeClaim to keep these `types`. None means that all refused."""

    def note_simulation(self, pods: list[LivePod], candidates: int) -> None:
        pass


class CalibratedClock(ComputeClock):
    """Charges for the work that Karpenter does, which tries every node and NodeClaim in turn."""

    is_running = True

    def __init__(self, context: SchedulingContext, limit_ms: int | None) -> None:
        self._context = context
        self._limit_ms = limit_ms
        self._microseconds = 0.0

    def note_candidate_search(self) -> None:
        cluster = self._context.cluster
        self._spend(_BOUND_POD * (len(cluster.pods) - len(cluster.unbound)))

    def note_poll(self, messages: int, listed_objects: int) -> None:
        self._spend(listed_objects * _LISTED_OBJECT if listed_objects else messages * _INDEXED_MESSAGE)

    def note_scheduler_setup(self, pods: Iterable[LivePod], nodes: int) -> None:
        """Karpenter builds its scheduler anew for every solve."""
        data = [self._context.pod_data[shape] for shape in {pod.shape for pod in pods}]
        groups = {constraint.identity for one in data for constraint in one.topology_constraints}
        self._spend(nodes * (_NODE + _GROUP_NODE * len(groups)) + _POOL_TYPE * self._context.instance_type_count)

    def note_attempt(
        self, data: PodData, target: PlacementTarget | None, inflight: InflightNodeClaims, types: TypeSet = 0
    ) -> None:
        nodes, claims = self._context.nodes, len(inflight)
        if target is None:
            self._try_pod(data, len(nodes.by_node), claims + len(self._context.templates), 0, claims)
        elif target.node:
            self._try_pod(data, nodes.order.position(target.slot) + 1, 0, 0, claims)
        elif target.pods:
            self._try_pod(data, len(nodes.by_node), inflight.order.position(target.slot) + 1, types.bit_count(), claims)
        else:
            self._try_pod(data, len(nodes.by_node), claims + 1, types.bit_count(), claims + 1)

    def note_simulation(self, pods: list[LivePod], candidates: int) -> None:
        context = self._context
        nodes = len(context.nodes.by_node) - candidates
        types = _SHARE_OF_TYPES_CHECKED * context.instance_type_count / (len(context.templates) or 1)
        self.note_scheduler_setup(pods, nodes)
        for pod in pods:
            self._try_pod(context.pod_data[pod.shape], _SHARE_OF_NODES_TRIED * nodes, _CLAIMS_TRIED, types, 0)

    def _try_pod(self, data: PodData, nodes_tried: float, claims_tried: float, types: float, claims: int) -> None:
        self._spend(nodes_tried * _NODE_TRIAL + claims_tried * _CLAIM_TRIAL + types * _TYPE_CHECK)
        if self._context.settings.domain_lookup == "scan":
            self._scan_hostnames(data, nodes_tried, claims_tried, claims)

    def _scan_hostnames(self, data: PodData, nodes_tried: float, claims_tried: float, claims: int) -> None:
        """Only nodes with room get as far as a lookup. Anti-affinity has two groups, and walks only empty domains."""
        context = self._context
        nodes, with_room = len(context.nodes.by_node), context.nodes.available.fitting(data.shape.requests).bit_count()
        lookups = claims_tried + nodes_tried * with_room / (nodes or 1)
        for constraint in (one for one in data.topology_constraints if one.key == HOSTNAME):
            if constraint.kind == ANTI_AFFINITY:
                empty = max(1, nodes - len(context.cluster.pod_counts.of(constraint.query).per_node))
                self._spend(lookups * 2 * empty * _SCANNED_EMPTY_DOMAIN)
            else:
                self._spend(lookups * (nodes + claims) * _SCANNED_DOMAIN)

    def _spend(self, microseconds: float) -> None:
        self._microseconds += microseconds
        self.ms = round(self._microseconds * self._context.settings.compute_factor / 1000)
        self.expired = self._limit_ms is not None and self.ms > self._limit_ms
