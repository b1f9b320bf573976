"""A Scenario with its timeline, as manifests."""

from collections.abc import Iterator

from msgspec.structs import replace

from sim.export import fields
from sim.export.autoscalers import autoscaler_manifests, load_entries
from sim.export.fields import Manifest, given
from sim.export.objects import manifest_of
from sim.export.scenario import scenario_manifest
from sim.export.shapes import priority_classes
from sim.export.workloads import workload_manifest
from sim.model import timeline
from sim.model.pools import NodeClass, NodePool
from sim.model.scenario import Scenario
from sim.model.workloads import Workload


def with_timeline(
    scenario: Scenario, written: list[Manifest], actions: list[timeline.AnyAction], *, marked: bool
) -> list[Manifest]:
    """Adds to `written` the Scenario with these actions, and the priority classes that they need.

    `marked` says whether the workloads in `written` carry a mark of their revision.
    """
    own = scenario_manifest(replace(scenario, description=""), always=("start", "cloud.zones"))
    entries = [
        {"at": fields.duration(action.at_ms), **entry}
        for action in sorted(actions, key=lambda action: action.at_ms)
        for entry in _written(scenario, action, marked)
    ]
    own["spec"] |= given(timeline=entries)
    applied = (found for action in actions if isinstance(action, timeline.Apply) for found in action.objects)
    later = (found.template for found in applied if isinstance(found, Workload))
    classes = [one for one in priority_classes(later) if one not in written]
    return [*classes, *written, own]


def _written(scenario: Scenario, action: timeline.AnyAction, marked: bool) -> list[Manifest]:
    if isinstance(action, timeline.Apply):
        return list(_applied(scenario, action, marked))
    return load_entries(action) if isinstance(action, timeline.Load) else _entries(action)


def _applied(scenario: Scenario, action: timeline.Apply, marked: bool) -> Iterator[Manifest]:
    """A change that lay only in what the model drops, such as an image or user data, must still roll or drift."""
    first = {found.key: found for found in scenario.initial.objects}
    for found in action.objects:
        earlier = first.get(found.key)
        if isinstance(found, Workload):
            rolls = isinstance(earlier, Workload) and earlier.revision != found.revision
            yield {"apply": [workload_manifest(found, marked=marked or rolls), *autoscaler_manifests(found)]}
            continue
        yield {"apply": [manifest_of(found)]}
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
            error = action.error != timeline.NO_CAPACITY and action.error
            return [{"outage": where | given(kill=action.kill, error=error) | _length(action.for_ms)}]
        case timeline.Upgrade():
            return [{"upgrade": {"version": action.version}}]
    return _node_entries(action)


def _node_entries(action: timeline.AnyAction) -> list[Manifest]:
    match action:
        case timeline.NeverRegister():
            return [{"neverRegister": given(nodePool=action.node_pool, count=action.count)}]
        case timeline.NeverInitialize():
            return [{"neverInitialize": given(nodePool=action.node_pool, count=action.count, resource=action.resource)}]
        case timeline.MakeUnhealthy():
            fault = {"condition": action.condition, "status": action.status}
            return [{"unhealthy": _pick(action.nodes) | fault | _length(action.for_ms)}]
        case timeline.FailStatusCheck():
            return [{"failStatusCheck": _pick(action.nodes) | _length(action.for_ms)}]
        case timeline.EditNodes():
            return _node_edits(action)
    return []


def _length(for_ms: int | None) -> Manifest:
    return {} if for_ms is None else {"for": fields.duration(for_ms)}


def _node_edits(action: timeline.EditNodes) -> list[Manifest]:
    nodes = _pick(action.nodes)
    removed = list(dict.fromkeys(taint.key for taint in action.remove_taints))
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
