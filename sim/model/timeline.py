"""What happens to the cluster from outside: the actions of a timeline or a trace."""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from sim.model.behavior import Behavior
from sim.model.buffers import CapacityBuffer
from sim.model.nodes import READY, Node, NodeClaim
from sim.model.overlays import NodeOverlay
from sim.model.pods import Pod
from sim.model.pools import NodeClass, NodePool
from sim.model.quotas import ResourceQuota
from sim.model.taints import Taints
from sim.model.values import NO_LABELS, Labels, Value, decoder, encode
from sim.model.volumes import PersistentVolume, PersistentVolumeClaim, StorageClass
from sim.model.workloads import Namespace, Pdb, Service, Workload

AnyObject = (
    NodePool
    | NodeClass
    | NodeOverlay
    | Workload
    | Pdb
    | Service
    | Namespace
    | PersistentVolume
    | PersistentVolumeClaim
    | StorageClass
    | CapacityBuffer
    | ResourceQuota
)

NO_CAPACITY = "InsufficientInstanceCapacity"

MessageKind = Literal["spot", "rebalance", "stopped", "terminated", "scheduled-change", "reservation", "no-op"]
Mark = Literal["warm-up-end", "history-start", "history-end"]
LoadAmounts = dict[str, dict[str, int]]
"""For each resource or metric, the total demand of some workloads, in the units that `autoscalers.load_unit` gives."""


class NodePick(Value, frozen=True):
    """Some of the nodes that exist at that moment. Every field that is set must match; the seed picks among them."""

    name: str = ""
    """Of a Node, a NodeClaim or an instance."""
    node_pool: str = ""
    zone: str = ""
    instance_type: str = ""
    count: int | None = None
    share: float | None = None
    """Of those that match, rounded up. With neither this nor `count`, all of them."""


class Action(Value, frozen=True, tag_field="action", tag=True):
    """Something that the timeline or a trace does to the cluster at a given time."""

    at_ms: int


class Apply(Action, frozen=True):
    """Create or replace objects. A patch becomes this, with the object as patched."""

    objects: tuple[AnyObject, ...] = ()
    claims: tuple[NodeClaim, ...] = ()
    nodes: tuple[Node, ...] = ()
    pods: tuple[Pod, ...] = ()


class Delete(Action, frozen=True):
    """Deletes an object, a pod or a node."""

    target: str
    """An object's key, or pod/namespace/name, node/name or nodeclaim/name."""


class Scale(Action, frozen=True):
    """Sets a workload's count of replicas."""

    target: str
    replicas: int
    recorded: bool = False
    """It comes from a history, and so gives way to an autoscaler that follows a load."""


class Load(Action, frozen=True):
    """Sets the load of some workloads, at once or by a ramp from what it was."""

    loads: LoadAmounts
    over_ms: int = 0

    @classmethod
    def of(cls, at_ms: int, by_workload: Mapping[str, Mapping[str, int]], over_ms: int = 0) -> "Load":
        return cls(at_ms, _transposed(by_workload), over_ms)

    def by_workload(self) -> dict[str, dict[str, int]]:
        return _transposed(self.loads)


def _transposed(table: Mapping[str, Mapping[str, int]]) -> dict[str, dict[str, int]]:
    columns: dict[str, dict[str, int]] = {}
    for row, cells in table.items():
        for column, amount in cells.items():
            columns.setdefault(column, {})[row] = amount
    return columns


class Restart(Action, frozen=True):
    """Replaces a workload's pods, as `kubectl rollout restart` does."""

    target: str


class DeletePods(Action, frozen=True):
    """Delete some pods of a workload, picked by seed, as `kubectl delete pod` would."""

    target: str
    count: int = 1


class Drift(Action, frozen=True):
    """Makes the running nodes drift, as the release of a new image does."""

    node_pool: str = ""
    """Empty for every pool."""


class Interrupt(Action, frozen=True):
    """Sends an interruption message for some nodes."""

    kind: MessageKind
    nodes: NodePick


class Outage(Action, frozen=True):
    """A lack of capacity, or another error. Launches fail for each offering that matches every field that is set."""

    zone: str = ""
    instance_type: str = ""
    capacity_type: str = ""
    for_ms: int | None = None
    kill: bool = False
    error: str = NO_CAPACITY
    """The error code that EC2 gives for those offerings."""

    def covers(self, instance_type: str, zone: str, capacity_type: str) -> bool:
        return (
            self.zone in ("", zone)
            and self.instance_type in ("", instance_type)
            and self.capacity_type in ("", capacity_type)
        )


class EditNodes(Action, frozen=True):
    """Cordons, uncordons, drains, labels or taints some nodes."""

    nodes: NodePick
    cordon: bool | None = None
    drain: bool = False
    labels: Labels = NO_LABELS
    remove_labels: tuple[str, ...] = ()
    taints: Taints = ()
    remove_taints: Taints = ()


