"""Refuses a history of which one reply failed to download, as it would replay only some of the workloads."""

import re
from collections.abc import Sequence

from sim.inputs.files.streams import Stream
from sim.inputs.traces.formats import format_of
from sim.inputs.traces.formats.prometheus import recognises

_FAILURE = re.compile(r'\s*($|[^\s{\[]|\{\s*"(message|error)"\s*:)', re.IGNORECASE)
"""What curl leaves: nothing, a proxy's page or sentence, or a gateway's error."""


def seems_failed(stream: Stream) -> bool:
    return stream.path.suffix.lower() == ".json" and bool(_FAILURE.match(stream.head)) and not format_of(stream)


def refuse_failed_downloads(streams: Sequence[Stream]) -> None:
    """Raises for a file that seems failed and is in one folder with a reply of Prometheus."""
    for failed in filter(seems_failed, streams):
        if any(recognises(other) for other in streams if other.path.parent == failed.path.parent):
            cause = "is beside replies of Prometheus, but is empty or holds an error: fetch it again, or remove it"
            raise failed.error(cause, 1)
