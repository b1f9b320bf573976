"""The gate for a pull request: the same cluster with and without a change, under the same luck."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import replace

from sim import inputs, runner
from sim.analysis.history import StoredRun
from sim.analysis.summary import seconds
from sim.experiments.trials import badness, related_findings, severity
from sim.model.plain import Json
from sim.model.pods import Pod
from sim.model.pools import NodePool
from sim.model.scenario import Scenario
from sim.model.timeline import AnyAction, Apply, Delete
from sim.model.units import HOUR, MINUTE, SECOND
from sim.model.values import Value, encode
from sim.runner import summary_of
from sim.state import events

V = TypeVar("V", bound=Value)

_NOISE = 1.1
"""A finding is worse only if it grows by more than this, since any change moves ties and timings a little."""


@dataclass(frozen=True)
class CheckRuns:
    """The two runs to compare. The change, at `at_ms`, applies and deletes the objects with these keys."""

    base: Scenario
    changed: Scenario
    at_ms: int
    applied: list[str]
    deleted: list[str]


def pair_of(
    base: Sequence[inputs.Input],
    change: Sequence[inputs.Input],
    *,
    prune: bool = False,
    duration_ms: int | None = None,
    set: Mapping[str, Any] | None = None,
    var: Mapping[str, Any] | None = None,
) -> CheckRuns:
    """A dump takes the change at once. Manifests first run to a verdict, so that there are nodes to change."""
    with inputs.rereadable():
        before, after = inputs.load(*base, set=set, var=var), inputs.load(*base, *change, set=set, var=var)
        kept = inputs.keys_in(*change, var=var)
    before, after = _comparable(before, after)
    applied = tuple(_not_among(after.initial.objects, before.initial.objects))
    pools = [found.key for found in before.initial.objects if isinstance(found, NodePool)]
    deleted = [key for key in pools if key not in kept] if prune else []
    at_ms = 0 if before.initial.nodes else _settled_ms(before)
    if at_ms:
        after = _taking_later(before, after, Apply(at_ms, applied, pods=_new_pods(before, after)))
        before = _with_actions(before, [Apply(at_ms)])  # changes nothing, but makes the base last as long
    after = _with_actions(after, [Delete(at_ms, key) for key in deleted])
    end_ms = _end_ms(after, at_ms, duration_ms)
    before, after = (replace(one, duration_ms=end_ms, start_ms=before.start_ms) for one in (before, after))
    return CheckRuns(before, after, at_ms, [found.key for found in applied], deleted)


def _comparable(before: Scenario, after: Scenario) -> tuple[Scenario, Scenario]:
    """Named apart, expecting nothing, and with the same zones, which each may have inferred from its own pools."""
    zones = tuple(dict.fromkeys([*before.cloud.zones, *after.cloud.zones]))

    def aligned(scenario: Scenario, role: str) -> Scenario:
        return replace(scenario, name=f"{scenario.name}-{role}", cloud=replace(scenario.cloud, zones=zones), expect=())

    return aligned(before, "base"), aligned(after, "changed")


def _not_among(values: Iterable[V], others: Iterable[V]) -> list[V]:
    had = set(map(encode, others))
    return [value for value in values if encode(value) not in had]


def _end_ms(changed: Scenario, at_ms: int, duration_ms: int | None) -> int | None:
    if duration_ms is not None:
        return at_ms + duration_ms
    # A change that comes after the base's run also comes after the Scenario's own duration.
    return None if at_ms else changed.duration_ms


def _settled_ms(base: Scenario) -> int:
    """The first whole minute after the base has reached its verdict."""
    end_ms: int = round(summary_of(base)["simulatedSeconds"] * SECOND)
    return (end_ms // MINUTE + 1) * MINUTE


def _new_pods(before: Scenario, after: Scenario) -> tuple[Pod, ...]:
    had = {pod.key for pod in before.initial.pods}
    return tuple(pod for pod in after.initial.pods if pod.key not in had)


def _taking_later(before: Scenario, after: Scenario, change: Apply) -> Scenario:
    """The base's past, then the change, then whatever the change adds to the timeline."""
    added = [replace(one, at_ms=one.at_ms + change.at_ms) for one in _not_among(after.timeline, before.timeline)]
    past = replace(after, initial=before.initial, timeline=before.timeline, shapes=(*before.shapes, *after.shapes))
    return _with_actions(past, [change, *added])


def _with_actions(scenario: Scenario, actions: list[AnyAction]) -> Scenario:
    return replace(scenario, timeline=tuple(sorted([*scenario.timeline, *actions], key=lambda action: action.at_ms)))


