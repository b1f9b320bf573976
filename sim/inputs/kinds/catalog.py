"""InstanceCatalogs: any provider's instance types and prices."""

import hashlib

import msgspec

from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.kinds.selectors import read_requirement
from sim.model.catalog import Catalog, InstanceType, Offering
from sim.model.labels import CAPACITY_TYPE, INSTANCE_TYPE, RESERVATION_ID, ZONE
from sim.model.machines import Machine
from sim.model.requirements import Requirement
from sim.model.resources import MEMORY, less
from sim.model.units import DOLLAR
from sim.model.values import Resources

INCOMPLETE = "karpsim/incomplete"
"""The annotation in which `import` says that the catalog was made from a part of AWS's response."""
CURRENCY = "karpsim/currency"
"""The annotation in which `import` says that the prices are not in dollars."""
_MOST_DOLLARS = 10**9
_MOST_REMEMBERED = 64
_remembered: dict[bytes, Catalog] = {}
"""By content. A sweep loads the same large catalog for each of its variants."""


def read_catalog(document: Document) -> Catalog:
    for sentence in document["metadata"]["annotations"][INCOMPLETE].text().splitlines():
        document.notes.incomplete.add(sentence)
    if currency := document["metadata"]["annotations"][CURRENCY].text():
        document.notes.warnings.add(currency_warning(currency))
    digest = hashlib.sha256(msgspec.json.encode(document.value)).digest()
    if digest not in _remembered:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[digest] = _catalog(document)
    return _remembered[digest]


def currency_warning(currency: str) -> str:
    return f"the prices are in {currency}, so read every $ as {currency}"


def _catalog(document: Document) -> Catalog:
    spec = document["spec"].only("nodePools", "wellKnownLabels", "reservationLabel", "instanceTypes")
    return Catalog(
        name=document.name,
        instance_types=tuple(map(_instance_type, spec["instanceTypes"])),
        node_pools=spec["nodePools"].texts(),
        well_known=frozenset(spec["wellKnownLabels"].texts()),
        reservation_label=spec["reservationLabel"].filled(RESERVATION_ID),
    )


def _instance_type(field: Field) -> InstanceType:
    name = field.only("name", "requirements", "capacity", "overhead", "offerings", "ec2")["name"].required().filled()
    offerings = tuple(map(_offering, field["offerings"]))
    requirements = _requirements(field["requirements"], name, offerings)
    capacity = field["capacity"].required().resources(signed=True)
    allocatable = less(capacity, field["overhead"].resources())
    if hugepages := sum(amount for resource, amount in capacity.items() if resource.startswith("hugepages-")):
        allocatable[MEMORY] = max(0, allocatable.get(MEMORY, 0) - hugepages)
    return InstanceType(name, requirements, capacity, Resources(allocatable), offerings, _machine(field["ec2"], name))


def _machine(field: Field, name: str) -> Machine | None:
    if not field:
        return None
    try:
        return msgspec.convert(field.only(*Machine.__struct_encode_fields__).mapping() | {"name": name}, Machine)
    except msgspec.ValidationError as error:
        raise field.error(f"is not as `karpsim import` wrote it ({error}): import it again, or remove it") from None


def _requirements(field: Field, name: str, offerings: tuple[Offering, ...]) -> tuple[Requirement, ...]:
    """Those given, intersected by key, and those that the name and the offerings imply for keys not given."""
    requirements: dict[str, Requirement] = {}
    for given in (Requirement.of(read_requirement(entry)) for entry in field):
        requirements[given.key] = requirements[given.key] & given if given.key in requirements else given
    available = [offering for offering in offerings if offering.available]
    implied = {
        INSTANCE_TYPE: {name},
        ZONE: {offering.zone for offering in available},
        CAPACITY_TYPE: {offering.capacity_type for offering in available},
    }
    for key, values in implied.items():
        requirements.setdefault(key, Requirement.one_of(key, *sorted(values)))
    return tuple(requirements.values())


def _offering(field: Field) -> Offering:
    field.only("zone", "capacityType", "price", "available", "reservation", "labels")
    reservation = field["reservation"].only("id", "capacity")
    return Offering(
        zone=field["zone"].required().filled(),
        capacity_type=field["capacityType"].required().filled(),
        price=field["price"].parsed(parse_price),
        available=field["available"].flag(True),
        reservation=reservation["id"].filled(),
        reservation_capacity=reservation["capacity"].integer(),
        labels=field["labels"].labels(),
    )


def parse_price(text: str) -> int:
    try:
        dollars = float(text)
    except ValueError:
        dollars = -1
    if not 0 <= dollars <= _MOST_DOLLARS:
        raise ValueError("not a price in dollars an hour (such as 0.096)")
    return round(dollars * DOLLAR)
