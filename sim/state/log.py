"""Events as they are stored, and the digest of a run."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from sim.model.values import decoder, encode
from sim.state.events import KINDS, Event

PAYLOAD_VERSION = 1


class Record(NamedTuple):
    """An event as one row of the log."""

    seq: int
    at_ms: int
    kind: str
    subject: str
    cause: int | None
    """The `seq` of the event that led to this one. None for an input."""
    payload: str

    @classmethod
    def of(cls, seq: int, at_ms: int, event: Event, cause: int | None) -> "Record":
        return tuple.__new__(cls, (seq, at_ms, type(event).__name__, event.subject, cause, encode(event).decode()))

    def event(self) -> Event:
        event: Event = _decoder_of(self.kind)(self.payload)
        return event


Sink = Callable[[Record], None]


@functools.cache
def _decoder_of(kind: str) -> Callable[[str], Any]:
    return decoder(KINDS[kind]).decode


class Digest:
    """A hash of a run's events. It covers what happened in the cluster, and not how that was computed."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, record: Record) -> None:
        _, at_ms, kind, subject, cause, payload = record
        self._hash.update(f"{at_ms} {kind} {subject} {cause} {payload}\n".encode())

    def hex(self) -> str:
        return self._hash.hexdigest()
