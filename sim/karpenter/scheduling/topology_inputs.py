"""What the topology groups of one solve read, besides the cluster's own counts."""

from collections.abc import Callable
from functools import cached_property

from sim.karpenter.scheduling.context import SchedulingContext
from sim.model.pods import PodShape
from sim.model.seeded_random import SeededRandom
from sim.state.masks import NodeSet
from sim.state.records import LivePod


class TieBreaker:
    """Picks one of several equally good domains. Karpenter does so by the order of a Go map, which is random."""

    def __init__(self, random: SeededRandom, pods: list[LivePod]) -> None:
        self._random = random
        self._pods = pods
        self.placements = 0
        """How many pods have been placed. Each placement brings a new random order."""
        self._widest = 1
        self._choice = 0

    @cached_property
    def _salt(self) -> str:
        return min([pod.spec.uid for pod in self._pods], default="")

    def pick(self, tied: list[str], purpose: str) -> str:
        if len(tied) == 1:
            return tied[0]
        self._widest = max(self._widest, len(tied))
        shuffled = self._random.shuffled(tied, purpose, lambda domain: f"{self._salt}{self.placements}{domain}")
        return shuffled[self._choice % len(tied)]

    def forget(self) -> None:
        self._widest = 1

    def try_the_others(self, attempt: Callable[[], bool]) -> bool:
        """Repeat an attempt with each other outcome of the ties since `forget`, until it succeeds."""
        succeeded = False
        for choice in range(1, self._widest):
            self._choice = choice
            if succeeded := attempt():
                break
        self._choice = 0
        return succeeded


class TopologyInputs:
    """The pods and nodes of one solve, as its topology groups need them. Each view is made when it is first read."""

    def __init__(self, context: SchedulingContext, pods: list[LivePod], destinations: NodeSet) -> None:
        self.context = context
        self.destinations = destinations
        self.ties = TieBreaker(context.random, pods)
        self._pods = pods

    @cached_property
    def moving(self) -> dict[PodShape, list[LivePod]]:
        """The pods of this solve that are bound to a node. They no longer count where they are."""
        found: dict[PodShape, list[LivePod]] = {}
        for pod in self._pods:
            if pod.node:
                bound = self.context.cluster.pods.get(pod.key, pod)  # an analysis may pass a copy with other rules
                found.setdefault(bound.shape, []).append(bound)
        return found

    @cached_property
    def hostnames(self) -> list[str]:
        """Those of the existing nodes and in-flight NodeClaims. Only `domainLookup: scan` needs them."""
        return [node.hostname for node in self.context.cluster.nodes.of(self.destinations)]
