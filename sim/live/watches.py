"""Follows the objects of one kind, and notes the periods in which that was not possible."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus

import msgspec

from sim.live.api import Api, ApiFailure, Resource, SilentConnection
from sim.model.plain import Json

_FIRST_RETRY_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 30
_MOST_FAILURES_AT_START = 8
"""With the delays between them, these take about a minute."""
_SETTLED_SECONDS = 5
"""A watch that stays open this long has worked, even if nothing has changed."""
_TIME_TO_OPEN_SECONDS = 1
"""A recording that ends sooner cannot blame a watch for not being open yet."""
_PERMANENT = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


class Watch:
    """The watch of one kind, which is opened again whenever it ends or breaks.

    It remembers the live objects, to skip events that change no recorded field, and to make up for missed events.
    """

    def __init__(
        self, api: Api, resource: Resource, version: str, write: Callable[[Json], None], warn: Callable[[str], None]
    ) -> None:
        self.resource = resource
        self.resumes = 0
        self._api, self._write, self._warn = api, write, warn
        self._version: str | None = version
        """None if the API server has forgotten it, so that the objects must be listed again."""
        self._known: dict[str, bytes] = {}
        self._has_worked = False
        self._was_accepted = False
        self._failure: ApiFailure | None = None
        self._failures = 0
        """How many attempts in a row have failed."""
        self._heard_at = time.time()
        self._opened_at: float | None = None
        self._down_since: float | None = None

    def follow(self, stop: threading.Event) -> None:
        """Runs until `stop` is set. It sets that itself if the watch cannot be started."""
        delay = 0.0
        while not stop.wait(delay):
            try:
                self._read_events()
                delay = max(0, _FIRST_RETRY_SECONDS - self._seconds_open())
            except ApiFailure as failure:
                self._note_failure(failure)
                backoff = min(_LONGEST_RETRY_SECONDS, _FIRST_RETRY_SECONDS * 2 ** min(self._failures - 1, 10))
                delay = max(backoff, failure.retry_after or 0)
                if self._cannot_start(failure):
                    stop.set()

    def finish(self) -> str | None:
        """Ends the last gap if the watch is open again. Returns why it never worked, if it did not."""
        if self._opened_at is not None and not isinstance(self._failure, SilentConnection):
            self._note_working()
        if self._has_worked:
            return None
        if self._failure is None:
            return "the API server did not answer" if time.time() - self._heard_at > _TIME_TO_OPEN_SECONDS else None
        advice = "; it needs list and watch on them" if self._failure.status == HTTPStatus.FORBIDDEN else ""
        return f"{self._failure}{advice}"

    def catch_up(self, objects: list[Json], at: float) -> None:
        """Writes the events that lead from the objects that it knows to these."""
        for uid in sorted(self._known.keys() - {found["metadata"]["uid"] for found in objects}):
            self._write_change(msgspec.json.decode(self._known[uid]), at, gone=True)
        for found in objects:
            self._write_change(found, at, gone=False)

    def _read_events(self) -> None:
        self._opened_at = None
        if self._version is None:
            objects, self._version = self._api.list(self.resource)
            self.catch_up(objects, time.time())
        for change, found, version in self._api.watch(self.resource, self._version, self._note_opened):
            self._note_working()
            self._version = version
            if found:
                self._write_change(found, time.time(), gone=change == "DELETED")
        self._note_working()

    def _write_change(self, found: Json, at: float, *, gone: bool) -> None:
        uid = found["metadata"]["uid"]
        before = self._known.pop(uid, None)
        if not gone:
            self._known[uid] = msgspec.json.encode(found)
        if gone or self._known[uid] != before:
            change = "DELETED" if gone else "MODIFIED" if before else "ADDED"
            self._write({"type": change, "time": timestamp(at), "object": found})

    def _note_opened(self) -> None:
        self._opened_at, self._was_accepted = time.time(), True

    def _seconds_open(self) -> float:
        return 0 if self._opened_at is None else time.time() - self._opened_at

    def _note_working(self) -> None:
        if self._down_since is not None:
            self._write_gap(self._down_since, until=timestamp(self._opened_at or time.time()))
        self._has_worked, self._heard_at = True, time.time()
        self._down_since, self._failure, self._failures = None, None, 0

    def _note_failure(self, failure: ApiFailure) -> None:
        """A silent connection may have died at any time since the last event, so its gap begins there."""
        if not isinstance(failure, SilentConnection) and self._seconds_open() >= _SETTLED_SECONDS:
            self._note_working()
        if self._was_accepted and self._opened_at is None:  # the server has gone away, and the watch is not at fault
            self._has_worked = True
        self._opened_at, self._failure = None, failure
        self._failures += 1
        if failure.status == HTTPStatus.GONE:
            self._version = None
        if self._down_since is None:
            self._down_since = self._heard_at
            self.resumes += 1
            self._write_gap(self._down_since)  # now as well, in case the recorder is killed before the gap ends
            if not self._cannot_start(failure):
                self._warn(f"the watch of {self.resource.plural} broke, and will resume: {failure}")

    def _cannot_start(self, failure: ApiFailure) -> bool:
        """Only a refusal of the first attempt is final, because a server that is restarting answers 403 for a while."""
        is_refused = self._failures == 1 and failure.status in _PERMANENT
        return not self._has_worked and (is_refused or self._failures >= _MOST_FAILURES_AT_START)

    def _write_gap(self, since: float, until: str | None = None) -> None:
        gap = {"resource": self.resource.plural, "since": timestamp(since), "until": until}
        self._write({"type": "GAP", "time": timestamp(time.time()), **gap})