def check(
    pair: CheckRuns,
    db: str | os.PathLike[str] | None = None,
    *,
    ignore: Collection[str] = (),
    command: str | None = None,
) -> Json:
    """`ignore`: codes of findings that are reported but never fail the gate."""
    base, changed = (runner.run(scenario, db, command=command) for scenario in (pair.base, pair.changed))
    before, after = base.summary, changed.summary
    findings = [finding | {"status": _status(finding, before)} for finding in after["findings"]]
    failures = list(dict.fromkeys(_failures(before, after, findings, ignore)))
    return {
        "ok": not failures,
        "failures": failures,
        "verdict": after["verdict"],
        "changeAtSeconds": seconds(pair.at_ms),
        "applied": pair.applied,
        "deleted": pair.deleted,
        "drift": _drift(base, changed, pair.at_ms),
        "cost": _cost(base, changed, pair.at_ms),
        "evictions": _evictions(before, after),
        "findings": findings,
        "resolved": [finding for finding in before["findings"] if not related_findings(finding, after)],
        "base": before,
        "change": after,
    }


def _failures(before: Json, after: Json, findings: list[Json], ignore: Collection[str]) -> Iterator[str]:
    if badness(after) > badness(before):
        yield f"the verdict goes from {before['verdict']} to {after['verdict']}"
    for finding in findings:
        if finding["status"] != "existing" and finding["code"] not in ignore:
            yield f"a {finding['status']} finding: {finding['code']}"


def _status(finding: Json, base: Json) -> str:
    earlier = related_findings(finding, base)
    if not earlier:
        return "new"
    widened = not set(finding["affected"]) <= {key for one in earlier for key in one["affected"]}
    grown = finding["size"] > _NOISE * sum(one["size"] for one in earlier)
    return "worse" if widened or grown or severity(finding) > max(map(severity, earlier)) else "existing"


def _drift(base: StoredRun, changed: StoredRun, at_ms: int) -> Json:
    """Of the nodes that only the change drifts."""
    anyway = {node for node, _ in _drifts(base)}
    gone_ms = {node: ms for node, ms in _drifts(changed) if node not in anyway}
    names = dict(_node_names(changed))
    ends = [ms for ms in gone_ms.values() if ms is not None]
    return {
        "nodes": sorted(names.get(node, node) for node in gone_ms),
        "unreplaced": sorted(names.get(node, node) for node, ms in gone_ms.items() if ms is None),
        "finishedAfterSeconds": seconds(max(ends) - at_ms) if ends and len(ends) == len(gone_ms) else None,
    }


def _drifts(run: StoredRun) -> Iterator[tuple[str, int | None]]:
    """Each node as it drifts, and again with a time when it goes or stops being drifted."""
    drifted = set()
    for record in run.records(["NodeDrifted", "NodeRemoved"]):
        event, node = record.event(), record.subject.partition("/")[2]
        if isinstance(event, events.NodeDrifted) and event.reason:
            drifted.add(node)
            yield node, None
        elif node in drifted:
            drifted.remove(node)
            yield node, record.at_ms


def _node_names(run: StoredRun) -> Iterator[tuple[str, str]]:
    for record in run.records(["NodeFound", "NodeRegistered"]):
        match record.event():
            case events.NodeRegistered(node=claim, name=name):
                yield claim, name
            case events.NodeFound(node=node) if node:
                yield record.subject.partition("/")[2], node.name


def _cost(base: StoredRun, changed: StoredRun, at_ms: int) -> Json:
    end_ms = max(base.end_ms, changed.end_ms)
    before, after = (run.summary["cost"] for run in (base, changed))
    return {
        "hourlyBefore": before["hourly"],
        "hourlyAfter": after["hourly"],
        "extraHourly": round(after["hourly"] - before["hourly"], 6),
        "extraTotal": round(_cost_until(changed, end_ms) - _cost_until(base, end_ms), 6),
        "overSeconds": seconds(end_ms - at_ms),
    }


def _cost_until(run: StoredRun, end_ms: int) -> float:
    """A run that ended sooner is carried on at its last rate, so that two totals cover the same time."""
    cost: dict[str, float] = run.summary["cost"]
    return cost["total"] + cost["hourly"] * (end_ms - run.end_ms) / HOUR


def _evictions(before: Json, after: Json) -> Json:
    extra = {
        key: figures["evicted"] - before["workloads"].get(key, {}).get("evicted", 0)
        for key, figures in after["workloads"].items()
        if not key.startswith("daemonset/")
    }
    most_first = sorted(((key, count) for key, count in extra.items() if count > 0), key=lambda item: -item[1])
    return {"extra": after["pods"]["evicted"] - before["pods"]["evicted"], "byWorkload": dict(most_first)}
