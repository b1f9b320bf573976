"""What the selectors of a node class select.

Only AWS can resolve a selector, and a class's status holds its last answer. After the selectors change, that answer and
any `id` terms are all that the input shows.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from sim.inputs.documents import Document
from sim.inputs.ec2_responses import Ec2Responses
from sim.inputs.fields import Field
from sim.inputs.kinds.class_hash import term_hash
from sim.inputs.kinds.selectors import read_requirements
from sim.model.ec2 import Ami, PlacementGroup, Selection, Subnet
from sim.model.pools import Reservation
from sim.model.values import fingerprint

_AMIS = "amiSelectorTerms"
_SUBNETS = "subnetSelectorTerms"
_GROUPS = "securityGroupSelectorTerms"
_RESERVATIONS = "capacityReservationSelectorTerms"


class ClassSelectors:
    """The selectors of a node class. `resolved` is the version of the class that its status belongs to."""

    def __init__(self, document: Document, resolved: Document, responses: Ec2Responses) -> None:
        self._document = document
        self._spec, self._resolved_spec, self._status = document["spec"], resolved["spec"], document["status"]
        self._responses = responses

    def images(self) -> tuple[tuple[Ami, ...], str]:
        """The images in order of preference, or none if they are not known, and a hash that stands for them."""
        listed = list(map(_image, self._status["amis"]))
        listed_ids = {ami.id for ami in listed}
        ids = listed_ids if self._pins_listed_images() else set(self._selection(_AMIS, "amis").ids)
        images = (*(ami for ami in listed if ami.id in ids), *map(Ami, sorted(ids - listed_ids)))
        spec = self._resolved_spec if ids and ids == listed_ids else self._spec
        return images, fingerprint(_terms(spec[_AMIS]))

    def _pins_listed_images(self) -> bool:
        """Whether an alias names the version that every listed image has in its name."""
        aliases = [term["alias"].text() for term in self._spec[_AMIS] if term["alias"]]
        names = [ami["name"].text() for ami in self._status["amis"]]
        if not aliases or not names:
            return False
        version = re.compile(rf"-{re.escape(aliases[0].partition('@')[2])}(-|$)")
        return all(map(version.search, names))

    def subnets(self) -> tuple[tuple[Subnet, ...], Selection]:
        """Subnets that the status does not list are taken to be in the zones of those that they replace."""
        selection = self._selection(_SUBNETS, "subnets")
        listed = [Subnet(*(one[name].text() for name in ("id", "zone", "zoneID"))) for one in self._status["subnets"]]
        listed = [subnet for subnet in listed if subnet.zone]
        kept = [subnet for subnet in listed if subnet.id in selection.ids]
        if len(kept) < len(selection.ids) or not selection.ids:
            covered = {subnet.zone for subnet in kept}
            kept += dict.fromkeys(Subnet("", one.zone, one.zone_id) for one in listed if one.zone not in covered)
        return tuple(kept), selection

    def security_groups(self) -> Selection:
        return self._selection(_GROUPS, "securityGroups")

    def reservations(self) -> tuple[tuple[Reservation, ...], tuple[str, ...]]:
        """The reservations, and the hashes of the terms that select them."""
        terms, described = self._spec[_RESERVATIONS], self._responses.reservations
        listed = {entry["id"].text(): entry for entry in self._status["capacityReservations"]}
        if listed and not self._has_changed(_RESERVATIONS):
            ids = set(listed)
        elif described:
            ids = {name for name, entry in described.items() if any(_selects(term, entry) for term in terms)}
        else:
            ids = set(self._selection(_RESERVATIONS, "capacityReservations").ids)
        found = [self._listed_reservation(entry) for name, entry in listed.items() if name in ids]
        found += [_described_reservation(described[name]) for name in sorted(ids - listed.keys()) if name in described]
        if terms and not (found or described):
            self._document.unmodelled("capacity reservations that the node class's status does not list")
        return tuple(found), _terms(terms)

    def _listed_reservation(self, entry: Field) -> Reservation:
        name = entry["id"].text()
        described = self._responses.reservations.get(name)
        count = described["AvailableInstanceCount"] if described else entry["availableInstanceCount"]
        if not count.given:
            advice = "add the output of `aws ec2 describe-capacity-reservations`"
            entry.notes.assumptions.add(
                f"a capacity reservation with no availableInstanceCount is full ({advice})", name
            )
        return Reservation(
            name,
            entry["instanceType"].text(),
            entry["availabilityZone"].text(),
            available=0 if entry["state"].value == "expiring" else count.integer(),
            kind=entry["reservationType"].text("default"),
            interruptible=entry["interruptible"].flag(),
        )

    def placement_group(self) -> PlacementGroup | None:
        selector = self._spec["placementGroupSelector"]
        exported = self._status["placementGroup"]
        if not selector:
            return None
        if isinstance(selector.value, dict):
            for name, entry in self._responses.placement_groups.items():
                if name == selector["id"].text() or entry["GroupName"].required().text() == selector["name"].text():
                    return self._reported(PlacementGroup(name, entry["Strategy"].text()))
            if exported and exported["id"].value == selector["id"].value:
                return self._reported(PlacementGroup(exported["id"].text(), exported["strategy"].text()))
        self._document.unmodelled("a placement group (add the output of `aws ec2 describe-placement-groups`)")
        return None

    def _reported(self, group: PlacementGroup) -> PlacementGroup:
        if group.strategy != "cluster":
            self._document.unmodelled("the partitions and instance limits of a placement group")
        return group

    def _has_changed(self, name: str) -> bool:
        return _terms(self._spec[name]) != _terms(self._resolved_spec[name])

    def _selection(self, name: str, status_name: str) -> Selection:
        ids = self._selected_ids(self._spec[name], self._resolved_spec[name], self._status[status_name])
        if not ids and self._has_changed(name) and self._spec[name]:
            self._spec.notes.assumptions.add(
                f"the input does not show what the changed {name} select, so nodes that may have lost theirs drift",
                self._document.key,
            )
        return Selection(_terms(self._spec[name]), tuple(sorted(ids)))

    @staticmethod
    def _selected_ids(terms: Field, resolved_terms: Field, listed: Field) -> set[str]:
        """Empty if they are not known."""
        listed_ids = {entry["id"].text() for entry in listed} - {""}
        before = _terms(resolved_terms)
        if listed_ids and {*before} <= {*_terms(terms)} and (before or not terms):
            ids = listed_ids
            unresolved = [term for term in terms if term_hash(term) not in before]
        else:
            ids, unresolved = set(), list(terms)
        return ids | {term["id"].text() for term in unresolved} if all(term["id"] for term in unresolved) else set()


def _image(entry: Field) -> Ami:
    return Ami(entry["id"].text(), read_requirements(entry["requirements"]) if entry["requirements"].given else None)


def _terms(terms: Field) -> tuple[str, ...]:
    return tuple(sorted(set(map(term_hash, terms))))


def _selects(term: Field, reservation: Field) -> bool:
    return reservation["State"].text("active") == "active" and all(_reservation_tests(term, reservation))


def _reservation_tests(term: Field, reservation: Field) -> Iterator[bool]:
    same = {"id": "CapacityReservationId", "ownerID": "OwnerId", "instanceMatchCriteria": "InstanceMatchCriteria"}
    for name, theirs in same.items():
        yield not term[name] or str(term[name].value) == str(reservation[theirs].value)
    if isinstance(term["tags"].value, str):  # a recording has only a digest of them
        yield False
        return
    tags = {tag["Key"].text(): tag["Value"].text() for tag in reservation["Tags"]}
    for key, pattern in term["tags"].labels().items():
        yield key in tags and fnmatchcase(tags[key], pattern)


def _described_reservation(entry: Field) -> Reservation:
    return Reservation(
        entry["CapacityReservationId"].text(),
        entry["InstanceType"].required().text(),
        entry["AvailabilityZone"].required().text(),
        entry["AvailableInstanceCount"].integer(),
        entry["ReservationType"].text("default"),
        entry["Interruptible"].flag(),
    )
