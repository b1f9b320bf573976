"""A storm of spot notices, and whether the queue drains in time: `list` against `indexed`."""

import itertools
import math
from collections.abc import Iterator

from sim.cloud.aws.instances import NOTICE_MS
from sim.engine.controllers.karpenter.interruption import POLL_MS, Interruption
from sim.engine.core import Engine
from sim.experiments.scale.clusters import empty_nodes
from sim.experiments.scale.experiment import Column, Experiment, View, cpu_seconds, examined_a_call, with_exponent
from sim.karpenter import MESSAGES_PER_POLL
from sim.model.nodes import instance_id
from sim.model.plain import Json
from sim.model.scenario import KarpenterSettings, Scenario
from sim.model.units import SECOND
from sim.state import events
from sim.state.given import events_of

_SHARE = 0.5
_SETTINGS = (
    KarpenterSettings(interruption_lookup="list", compute_time="calibrated"),
    KarpenterSettings(interruption_lookup="indexed", compute_time="calibrated"),
)


def _measure(size: int) -> Iterator[tuple[Json, Json]]:
    nodes = empty_nodes(size)
    messages = MESSAGES_PER_POLL * math.ceil(size * _SHARE / MESSAGES_PER_POLL)  # so that every poll is full
    for settings in _SETTINGS:
        scenario = Scenario("storm", 0, nodes, karpenter=settings, shortcuts=False)
        yield (
            {"variant": settings.interruption_lookup, "noticeSeconds": NOTICE_MS // SECOND},
            _storm(scenario, messages),
        )


def _storm(scenario: Scenario, messages: int) -> Json:
    engine = Engine(scenario, lambda _: None)
    waits_ms: list[int] = []
    for event in events_of(scenario.initial, engine.cluster, {}, engine.provider.price_of):
        engine.emit(event)
    Interruption(engine).start(priority=2)
    engine.on(lambda handled: waits_ms.append(handled.waited_ms), events.InterruptionHandled)
    for claim in itertools.islice(itertools.cycle(scenario.initial.claims), messages):
        engine.emit(events.InterruptionSent(claim.name, "spot", instance_id(claim.provider_id)))
    seconds = cpu_seconds(engine.env.run)
    counters = engine.karpenter.counters
    return {
        "calls": counters.interruption_messages,
        "examined": counters.interruption_examined,
        "seconds": seconds,
        "polls": counters.interruption_polls,
        "sent": messages,
        "drainSeconds": engine.now / SECOND,
        "late": messages - sum(waited_ms < NOTICE_MS for waited_ms in waits_ms),
    }


def _conclude(every: list[Json]) -> Iterator[str]:
    for series in every:
        last = series["points"][-1]
        yield (
            f"At {last['size']:,} nodes, {with_exponent(series)} examines {examined_a_call(last):,.0f} objects a "
            f"message and drains the queue in {last['drainSeconds']:,.1f} s. {_lateness(series['points'])}"
        )
    yield "Karpenter lists up to 1.2 and is indexed from 1.3."


def _lateness(points: list[Json]) -> str:
    if first := next((point for point in points if point["late"]), None):
        return (
            f"It first misses the two-minute notice at {first['size']:,} nodes: {first['late']:,} of "
            f"{first['sent']:,} instances are gone before Karpenter hears of them."
        )
    return "Every message is handled within the two-minute notice."


EXPERIMENT = Experiment(
    "interruption",
    f"{_SHARE:.0%} of the nodes get a spot notice at once. The interruption controller runs alone, so no node leaves "
    f"or is replaced. A poll of {MESSAGES_PER_POLL} messages takes an assumed {POLL_MS} ms, plus the time that its "
    "lookups were measured to take in Go. Counts are the controller's own. CPU time is karpsim's.",
    sizes=(100, 300, 1000, 3000, 10_000),
    largest=100_000,
    measure=_measure,
    conclude=_conclude,
    view=View(
        "How an interruption lookup scales",
        "interruptionLookup",
        "nodes",
        [
            Column("messages", lambda point: point["sent"]),
            Column("examined", lambda point: point["examined"]),
            Column("examined a message", examined_a_call, "{:,.1f}", drawn=True),
            Column(
                "seconds to drain", lambda point: point["drainSeconds"], "{:,.1f}", drawn=True, limit="noticeSeconds"
            ),
            Column("too late", lambda point: point["late"]),
            Column("CPU ms", lambda point: point["seconds"] * 1000),
        ],
    ),
)
