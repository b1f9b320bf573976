"""Runs a small cluster under the invariants, and tells what happened in short literal lists.

Launching takes 2 s, registering 20 s, a kubelet 10 s, and terminating 30 s. Pods start in 5 s and stop in 2 s.
"""

from collections import Counter

import sim
from sim.analysis.audit.invariants import Invariants
from sim.analysis.summary import figures_of
from sim.engine import simulate
from sim.state import events
from tests.support.builders import CAPACITY, FAMILY, HOSTNAME, ZONE, A, B, C, one_of, scenario

TYPE = "node.kubernetes.io/instance-type"
MONDAY = "2026-01-05T00:00:00Z"
SIZES = {"small": (2, 0.1), "medium": (4, 0.18), "large": (8, 0.32)}
"""CPUs, and dollars an hour on demand. Spot costs a third."""


def instance_type(name, cpu, price, *more_offerings):
    prices = {"on-demand": price, "spot": round(price / 3, 6)}
    offerings = [{"zone": zone, "capacityType": kind, "price": prices[kind]} for kind in prices for zone in (A, B, C)]
    return {
        "name": name,
        "requirements": [one_of(FAMILY, "m6i")],
        "capacity": {"cpu": cpu, "memory": f"{4 * cpu}Gi", "pods": 30},
        "offerings": [*offerings, *more_offerings],
    }


def reserved_offering(capacity):
    return {"zone": A, "capacityType": "reserved", "price": 0.0001, "reservation": {"id": "r-1", "capacity": capacity}}


def catalog(*types):
    types = types or [instance_type(name, *size) for name, size in SIZES.items()]
    spec = {"wellKnownLabels": [FAMILY], "instanceTypes": list(types)}
    return manifest("karpsim/v1", "InstanceCatalog", "sizes", spec=spec)


def manifest(api_version, kind, name, metadata=None, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **body}


def with_spec(document, **fields):
    return document | {"spec": document["spec"] | fields}


def node(name="fixed", cpu=64, zone=A, labels=None, ready=True, metadata=None, **spec):
    """A Node that is not Karpenter's."""
    status = {
        "capacity": {"cpu": cpu, "memory": f"{4 * cpu}Gi", "pods": 110},
        "conditions": [{"type": "Ready", "status": str(ready)}],
    }
    metadata = {"labels": {HOSTNAME: name, ZONE: zone, **(labels or {})}, **(metadata or {})}
    return manifest("v1", "Node", name, metadata, spec={"providerID": f"aws:///{zone}/i-{name}", **spec}, status=status)


def claim(name, size="small", zone=A, capacity="on-demand", conditions=("Initialized",), metadata=None, **spec):
    """A launched NodeClaim of the pool `general`."""
    labels = {"karpenter.sh/nodepool": "general", TYPE: size, ZONE: zone, CAPACITY: capacity, FAMILY: "m6i"}
    room = node(cpu=SIZES[size][0])["status"]["capacity"]
    status = {"providerID": f"aws:///{zone}/i-{name}", "capacity": room, "allocatable": room}
    status["conditions"] = [{"type": condition, "status": "True"} for condition in conditions]
    metadata = {"labels": labels, **(metadata or {})}
    return manifest("karpenter.sh/v1", "NodeClaim", name, metadata, spec=spec, status=status)


def managed(name, size="small", zone=A, capacity="on-demand", conditions=("Initialized",), on_claim=None, **on_node):
    """A NodeClaim and its initialised Node."""
    made = claim(name, size, zone, capacity, conditions, on_claim)
    labels = made["metadata"]["labels"] | {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
    return [made, node(name, SIZES[size][0], zone, labels, **on_node)]


def pod(name, on=None, cpu=1, owner=None, metadata=None, **spec):
    """Running and Ready if it is `on` a node. `owner` is the kind of a controller that is not in the input."""
    app = name.partition("-")[0]
    owners = [{"apiVersion": "example.com/v1", "kind": owner, "name": app, "controller": True}] if owner else []
    containers = [{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}]
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]} if on else {}
    spec = {"containers": containers, **({"nodeName": on} if on else {}), **spec}
    metadata = {"labels": {"app": app}, "ownerReferences": owners, **(metadata or {})}
    return manifest("v1", "Pod", name, metadata, spec=spec, status=status)


def load(*inputs, timeline=(), **spec):
    """Inputs may be lists of manifests. A catalog among them replaces the three sizes."""
    flat = [one for given in inputs for one in (given if isinstance(given, list) else [given])]
    defaults = {
        "start": MONDAY,
        "timing": {"register": "20s", "ready": "10s", "podStart": "5s"} | spec.pop("timing", {}),
    }
    return sim.load(catalog(), *flat, scenario(*timeline, **defaults | spec))


def run(*inputs, **spec):
    story = Story(load(*inputs, **spec))
    assert story.problems == []
    return story


class Story:
    """A generated name is told as its owner's, numbered in order of creation: web#1, web#2, node#1."""

    def __init__(self, loaded):
        self.records, invariants = [], Invariants()
        self.outcome = simulate(loaded, self.records.append, observer=invariants)
        self.cluster, self.ending = self.outcome.cluster, self.outcome.ending
        self.verdict, self.problems = self.ending.verdict, invariants.finish(self.cluster)
        self.figures = figures_of(self.cluster).to_dict()

    def of(self, *kinds):
        return [record for record in self.records if record.kind in kinds]

    def times(self, *kinds):
        """In seconds."""
        return [record.at_ms / 1000 for record in self.of(*kinds)]

    def values(self, kind, field):
        return [getattr(record.event(), field) for record in self.of(kind)]

    def order(self, *kinds):
        names = self._names()
        return [f"{record.kind} {names(record.subject)}" for record in self.of(*kinds)]

    def timeline(self, *kinds, since=0):
        lines = zip(self.times(*kinds), self.order(*kinds), strict=True)
        return [f"{second:g} {line}" for second, line in lines if second >= since]

    def gap(self, first, then):
        """Seconds from the first event of one kind to the first of another."""
        return (self.of(then)[0].at_ms - self.of(first)[0].at_ms) / 1000

    def launched(self, label=TYPE):
        return [labels[label] for labels in self.values("InstanceLaunched", "labels")]

    def placement(self):
        """How many pods each node ends with."""
        names = self._names()
        return {names(str(state)): len(state.pods) for state in self.cluster.nodes}

    def _names(self):
        names, counts = {}, Counter()
        for record in self.of("PodCreated", "NodeClaimCreated"):
            event = record.event()
            stem = "node" if isinstance(event, events.NodeClaimCreated) else _generated_for(event)
            if stem:
                counts[stem] += 1
                names[record.subject] = f"{stem}#{counts[stem]}"
        return lambda subject: names.get(subject, subject.rpartition("/")[2])


def _generated_for(created):
    kept = created.given or created.pod.owner.startswith("statefulset/")
    return "" if kept else created.pod.owner.rpartition("/")[2]
