"""What Karpenter makes of the errors that EC2 gives for the offerings of a launch."""

from collections.abc import Iterator, Mapping, Sequence

from sim.cloud.available_offerings import ANY
from sim.cloud.launch import LaunchRefusal
from sim.model.behavior import Behavior
from sim.model.ec2 import Subnet
from sim.model.labels import SPOT
from sim.model.timeline import NO_CAPACITY
from sim.state.cluster import OfferingKey

_FULL_SUBNET = "InsufficientFreeAddressesInSubnet"
_NO_SPOT_ROLE = "AuthFailure.ServiceLinkedRoleCreationNotPermitted"
CAPACITY_ERRORS = (
    *(NO_CAPACITY, "MaxSpotInstanceCountExceeded", "VcpuLimitExceeded", "UnfulfillableCapacity", "Unsupported"),
    *("MaxFleetCountExceeded", "ReservationCapacityExceeded", _FULL_SUBNET, _NO_SPOT_ROLE),
)
"""A launch that meets only these deletes its NodeClaim. After any other error, the same NodeClaim is tried again."""


def marks_for(
    refusals: Sequence[LaunchRefusal], subnets: Sequence[Subnet], marked: Mapping[OfferingKey, int], behavior: Behavior
) -> tuple[OfferingKey, ...]:
    """What Karpenter marks as unavailable after these refusals, given what it has marked already."""
    subnets = subnets if behavior.full_subnet_spares_its_zone else ()
    marks = (mark for refusal in refusals for mark in _marks(refusal, subnets, marked, behavior))
    return tuple(dict.fromkeys(marks))


def _marks(
    refusal: LaunchRefusal, subnets: Sequence[Subnet], marked: Mapping[OfferingKey, int], behavior: Behavior
) -> Iterator[OfferingKey]:
    option, zone = refusal.option, refusal.option.group.zone
    if refusal.error in CAPACITY_ERRORS:
        yield option.instance_type.name, zone, option.group.reservation or option.group.capacity_type
    if refusal.error == _NO_SPOT_ROLE:
        yield ANY, ANY, SPOT
    if refusal.error == _FULL_SUBNET and behavior.full_subnet_bars_more:
        in_zone = ((ANY, subnet.id, ANY) for subnet in subnets if subnet.zone == zone and subnet.id)
        yield next((mark for mark in in_zone if mark not in marked), (ANY, zone, ANY))
