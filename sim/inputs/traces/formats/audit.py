"""Kubernetes audit logs: as the API server writes them, or as exported from CloudWatch."""

import re
from collections.abc import Iterator
from http import HTTPStatus

from msgspec.structs import replace

from sim.inputs.fields import Field
from sim.inputs.files.records import is_log, located, unwrapped
from sim.inputs.files.streams import Stream
from sim.inputs.kinds.workloads import read_replicas
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.facts import AnyFact, Deletion, NodeSeen, PodSeen, WorkloadSeen
from sim.inputs.traces.formats.audit_deletions import collection_deletions, query_of
from sim.inputs.traces.formats.objects import RECORDED_KINDS, SCALED, ObjectFacts, pod_states
from sim.inputs.traces.formats.paging import is_empty_page, paged_records
from sim.model.workload_kinds import traits_of

_PLAIN = re.compile(r'"(auditID|requestReceivedTimestamp|stageTimestamp)"\s*:')
_QUOTED = re.compile(r'\\"(auditID|requestReceivedTimestamp|stageTimestamp)\\"\s*:')
_WRITES = ("create", "update", "patch", "delete", "deletecollection")
_KINDS = {f"{kind.lower()}s": kind for kind in (*RECORDED_KINDS, "Namespace")}
_GROUPS = ("", "apps", "batch", "extensions", "argoproj.io")
_LEVEL = "the audit policy needs level RequestResponse"


def recognises(stream: Stream) -> bool:
    """An empty page is read too, because it may say that the query is unfinished or that more pages follow."""
    if is_empty_page(stream):
        return True
    head = stream.head
    return is_log(stream) and bool(_PLAIN.search(head) or (_QUOTED.search(head) and '"apiVersion"' not in head))


def read(context: ReadContext) -> Iterator[AnyFact]:
    objects = ObjectFacts(context)
    for line, record in paged_records(context):
        with located(line):
            for event in unwrapped(record):
                context.rows += 1
                yield from _facts(event, context, objects)
    if not context.rows and is_empty_page(context.streams[0]):
        advice = "check the log group and the period, fetch the whole result, or leave the file out"
        raise context.nothing_replayed(f"CloudWatch's response has no records: {advice}")


def _facts(event: Field, context: ReadContext, objects: ObjectFacts) -> Iterator[AnyFact]:
    if not (isinstance(event.value, dict) and event["verb"]):
        context.dropped["records that are not audit events, or that CloudWatch cut short"] += 1
        return
    at_ms = (event["stageTimestamp"] or event["requestReceivedTimestamp"]).epoch_ms()
    context.covers(at_ms)
    if reason := _why_unused(event):
        context.dropped[reason] += 1
        return
    target = event["objectRef"]
    kind = _KINDS[target["resource"].text()]
    if kind == "Namespace":
        yield Deletion(at_ms, target["name"].text() or target["namespace"].text())
    elif event["verb"].value == "deletecollection":
        yield from _from_collection(event, kind, at_ms, context, objects)
    elif event["responseObject"]["kind"].value == kind:
        yield from _from_object(event, at_ms, objects)
    elif facts := list(_by_name(event, kind, at_ms)):
        yield from facts
    else:
        _count_unread(event, kind, context)


def _why_unused(event: Field) -> str:
    target, verb = event["objectRef"], event["verb"].text()
    if verb not in _WRITES:
        return "reads"
    if event["stage"].text("ResponseComplete") != "ResponseComplete":
        return "early stages of requests"
    kind = _KINDS.get(target["resource"].text())
    if not kind or target["apiGroup"].text() not in _GROUPS or (kind == "Namespace" and verb != "delete"):
        return "records of other kinds"
    if event["responseStatus"]["code"].integer(200) >= 300 or _is_dry_run(event):
        return "requests that failed, and dry runs"
    return ""


def _is_dry_run(event: Field) -> bool:
    """A deletion can carry its options in its body, and an eviction does."""
    match event["requestObject"].value:
        case {"dryRun": [_, *_]} | {"deleteOptions": {"dryRun": [_, *_]}}:
            return True
    return "dryRun" in query_of(event)


def _creates(event: Field) -> bool:
    """A server-side apply is logged as a patch, even when it creates the object."""
    return event["verb"].text() == "create" or event["responseStatus"]["code"].integer() == HTTPStatus.CREATED


def _from_object(event: Field, at_ms: int, objects: ObjectFacts) -> Iterator[AnyFact]:
    body = event["responseObject"]
    # The response to a pod's deletion is the pod, which is gone only if it was given no grace period.
    has_grace = body["kind"].value == "Pod" and body["metadata"]["deletionGracePeriodSeconds"]
    for fact in objects.of(body, at_ms, new=_creates(event), gone=event["verb"].value == "delete" and not has_grace):
        yield replace(fact, rolled=True) if isinstance(fact, WorkloadSeen) and _rolls(event) else fact


def _from_collection(
    event: Field, kind: str, at_ms: int, context: ReadContext, objects: ObjectFacts
) -> Iterator[AnyFact]:
    """The response lists what was deleted, but EKS does not log it for the namespace controller."""
    if event["responseObject"]["kind"].value == f"{kind}List":
        for item in event["responseObject"]["items"]:
            yield from objects.of(item.holding(item.mapping() | {"kind": kind}), at_ms, gone=True)
    elif (deletions := collection_deletions(event, kind, at_ms)) is not None:
        yield from deletions
    else:
        context.dropped["deletions of collections that do not show what they deleted"] += 1
        context.report_incomplete(context.streams[0], f"a deletecollection does not show what it deleted; {_LEVEL}")


def _count_unread(event: Field, kind: str, context: ReadContext) -> None:
    part = event["objectRef"]["subresource"].text()
    has_bodies = event["level"].value != "Metadata" and not event["annotations"]["audit.k8s.io/truncated"]
    if part not in ("", "scale") or (has_bodies and event["level"].value != "Request"):
        context.dropped["bindings and changes of status"] += 1
        return
    context.dropped[f"writes logged without their bodies ({_LEVEL})"] += 1
    traits = traits_of(kind)
    if traits.has_replicas and traits.revision_label:
        context.report_incomplete(context.streams[0], f"changes to workloads are logged without their bodies; {_LEVEL}")


def _rolls(event: Field) -> bool:
    """Whether it patches the template. A server-side apply, told by its `kind`, names the template in any case."""
    match event["verb"].value, event["requestObject"].value:
        case "patch", {"spec": {"template": dict()}} as patch:
            return "kind" not in patch
    return False


def _by_name(event: Field, kind: str, at_ms: int) -> Iterator[AnyFact]:
    """What a write says when its response is not the object."""
    target, request = event["objectRef"], event["requestObject"]
    name, part = target["name"].text(), target["subresource"].text()
    key = f"{target['namespace'].text('default')}/{name}"
    deletes = event["verb"].value == "delete"
    if kind == "Node" and deletes:
        yield NodeSeen(at_ms, name, leaving=True)
    elif kind == "Pod" and part == "eviction":
        yield from (PodSeen(at_ms, key, state) for state in ("disrupted", "deleting"))
    elif kind == "Pod" and deletes:
        yield PodSeen(at_ms, key, "deleting")
    elif kind == "Pod" and part == "status" and isinstance(request.value, dict):
        yield from (PodSeen(at_ms, key, state) for state in pod_states(request))
    elif kind == "Job" and deletes and name:
        yield Deletion(at_ms, target["namespace"].text("default"), kind, name)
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
        before = 0 if _creates(event) else None
        yield WorkloadSeen(at_ms, key, read_replicas(request["spec"]["replicas"]), replicas_before=before)
