"""karpsim's own kinds: a Scenario's settings, and an InstanceCatalog."""

from collections.abc import Collection
from typing import Any

import msgspec

from sim.export import fields
from sim.export.fields import Calendar, Manifest, document, given
from sim.inputs.settings import paths_of
from sim.model.catalog import Catalog, InstanceType, Offering
from sim.model.labels import RESERVATION_ID
from sim.model.releases import NEWEST, settings_of_release
from sim.model.resources import MEMORY, less
from sim.model.scenario import Scenario
from sim.model.timeline import Apply
from sim.model.units import DOLLAR


def settings_of(scenario: Scenario) -> dict[str, Any]:
    """Each setting as a user writes it, under the path that `--set` takes. None for one that is not set."""
    parts = {"scenario": scenario, "karpenter": scenario.karpenter, "cloud": scenario.cloud, "timing": scenario.timing}
    parts["behavior"] = scenario.karpenter.behavior
    return {
        path: _written(path, name, getattr(part, name))
        for part_name, part in parts.items()
        for path, name in paths_of(part_name).items()
    }


def _written(path: str, name: str, value: Any) -> Any:
    if path == "start":
        return Calendar().time(value)
    if path.startswith("timing."):
        return "..".join(dict.fromkeys(map(fields.duration, value)))
    if name.endswith("_ms") and value is not None:
        return fields.duration(value)
    return list(value) if isinstance(value, tuple) else value


def scenario_manifest(scenario: Scenario, always: Collection[str] = ("cloud.zones",)) -> Manifest:
    """The settings that are not the defaults, and those in `always`. The timeline and the traces are left out."""
    of_release = settings_of_release(scenario.karpenter.version, {}, {})
    own = settings_of(scenario)
    usual = settings_of(Scenario("", 0, Apply(0), karpenter=of_release))
    usual["karpenter.version"] = NEWEST
    spec: Manifest = {}
    for path, value in own.items():
        if value != usual[path] or path in always:
            *sections, name = path.split(".")
            place = spec
            for section in sections:
                place = place.setdefault(section, {})
            place[name] = value
    return document("karpsim/v1", "Scenario", scenario.name.replace("/", "-").replace("{{", "{"), spec=spec)


def catalog_manifest(catalog: Catalog) -> Manifest:
    spec = given(
        nodePools=list(catalog.node_pools),
        wellKnownLabels=sorted(catalog.well_known),
        reservationLabel=catalog.reservation_label != RESERVATION_ID and catalog.reservation_label,
        instanceTypes=list(map(_instance_type, catalog.instance_types)),
    )
    return document("karpsim/v1", "InstanceCatalog", catalog.name, spec=spec)


def _instance_type(kind: InstanceType) -> Manifest:
    overhead = less(kind.capacity, kind.allocatable)
    if MEMORY in overhead:  # the reader takes huge pages off by itself
        huge = sum(amount for name, amount in kind.capacity.items() if name.startswith("hugepages-"))
        overhead[MEMORY] = max(0, overhead[MEMORY] - huge)
    return given(
        name=kind.name,
        requirements=fields.expressions(e for requirement in kind.requirements for e in requirement.expressions()),
        capacity=fields.quantities(kind.capacity),
        overhead=fields.quantities({name: amount for name, amount in overhead.items() if amount}),
        offerings=list(map(_offering, kind.offerings)),
        ec2=msgspec.to_builtins(kind.machine),
    )


def _offering(offering: Offering) -> Manifest:
    own = given(
        zone=offering.zone,
        capacityType=offering.capacity_type,
        price=offering.price / DOLLAR,
        reservation=offering.reservation and {"id": offering.reservation, "capacity": offering.reservation_capacity},
        labels=dict(offering.labels),
    )
    return own if offering.available else own | {"available": False}
