"""Makes an InstanceCatalog from the AWS CLI's responses, or from the KWOK provider's file."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sim.cloud import aws
from sim.importing.ec2 import AwsResponses
from sim.importing.outputs import Imported, write_object
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field
from sim.inputs.files.records import is_log, located, records
from sim.inputs.files.streams import Stream
from sim.inputs.kinds.catalog import CURRENCY, INCOMPLETE, currency_warning, parse_price
from sim.inputs.traces.context import incomplete_sentence
from sim.inputs.traces.formats.paging import Pages
from sim.model.catalog import InstanceType, Offering
from sim.model.labels import ARCH, CAPACITY_TYPE, OS, SPOT, ZONE
from sim.model.plain import Json
from sim.model.resources import CPU, MEMORY, less
from sim.model.scenario import CloudSettings
from sim.model.units import DOLLAR, format_amount

_EC2 = re.compile(r'"(VCpuInfo|InstanceTypes|InstanceTypeOfferings|PriceList)"\s*:')
_KWOK = re.compile(r'"offerings"\s*:\s*\[\s*\{\s*"(Price|Available|Requirements)"')
_KWOK_DOMAIN = "karpenter.kwok.sh/instance-"


def recognises(stream: Stream) -> bool:
    return is_log(stream) and bool(_EC2.search(stream.head) or _KWOK.search(stream.head))


def import_catalog(streams: list[Stream], out: Path | None) -> Imported:
    notes = streams[0].notes
    responses = AwsResponses()
    types = list[Json]()
    pages = Pages()
    for stream in streams:
        is_kwok = bool(_KWOK.search(stream.head))
        for line, record in records(stream, responses.dropped):
            with located(line):
                if is_kwok:
                    types.append(_kwok_type(record))
                else:
                    responses.read(record)
                    pages.add(record, stream)
    if not (types or responses.machines):
        raise streams[0].error("a catalog needs instance types: add the output of `aws ec2 describe-instance-types`")
    figures: Json = {"format": "kwok" if types else "ec2", "rows": responses.rows + len(types)}
    types += map(_written, _ec2_types(responses, notes))
    keys = {requirement["key"] for kind in types for requirement in kind["requirements"]}
    incomplete = [incomplete_sentence(stream, cause) for stream, cause in pages.missing()]
    for sentence in incomplete:
        notes.incomplete.add(sentence)
        notes.warnings.add(sentence)
    if out:
        spec = {"wellKnownLabels": sorted(keys), "instanceTypes": types}
        annotations = {INCOMPLETE: "\n".join(incomplete)} if incomplete else {}
        annotations |= {CURRENCY: "CNY"} if responses.currency == "CNY" else {}
        write_object(out, "InstanceCatalog", spec, annotations)
    figures |= {"instanceTypes": len(types), "offerings": sum(len(kind["offerings"]) for kind in types)}
    return Imported(figures | {"dropped": dict(responses.dropped)}, notes, [out] if out else [])


def _ec2_types(responses: AwsResponses, notes: Diagnostics) -> Iterator[InstanceType]:
    if not responses.machines:
        return
    zones = {zone for zones in responses.zones.values() for zone in zones} or {
        zone for _, zone in responses.spot_prices
    }
    if not responses.zones:
        zones = zones or set(CloudSettings().zones)
        notes.assumptions.add(f"with no offerings given, each type is offered in {', '.join(sorted(zones))}")
    table = replace(aws.built_in(), machines=tuple(_priced(responses, notes)))
    catalog = aws.build_catalog(table, aws.IMPORT_CLASS, CloudSettings(tuple(sorted(zones))))
    prices = {(*offering, SPOT): price for offering, (_, price) in responses.spot_prices.items()}
    for kind in catalog.repriced(prices).instance_types:
        offerings = tuple(o for o in kind.offerings if o.available and o.zone in responses.zones.get(kind.name, zones))
        if any(o.capacity_type == SPOT and (kind.name, o.zone, SPOT) not in prices for o in offerings):
            notes.assumptions.add(
                f"with no spot price given, spot is {CloudSettings().spot_discount:.0%} off", kind.name
            )
        yield replace(kind, offerings=offerings)


def _priced(responses: AwsResponses, notes: Diagnostics) -> Iterator[aws.Machine]:
    built_in = aws.built_in()
    known = {machine.name: machine for machine in built_in.machines}
    is_in_yuan = responses.currency == "CNY"
    if is_in_yuan:
        notes.warnings.add(currency_warning("CNY"))
    for name, machine in sorted(responses.machines.items()):
        if responses.zones and name not in responses.zones:
            responses.dropped["types that no zone offers"] += 1
        elif name not in responses.prices and (is_in_yuan or name not in known):  # built-in prices are in USD
            responses.dropped["types with no price"] += 1
        else:
            if name not in responses.prices:
                source = f"{built_in.region} list price of {built_in.prices_date}"
                notes.assumptions.add(f"with no on-demand price given, a type has its {source}", name)
            yield _completed(machine, known.get(name, machine), responses.prices.get(name))


def _completed(machine: aws.Machine, built_in: aws.Machine, price: int | None) -> aws.Machine:
    """Karpenter has its own tables of branch interfaces and bandwidth, and older responses lack the EBS limit."""
    of_ebs = machine if machine.ebs_attachments else built_in
    return replace(
        machine,
        price=built_in.price if price is None else price,
        branch_interfaces=built_in.branch_interfaces,
        network_mbps=built_in.network_mbps,
        ebs_attachments=of_ebs.ebs_attachments,
        ebs_attachments_shared=of_ebs.ebs_attachments_shared,
    )


def _written(kind: InstanceType) -> Json:
    implied = (ZONE, CAPACITY_TYPE)
    overhead = {name: amount for name, amount in less(kind.capacity, kind.allocatable).items() if amount}
    return {
        "name": kind.name,
        "requirements": [_requirement(r.key, *sorted(r.values)) for r in kind.requirements if r.key not in implied],
        "capacity": {name: format_amount(name, amount) for name, amount in kind.capacity.items()},
        "overhead": {name: format_amount(name, amount) for name, amount in overhead.items()},
        "offerings": list(map(_written_offering, kind.offerings)),
        "ec2": msgspec.to_builtins(kind.machine),
    }


def _written_offering(offering: Offering) -> Json:
    place = {"zone": offering.zone, "capacityType": offering.capacity_type}
    return place | {"price": offering.price / DOLLAR, "labels": dict(offering.labels)}


def _requirement(key: str, *values: str) -> Json:
    if not values:
        return {"key": key, "operator": "DoesNotExist"}
    return {"key": key, "operator": "In", "values": list(values)}


def _kwok_type(entry: Field) -> Json:
    name = entry["name"].required().text()
    resources = entry["resources"].required().resources()
    capacity = {resource: format_amount(resource, amount) for resource, amount in resources.items()}
    labels = {"family": re.split("[.-]", name)[0], "size": name.partition(".")[2] or capacity.get(CPU, "0")}
    labels |= {resource: capacity[resource] for resource in (CPU, MEMORY) if resource in capacity}
    return {
        "name": name,
        "requirements": [
            _requirement(ARCH, entry["architecture"].text("amd64")),
            _requirement(OS, *entry["operatingSystems"].texts() or ["linux"]),
            *(_requirement(_KWOK_DOMAIN + key, value) for key, value in labels.items()),
        ],
        "capacity": {"pods": "110"} | capacity,
        "overhead": {CPU: "100m", MEMORY: "10Mi"},
        "offerings": list(map(_kwok_offering, entry["offerings"])),
    }


def _kwok_offering(entry: Field) -> Json:
    values = {one["key"].text(): one["values"].required().texts()[0] for one in entry["Requirements"]}
    if not {ZONE, CAPACITY_TYPE} <= values.keys():
        raise entry["Requirements"].error("must give a zone and a capacity type")
    return {
        "zone": values[ZONE],
        "capacityType": values[CAPACITY_TYPE],
        "price": entry["Price"].parsed(parse_price) / DOLLAR,
        "available": entry["Available"].flag(True),
    }
