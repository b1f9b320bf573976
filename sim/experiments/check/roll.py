"""The nodes that a change drifts: how long they take to be replaced, and what holds back those that never are."""

from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView
from sim.analysis.findings.blockers import Blockers
from sim.analysis.history import StoredRun
from sim.analysis.summary import seconds
from sim.model import deletion_reasons
from sim.model.plain import Json
from sim.state import events
from sim.state.cluster import Cluster
from sim.state.records import StateNode


def roll_of(base: StoredRun, changed: StoredRun, cluster: Cluster, at_ms: int) -> Json:
    """It counts only the nodes that would not drift anyway. `cluster` is as the changed run ends."""
    anyway = {node for node, _ in _drifts(base)}
    gone_ms = {node: ms for node, ms in _drifts(changed) if node not in anyway}
    names = dict(_node_names(changed))
    left = sorted((cluster.nodes[node] for node, ms in gone_ms.items() if ms is None), key=lambda node: node.name)
    ends = sorted(ms - at_ms for ms in gone_ms.values() if ms is not None)
    return {
        "nodes": sorted(names.get(node, node) for node in gone_ms),
        "unreplaced": [node.name for node in left],
        "finishedAfterSeconds": seconds(ends[-1]) if ends and not left else None,
        "halfReplacedAfterSeconds": seconds(ends[(len(ends) - 1) // 2]) if ends else None,
        "lastReplacedAfterSeconds": seconds(ends[-1]) if ends else None,
        "blockers": _blockers(changed, cluster, left),
        "deleted": _deleted(changed, at_ms),
    }


def _deleted(run: StoredRun, at_ms: int) -> Json:
    """The nodes that go with a NodePool which the change deletes. These do not drift, and no budget holds them."""
    gone_ms: dict[str, int | None] = {}
    for record in run.records(["NodeDeleting", "NodeRemoved"]):
        event = record.event()
        if not isinstance(event, events.NodeDeleting):
            if record.subject in gone_ms:
                gone_ms[record.subject] = record.at_ms
        elif event.reason == deletion_reasons.DELETED.name and record.at_ms == at_ms:
            gone_ms[record.subject] = None
    ends = [ms - at_ms for ms in gone_ms.values() if ms is not None]
    is_over = ends and len(ends) == len(gone_ms)
    return {"nodes": len(gone_ms), "finishedAfterSeconds": seconds(max(ends)) if is_over else None}


def _blockers(run: StoredRun, cluster: Cluster, nodes: list[StateNode]) -> list[Json]:
    """One entry for each cause. A cause that is not `lasting` ends by itself, after the run."""
    blockers = Blockers(ClusterView(run.provider(cluster), at_rest=not run.summary["work"]))
    by_cause = defaultdict(list)
    for node in nodes:
        blocker = blockers.of_drain(node) if node.deleting else blockers.of_drift(node)
        by_cause[blocker.cause].append(node.name)
    return [
        {
            "nodes": names,
            "object": cause.object,
            "why": cause.text,
            "lasting": cause.lasting and not cause.facts.get("opensInSeconds"),
        }
        for cause, names in by_cause.items()
    ]


def _drifts(run: StoredRun) -> Iterator[tuple[str, int | None]]:
    """Each node as it drifts, and again with a time when it goes or stops being drifted."""
    drifted = set()
    for record in run.records(["NodeDrifted", "NodeRemoved"]):
        event, node = record.event(), record.subject.partition("/")[2]
        if isinstance(event, events.NodeDrifted) and event.reason:
            drifted.add(node)
            yield node, None
        elif node in drifted:
            drifted.remove(node)
            yield node, record.at_ms


def _node_names(run: StoredRun) -> Iterator[tuple[str, str]]:
    for record in run.records(["NodeFound", "NodeRegistered"]):
        match record.event():
            case events.NodeRegistered(node=claim, name=name):
                yield claim, name
            case events.NodeFound(node=node) if node:
                yield record.subject.partition("/")[2], node.name
