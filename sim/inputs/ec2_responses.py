"""Output of the AWS CLI that says what a node class's status does not."""

from sim.inputs.fields import Field

_LISTS = ("CapacityReservations", "PlacementGroups")


def is_ec2_response(value: Field) -> bool:
    return isinstance(value.value, dict) and any(isinstance(value.value.get(name), list) for name in _LISTS)


class Ec2Responses:
    """The entries of `aws ec2 describe-capacity-reservations` and `describe-placement-groups`, by ID."""

    def __init__(self) -> None:
        self.reservations: dict[str, Field] = {}
        self.placement_groups: dict[str, Field] = {}

    def add(self, response: Field) -> None:
        for entry in response["CapacityReservations"]:
            self.reservations[entry["CapacityReservationId"].required().text()] = entry
        for entry in response["PlacementGroups"]:
            self.placement_groups[entry["GroupId"].required().text()] = entry
