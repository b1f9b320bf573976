"""kube-scheduler's two scoring plugins that look at how full each node is."""

from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct

from sim.kube.scores import Scores
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY
from sim.state.records import StateNode


class Load(Struct):
    """A node's allocatable CPU and memory, and how much of them its pods use, as the two plugins count it."""

    node: StateNode
    cpu: int
    memory: int
    scored_cpu: int
    scored_memory: int
    requested_cpu: int
    requested_memory: int
    best_fit: int = 100
    """No pod gets a higher score here from NodeResourcesFit."""


class ResourceScores(dict[StateNode, Load]):
    """Scores nodes by their loads. It keeps each load that it has read, so drop a node's when the node changes."""

    def __init__(self, strategy: str) -> None:
        self._packs = strategy == "MostAllocated"
        self._fit: Callable[[Load, int, int], int] = _most_allocated if self._packs else _least_allocated

    def __missing__(self, node: StateNode) -> Load:
        assert node.node
        size, used = node.node.allocatable.get, node.requested.get
        load = self[node] = Load(
            node, size(CPU, 0), size(MEMORY, 0), node.scored_cpu, node.scored_memory, used(CPU, 0), used(MEMORY, 0)
        )
        if not self._packs:
            load.best_fit = _least_allocated(load, 0, 0)
        return load

    def by_plugin(self, shape: PodShape, nodes: list[StateNode]) -> dict[str, list[int]]:
        scored, requested = _sizes_of(shape)
        scores = {"NodeResourcesFit": [self._fit(self[node], *scored) for node in nodes]}
        if any(requested):
            scores["NodeResourcesBalancedAllocation"] = [_balance(self[node], *requested) for node in nodes]
        return scores

    def best(self, shape: PodShape, nodes: list[StateNode], others: Scores) -> list[StateNode]:
        """The nodes with the highest total, given what the other plugins add up to.

        Part of the `kube_masks` accelerator. It skips the nodes that would lose even with the best scores they can get.
        """
        (scored_cpu, scored_memory), (cpu, memory) = _sizes_of(shape)
        best_balance = 100 if cpu or memory else 0
        loads = sorted(map(self.__getitem__, nodes), key=attrgetter("best_fit"), reverse=True)
        top, best = -1, list[StateNode]()
        for start, among in sorted(others.items(), reverse=True):
            for load in loads:
                if start + load.best_fit + best_balance < top:
                    break
                if load.node.bit & among:
                    total = start + self._fit(load, scored_cpu, scored_memory)
                    if best_balance and total + best_balance >= top:
                        total += _balance(load, cpu, memory)
                    if total > top:
                        top, best = total, []
                    if total == top:
                        best.append(load.node)
        return best


def _sizes_of(shape: PodShape) -> tuple[tuple[int, int], tuple[int, int]]:
    """The pod's CPU and memory, as each of the two plugins counts them."""
    return shape.scored_incoming or shape.scored, (shape.requests.get(CPU, 0), shape.requests.get(MEMORY, 0))


def _least_allocated(load: Load, cpu: int, memory: int) -> int:
    cpu_left, memory_left = load.cpu - load.scored_cpu - cpu, load.memory - load.scored_memory - memory
    cpu_score = cpu_left * 100 // load.cpu if cpu_left > 0 else 0
    memory_score = memory_left * 100 // load.memory if memory_left > 0 else 0
    return (cpu_score + memory_score) // (2 if load.cpu and load.memory else 1)


def _most_allocated(load: Load, cpu: int, memory: int) -> int:
    cpu_score = min(load.scored_cpu + cpu, load.cpu) * 100 // load.cpu if load.cpu else 0
    memory_score = min(load.scored_memory + memory, load.memory) * 100 // load.memory if load.memory else 0
    return (cpu_score + memory_score) // (2 if load.cpu and load.memory else 1)


def _balance(load: Load, cpu: int, memory: int) -> int:
    if not load.cpu or not load.memory:
        return 100
    used_cpu, used_memory = load.requested_cpu + cpu, load.requested_memory + memory
    cpu_share = used_cpu / load.cpu if used_cpu < load.cpu else 1
    memory_share = used_memory / load.memory if used_memory < load.memory else 1
    return int((1 - abs((cpu_share - memory_share) / 2)) * 100)
