"""Builders of the records that audit logs, watches and Prometheus give."""

import copy
from datetime import UTC, datetime

NOON = 1767614400
WEB = "deployment/default/web"
SECRET = "hunter2"


def stamp(second):
    return datetime.fromtimestamp(NOON + second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def stored(manifest, second=0, **spec):
    found = copy.deepcopy(manifest)
    found["metadata"] |= {"namespace": "default", "uid": "1", "creationTimestamp": stamp(second)}
    found["spec"] |= spec
    return found


def audit(second, verb, body, name="web", code=200, **target):
    resource = target.pop("resource", None) or body["kind"].lower() + "s"
    return {
        "kind": "Event",
        "auditID": str(second),
        "verb": verb,
        "objectRef": {"resource": resource, "namespace": "default", "name": name, **target},
        "responseStatus": {"code": code},
        "responseObject": body,
        "stageTimestamp": stamp(second),
    }


def scaling(second, before, after, **more):
    body = {"kind": "Scale", "spec": {"replicas": after} if after else {}, "status": {"replicas": before}}
    return audit(second, "patch", body, resource="deployments", subresource="scale", **more)


def pod(name, created, owner=("ReplicaSet", "web-abc"), **status):
    metadata = {"name": name, "uid": name, "creationTimestamp": stamp(created)}
    metadata["ownerReferences"] = [{"kind": owner[0], "name": owner[1]}]
    metadata["labels"] = {"pod-template-hash": owner[1].rpartition("-")[2]}
    container = {"name": "main", "env": [{"name": "KEY", "value": SECRET}], "resources": {"requests": {"cpu": "1"}}}
    return {"kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}, "status": status}


def node(name, created):
    metadata = {"name": name, "creationTimestamp": stamp(created), "labels": {"karpenter.sh/nodepool": "default"}}
    return {"kind": "Node", "metadata": metadata}


def watched(*lives):
    """From (pod, when it was added, when it was deleted)."""
    events = [(added, "ADDED", found) for found, added, _ in lives]
    events += [(deleted, "DELETED", found) for found, _, deleted in lives if deleted]
    return [
        {"type": kind, "time": stamp(at), "object": found} for at, kind, found in sorted(events, key=lambda e: e[0])
    ]


def replicas(loaded):
    return next(o.replicas for o in loaded.initial.objects if o.key == WEB)


def matrix(*series):
    result = [
        {"metric": {"namespace": "default", **labels}, "values": [[NOON + 60 * n, str(v)] for n, v in values]}
        for labels, values in series
    ]
    return {"status": "success", "data": {"resultType": "matrix", "result": result}}
