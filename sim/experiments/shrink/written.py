"""The sets of manifests from which shrinking can start. They are written from the model, so they hold no secret."""

import math
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from sim import export, runner
from sim.engine import expand
from sim.export import Manifest
from sim.model import timeline
from sim.model.scenario import Scenario
from sim.model.selectors import Selector
from sim.model.units import MINUTE
from sim.model.workloads import Workload

_DRIFT_AT_MS = 10 * MINUTE


def ways_to_write(scenario: Scenario) -> Iterator[list[Manifest]]:
    """The plainest comes first. The last is the run's final state, for a history that manifests cannot express."""
    yield from_scratch(scenario)
    if scenario.initial.nodes or scenario.initial.pods:
        yield as_it_stands(scenario)
    run = runner.run(scenario)
    yield list(export.state_manifests(run.provider(run.state_at())))


def from_scratch(scenario: Scenario) -> list[Manifest]:
    """Leaves out a dump's nodes and pods. A pool that had drifted nodes drifts once its new nodes are running."""
    traced = list(_traced(scenario))
    objects = [*scenario.initial.objects, *(one for one in traced if isinstance(one, Workload))]
    written = [*map(export.catalog_manifest, scenario.catalogs), *export.manifests_of(objects)]
    drifts = [timeline.Drift(_DRIFT_AT_MS, pool) for pool in _drifted_pools(scenario)]
    loads = [action for trace in scenario.traces for action in trace.actions() if isinstance(action, timeline.Load)]
    actions = [*scenario.timeline, *drifts, *loads, *(one for one in traced if isinstance(one, timeline.Scale))]
    return export.with_timeline(scenario, written, actions, marked=False)


def _drifted_pools(scenario: Scenario) -> list[str]:
    if not scenario.initial.claims:
        return []
    return sorted({node.pool for node in expand(scenario).cluster.nodes if node.drifted})


def as_it_stands(scenario: Scenario) -> list[Manifest]:
    written = [one for one in export.state_manifests(expand(scenario)) if one["kind"] != "Scenario"]
    return export.with_timeline(scenario, written, list(scenario.timeline), marked=True)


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
    """The changes in the number of traced pods of each shape. A pod counts for every minute that it touches."""
    shape_of: dict[str, str] = {}
    changes: dict[str, Counter[int]] = {}
    for action in (action for trace in scenario.traces for action in trace.actions()):
        if isinstance(action, timeline.Arrive):
            shape_of[action.member] = action.shape
            changes.setdefault(action.shape, Counter())[action.at_ms // MINUTE] += 1
        elif isinstance(action, timeline.Depart) and action.member in shape_of:
            changes[shape_of.pop(action.member)][math.ceil(action.at_ms / MINUTE)] -= 1
    return changes
