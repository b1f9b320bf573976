"""Kubernetes audit logs: as the API server writes them, or as exported from CloudWatch."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from sim.inputs.fields import Field
from sim.inputs.files.records import is_log, located, records, unwrapped
from sim.inputs.files.streams import Stream
from sim.inputs.kinds.workloads import read_replicas
from sim.inputs.traces.facts import AnyFact, NodeSeen, PodSeen, WorkloadSeen
from sim.inputs.traces.formats.objects import RECORDED_KINDS, SCALED, ObjectFacts, pod_states
from sim.inputs.traces.reading import ReadContext

_PLAIN = re.compile(r'"(auditID|requestReceivedTimestamp|stageTimestamp)"\s*:')
_QUOTED = re.compile(r'\\"(auditID|requestReceivedTimestamp|stageTimestamp)\\"\s*:')
_WRITES = ("create", "update", "patch", "delete")
_KINDS = {f"{kind.lower()}s": kind for kind in RECORDED_KINDS}
_GROUPS = ("", "apps", "batch", "extensions")


def recognises(stream: Stream) -> bool:
    head = stream.head
    return is_log(stream) and bool(_PLAIN.search(head) or (_QUOTED.search(head) and '"apiVersion"' not in head))


def read(context: ReadContext) -> Iterator[AnyFact]:
    objects = ObjectFacts(context)
    for stream in context.streams:
        for line, record in records(stream, context.dropped):
            with located(line):
                for event in unwrapped(record):
                    context.rows += 1
                    yield from _facts(event, context, objects)


def _facts(event: Field, context: ReadContext, objects: ObjectFacts) -> Iterator[AnyFact]:
    if not (isinstance(event.value, dict) and event["verb"]):
        context.dropped["records that are not audit events, or that CloudWatch cut short"] += 1
        return
    at_ms = (event["stageTimestamp"] or event["requestReceivedTimestamp"]).epoch_ms()
    context.covers(at_ms)
    if reason := _why_unused(event):
        context.dropped[reason] += 1
        return
    verb, kind, body = event["verb"].text(), _KINDS[event["objectRef"]["resource"].text()], event["responseObject"]
    if body["kind"].value == kind:
        # The answer to a pod's deletion is the pod, which is gone only if it was given no grace.
        gone = verb == "delete" and not (kind == "Pod" and body["metadata"]["deletionGracePeriodSeconds"])
        for fact in objects.of(body, at_ms, new=verb == "create", gone=gone):
            yield replace(fact, rolled=True) if isinstance(fact, WorkloadSeen) and _rolls(event) else fact
    elif facts := list(_by_name(event, kind, at_ms)):
        yield from facts
    elif event["level"].value == "Metadata":
        context.dropped["writes logged without their bodies (the audit policy needs level RequestResponse)"] += 1
    else:
        context.dropped["bindings and changes of status"] += 1


def _why_unused(event: Field) -> str:
    target = event["objectRef"]
    if (verb := event["verb"].text()) not in _WRITES:
        return "deletions of whole collections" if verb == "deletecollection" else "reads"
    if event["stage"].text("ResponseComplete") != "ResponseComplete":
        return "early stages of requests"
    if target["resource"].text() not in _KINDS or target["apiGroup"].text() not in _GROUPS:
        return "records of other kinds"
    if event["responseStatus"]["code"].integer(200) >= 300 or "dryRun=" in event["requestURI"].text():
        return "requests that failed, and dry runs"
    return ""


def _rolls(event: Field) -> bool:
    """Whether it patches the template. A server-side apply, told by its `kind`, names the template in any case."""
    match event["verb"].value, event["requestObject"].value:
        case "patch", {"spec": {"template": dict()}} as patch:
            return "kind" not in patch
    return False


def _by_name(event: Field, kind: str, at_ms: int) -> Iterator[AnyFact]:
    """What a write says when its answer is not the object."""
    target, request = event["objectRef"], event["requestObject"]
    name, part = target["name"].text(), target["subresource"].text()
    key, deletes = f"{target['namespace'].text('default')}/{name}", event["verb"].value == "delete"
    if kind == "Node" and deletes:
        yield NodeSeen(at_ms, name, leaving=True)
    elif kind == "Pod" and part == "eviction":
        yield from (PodSeen(at_ms, key, state) for state in ("disrupted", "deleting"))
    elif kind == "Pod" and deletes:
        yield PodSeen(at_ms, key, "deleting")
    elif kind == "Pod" and part == "status" and isinstance(request.value, dict):
        yield from (PodSeen(at_ms, key, state) for state in pod_states(request))
    elif kind in SCALED and deletes:
        yield WorkloadSeen(at_ms, f"{kind.lower()}/{key}", gone=True)
    elif kind in SCALED and part != "status":
        yield from _scaling(event, f"{kind.lower()}/{key}", at_ms)


def _scaling(event: Field, key: str, at_ms: int) -> Iterator[WorkloadSeen]:
    response, request = event["responseObject"], event["requestObject"]
    if response["kind"].value == "Scale":  # which leaves out a count of 0
        before = read_replicas(response["status"]["replicas"]) if response["status"].given else None
        yield WorkloadSeen(at_ms, key, read_replicas(response["spec"]["replicas"]), replicas_before=before)
    elif isinstance(request.value, dict) and (request["spec"]["replicas"].given or request["kind"].value == "Scale"):
        yield WorkloadSeen(at_ms, key, read_replicas(request["spec"]["replicas"]))
