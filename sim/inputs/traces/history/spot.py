"""Replays recorded interruptions and spot prices, and picks the advisor's figures for the scenario's region."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from sim.inputs.traces.facts import Advice, Message, PriceSeen
from sim.inputs.traces.history.base_cluster import BaseCluster, Period
from sim.model.labels import NODE_POOL, ZONE
from sim.model.nodes import instance_id
from sim.model.scenario import SpotRate
from sim.model.timeline import Interrupt, MessageKind, NodePick, SpotPrice, SpotPrices
from sim.model.units import HOUR

_PRICE_REFRESH_MS = 12 * HOUR
"""How often Karpenter asks EC2 for prices."""
_STATE_CHANGES = ("stopped", "terminated")
_MAY_BE_FOREIGN = (
    "spot messages are replayed although their instances may be another cluster's (add a history of nodes to tell)"
)


@dataclass(frozen=True)
class KnownInstances:
    """What the input shows about which instances are this cluster's."""

    karpenters: Mapping[str, bool]
    """For each instance of the dump and of the history, whether it can be Karpenter's."""
    zones: Collection[str]
    """The zones of the dump's nodes."""
    spans_ms: Collection[tuple[int, int]]
    """The periods for which a history names the instances of the nodes."""

    @staticmethod
    def of(base: BaseCluster, recorded: Mapping[str, bool], spans_ms: Collection[tuple[int, int]]) -> "KnownInstances":
        dumped = {instance_id(node.provider_id): NODE_POOL in node.labels for node in base.initial.nodes}
        dumped |= {instance_id(claim.provider_id): True for claim in base.initial.claims}
        zones = {node.labels[ZONE] for node in base.initial.nodes if ZONE in node.labels}
        return KnownInstances({**recorded, **dumped}, zones, spans_ms)

    def excludes(self, message: Message) -> bool:
        """A dump alone cannot exclude an instance of its region, which may have been launched later or ended before."""
        if message.instance in self.karpenters:
            return not self.karpenters[message.instance]
        if self.zones and not any(zone.startswith(message.region) for zone in self.zones):
            return True
        return any(first_ms <= message.at_ms <= last_ms for first_ms, last_ms in self.spans_ms)


def interruptions(
    messages: Iterable[Message], known: KnownInstances, base: BaseCluster, period: Period, dropped: Counter[str]
) -> Iterator[Interrupt]:
    """The simulation launches its own instances, so a message for one that the run lacks goes to another."""
    given = {instance_id(claim.provider_id) for claim in base.initial.claims} if not period.is_rewound else set()
    ordered = sorted(messages, key=lambda message: (message.at_ms, message.kind, message.instance))
    for at_ms, at_once in groupby(ordered, key=lambda message: message.at_ms):
        unnamed = Counter[MessageKind]()
        for message in at_once:
            if not period.start_ms <= at_ms <= period.window.to_ms:
                dropped["messages outside the period replayed"] += 1
            elif message.instance in given:
                yield Interrupt(period.at(at_ms), message.kind, NodePick(name=message.instance))
            elif known.excludes(message):
                dropped["messages about instances that are not Karpenter's in this cluster"] += 1
            elif message.kind in _STATE_CHANGES:
                dropped["state changes of instances that the input lacks, which Karpenter itself may have ended"] += 1
            else:
                base.notes.assumptions.add("a message for an instance that the input lacks goes to another, by seed")
                if message.instance not in known.karpenters and base.initial.nodes:
                    base.notes.warnings.add(_MAY_BE_FOREIGN, message.instance)
                unnamed[message.kind] += period.window.copies(message.instance)
        yield from (Interrupt(period.at(at_ms), kind, NodePick(count=n)) for kind, n in unnamed.items() if n)


def price_changes(
    prices: Iterable[PriceSeen], base: BaseCluster, period: Period, dropped: Counter[str]
) -> Iterator[SpotPrices]:
    """An offering's first recorded price holds from the start."""
    due: dict[int, dict[tuple[str, str], int]] = {}
    known: set[tuple[str, str]] = set()
    for seen in sorted(prices, key=lambda seen: (seen.at_ms, seen.price)):
        offering = seen.instance_type, seen.zone
        at_ms = math.ceil(period.at(seen.at_ms) / _PRICE_REFRESH_MS) * _PRICE_REFRESH_MS if offering in known else 0
        if base.zones and seen.zone not in base.zones:
            dropped["prices in other zones than the scenario's"] += 1
        elif at_ms > period.at(period.last_ms):
            dropped["prices that would take effect after the period replayed"] += 1
        else:
            known.add(offering)
            due.setdefault(at_ms, {})[offering] = seen.price
    if known:
        base.notes.assumptions.add("recorded spot prices take effect every 12h, when Karpenter refreshes them")
    for at_ms, latest in sorted(due.items()):
        yield SpotPrices(at_ms, tuple(SpotPrice(*offering, price) for offering, price in sorted(latest.items())))


def spot_rates(advice: Iterable[Advice], base: BaseCluster, dropped: Counter[str]) -> tuple[SpotRate, ...]:
    rates = {}
    for one in advice:
        if not base.zones or base.zones[0].startswith(one.region):
            rates[one.instance_type] = SpotRate(one.instance_type, one.discount, one.interruptions_per_month)
        else:
            dropped["figures for other regions than the scenario's"] += 1
    if rates:
        base.notes.assumptions.add(f"{len(rates):,} spot types take their discount and interruptions from the advisor")
    return tuple(rates[name] for name in sorted(rates))
