"""EC2NodeClasses, and the NodeClasses of EKS Auto Mode."""

import re

from msgspec.structs import replace

from sim.inputs.documents import Document, holds
from sim.inputs.ec2_responses import Ec2Responses
from sim.inputs.fields import Field
from sim.inputs.kinds.class_hash import spec_hash
from sim.inputs.kinds.class_selectors import ClassSelectors
from sim.inputs.kinds.revisions import digest
from sim.model.ec2 import NetworkInterface
from sim.model.pools import Disk, Kubelet, NodeClass
from sim.model.resources import STORAGE
from sim.model.units import GIB
from sim.model.values import Labels

_FAMILIES = ("AL2", "AL2023", "Bottlerocket", "Windows2019", "Windows2022", "Windows2025", "Custom")
_FAMILY_OF_ALIAS = {family.lower(): family for family in _FAMILIES}
_PERCENT = re.compile(r"([0-9]{1,2}(\.[0-9]{1,9})?|100(\.0{1,9})?)%")


def read_node_class(document: Document, resolved: Document, responses: Ec2Responses) -> NodeClass:
    """`resolved` is the version of the class that its status belongs to."""
    spec, selectors = document["spec"], ClassSelectors(document, resolved, responses)
    is_auto_mode = document.kind == "NodeClass"
    base = auto_mode_class(document.name, spec["ephemeralStorage"]["size"]) if is_auto_mode else _ec2(document)
    images, image_hash = selectors.images()
    subnets, subnet_selection = selectors.subnets()
    reservations, reservation_terms = selectors.reservations()
    return replace(
        base,
        spec_hash=spec_hash(spec, base.ami_family),
        images=images,
        image_hash=image_hash,
        zones=tuple(sorted({subnet.zone for subnet in subnets})),
        subnets=subnets,
        subnet_selection=subnet_selection,
        security_groups=selectors.security_groups(),
        reservations=reservations,
        reservation_terms=reservation_terms,
        placement_group=selectors.placement_group(),
        failed_conditions=failed_conditions(document),
    )


def failed_conditions(document: Document) -> tuple[tuple[str, str], ...]:
    """The type and reason of each, leaving out Ready, which only sums up the others."""
    known = (one for one in document["status"]["conditions"] if one["status"].value != "Unknown")
    failed = ((one["type"].text(), one["reason"].text()) for one in known if not holds(one))
    return tuple((kind, reason) for kind, reason in failed if kind != "Ready")


def auto_mode_class(name: str, size: Field | None = None) -> NodeClass:
    disk = Disk("/dev/xvdb", size.amount(STORAGE) if size else 80 * GIB)
    return NodeClass(name, "Bottlerocket", Kubelet(max_pods=110), (disk,))


def _ec2(document: Document) -> NodeClass:
    spec = document["spec"]
    return NodeClass(
        name=document.name,
        ami_family=_family(spec),
        kubelet=read_kubelet(spec["kubelet"]),
        disks=tuple(map(_disk, spec["blockDeviceMappings"])),
        raid0=spec["instanceStorePolicy"].filled() == "RAID0",
        interfaces=tuple(map(_interface, _unless_digested(spec["networkInterfaces"]))),
        nested_virtualization=_unless_digested(spec["cpuOptions"])["nestedVirtualization"].filled() == "enabled",
        connection_tracking=spec["connectionTracking"].given,
    )


def _family(spec: Field) -> str:
    if spec["amiFamily"].value == "Ubuntu":  # of v1beta1, whose conversion made it AL2
        return "AL2"
    if spec["amiFamily"]:
        return spec["amiFamily"].choice(_FAMILIES)
    for alias in (term["alias"] for term in spec["amiSelectorTerms"] if term["alias"]):
        unversioned = alias.holding(alias.text().partition("@")[0])
        return _FAMILY_OF_ALIAS[unversioned.choice(_FAMILY_OF_ALIAS)]
    spec.notes.assumptions.add("a node class with no amiFamily or alias is AL2023", spec.origin.subject)
    return "AL2023"


def read_kubelet(field: Field) -> Kubelet:
    return Kubelet(
        max_pods=field["maxPods"].integer() if field["maxPods"].given else None,
        pods_per_core=field["podsPerCore"].integer() or None,
        kube_reserved=field["kubeReserved"].resources(),
        system_reserved=field["systemReserved"].resources(),
        eviction_hard=Labels({signal: _threshold(value) for signal, value in field["evictionHard"].entries()}),
        eviction_soft=Labels({signal: _threshold(value) for signal, value in field["evictionSoft"].entries()}),
    )


def _threshold(field: Field) -> str:
    if not _PERCENT.fullmatch(str(field.value)):
        field.amount(STORAGE)  # refuses what is not a quantity either
    return str(field.value)


def _disk(mapping: Field) -> Disk:
    size = mapping["ebs"]["volumeSize"]
    return Disk(mapping["deviceName"].filled(), size.amount(STORAGE) if size else 0, mapping["rootVolume"].flag())


def _interface(field: Field) -> NetworkInterface:
    efa_only = field["interfaceType"].choice(("interface", "efa-only"), "interface") == "efa-only"
    return NetworkInterface(field["networkCardIndex"].integer(), field["deviceIndex"].integer(), efa_only)


def _unless_digested(field: Field) -> Field:
    """Some recordings hold only a digest of the field."""
    if field.value and digest(field.value) == field.value:
        field.notes.unmodelled.add(
            "fields of a node class that a recording holds only a digest of", field.origin.subject
        )
        return field.holding(None)
    return field