class NeverRegister(Action, frozen=True):
    """The next `count` instances launched never join the cluster."""

    node_pool: str = ""
    count: int = 1


class NeverInitialize(Action, frozen=True):
    """The next `count` nodes that have startup taints keep them. Those that have none lack their devices instead."""

    node_pool: str = ""
    count: int = 1
    resource: str = ""
    """If it is set, the next nodes that need this device lack it, and nothing else goes wrong."""


class MakeUnhealthy(Action, frozen=True):
    """Gives a health condition of some Nodes a bad status."""

    nodes: NodePick
    condition: str = READY
    status: str = "False"
    for_ms: int | None = None


class FailStatusCheck(Action, frozen=True):
    """Makes some instances fail their EC2 status checks, so that their Nodes also become unreachable."""

    nodes: NodePick
    for_ms: int | None = None


class Upgrade(Action, frozen=True):
    """Replaces Karpenter with another release."""

    version: str
    behavior: Behavior
    options: tuple[tuple[str, bool | int | float | str], ...] = ()
    """The other fields of KarpenterSettings that change with it, such as the default of a feature gate."""


class Arrive(Action, frozen=True):
    """A pod of a trace. It is replaced whenever it is evicted or lost, until it departs."""

    member: str
    """namespace/name"""
    owner: str
    shape: str


class Depart(Action, frozen=True):
    """Deletes a pod that an Arrive created."""

    member: str


class SpotPrice(Value, frozen=True):
    """The spot price of one instance type in one zone."""

    instance_type: str
    zone: str
    price: int


class SpotPrices(Action, frozen=True):
    """Changes some spot prices."""

    prices: tuple[SpotPrice, ...]


class ReadMeters(Action, frozen=True):
    """Note the cost and the node-hours so far, so that a summary can give those of a part of the run."""

    mark: Mark


AnyAction = (
    Apply
    | Delete
    | Scale
    | Load
    | Restart
    | DeletePods
    | Drift
    | Interrupt
    | Outage
    | EditNodes
    | NeverRegister
    | NeverInitialize
    | MakeUnhealthy
    | FailStatusCheck
    | Upgrade
    | Arrive
    | Depart
    | SpotPrices
    | ReadMeters
)


class _PackedLoad(Action, frozen=True):
    """A Load that has numbers in place of the keys of its workloads, which would be most of a history's bytes."""

    loads: dict[str, tuple[list[int], list[int]]]
    """For each resource or metric, the numbers of the workloads and their amounts."""
    over_ms: int = 0

    @classmethod
    def of(cls, load: Load, numbers: Mapping[str, int]) -> "_PackedLoad":
        loads = {name: ([numbers[key] for key in some], list(some.values())) for name, some in load.loads.items()}
        return cls(load.at_ms, loads, load.over_ms)

    def unpacked(self, keys: tuple[str, ...]) -> Load:
        loads = {
            name: dict(zip([keys[number] for number in numbers], amounts, strict=True))
            for name, (numbers, amounts) in self.loads.items()
        }
        return Load(self.at_ms, loads, self.over_ms)


_CHUNK = 4096
_decode_chunk = decoder(list[AnyAction | _PackedLoad]).decode


def _next_chunk(actions: Iterator[AnyAction], numbers: Mapping[str, int]) -> list[Action]:
    chunk, size = list[Action](), 0
    while size < _CHUNK and (action := next(actions, None)):
        if isinstance(action, Load):
            chunk.append(_PackedLoad.of(action, numbers))
            size += sum(map(len, action.loads.values()))
        else:
            chunk.append(action)
            size += 1
    return chunk


class Trace(Value, frozen=True):
    """Actions in order of time, packed, so that a long trace takes a few bytes a pod and can be stored with its run."""

    name: str
    chunks: tuple[bytes, ...]
    end_ms: int
    loaded: tuple[str, ...] = ()
    """The keys of the workloads that it gives a load, in the order of their numbers."""

    @classmethod
    def pack(cls, name: str, actions: Iterable[AnyAction]) -> "Trace":
        remaining, chunks, end_ms = iter(actions), [], 0
        numbers = defaultdict[str, int](itertools.count().__next__)
        while chunk := _next_chunk(remaining, numbers):
            chunks.append(zlib.compress(encode(chunk), 1))
            end_ms = chunk[-1].at_ms
        return cls(name, tuple(chunks), end_ms, tuple(numbers))

    def actions(self) -> Iterator[AnyAction]:
        for chunk in self.chunks:
            for action in _decode_chunk(zlib.decompress(chunk)):
                yield action.unpacked(self.loaded) if type(action) is _PackedLoad else action
