"""The AWS provider's reasons for drift."""

from sim.cloud.aws.labels import PLACEMENT_GROUP_ID
from sim.model.nodes import NodeClaim
from sim.model.pools import NodeClass
from sim.model.requirements import Requirements


def class_drift(claim: NodeClaim, node_class: NodeClass, instance_type: Requirements) -> str:
    """The first reason for which the instance no longer matches its node class, or an empty string."""
    had, group = claim.launched_with, node_class.placement_group
    holds = {
        "NodeClassDrift": claim.class_hash not in ("", node_class.spec_hash),
        "AMIDrift": _has_other_image(claim, node_class, instance_type),
        "SecurityGroupDrift": bool(had.security_groups.terms or had.security_groups.ids)
        and not node_class.security_groups.equals(had.security_groups),
        "SubnetDrift": not node_class.subnet_selection.includes(had.subnet),
        "CapacityReservationDrift": has_lost_reservation(claim, node_class) and not has_ended(claim, node_class),
        "PlacementGroupDrift": group is not None and claim.labels.get(PLACEMENT_GROUP_ID, group.id) != group.id,
    }
    return next((reason for reason, found in holds.items() if found or reason == claim.outdated), claim.outdated)


def _has_other_image(claim: NodeClaim, node_class: NodeClass, instance_type: Requirements) -> bool:
    if claim.launched_with.image and node_class.images:
        return claim.launched_with.image not in node_class.images_for(instance_type)
    return claim.image_hash not in ("", node_class.image_hash)


def has_lost_reservation(claim: NodeClaim, node_class: NodeClass) -> bool:
    return not {one.id for one in node_class.reservations}.issuperset(claim.launched_with.reservation.ids)


def has_ended(claim: NodeClaim, node_class: NodeClass) -> bool:
    """Whether the instance's reservation is gone although the class still selects it. It then runs on demand."""
    still_selected = {*node_class.reservation_terms} >= {*claim.launched_with.reservation.terms}
    return still_selected and has_lost_reservation(claim, node_class)
