"""SimKube traces, in msgpack or as JSON: objects as they were applied, and when the pods of some of them ran."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from sim.inputs.fields import Field
from sim.inputs.files.json_values import parse_json
from sim.inputs.files.streams import Stream
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import AnyFact, PodSeen
from sim.inputs.traces.formats.objects import SCALED, ObjectFacts
from sim.model.units import SECOND

_PACKED = re.compile(rb"[\x84-\x8f\x94].{0,64}trackedObjects", re.DOTALL)
_JSON = re.compile(
    r'\s*\{\s*"(version|config|events|index|pod_lifecycles)"\s*:.*"(trackedObjects|applied_objs)"', re.DOTALL
)
_VERSION_1 = ("config", "events", "index", "pod_lifecycles")
_TEMPLATE_PATHS = {"Pod": "", "CronJob": "/spec/jobTemplate/spec/template"}
_LATEST_SECONDS = 10**11


def recognises(stream: Stream) -> bool:
    return bool(_PACKED.match(stream.raw_head) or _JSON.match(stream.head))


def read(context: ReadContext) -> Iterator[AnyFact]:
    trace = _decoded(context.streams[0])
    if trace["version"].integer(1) > 2:
        raise trace["version"].error("only versions 1 and 2 of SimKube's format are known")
    objects = _Objects(context, trace)
    for event in trace["events"]:
        context.rows += 1
        context.covers(at_ms := _time_ms(event["ts"]))
        for value in event["applied_objs"]:
            yield from objects.applied(value, at_ms)
        for value in event["deleted_objs"]:
            yield from objects.deleted(value, at_ms)
    if objects.runs:
        context.dropped["pods whose owner is never applied"] += sum(map(len, objects.runs.values()))


class _Objects:
    """The objects of a trace, followed as they are applied and deleted."""

    def __init__(self, context: ReadContext, trace: Field) -> None:
        self.runs = _runs_by_owner(trace["pod_lifecycles"])
        """The recorded runs of the pods whose owner has not been applied yet."""
        self._context = context
        self._config = trace["config"]
        self._facts = ObjectFacts(context)
        self._existing: set[tuple[str, str]] = set()

    def applied(self, value: Field, at_ms: int) -> Iterator[AnyFact]:
        kind, name = identity = _identity(value)
        existed = identity in self._existing
        self._existing.add(identity)
        is_new = not existed and self._context.span_ms != (at_ms, at_ms)  # the first event lists what was there
        runs = self.runs.pop(identity, None) or self.runs.pop(("", name), None)
        if kind not in SCALED and runs:
            yield from _pods(value, runs, at_ms, _template(value, self._config), self._facts)
        elif kind in SCALED or (kind in ("Job", "Pod") and not existed):
            yield from self._facts.of(value, at_ms, new=is_new)
        elif not existed:
            self._context.dropped["objects with no recorded pods"] += 1

    def deleted(self, value: Field, at_ms: int) -> Iterator[AnyFact]:
        self._existing.discard(_identity(value))
        if value["kind"].value in (*SCALED, "Pod"):
            yield from self._facts.of(value, at_ms, gone=True)


def _decoded(stream: Stream) -> Field:
    value: Any
    if _PACKED.match(stream.raw_head):
        try:
            value = msgspec.msgpack.decode(stream.content())
        except (msgspec.DecodeError, UnicodeError, TypeError):
            raise stream.error("the SimKube trace is damaged or cut short") from None
    else:
        value = parse_json(stream.source())[0]
    whole = dict(zip(_VERSION_1, value, strict=False)) if isinstance(value, list) else value
    return Field.without_text(whole, stream.name, stream.notes)


def _identity(value: Field) -> tuple[str, str]:
    return value["kind"].text(), f"{value['metadata']['namespace'].text('default')}/{value['metadata']['name'].text()}"


def _time_ms(field: Field) -> int:
    return field.required().integer(most=_LATEST_SECONDS) * SECOND


def _runs_by_owner(lifecycles: Field) -> dict[tuple[str, str], list[Field]]:
    """Version 2 names an owner by kind and name, and version 1 by name alone."""
    runs = {}
    for key, by_hash in lifecycles.mapping().items():
        kind, name = key if isinstance(key, tuple) and len(key) == 2 else ("", key)
        groups = lifecycles.holding(by_hash).mapping().values()
        entries = [entry for group in groups for entry in lifecycles.holding(group) if entry.value != "Empty"]
        runs[str(kind).rpartition(".")[2], str(name)] = entries
    return runs


def _template(owner: Field, config: Field) -> Field:
    """The first that the trace's configuration points to."""
    kind = owner["kind"].text()
    tracked = config["trackedObjects"][f"{owner['apiVersion'].text()}.{kind}"]
    paths = [*tracked["podSpecTemplatePaths"].texts(), tracked["podSpecTemplatePath"].text()]
    found = owner
    for step in filter(None, (paths[0] or _TEMPLATE_PATHS.get(kind, "/spec/template")).split("/")):
        found = next(iter(found.required())) if isinstance(found.value, list) else found[step]
    found["spec"]["containers"].required()
    return found


def _pods(owner: Field, entries: list[Field], at_ms: int, template: Field, objects: ObjectFacts) -> Iterator[PodSeen]:
    kind, name = _identity(owner)
    is_bare = kind == "Pod"
    controller = {"Pod": "", "CronJob": "Job"}.get(kind, kind)
    shape = objects.template_shape(template, name.partition("/")[0], controller)
    for index, entry in enumerate(entries):
        times_ms = [_time_ms(time) for time in list(entry["Finished"]) or [entry["Running"]]]
        key, owner_key = (name, "") if is_bare and not index else (f"{name}-{index}", f"{kind.lower()}/{name}")
        created_ms = min(at_ms, times_ms[0]) if key == name else times_ms[0]
        yield PodSeen(times_ms[-1], key, "finished" if entry["Finished"] else "", created_ms, owner_key, shape=shape)
