"""Why no instance type of a pool has room for a pod, where a setting takes away room that the machine has."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.feature_gates import NODE_OVERLAYS, gate_off_cause
from sim.analysis.findings.finding import Cause, pod_field
from sim.analysis.phrases import called
from sim.cloud.aws.capacity import capacity_of
from sim.model.catalog import InstanceType
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.resources import CPU, MEMORY, STORAGE, is_device, less
from sim.model.units import GIB, MIB, format_amount
from sim.state.masks import members
from sim.state.records import LivePod

_GB = 10**9
_OF_THE_VPC = "vpc.amazonaws.com/"
"""The node class decides on these resources, and no overlay is the cure for their lack."""
_DISK_HEADROOM = 1.25
"""The kubelet keeps a tenth of the disk free, and images need some of it too."""


class _Room(NamedTuple):
    """What an instance type has left for pods beside the DaemonSets, and what one pod would lack there."""

    kind: InstanceType
    free: dict[str, int]
    lacking: dict[str, int]


def hidden_room_cause(view: ClusterView, pod: LivePod, pool: NodePool) -> Cause | None:
    """The cause if the pod lacks only a device that Karpenter does not know of, disk, or a little memory."""
    if unknown := _unknown_resource_cause(view, pod):
        return unknown
    rooms = list(_rooms(view, pod, pool))
    if not all(room.lacking for room in rooms):
        return None
    causes = (find(view, pod, pool, rooms) for find in (_disk_cause, _overhead_cause, _learned_cause))
    return next(filter(None, causes), None)


def largest_requests(view: ClusterView, pod: LivePod, pool: NodePool) -> dict[str, int]:
    """The CPU and memory that the pod could request on the type that it misses by least, where it asks for more."""
    rooms = [room for room in _rooms(view, pod, pool) if room.lacking and room.lacking.keys() <= {CPU, MEMORY}]
    requests = pod.shape.requests
    best = min(rooms, key=lambda room: max(n / requests[name] for name, n in room.lacking.items()), default=None)
    return {name: best.free[name] for name in best.lacking if best.free[name] > 0} if best else {}


def _rooms(view: ClusterView, pod: LivePod, pool: NodePool) -> Iterator[_Room]:
    template = view.templates.get(pool.name)
    if template is None:
        return
    wanted = view.new_node_requirements(template, pod)
    allowed, requests = template.offerings.launchable(wanted), pod.shape.requests
    for group in template.daemon_overhead:
        for kind in members(group.types & allowed, template.instance_types.types):
            free = dict.fromkeys(requests, 0) | less(kind.allocatable, group.requests)
            yield _Room(kind, free, {name: n - free[name] for name, n in requests.items() if n > free[name]})


def _unknown_resource_cause(view: ClusterView, pod: LivePod) -> Cause | None:
    """The cause if the pod requests a resource that Karpenter can learn of only from a NodeOverlay."""
    owner, cluster = owner_of(pod), view.cluster
    for name in filter(is_device, pod.shape.requests):
        if any(view.provider.instance_types(pool).fitting({name: 1}) for pool in cluster.pools.values()):
            continue
        text = f"{called(owner)} requests {name}, which Karpenter does not expect of any instance type"
        declaring = [one for one in cluster.overlays.values() if name in one.capacity]
        if declaring and not view.karpenter.settings.node_overlay:
            return gate_off_cause(NODE_OVERLAYS, cluster).after(text)
        if declaring:
            text += f", as {called(declaring[0].key)} is ignored or selects none"
            advice = f"Correct {called(declaring[0].key)}; `karpsim explain {declaring[0].key}` says what it selects."
            return Cause("unknown-resource", declaring[0].key, "spec.requirements", text, advice)
        if not view.scenario.catalogs and not name.startswith(_OF_THE_VPC):
            advice = f"Declare {name} in the spec.capacity of a NodeOverlay, which needs 1.7 and its feature gate."
            return Cause("unknown-resource", owner, pod_field(owner, "containers"), text, advice, {"resource": name})
    return None


def _disk_cause(view: ClusterView, pod: LivePod, pool: NodePool, rooms: list[_Room]) -> Cause | None:
    node_class = view.cluster.node_classes.get(pool.node_class)
    stores = [(room, room.kind.machine.store_gb) for room in rooms if room.kind.machine]
    on_volume = [(room, gb) for room, gb in stores if room.lacking.keys() == {STORAGE}]
    if node_class and node_class.raid0:
        on_volume = [(room, gb) for room, gb in on_volume if not gb]
    if node_class is None or not on_volume:
        return None
    wanted = pod.shape.requests[STORAGE]
    room, store_gb = min(on_volume, key=lambda pair: (pair[1] * _GB < wanted, pair[1]))
    size = room.kind.capacity[STORAGE]
    needed_gib = math.ceil((wanted + GIB) * _DISK_HEADROOM / GIB)
    has_store = store_gb * _GB >= wanted
    text = (
        f"{called(owner_of(pod))} requests {format_amount(STORAGE, wanted)} of ephemeral-storage, but node class "
        f"{node_class.name} gives the nodes of NodePool {pool.name} a volume of {format_amount(STORAGE, size)}, "
        "however large their instance type"
    )
    advice = f"Raise the volumeSize in the blockDeviceMappings of node class {node_class.name} to {needed_gib}Gi."
    if has_store:
        text += f". The {store_gb:,} GB of instance store on {room.kind.name} are not counted"
        advice = f"Set instanceStorePolicy: RAID0 on node class {node_class.name}, or raise its volumeSize."
    facts = {"nodePool": pool.name, "volumeSize": f"{needed_gib}Gi", "hasInstanceStore": has_store}
    field = "spec.instanceStorePolicy" if has_store else "spec.blockDeviceMappings"
    return Cause("node-class-disk", node_class.key, field, text, advice, facts | {"amiFamily": node_class.ami_family})


def _overhead_cause(view: ClusterView, pod: LivePod, pool: NodePool, rooms: list[_Room]) -> Cause | None:
    """Types whose real memory Karpenter has learned from a running node no longer depend on the estimate."""
    overhead = view.scenario.cloud.vm_memory_overhead
    learned = view.cluster.nodes.learned_memory.get(pool.node_class) or ()
    misses = [
        (room.lacking[MEMORY] / (room.kind.machine.memory_mib * MIB), room)
        for room in rooms
        if room.kind.machine and room.lacking.keys() == {MEMORY} and room.kind.name not in learned
    ]
    share, room = min(misses, key=lambda miss: miss[0], default=(1, None))
    if room is None or share >= overhead:
        return None
    enough = math.floor((overhead - share) * 1000) / 1000
    text = (
        f"{called(owner_of(pod))} misses Karpenter's estimate of the free memory on {room.kind.name}, the closest type "
        f"of NodePool {pool.name}, by {math.ceil(room.lacking[MEMORY] / MIB):,}Mi. That is less than the "
        f"{overhead * 100:g}% that vmMemoryOverheadPercent takes off every type, so the real machine may have room"
    )
    advice = (
        f"Lower settings.vmMemoryOverheadPercent to {enough:g} if a real {room.kind.name} loses no more than that. "
        "Otherwise allow a larger type, or lower the request."
    )
    facts: Json = {"nodePool": pool.name, "instanceType": room.kind.name, "vmMemoryOverhead": enough}
    facts["largestRequests"] = largest_requests(view, pod, pool)
    return Cause("vm-memory-overhead", "scenario", "cloud.vmMemoryOverhead", text, advice, facts)


def _learned_cause(view: ClusterView, pod: LivePod, pool: NodePool, rooms: list[_Room]) -> Cause | None:
    """The cause if the pod would fit a type by its estimated memory, but not by what its Nodes have reported."""
    node_class, owner = view.cluster.node_classes.get(pool.node_class), owner_of(pod)
    learned = view.cluster.nodes.learned_memory.get(pool.node_class) or ()
    for kind, _, lacking in rooms:
        if not (node_class and kind.machine and kind.name in learned and lacking.keys() == {MEMORY}):
            continue
        excess = capacity_of(kind.machine, node_class, view.scenario.cloud)[MEMORY] - kind.capacity[MEMORY]
        if lacking[MEMORY] <= excess:
            text = (
                f"{called(owner)} is {math.ceil(lacking[MEMORY] / MIB):,}Mi too large for {kind.name} in NodePool "
                f"{pool.name}. It fits Karpenter's estimate, but Karpenter has learned from a running node that the "
                f"type has {math.ceil(excess / MIB):,}Mi less memory"
            )
            advice = f"Allow NodePool {pool.name} a larger type, or lower the memory request of {called(owner)}."
            facts: Json = {"nodePool": pool.name, "instanceType": kind.name}
            facts["largestRequests"] = largest_requests(view, pod, pool)
            return Cause("learned-memory", owner, pod_field(owner, "containers"), text, advice, facts)
    return None
