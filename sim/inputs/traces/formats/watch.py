"""Watch streams: the output of `kubectl get --watch --output-watch-events -o json`, and of `karpsim record`."""

import math
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from sim.inputs.fields import Field
from sim.inputs.files.records import is_log, located, records
from sim.inputs.files.streams import Stream
from sim.inputs.traces.context import ReadContext, as_name, date_of
from sim.inputs.traces.facts import AnyFact
from sim.inputs.traces.formats.objects import RECORDED_KINDS, ObjectFacts
from sim.model.units import FOREVER, SECOND, format_duration

_FIRST_KEY = re.compile(r'[\s\[]*\{\s*"(type|object|time)"\s*:')
_TYPE = re.compile(r'"type"\s*:\s*"(ADDED|MODIFIED|DELETED|BOOKMARK|GAP)"')
_CHANGES = ("ADDED", "MODIFIED", "DELETED")


class _Event(NamedTuple):
    """A change to one object."""

    line: int
    type: str
    object: Field


def recognises(stream: Stream) -> bool:
    return is_log(stream) and bool(_FIRST_KEY.match(stream.head) and _TYPE.search(stream.head))


def read(context: ReadContext) -> Iterator[AnyFact]:
    objects, clock = ObjectFacts(context), _Clock(context)
    for event, at_ms, was_there in clock.dated():
        with located(event.line):
            new, gone = event.type == "ADDED" and not was_there, event.type == "DELETED"
            context.covers(at_ms)
            if was_there:
                context.quiet_until_ms = FOREVER
            elif context.quiet_until_ms == FOREVER:
                context.quiet_until_ms = at_ms
            context.may_be_empty |= event.object["kind"].value in RECORDED_KINDS
            yield from objects.of(event.object, at_ms, new=new, gone=gone)
    _report_gaps(clock.gaps, context)


def _report_gaps(gaps: dict[tuple[str, int], int | None], context: ReadContext) -> None:
    """A gap that was never closed lasts until the recording ends."""
    last_ms = context.span_ms[1] if context.span_ms else 0
    for resource, own in groupby(sorted(gaps), key=lambda gap: gap[0]):
        starts_ms = [since_ms for _, since_ms in own]
        total_ms = sum(max(0, (gaps[resource, since_ms] or last_ms) - since_ms) for since_ms in starts_ms)
        length = format_duration(math.ceil(total_ms / SECOND) * SECOND)
        count = "a gap" if len(starts_ms) == 1 else f"{len(starts_ms):,} gaps"
        context.report_incomplete(
            context.streams[0],
            f"the watch of {resource} was down for {length}, in {count} from {date_of(starts_ms[0])}; "
            "changes in a gap are replayed late or not at all",
        )


class _Clock:
    """Gives each event of a stream a time.

    kubectl gives an event none, so it takes the newest timestamp that the stream has shown.
    A change of spec has no timestamp even in its object. It takes that of the next event, the controller's reaction.
    """

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._now_ms = 0
        self._opening = True
        """A watch opens with an ADDED for each object that is already there."""
        self._held: list[_Event] = []
        self.gaps: dict[tuple[str, int], int | None] = {}
        """When each gap that `record` noted ended, by its resource and start."""

    def dated(self) -> Iterator[tuple[_Event, int, bool]]:
        """Each event with its time, and whether it belongs to the opening."""
        context = self._context
        for line, record in records(context.streams[0], context.dropped):
            context.rows += 1
            with located(line):
                event = _Event(line, record["type"].required().text(), record["object"])
                stamp = record["time"]
                if event.type in _CHANGES:
                    yield from self._take(event, stamp.epoch_ms() if stamp else None)
                elif stamp:
                    context.covers(stamp.epoch_ms())
                    context.may_be_empty = True
                    if event.type == "GAP":
                        until_ms = record["until"].epoch_ms() if record["until"] else None
                        self.gaps[as_name(record["resource"].text()), record["since"].epoch_ms()] = until_ms
                else:
                    context.dropped["bookmarks and errors of the watch"] += 1
        if self._held and not self._now_ms:
            raise context.streams[0].error("no object has a timestamp, so the events cannot be placed in time")
        yield from self._release()

    def _take(self, event: _Event, given_ms: int | None) -> Iterator[tuple[_Event, int, bool]]:
        is_after_opening = _is_fresh(event.object) if given_ms is None else 0 < self._now_ms < given_ms
        if self._opening and (event.type != "ADDED" or is_after_opening):
            yield from self._release()
            self._opening = False
        if given_ms is None:
            self._context.assume("events take their times from the timestamps in their objects")
        newest_ms = _newest_ms(event.object) if given_ms is None else given_ms
        is_dated = given_ms is not None or newest_ms > self._now_ms
        self._now_ms = max(self._now_ms, newest_ms)
        self._held.append(event)
        if not self._opening and (is_dated or not _awaits_controller(event.object)):
            yield from self._release()

    def _release(self) -> Iterator[tuple[_Event, int, bool]]:
        if self._now_ms:
            held, self._held = self._held, []
            yield from ((event, self._now_ms, self._opening) for event in held)


def _is_fresh(value: Field) -> bool:
    """Whether no controller, scheduler or kubelet has written its status yet."""
    status = value["status"]
    return not (status["conditions"] or status["observedGeneration"] or status["startTime"])


def _awaits_controller(value: Field) -> bool:
    generation = value["metadata"]["generation"].integer()
    return value["kind"].value != "Pod" and generation > value["status"]["observedGeneration"].integer(generation)


def _newest_ms(value: Field) -> int:
    metadata, status = value["metadata"], value["status"]
    stamps = [metadata["creationTimestamp"], status["startTime"], status["completionTime"]]
    stamps += [entry["time"] for entry in metadata["managedFields"]]
    stamps += [c[name] for c in status["conditions"] for name in ("lastTransitionTime", "lastUpdateTime")]
    stamps += [container["state"]["terminated"]["finishedAt"] for container in status["containerStatuses"]]
    times_ms = [stamp.epoch_ms() for stamp in stamps if stamp]
    if deadline := metadata["deletionTimestamp"]:
        times_ms.append(deadline.epoch_ms() - metadata["deletionGracePeriodSeconds"].integer() * SECOND)
    return max(times_ms, default=0)
