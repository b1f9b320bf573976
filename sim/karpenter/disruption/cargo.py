"""A node's pods, as disruption sees them."""

from collections import Counter
from collections.abc import KeysView
from functools import cached_property
from typing import NamedTuple

from sim.karpenter.context import KarpenterContext
from sim.karpenter.movable import can_move_now, guarding_pdbs, is_protected, is_reschedulable
from sim.karpenter.scheduling.scheduler import queue_order
from sim.model.pods import PodShape
from sim.state.records import LivePod, PdbState, StateNode
from sim.state.selection import PodQuery


class Survey(NamedTuple):
    reschedulable: list[LivePod]
    movable: list[LivePod]
    """Of those, the ones that Karpenter expects to evict some day."""
    protected: list[LivePod]
    guarded: dict[tuple[PdbState, ...], LivePod]
    """The first pod under each set of PDBs."""


class Cargo:
    """Good until one of the pods, or the configuration, changes. Each view is worked out when it is first read."""

    def __init__(self, karpenter: KarpenterContext, node: StateNode) -> None:
        self._karpenter = karpenter
        self._node = node
        self._pod_changes = node.pod_changes
        self._moving: dict[PodQuery, int | None] = {}

    @property
    def is_current(self) -> bool:
        return self._pod_changes == self._node.pod_changes

    @cached_property
    def survey(self) -> Survey:
        cluster, found = self._karpenter.cluster, Survey([], [], [], {})
        for pod in self._node.pods.values():
            if is_protected(cluster, pod):
                found.protected.append(pod)
            if pdbs := guarding_pdbs(cluster, pod):
                found.guarded.setdefault(tuple(pdbs), pod)
            if is_reschedulable(pod):
                found.reschedulable.append(pod)
            if can_move_now(cluster, pod):
                found.movable.append(pod)
        return found

    @cached_property
    def cost(self) -> float:
        return disruption_cost(self.survey.reschedulable)

    @cached_property
    def queue(self) -> list[LivePod]:
        """The movable pods, in the order in which the solver takes them."""
        return sorted(self.survey.movable, key=queue_order)

    @cached_property
    def shapes(self) -> KeysView[PodShape]:
        return dict.fromkeys([pod.shape for pod in self.survey.movable]).keys()

    @cached_property
    def counts(self) -> dict[PodShape, int]:
        """The movable pods that proofs can reason about, counted by their stand-ins.

        A pod that has yet to start may ignore shields, and the solver may forget the rules of one with volumes.
        """
        shapes = [pod.shape for pod in self.survey.movable if not pod.spec.volumes and not pod.phase_pending]
        return Counter(map(self._karpenter.wishes.stand_in, shapes))

    def count_moving(self, query: PodQuery) -> int | None:
        """The matching pods that the node's removal takes out of a group. None if that depends on their volumes."""
        if query not in self._moving:
            shapes = self.shapes & self._karpenter.cluster.tallies.shapes_matching(query)
            pods = [pod for pod in self.survey.movable if pod.shape in shapes and pod.active]
            self._moving[query] = None if any(pod.spec.volumes for pod in pods) else len(pods)
        return self._moving[query]


def disruption_cost(pods: list[LivePod]) -> float:
    """1, and the positive eviction costs of the pods."""
    return 1 + sum([cost for pod in pods if (cost := pod.shape.eviction_cost) > 0])
