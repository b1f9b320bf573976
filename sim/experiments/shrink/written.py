"""A whole scenario as manifests, timeline included. They are written from the model, so they hold no secret."""

import math
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from sim import export, runner
from sim.engine import expand
from sim.export import Manifest, fields
from sim.export.fields import given
from sim.export.workloads import workload_manifest
from sim.model import timeline
from sim.model.pools import NodeClass, NodePool
from sim.model.scenario import Scenario
from sim.model.selectors import Selector
from sim.model.units import MINUTE
from sim.model.workloads import Workload

_DRIFT_AT_MS = 10 * MINUTE


def ways_to_write(scenario: Scenario) -> Iterator[list[Manifest]]:
    """The plainest first. The state in which it ends stands for a history that manifests cannot retell."""
    yield from_scratch(scenario)
    if scenario.initial.nodes or scenario.initial.pods:
        yield as_it_stands(scenario)
    run = runner.run(scenario)
    yield list(export.state_manifests(run.provider(run.state_at())))


def from_scratch(scenario: Scenario) -> list[Manifest]:
    """Without a dump's nodes and pods. The pools that have drifted nodes drift once new ones have been launched."""
    traced = list(_traced(scenario))
    objects = [*scenario.initial.objects, *(one for one in traced if isinstance(one, Workload))]
    written = [*map(export.catalog_manifest, scenario.catalogs), *export.manifests_of(objects)]
    drifts = [timeline.Drift(_DRIFT_AT_MS, pool) for pool in _drifted_pools(scenario)]
    actions = [*scenario.timeline, *drifts, *(one for one in traced if isinstance(one, timeline.Scale))]
    return _completed(scenario, written, actions, marked=False)


def _drifted_pools(scenario: Scenario) -> list[str]:
    if not scenario.initial.claims:
        return []
    return sorted({node.pool for node in expand(scenario).cluster.nodes if node.drifted})


def as_it_stands(scenario: Scenario) -> list[Manifest]:
    written = [one for one in export.state_manifests(expand(scenario)) if one["kind"] != "Scenario"]
    return _completed(scenario, written, list(scenario.timeline), marked=True)


def _completed(
    scenario: Scenario, written: list[Manifest], actions: list[timeline.AnyAction], *, marked: bool
) -> list[Manifest]:
    """Adds the Scenario with its timeline, and the priority classes that the timeline needs."""
    own = export.scenario_manifest(replace(scenario, description=""), always=("start", "cloud.zones"))
    entries = [
        {"at": fields.duration(action.at_ms), **entry}
        for action in sorted(actions, key=lambda action: action.at_ms)
        for entry in (_applied(scenario, action, marked) if isinstance(action, timeline.Apply) else _entries(action))
    ]
    own["spec"] |= given(timeline=entries)
    applied = (found for action in actions if isinstance(action, timeline.Apply) for found in action.objects)
    later = (found.template for found in applied if isinstance(found, Workload))
    classes = [one for one in export.priority_classes(later) if one not in written]
    return [*classes, *written, own]


def _traced(scenario: Scenario) -> Iterator[Workload | timeline.Scale]:
    """A Deployment for each shape of a trace, scaled once a minute to the count of its pods."""
    shapes = {shape.id: shape for shape in scenario.shapes}
    for number, (shape_id, changes) in enumerate(_changes_by_minute(scenario).items(), start=1):
        labels = shapes[shape_id].labels.plus({"karpsim/shape": str(number)})
        shape = replace(
            shapes[shape_id], labels=labels, controller="ReplicaSet", controller_selector=Selector(labels), run_ms=None
        )
        replicas = changes.pop(0, 0)
        workload = Workload(f"{shape.namespace}/traced-{number}", "Deployment", shape, "", replicas)
        yield workload
        for minute, change in sorted(changes.items()):
            replicas += change
            yield timeline.Scale(minute * MINUTE, workload.key, replicas)


def _changes_by_minute(scenario: Scenario) -> dict[str, Counter[int]]:
    """In the number of traced pods of each shape. A pod counts for every minute that it touches."""
    shape_of: dict[str, str] = {}
    changes: dict[str, Counter[int]] = {}
    for action in (action for trace in scenario.traces for action in trace.actions()):
        if isinstance(action, timeline.Arrive):
            shape_of[action.member] = action.shape
            changes.setdefault(action.shape, Counter())[action.at_ms // MINUTE] += 1
        elif isinstance(action, timeline.Depart) and action.member in shape_of:
            changes[shape_of.pop(action.member)][math.ceil(action.at_ms / MINUTE)] -= 1
    return changes


def _applied(scenario: Scenario, action: timeline.Apply, marked: bool) -> Iterator[Manifest]:
    """A change that lay only in what the model drops, such as an image or user data, must still roll or drift."""
    first = {found.key: found for found in scenario.initial.objects}
    for found in action.objects:
        earlier = first.get(found.key)
        if isinstance(found, Workload):
            rolls = isinstance(earlier, Workload) and earlier.revision != found.revision
            yield {"apply": [workload_manifest(found, marked=marked or rolls)]}
            continue
        yield {"apply": [export.manifest_of(found)]}
        if isinstance(found, NodeClass) and earlier not in (None, found):
            pools = (pool for pool in first.values() if isinstance(pool, NodePool) and pool.node_class == found.name)
            yield from ({"drift": {"nodePool": pool.name}} for pool in pools)


def _entries(action: timeline.AnyAction) -> list[Manifest]:
    match action:
        case timeline.Scale():
            return [{"scale": {"target": action.target, "replicas": action.replicas}}]
        case timeline.Restart() | timeline.Delete():
            return [{type(action).__name__.lower(): {"target": action.target}}]
        case timeline.DeletePods():
            return [{"deletePod": {"target": action.target, "count": action.count}}]
        case timeline.Drift():
            return [{"drift": given(nodePool=action.node_pool)}]
        case timeline.Interrupt():
            return [{"interrupt": {"kind": action.kind, **_pick(action.nodes)}}]
        case timeline.Outage():
            where = given(zone=action.zone, instanceType=action.instance_type, capacityType=action.capacity_type)
            length = action.for_ms is not None and fields.duration(action.for_ms)
            return [{"outage": where | given(kill=action.kill, **{"for": length})}]
        case timeline.NeverRegister():
            return [{"neverRegister": given(nodePool=action.node_pool, count=action.count)}]
        case timeline.EditNodes():
            return _node_edits(action)
    return []


def _node_edits(action: timeline.EditNodes) -> list[Manifest]:
    nodes, removed = _pick(action.nodes), list(dict.fromkeys(taint.key for taint in action.remove_taints))
    if action.cordon is not None:
        verb = "cordon" if action.cordon else "uncordon"
        return [{"drain" if action.drain else verb: nodes}]
    edits = {
        "label": given(add=dict(action.labels), remove=list(action.remove_labels)),
        "taint": given(add=fields.taints(action.taints), remove=removed),
    }
    return [{name: nodes | edit} for name, edit in edits.items() if edit]


def _pick(pick: timeline.NodePick) -> Manifest:
    where = given(node=pick.name, nodePool=pick.node_pool, zone=pick.zone, instanceType=pick.instance_type)
    return where | given(count=pick.count, share=pick.share)
