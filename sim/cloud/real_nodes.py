"""What a node really has, as opposed to what Karpenter planned with. The input's nodes show what new ones will have."""

from functools import cached_property
from typing import NamedTuple

from sim.cloud.provider import Provider
from sim.model.catalog import InstanceType
from sim.model.labels import INITIALIZED, INSTANCE_TYPE, NODE_POOL
from sim.model.machines import Machine
from sim.model.nodes import Node, NodeClaim
from sim.model.pod_network import PodNetwork
from sim.model.pools import NodePool
from sim.model.resources import MEMORY, PODS, Amounts, is_device
from sim.model.timeline import Apply
from sim.model.values import NO_RESOURCES, Labels, Resources
from sim.model.volumes import AUTO_MODE_EBS, EBS, PersistentVolume, StorageClass
from sim.model.workloads import Workload
from sim.state.records import StateNode

HOST_NETWORK_PODS = 2
"""The pods of aws-node and kube-proxy, for which the usual maxPods has room although they need no address."""
_ADDRESSES_IN_A_PREFIX = 16


class NodeSize(NamedTuple):
    """The resources that a Node reports."""

    capacity: Resources
    allocatable: Resources


class AddressLimit(NamedTuple):
    """How many pods of a node can have an IP address, and the DaemonSet whose settings decide that."""

    addresses: int
    cni: Workload


def reported_memory(node: Node) -> int | None:
    """A kubelet always reserves some memory, so a Node that reserves none was written by hand, and shows nothing."""
    capacity = node.capacity.get(MEMORY, 0)
    return capacity if capacity > node.allocatable.get(MEMORY, 0) > 0 else None


def pod_addresses(machine: Machine, network: PodNetwork) -> int | None:
    """How many pods can have an address of their own, or None if there is no limit. Each interface keeps one."""
    if network.ipv6:
        return None
    interfaces = min(machine.interfaces, network.max_interfaces or machine.interfaces)
    interfaces -= network.custom_networking + (network.pod_interfaces and machine.branch_interfaces > 0)
    slots = max(0, interfaces) * (machine.addresses - 1)
    return slots * _ADDRESSES_IN_A_PREFIX if network.prefix_delegation and machine.hypervisor != "xen" else slots


