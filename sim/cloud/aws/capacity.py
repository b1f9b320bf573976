"""A node's capacity, and how much of it is left for pods, as Karpenter estimates them."""

import functools
import math
from fractions import Fraction
from typing import NamedTuple

from sim.cloud.aws.images import IMAGES, Image
from sim.model.machines import Machine
from sim.model.pools import NodeClass
from sim.model.resources import CPU, MEMORY, PODS, STORAGE, less, total_of
from sim.model.scenario import CloudSettings
from sim.model.units import GIB, MIB, parse_quantity
from sim.model.values import Resources

EFA = "vpc.amazonaws.com/efa"

_GPU_RESOURCES = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "habana": "habana.ai/gaudi"}
_GRAVITON_HIDDEN_MIB = 64
_GB = 10**9
_SIGNALS = {MEMORY: ("memory.available", "100Mi"), STORAGE: ("nodefs.available", "10%")}
"""The eviction signal of each resource, and its default threshold."""


class Mistakes(NamedTuple):
    """The ways in which earlier releases worked out allocatable differently from the kubelet."""

    eviction_soft: bool = False
    """The larger of the soft and the hard threshold is taken off."""
    interfaces: int = 0
    """So many reserved interfaces are left out of the pods that kube-reserved memory is counted for."""


NO_MISTAKES = Mistakes()


def capacity_of(machine: Machine, node_class: NodeClass, cloud: CloudSettings) -> Resources:
    image = IMAGES[node_class.ami_family]
    basics = {
        CPU: machine.vcpus * 1000,
        MEMORY: _memory(machine, cloud.vm_memory_overhead),
        PODS: _pods(machine, node_class, image, cloud.reserved_enis),
        STORAGE: machine.store_gb * _GB if node_class.raid0 and machine.store_gb else _disk_size(node_class, image),
    }
    return Resources(basics | _extended(machine, node_class, image))


def allocatable_of(machine: Machine, node_class: NodeClass, capacity: Resources, mistakes: Mistakes) -> Resources:
    kubelet, image = node_class.kubelet, IMAGES[node_class.ami_family]
    pods = _interface_pods(machine, node_class, mistakes.interfaces) if image.reserves_by_interfaces else capacity[PODS]
    kube_reserved = {CPU: _reserved_cpu(machine.vcpus), MEMORY: (255 + 11 * pods) * MIB, STORAGE: GIB}
    given = [kubelet.eviction_hard]
    if mistakes.eviction_soft and node_class.ami_family != "Bottlerocket":
        given.append(kubelet.eviction_soft)
    eviction = {}
    for resource, (signal, default) in _SIGNALS.items():
        written = [thresholds[signal] for thresholds in given if signal in thresholds] or [default]
        eviction[resource] = max(_threshold(one, capacity[resource]) for one in written)
    overhead = total_of([kube_reserved | kubelet.kube_reserved, kubelet.system_reserved, eviction])
    return Resources(less(capacity, overhead))


def _memory(machine: Machine, vm_overhead: float) -> int:
    mib = machine.memory_mib - (_GRAVITON_HIDDEN_MIB if machine.arch == "arm64" else 0)
    return (mib - math.ceil(mib * vm_overhead)) * MIB


def _pods(machine: Machine, node_class: NodeClass, image: Image, reserved_interfaces: int) -> int:
    pods, per_core = node_class.kubelet.max_pods, node_class.kubelet.pods_per_core or 0
    if pods is None:
        pods = image.default_pods or _interface_pods(machine, node_class, reserved_interfaces)
    return min(pods, per_core * machine.vcpus) if per_core > 0 and image.honours_pods_per_core else pods


def _interface_pods(machine: Machine, node_class: NodeClass, reserved_interfaces: int = 0) -> int:
    """Each interface keeps one address for itself; aws-node and kube-proxy use the host's network and need none."""
    usable = machine.interfaces - reserved_interfaces
    if node_class.interfaces:
        usable -= sum(one.efa_only and one.card == 0 for one in node_class.interfaces)
    return usable * (machine.addresses - 1) + 2 if usable > 0 else 0


def _disk_size(node_class: NodeClass, image: Image) -> int:
    disks = node_class.disks
    roots = [disk for disk in disks if disk.root]
    data = [disk for disk in disks if disk.device == image.data_device] if image.data_device else disks[-1:]
    return next((disk.size for disk in (*roots[:1], *data[:1]) if disk.size), image.disk_size)


def _extended(machine: Machine, node_class: NodeClass, image: Image) -> dict[str, int]:
    efas = node_class.efa_interfaces if node_class.interfaces else machine.efas
    amounts = {"vpc.amazonaws.com/pod-eni": machine.branch_interfaces, EFA: efas}
    if (gpus := machine.gpus) and gpus.maker in _GPU_RESOURCES:
        amounts[_GPU_RESOURCES[gpus.maker]] = gpus.count
    if (chips := machine.accelerators) and chips.neuron_cores:
        amounts["aws.amazon.com/neuron"] = chips.count
        amounts["aws.amazon.com/neuroncore"] = chips.count * chips.neuron_cores
    if image.os_on(machine) == "windows":
        amounts["vpc.amazonaws.com/PrivateIPv4Address"] = machine.addresses - 1
    return {resource: amount for resource, amount in amounts.items() if amount}


def _reserved_cpu(vcpus: int) -> int:
    """6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest."""
    return sum((60, 10, 5, 5)[:vcpus]) + max(vcpus - 4, 0) * 5 // 2


@functools.lru_cache(maxsize=1024)
def _threshold(written: str, capacity: int) -> int:
    if not written.endswith("%"):
        return parse_quantity(written)
    percent = Fraction(written.removesuffix("%"))
    return 0 if percent == 100 else math.ceil(capacity * percent / 100)  # to the kubelet, 100% turns the signal off
