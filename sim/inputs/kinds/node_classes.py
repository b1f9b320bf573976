"""EC2NodeClasses, and the NodeClasses of EKS Auto Mode."""

import re
from typing import Any

from msgspec.structs import replace

from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.kinds.revisions import canonical, digest
from sim.model.pools import Disk, Kubelet, NodeClass, Reservation
from sim.model.resources import STORAGE
from sim.model.units import GIB
from sim.model.values import Labels, fingerprint

_PUBLIC = re.compile(
    """amiFamily | role | instanceStorePolicy | ipPrefixCount | associatePublicIPAddress | detailedMonitoring
    | .*SelectorTerms | alias | id | name | metadataOptions | http(Endpoint|ProtocolIPv6|PutResponseHopLimit|Tokens)
    | blockDeviceMappings | deviceName | rootVolume | ebs | volume(Size|Type) | iops | throughput | encrypted
    | deleteOnTermination | ephemeralStorage | size""",
    re.VERBOSE,
)
"""The fields of a node class, at any depth, that are known to hold no secret. Of the others only a digest is kept."""
_FAMILIES = ("AL2", "AL2023", "Bottlerocket", "Windows2019", "Windows2022", "Windows2025", "Custom")
_FAMILY_OF_ALIAS = {family.lower(): family for family in _FAMILIES}
_NOT_HASHED = re.compile(r".*Selector(Terms)?|ipPrefixCount|amiFamily")
_PERCENT = re.compile(r"([0-9]{1,2}(\.[0-9]{1,9})?|100(\.0{1,9})?)%")


def read_node_class(document: Document) -> NodeClass:
    spec, status = document["spec"], document["status"]
    is_auto_mode = document.kind == "NodeClass"
    base = auto_mode_class(document.name, spec["ephemeralStorage"]["size"]) if is_auto_mode else _ec2(document)
    reservations = tuple(map(_reservation, status["capacityReservations"]))
    if spec["capacityReservationSelectorTerms"] and not reservations:
        document.unmodelled("capacity reservations that the node class's status does not list")
    hashed = {name: value for name, value in spec.mapping().items() if not _NOT_HASHED.fullmatch(name)}
    return replace(
        base,
        zones=tuple(sorted({subnet["zone"].text() for subnet in status["subnets"]} - {""})),
        reservations=reservations,
        spec_hash=fingerprint([base.ami_family, canonical(with_private_digested(hashed))]),
        image_hash=_terms_hash(spec["amiSelectorTerms"]),
    )


def with_private_digested(value: Any) -> Any:
    """A node class's spec, or a part of it, with a digest in place of each field that is not known to be public."""
    if isinstance(value, list):
        return [with_private_digested(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {name: _public_or_digest(name, item) for name, item in value.items()}


def _public_or_digest(name: str, value: Any) -> Any:
    if name == "kubelet" or not value:
        return value
    return with_private_digested(value) if _PUBLIC.fullmatch(str(name)) else digest(canonical(value))


def report_new_selectors(before: Document, after: Document) -> None:
    """Karpenter drifts a node whose subnet or groups are no longer selected, and only AWS knows which those are."""
    for name in ("subnetSelectorTerms", "securityGroupSelectorTerms"):
        if before["spec"][name] and _terms_hash(before["spec"][name]) != _terms_hash(after["spec"][name]):
            after["spec"][name].warn("has changed; if it selects others, nodes drift: add `drift` to the timeline")
            after.unmodelled(f"drift from a change of {name}")


def _terms_hash(terms: Field) -> str:
    return fingerprint(sorted(fingerprint(canonical(with_private_digested(term.value))) for term in terms))


def auto_mode_class(name: str, size: Field | None = None) -> NodeClass:
    disk = Disk("/dev/xvdb", size.amount(STORAGE) if size else 80 * GIB)
    return NodeClass(name, "Bottlerocket", Kubelet(max_pods=110), (disk,))


def _ec2(document: Document) -> NodeClass:
    spec = document["spec"]
    return NodeClass(
        name=document.name,
        ami_family=_family(spec),
        kubelet=read_kubelet(spec["kubelet"]),
        disks=tuple(_disk(mapping) for mapping in spec["blockDeviceMappings"] if mapping["ebs"]["volumeSize"]),
        raid0=spec["instanceStorePolicy"].filled() == "RAID0",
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
    )


def _threshold(field: Field) -> str:
    if not _PERCENT.fullmatch(str(field.value)):
        field.amount(STORAGE)  # refuses what is not a quantity either
    return str(field.value)


def _disk(mapping: Field) -> Disk:
    return Disk(
        mapping["deviceName"].filled(), mapping["ebs"]["volumeSize"].amount(STORAGE), mapping["rootVolume"].flag()
    )


def _reservation(field: Field) -> Reservation:
    count = field["availableInstanceCount"]
    if not count.given:
        field.notes.assumptions.add("a capacity reservation with no availableInstanceCount is full", field["id"].text())
    return Reservation(
        field["id"].text(), field["instanceType"].text(), field["availabilityZone"].text(), count.integer()
    )
