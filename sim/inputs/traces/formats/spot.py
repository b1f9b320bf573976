"""What AWS publishes about spot: interruption messages, price history, and the Spot Instance Advisor's feed."""

import re
from collections.abc import Iterator

from sim.inputs.fields import Field
from sim.inputs.files.records import is_log, located, records, unwrapped
from sim.inputs.files.streams import Stream
from sim.inputs.kinds.catalog import parse_price
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import Advice, Message, PriceSeen
from sim.inputs.traces.formats.paging import paged_records
from sim.model.timeline import MessageKind

_MESSAGE = re.compile(r'"detail-type\\*"\s*:\s*\\*"')
_PRICES = re.compile(r'"SpotPrice"\s*:\s*"?[0-9].*"Timestamp"|"SpotPriceHistory"\s*:', re.DOTALL)
_ADVICE = re.compile(r'\s*\{\s*"(instance_types|ranges|spot_advisor|global_rate)"\s*:')
_KINDS: dict[tuple[str, str], MessageKind] = {
    ("aws.ec2", "EC2 Spot Instance Interruption Warning"): "spot",
    ("aws.ec2", "EC2 Instance Rebalance Recommendation"): "rebalance",
    ("aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning"): "reservation",
}
_STATES: dict[str, MessageKind] = {
    "stopping": "stopped",
    "stopped": "stopped",
    "shutting-down": "terminated",
    "terminated": "terminated",
}
_MONTHLY_RATES = (0.025, 0.075, 0.125, 0.175, 0.25)
"""The middles of the advisor's ranges: under 5%, 5-10%, 10-15%, 15-20%, and over 20%."""


def recognises_messages(stream: Stream) -> bool:
    return is_log(stream) and bool(_MESSAGE.search(stream.head)) and '"apiVersion"' not in stream.head


def recognises_prices(stream: Stream) -> bool:
    return is_log(stream) and '"apiVersion"' not in stream.head and bool(_PRICES.search(stream.head))


def recognises_advice(stream: Stream) -> bool:
    return bool(_ADVICE.match(stream.head))


def read_messages(context: ReadContext) -> Iterator[Message]:
    seen: set[tuple[str, str]] = set()
    for line, record in paged_records(context):
        with located(line):
            for event in unwrapped(record):
                context.rows += 1
                yield from _messages(event, seen, context)


def _messages(event: Field, seen: set[tuple[str, str]], context: ReadContext) -> Iterator[Message]:
    if not isinstance(event.value, dict):
        context.dropped["records that hold no readable message"] += 1
        return
    kind, instances = _meaning(event)
    if kind is None:
        context.dropped["messages that Karpenter ignores"] += 1
        return
    context.covers(at_ms := event["time"].epoch_ms())
    for instance in (field.required().text() for field in instances):
        if (kind, instance) in seen:
            context.dropped["repeated messages"] += 1
        else:
            seen.add((kind, instance))
            yield Message(at_ms, kind, instance, event["region"].text())


def _meaning(event: Field) -> tuple[MessageKind | None, list[Field]]:
    """The kind of a message and the instances that it names, as Karpenter reads them."""
    sender = (event["source"].text(), event["detail-type"].text())
    detail = event["detail"]
    if sender == ("aws.ec2", "EC2 Instance State-change Notification"):
        return _STATES.get(detail["state"].text().lower()), [detail["instance-id"]]
    if sender == ("aws.health", "AWS Health Event"):
        concerns_us = (detail["service"].value, detail["eventTypeCategory"].value) == ("EC2", "scheduledChange")
        entities = [entity["entityValue"] for entity in detail["affectedEntities"]]
        return "scheduled-change" if concerns_us else None, entities
    return _KINDS.get(sender), [detail["instance-id"]]


def read_prices(context: ReadContext) -> Iterator[PriceSeen]:
    for line, record in paged_records(context):
        with located(line):
            for entry in record["SpotPriceHistory"] if "SpotPriceHistory" in record.mapping() else [record]:
                context.rows += 1
                if is_for_linux(entry):
                    context.covers((seen := read_price(entry)).at_ms)
                    yield seen
                else:
                    context.dropped["prices of other systems than Linux/UNIX"] += 1


def is_for_linux(entry: Field) -> bool:
    return entry["ProductDescription"].text("Linux/UNIX").startswith("Linux/UNIX")


def read_price(entry: Field) -> PriceSeen:
    """Reads an entry of `describe-spot-price-history`."""
    return PriceSeen(
        at_ms=entry["Timestamp"].epoch_ms(),
        instance_type=entry["InstanceType"].required().text(),
        zone=entry["AvailabilityZone"].required().text(),
        price=entry["SpotPrice"].parsed(parse_price),
    )


def read_advice(context: ReadContext) -> Iterator[Advice]:
    for line, feed in records(context.streams[0], context.dropped):
        with located(line):
            for region, systems in feed["spot_advisor"].required().entries():
                yield from _regional_advice(region, systems, context)


def _regional_advice(region: str, systems: Field, context: ReadContext) -> Iterator[Advice]:
    for system, types in systems.entries():
        context.rows += len(types.mapping())
        if system == "Linux":
            yield from (_advice(region, name, figures) for name, figures in types.entries())
        else:
            context.dropped["figures for other systems than Linux"] += len(types.mapping())


def _advice(region: str, instance_type: str, figures: Field) -> Advice:
    rate = _MONTHLY_RATES[figures["r"].required().integer(most=len(_MONTHLY_RATES) - 1)]
    saving = max(0, figures["s"].required().integer(least=-1000, most=100))  # spot can cost more
    return Advice(region, instance_type, saving / 100, rate)
