"""What happens to the cluster from outside: the actions of a timeline or a trace."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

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


class WorkloadLoad(Struct, frozen=True, gc=False, array_like=True):
    """A workload's total demand, by resource or metric, in the units that `autoscalers.load_unit` gives.

    A history holds millions, so it is lighter than a `Value`, and is stored as a pair.
    """

    target: str
    amounts: dict[str, int]


class Load(Action, frozen=True):
    """Sets the load of some workloads, at once or by a ramp from what it was."""

    loads: tuple[WorkloadLoad, ...]
    over_ms: int = 0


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

_CHUNK = 4096
_decode_chunk = decoder(list[AnyAction]).decode


def _next_chunk(actions: Iterator[AnyAction]) -> list[AnyAction]:
    chunk, size = [], 0
    while size < _CHUNK and (action := next(actions, None)):
        chunk.append(action)
        size += len(action.loads) if isinstance(action, Load) else 1
    return chunk


class Trace(Value, frozen=True):
    """Actions in order of time, packed, so that a long trace takes a few bytes a pod and can be stored with its run."""

    name: str
    chunks: tuple[bytes, ...]
    end_ms: int

    @classmethod
    def pack(cls, name: str, actions: Iterable[AnyAction]) -> "Trace":
        remaining, chunks, end_ms = iter(actions), [], 0
        while chunk := _next_chunk(remaining):
            chunks.append(zlib.compress(encode(chunk), 1))
            end_ms = chunk[-1].at_ms
        return cls(name, tuple(chunks), end_ms)

    def actions(self) -> Iterator[AnyAction]:
        for chunk in self.chunks:
            yield from _decode_chunk(zlib.decompress(chunk))