class RealNodes:
    """Works out the memory, devices and limits of a node from its instance type, and from like nodes of the input."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._cluster = provider.cluster
        self._machines: dict[tuple[str, str], Machine | None] = {}
        """By pool and instance type."""
        self._samples: dict[str, dict[str, Node]] = {}
        """By pool and instance type, the initialized Node of the input that has the least memory."""
        for node in sorted(provider.scenario.initial.nodes, key=lambda node: node.capacity.get(MEMORY, 0)):
            if node.labels.get(INITIALIZED) == "true" and node.ready:
                by_type = self._samples.setdefault(node.labels.get(NODE_POOL, ""), {})
                by_type.setdefault(node.labels.get(INSTANCE_TYPE, ""), node)

    def samples_of(self, pool: str) -> list[Node]:
        return list(self._samples.get(pool, {}).values())

    def installed(self, claim: NodeClaim, instance_type: str = "") -> Amounts:
        """The capacity of the claim's instance type, or of another in its pool, without what a NodeOverlay adds."""
        found = self._type(self._provider.pool_of(claim), instance_type or claim.labels.get(INSTANCE_TYPE, ""))
        return found.capacity if found else NO_RESOURCES

    def _type(self, pool: NodePool, name: str) -> InstanceType | None:
        cloud = self._provider.cloud
        position = cloud.instance_types(pool).index.get(name)
        return None if position is None else cloud.catalog(pool).instance_types[position]

    def _machine(self, labels: Labels) -> Machine | None:
        """None for a type of a catalog that says nothing of the hardware."""
        pool, name = labels.get(NODE_POOL, ""), labels.get(INSTANCE_TYPE, "")
        if (pool, name) not in self._machines:
            found = self._type(self._cluster.pools.get(pool) or NodePool(""), name)
            if found is None:
                return None
            self._machines[pool, name] = found.machine
        return self._machines[pool, name]

    def size(self, claim: NodeClaim) -> NodeSize:
        """What the Node of a launched NodeClaim reports once its device plugins run."""
        claim = self._provider.cloud.as_it_boots(claim)
        if not self._samples:
            return NodeSize(claim.capacity, claim.allocatable)
        devices = self._devices(claim)
        capacity, allocatable = claim.capacity | devices, claim.allocatable | devices
        memory = next(filter(None, map(reported_memory, self._of_same_type(claim))), None)
        if memory and self._machine(claim.labels) and MEMORY in capacity and MEMORY in allocatable:
            allocatable[MEMORY] += memory - capacity[MEMORY]
            capacity[MEMORY] = memory
        return NodeSize(Resources(capacity), Resources(allocatable))

    def _of_same_type(self, claim: NodeClaim) -> list[Node]:
        """The samples of the claim's instance type, beginning with that of its own pool."""
        instance_type = claim.labels.get(INSTANCE_TYPE, "")
        own = claim.labels.get(NODE_POOL, "")
        pools = sorted(self._samples, key=lambda pool: pool != own)
        return [self._samples[pool][instance_type] for pool in pools if instance_type in self._samples[pool]]

    def _alike(self, claim: NodeClaim) -> list[Node]:
        """The samples of the claim's type. Other pools may run other agents, so they count only if its own has none."""
        pool = claim.labels.get(NODE_POOL, "")
        return [
            one for one in self._of_same_type(claim) if pool not in self._samples or one.labels.get(NODE_POOL) == pool
        ]

    def _devices(self, claim: NodeClaim) -> dict[str, int]:
        """A plugin is set up for a whole pool, so one that slices the GPUs of one type slices those of the others."""
        own = {name: count for name, count in self.installed(claim).items() if is_device(name)}
        in_pool, devices = self.samples_of(claim.labels.get(NODE_POOL, "")), {}
        for sample in in_pool if own else ():
            installed = self.installed(claim, sample.labels.get(INSTANCE_TYPE, ""))
            for name, count in own.items():
                if sample.allocatable.get(name, 0) > installed.get(name, 0) > 0:
                    devices[name] = count * (sample.allocatable[name] // installed[name])
        for sample in self._alike(claim)[:1]:
            devices |= {name: count for name, count in sample.allocatable.items() if is_device(name) and count}
        return devices

    def attach_limits(self, claim: NodeClaim) -> Resources:
        """The most volumes of each CSI driver that pods can attach to the claim's node."""
        if not self._drivers:
            return NO_RESOURCES
        machine, limits = self._machine(claim.labels), {}
        if machine and machine.ebs_attachments:
            node_class = self._cluster.node_classes.get(self._provider.pool_of(claim).node_class)
            own_disks = max(1, len(node_class.disks) if node_class else 0)
            limits = dict.fromkeys((EBS, AUTO_MODE_EBS), machine.ebs_attachments - own_disks)
        in_pool = [one for one in self.samples_of(claim.labels.get(NODE_POOL, "")) if one.attach_limits]
        same_type = [one for one in self._alike(claim) if one.attach_limits]
        for driver in self._drivers:
            if shown := [one.attach_limits[driver] for one in same_type[:1] or in_pool if driver in one.attach_limits]:
                limits[driver] = min(shown)
        return Resources({driver: limit for driver, limit in limits.items() if driver in self._drivers})

    def address_limit(self, state: StateNode) -> AddressLimit | None:
        """None if the VPC CNI does not serve the node, or has addresses for as many pods as the kubelet admits."""
        node = state.node
        for daemon_set in self._cluster.daemon_sets.values():
            cni = daemon_set.spec
            if cni and cni.pod_network and node and (machine := self._machine(state.labels)):
                addresses = pod_addresses(machine, cni.pod_network)
                if addresses is None or addresses + HOST_NETWORK_PODS >= node.allocatable.get(PODS, 0):
                    continue
                if cni.template.node_rule.matches(node.labels, node.name):
                    return AddressLimit(addresses, cni)
        return None

    @cached_property
    def _drivers(self) -> list[str]:
        """The CSI drivers that any volume of the scenario can have."""
        scenario = self._provider.scenario
        applied = (action.objects for action in (scenario.initial, *scenario.timeline) if isinstance(action, Apply))
        return sorted({o.driver for some in applied for o in some if isinstance(o, StorageClass | PersistentVolume)})
