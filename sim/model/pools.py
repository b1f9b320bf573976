"""NodePools and node classes."""

import zlib
from functools import cached_property
from typing import Literal

from sim.model.ec2 import Ami, LaunchedWith, NetworkInterface, PlacementGroup, Selection, Subnet
from sim.model.labels import NODE_POOL, RESERVATION_ID, ZONE
from sim.model.objects import Object
from sim.model.requirements import Requirements
from sim.model.selectors import Expression
from sim.model.taints import Taints
from sim.model.units import GIB, HOUR
from sim.model.values import NO_LABELS, NO_RESOURCES, Labels, Resources, Value, fingerprint

Reason = Literal["Empty", "Drifted", "Underutilized"]
Policy = Literal["WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced"]


class Budget(Value, frozen=True):
    """One of a NodePool's disruption budgets."""

    nodes: int | str
    """A count, or a percentage such as "10%"."""
    reasons: tuple[str, ...] = ()
    """Empty for every reason."""
    schedule: str = ""
    """Cron, in UTC. One that cannot be parsed stops all disruption of the pool, as it does in Karpenter."""
    duration_ms: int = 0


class NodePool(Object, frozen=True):
    """A Karpenter NodePool: the nodes that it may launch, and the rules for disrupting them."""

    requirements: tuple[Expression, ...] = ()
    labels: Labels = NO_LABELS
    taints: Taints = ()
    startup_taints: Taints = ()
    annotations_hash: str = ""
    do_not_disrupt: bool = False
    node_class: str = "default"
    node_class_label: str = "karpenter.k8s.aws/ec2nodeclass"
    """The group and lower-case kind of its nodeClassRef: the label that names the class on its nodes."""
    expire_after_ms: int | None = 720 * HOUR
    grace_ms: int | None = None
    weight: int = 0
    limits: Resources = NO_RESOURCES
    policy: Policy = "WhenEmptyOrUnderutilized"
    consolidate_after_ms: int | None = 0
    """None for Never."""
    budgets: tuple[Budget, ...] = (Budget("10%"),)
    ready: bool = True
    deleting: bool = False
    static: bool = False
    """It has `replicas`. Such a pool launches nothing for pods, and is never consolidated."""
    replicas: int = 0
    """How many nodes a static pool keeps."""
    class_missing: bool = False
    """Its nodeClassRef names a class that does not exist, so Karpenter marks it as not Ready."""

    @property
    def can_launch(self) -> bool:
        return self.ready and not self.class_missing and not self.deleting

    @property
    def usable(self) -> bool:
        """Provisioning may launch nodes from it for pods."""
        return self.can_launch and not self.static

    @cached_property
    def node_labels(self) -> Labels:
        return self.labels.plus({NODE_POOL: self.name, self.node_class_label: self.node_class})

    @cached_property
    def node_requirements(self) -> Requirements:
        return Requirements.parse(self.requirements, self.node_labels)

    @cached_property
    def template_hash(self) -> str:
        """Changes exactly when Karpenter's does: requirements, limits, weight and disruption settings are left out."""
        taints = [sorted(map(str, taints)) for taints in (self.taints, self.startup_taints)]
        return fingerprint([self.node_labels, self.annotations_hash, taints, self.expire_after_ms, self.grace_ms])


class Kubelet(Value, frozen=True):
    """The kubelet settings that affect how much of a node is allocatable."""

    max_pods: int | None = None
    pods_per_core: int | None = None
    kube_reserved: Resources = NO_RESOURCES
    system_reserved: Resources = NO_RESOURCES
    eviction_hard: Labels = NO_LABELS
    """A quantity or a percentage for each signal, as written."""
    eviction_soft: Labels = NO_LABELS
    """It never lowers a Node's allocatable, although Karpenter before 1.9 took it to."""


class Disk(Value, frozen=True):
    """One of a node class's block device mappings."""

    device: str = ""
    size: int = 20 * GIB
    """0 if the mapping leaves it to a snapshot."""
    root: bool = False


class Reservation(Value, frozen=True):
    """A capacity reservation that a node class selects."""

    id: str
    instance_type: str
    zone: str
    available: int
    kind: str = "default"
    """Its reservationType."""
    interruptible: bool = False


class NodeClass(Object, frozen=True):
    """An EC2NodeClass, as far as it shapes instance types and drift."""

    ami_family: str = "AL2023"
    kubelet: Kubelet = Kubelet()
    disks: tuple[Disk, ...] = ()
    raid0: bool = False
    zones: tuple[str, ...] = ()
    """Those of its subnets. Empty for all of the scenario's."""
    reservations: tuple[Reservation, ...] = ()
    spec_hash: str = ""
    """Of all that Karpenter's own hash covers, user data included."""
    image_hash: str = ""
    """Of `amiSelectorTerms`. It tells of drift only where the images themselves are not known."""
    images: tuple[Ami, ...] = ()
    """In order of preference. Empty if they are not known, and then every type is taken to have one."""
    subnets: tuple[Subnet, ...] = ()
    subnet_selection: Selection = Selection()
    security_groups: Selection = Selection()
    reservation_terms: tuple[str, ...] = ()
    placement_group: PlacementGroup | None = None
    interfaces: tuple[NetworkInterface, ...] = ()
    nested_virtualization: bool = False
    connection_tracking: bool = False
    failed_conditions: tuple[tuple[str, str], ...] = ()
    """The type and reason of each false condition in its status, apart from Ready. They only explain findings."""

    @property
    def key(self) -> str:
        return f"ec2nodeclass/{self.name}"

    @property
    def efa_interfaces(self) -> int:
        return sum(one.efa_only for one in self.interfaces)

    def images_for(self, instance_type: Requirements) -> list[str]:
        """The first image that suits a type, and then those that may because their requirements are not known."""
        known = (ami for ami in self.images if ami.requirements is not None)
        suiting = [
            ami.id for ami in known if not instance_type.incompatible_key(Requirements.parse(ami.requirements or ()))
        ]
        return [*suiting[:1], *(ami.id for ami in self.images if ami.requirements is None)]

    def gives(self, claim_name: str, labels: Labels) -> LaunchedWith:
        """What an instance with these labels gets. Instances are spread over the subnets of their zone by name."""
        subnet, reservation = self.subnet_selection, labels.get(RESERVATION_ID)
        if in_zone := [one.id for one in self.subnets if one.zone == labels.get(ZONE) and one.id]:
            subnet = Selection(subnet.terms, (in_zone[zlib.crc32(claim_name.encode()) % len(in_zone)],))
        reserved = tuple(one.id for one in self.reservations if one.id == reservation)
        return LaunchedWith(
            image=next(iter(self.images_for(Requirements.parse(labels=labels))), "") if self.images else "",
            subnet=subnet,
            security_groups=self.security_groups,
            reservation=Selection(self.reservation_terms, reserved) if reserved else Selection(),
        )
