"""Lists and watches objects through a kubeconfig. No other request is ever made.

lightkube's own watch has no read timeout and does not show when it connects, so the two requests are made here.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path

import httpx2
import msgspec

from sim.live.kubeconfig import client_for, kubeconfig_paths
from sim.live.redaction import redacted
from sim.model.errors import InputError
from sim.model.plain import Json

WATCH_SECONDS = 30
"""The server is asked to end each watch after this long, so that a quiet watch can be told from a dead connection."""
SILENCE_SECONDS = 40
_LIST_SECONDS = 60
_PAGE = 500
_MOST_RETRIES = 10
_LONGEST_RETRY_AFTER_SECONDS = 3600


class ApiFailure(Exception):
    """A request that failed. It never quotes a response, which could hold a credential."""

    def __init__(self, cause: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after = retry_after
        """How many seconds the server asked us to wait, if it did."""


class SilentConnection(ApiFailure):
    """A connection that stayed open, but on which nothing arrived in time."""


@dataclass(frozen=True)
class Resource:
    """A kind of object that the API server serves."""

    api_version: str
    kind: str

    @property
    def plural(self) -> str:
        return self.kind.lower() + ("es" if self.kind.endswith("s") else "s")

    @property
    def path(self) -> str:
        """The path of its objects in all namespaces."""
        return f"{'apis' if '/' in self.api_version else 'api'}/{self.api_version}/{self.plural}"

    def redacted(self, found: Json) -> Json:
        return redacted({**found, "apiVersion": self.api_version, "kind": self.kind})


class Api:
    """The API server of one kubeconfig context."""

    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        paths = kubeconfig_paths(kubeconfig)
        self.name = os.pathsep.join(map(str, paths))
        try:
            self._client = client_for(paths, context)
        except InputError as error:
            raise InputError(error.cause, self.name) from None

    def list(self, resource: Resource) -> tuple[list[Json], str]:
        """The objects, redacted, and the version from which to watch them."""
        objects: list[Json] = []
        query = {"limit": str(_PAGE)}
        with _as_failures():
            while True:
                page = self._page(resource, query)
                objects += map(resource.redacted, page["items"] or ())
                if not page["metadata"].get("continue"):
                    return objects, page["metadata"]["resourceVersion"]
                query["continue"] = page["metadata"]["continue"]

    def _page(self, resource: Resource, query: dict[str, str], retries: int = _MOST_RETRIES) -> Json:
        try:
            with self._get(resource, query, _LIST_SECONDS) as response:
                return msgspec.json.decode(response.read(), type=Json)
        except ApiFailure as failure:
            if failure.retry_after is None or not retries:
                raise
            time.sleep(failure.retry_after)
        return self._page(resource, query, retries - 1)

    def watch(self, resource: Resource, version: str, on_open: Callable[[], None]) -> Iterator[tuple[str, Json, str]]:
        """Each event's type, object and version, until the server ends the watch. A bookmark's object is empty."""
        query = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(WATCH_SECONDS)}
        with _as_failures(), self._get(resource, query | {"resourceVersion": version}, SILENCE_SECONDS) as response:
            on_open()
            for event in map(msgspec.json.decode, _lines(response)):
                change, found = event["type"], event["object"]
                if change == "ERROR":
                    raise _refused(found["code"], str((found.get("details") or {}).get("retryAfterSeconds", "")))
                kept = {} if change == "BOOKMARK" else resource.redacted(found)
                yield change, kept, found["metadata"]["resourceVersion"]

    @contextlib.contextmanager
    def _get(self, resource: Resource, query: dict[str, str], timeout: float) -> Iterator[httpx2.Response]:
        request = self._client.build_request("GET", resource.path, params=query, timeout=timeout)
        try:
            response = self._client.send(request, stream=True)
        except httpx2.HTTPError:
            raise
        except Exception:  # only the credentials are fetched here besides, and their errors can quote a secret
            raise ApiFailure(
                "the kubeconfig's credential plugin (`exec`) or token file gave no token: check that kubectl works "
                "with it, and that it does not give a client certificate instead"
            ) from None
        with contextlib.closing(response):
            if response.status_code != HTTPStatus.OK:
                raise _refused(response.status_code, response.headers.get("Retry-After", ""))
            yield response


def _lines(response: httpx2.Response) -> Iterator[bytes]:
    """`iter_lines` would also split at the Unicode line breaks that a JSON string may hold."""
    rest = b""
    for chunk in response.iter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        yield from filter(bytes.strip, lines)
    if rest.strip():
        yield rest


def _refused(status: int, retry_after: str) -> ApiFailure:
    return ApiFailure(f"the API server answered {status}", status, _seconds_to_wait(retry_after))


def _seconds_to_wait(retry_after: str) -> float | None:
    """The header holds either seconds or a date."""
    try:
        if retry_after.isdigit():
            seconds = float(retry_after)
        else:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return None
    return min(max(0, seconds), _LONGEST_RETRY_AFTER_SECONDS)


@contextlib.contextmanager
def _as_failures() -> Iterator[None]:
    try:
        yield
    except ApiFailure:
        raise
    except httpx2.ReadTimeout:
        raise SilentConnection("the API server has gone silent") from None
    except httpx2.HTTPError as error:
        raise ApiFailure(f"the API server cannot be reached ({type(error).__name__})") from None
    except Exception as error:  # a response of any other form than the API's
        raise ApiFailure(f"the API server's response cannot be read ({type(error).__name__})") from None
